"""Build twist_tools, under colcon or pip."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).resolve().parent  # a symlink install runs a link to this file
sys.path.insert(0, str(ROOT))

from building.command import Build, extensions  # noqa: E402
from building.requirements import install_requirements  # noqa: E402


def shared(folder: str, pattern: str) -> tuple[str, list[str]]:
    files = sorted(f"{folder}/{path.name}" for path in (ROOT / folder).glob(pattern))
    return f"share/twist_tools/{folder}", files


setup(
    name="twist_tools",
    version="0.1.0",
    description="Twists in any tf frame, and inverse kinematics for any URDF arm, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(str(ROOT), include=["twist_tools", "twist_tools.*"]),
    package_data={"twist_tools": ["py.typed", "*.urdf"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/twist_tools"]),
        ("share/twist_tools", ["package.xml"]),
        shared("launch", "*.launch.py"),
        shared("config", "*.yaml"),
        shared("config", "*.rviz"),
    ],
    install_requires=install_requirements(),
    extras_require={
        "bags": ["rosbags>=0.11", "tqdm"],
        "plot": ["matplotlib"],
        "view": ["viser>=1.1.1,<2", "trimesh>=4.6", "pycollada"],
        "test": ["pytest"],  # colcon looks here; requirements-dev.txt has the whole list
    },
    entry_points={
        "console_scripts": [
            "twist-tools = twist_tools.cli.main:main",
            "twist_transformer = twist_tools.cli.nodes:twist_transformer",
            "clik_server = twist_tools.cli.nodes:clik_server",
            "clik_rviz = twist_tools.ros.clik_server.display.rviz:main",
            "sim_arm = twist_tools.cli.nodes:sim_arm",
        ]
    },
    ext_modules=extensions(),
    cmdclass={"build_ext": Build},
    zip_safe=False,
)
