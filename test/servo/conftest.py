import pytest

from support.robots import ARMS
from support.streams import READY, IdealArm


@pytest.fixture
def ready():
    """Return a function that gives an ideal arm in its ready posture."""
    return lambda name, *scene, **limits: IdealArm(
        ARMS[name].chain(), READY[name], *scene, **limits
    )
