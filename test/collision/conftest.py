import pytest

from support.urdfs import gantry
from twist_tools import Chain, Scene


@pytest.fixture
def probe_scene():
    """A ball of radius 0.05 at q, with no floor."""
    return Scene(Chain.from_urdf(gantry()), floor=False)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of meshes."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/twist_tools/meshes"
