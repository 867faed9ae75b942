from functools import partial

import pytest

from support.twists import Rig


@pytest.fixture
def rig(start, probe):
    """Return a function that starts a twist_transformer: `rig(targets, **parameters)`."""
    return partial(Rig, start, probe)
