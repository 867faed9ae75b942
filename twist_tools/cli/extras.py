"""The optional packages that some commands need."""

from importlib.util import find_spec

from twist_tools.errors import TwistToolsError


def require(*packages: str, **by_module: str) -> None:
    """Raise unless packages are installed. `by_module` has those whose module has another name."""
    wanted = {name: name for name in packages} | by_module
    if missing := [name for module, name in wanted.items() if find_spec(module) is None]:
        names = " ".join(missing)
        raise TwistToolsError(f"an optional package is missing: python3 -m pip install {names}")
