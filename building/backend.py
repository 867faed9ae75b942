"""setuptools' build backend, with requirements that depend on where ROS comes from."""

from setuptools.build_meta import *  # noqa: F403

from building.requirements import build_requirements


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return build_requirements()


get_requires_for_build_editable = get_requires_for_build_wheel
