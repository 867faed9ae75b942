"""Where a ROS package's files are, for `package://` and `$(find …)` alike."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from twist_tools.errors import InvalidInputError, URDFError

Paths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]

SEARCH_DEPTH = 4  # of folders below an entry of `package_paths`


class Packages:
    """Finds packages in `package_paths`, then in the ament index, then around `folder`.

    `folder` holds the file that names them, and is None for text that came from no file.
    """

    def __init__(self, package_paths: Paths = (), folder: Path | None = None) -> None:
        listed = isinstance(package_paths, Iterable) and not isinstance(package_paths, str)
        entries: Iterable[object] = package_paths if listed else [package_paths]  # type: ignore[assignment]
        self.paths = [_as_folder(entry) for entry in entries if entry != ""]
        self.folder = folder
        self._found: dict[str, Path | None] = {}

    def find(self, name: str) -> Path:
        """Return the folder of a package."""
        if name not in self._found:
            matches = (_match(name, folders) for folders in self._places(name))
            self._found[name] = next(filter(None, matches), None)
        if found := self._found[name]:
            return found
        around = f", or in the folders above and beside {self.folder}" if self.folder else ""
        raise URDFError(f"the package {name!r} is not in package_paths or the ament index{around}")

    def resolve(self, address: str) -> Path:
        """Return the file for a package:// or file:// address, or for a path."""
        scheme, separator, rest = address.partition("://")
        if not separator:
            bases = [self.folder] if self.folder else [*self.paths, Path.cwd()]
            paths = [base / os.path.expanduser(address) for base in bases]
            return next(filter(os.path.exists, paths), paths[0])
        if scheme == "package":
            name, _, inside = rest.lstrip("/").partition("/")
            return self.find(name) / unquote(inside).lstrip("/")
        if scheme == "file":
            return self.resolve(unquote(rest))
        raise URDFError(f"{scheme}:// is not read; expected package://, file:// or a path")

    def _places(self, name: str) -> Iterator[list[Path]]:
        """Yield groups of folders, in the order in which they are searched."""
        for path in self.paths:
            yield list(_walk(path, SEARCH_DEPTH))
        for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
            if os.path.isfile(Path(prefix, "share/ament_index/resource_index/packages", name)):
                yield [Path(prefix, "share", name)]
        if self.folder:
            above = [self.folder, *self.folder.parents]
            yield from ([folder] for folder in above)
            yield from map(_subfolders, above)


def _as_folder(entry: object) -> Path:
    if not isinstance(entry, str | os.PathLike) or not os.path.isdir(os.path.expanduser(entry)):
        raise InvalidInputError(f"package_paths has {entry!r:.200}, which is not a folder")
    return Path(os.path.abspath(os.path.expanduser(entry)))


def _subfolders(folder: Path) -> list[Path]:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    """Yield a folder and those below it. As in colcon, a package holds no other."""
    yield folder
    if depth and not os.path.isfile(folder / "package.xml"):
        for below in _subfolders(folder):
            if not os.path.exists(below / "COLCON_IGNORE"):
                yield from _walk(below, depth - 1)


def _match(name: str, folders: list[Path]) -> Path | None:
    declared = (folder for folder in folders if _declared_name(folder) == name)
    return next(declared, None) or next((f for f in folders if f.name == name), None)


def _declared_name(folder: Path) -> str:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    except (OSError, ElementTree.ParseError, ValueError, LookupError):
        return ""
