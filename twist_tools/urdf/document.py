"""From a URDF file, a xacro file or XML text to its elements."""

import io
import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias
from xml.parsers import expat

from twist_tools.errors import URDFError
from twist_tools.urdf.packages import Packages, Paths

Source: TypeAlias = str | bytes | os.PathLike[str]

MAX_BYTES = 16 * 2**20
MAX_LINKS = 10_000
MAX_ELEMENTS = 500_000
KEPT_DEPTH = 5  # robot, link, collision, geometry, mesh
LATE_DECLARATION = re.compile(rb"\A(\xef\xbb\xbf|)(.{0,65536}?)(<\?xml\s[^<>]*\?>)", re.DOTALL)
XACRO_LOCK = threading.Lock()  # xacro keeps its state in globals


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]

    def find(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)


class Document(NamedTuple):
    label: str  # its name in messages
    root: Element
    packages: Packages
    xml: str | bytes  # as it was read, or as xacro expanded it


def read_document(
    source: Source, xacro_args: Mapping[str, object], package_paths: Paths = (), kind: str = "URDF"
) -> Document:
    """Read a path or XML text whose root is <robot>: a URDF or an SRDF, as `kind` says."""
    if not isinstance(source, str | bytes | os.PathLike):
        raise URDFError(f"the {kind} is {source!r:.80}; expected a path or XML text")
    is_xml = isinstance(source, bytes) or (
        isinstance(source, str) and ("<" in source or not source)
    )
    label = f"{kind} text" if is_xml else str(source)
    packages = Packages(package_paths)
    try:
        if not is_xml:
            path = packages.resolve(label) if "://" in label else os.path.expanduser(label)
            packages = Packages(packages.paths, Path(os.path.abspath(path)).parent)
        if not is_xml and label.lower().endswith(".xacro"):
            document: str | bytes = _expand(str(path), xacro_args, packages)
            label += " (expanded)"
        elif xacro_args:
            raise URDFError("xacro arguments are given, but this is not a .xacro file")
        else:
            document = source if is_xml and isinstance(source, str | bytes) else read_file(path)
        return Document(label, _parse(document), packages, document)
    except URDFError as error:
        raise URDFError(f"{label}: {error}") from None


def _check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise URDFError(f"it is larger than the limit of {limit >> 20} MiB")


def read_file(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    """Return the bytes of a file of at most `limit` bytes."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise URDFError(f"cannot read the file: {getattr(error, 'strerror', error)}") from None
    _check_size(len(data), limit)
    return data


def _declaration_first(data: bytes) -> bytes:
    """Move the XML declaration to the front: ROS allows comments before it, and expat does not."""
    return LATE_DECLARATION.sub(rb"\1\3\2", data)


def _expand(path: str, arguments: Mapping[str, object], packages: Packages) -> str:
    import xacro
    from xacro import substitution_args

    file = io.BytesIO(_declaration_first(read_file(path)))
    mappings = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in arguments.items()
    }
    with XACRO_LOCK:
        # xacro has no hook for $(find …), and its own lookup needs a sourced ROS.
        own_find = substitution_args._eval_find
        substitution_args._eval_find = lambda name: str(packages.find(name))
        try:
            xacro.init_stacks(path)  # relative includes start from this file
            document = xacro.parse(file)
            xacro.process_doc(document, mappings=mappings)
            return str(document.toxml())
        except Exception as error:  # xacro evaluates the file's own Python expressions
            cause = re.sub(r"<class '[\w.]+'>: ", "", " ".join(str(error).split()))
            raise URDFError(f"xacro failed: {cause}") from None
        finally:
            substitution_args._eval_find = own_find


def _parse(document: str | bytes) -> Element:
    """Parse without namespaces, because real files use prefixes that they never bind."""
    _check_size(len(document))
    if not document.strip():
        raise URDFError("it is empty")
    if isinstance(document, str):  # already decoded, so its declared encoding is ignored
        parser, data = expat.ParserCreate("utf-8"), document.encode("utf-8", "replace")
    else:
        parser, data = expat.ParserCreate(), document
    path = [Element("", {}, 0, [])]
    depth = 0
    limits = {"link": MAX_LINKS, "joint": MAX_LINKS, "element": MAX_ELEMENTS}
    counts = dict.fromkeys(limits, 0)

    def count(kind: str) -> None:
        counts[kind] += 1
        if counts[kind] > limits[kind]:
            raise URDFError(f"it has more than the limit of {limits[kind]} {kind}s")

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        count("element")
        if depth == 2 and tag in ("link", "joint"):
            count(tag)
        if depth <= KEPT_DEPTH:
            element = Element(tag, attributes, parser.CurrentLineNumber, [])
            path[-1].children.append(element)
            path.append(element)

    def leave(_: str) -> None:
        nonlocal depth
        if depth <= KEPT_DEPTH:
            path.pop()
        depth -= 1

    def refuse_entity(name: str, *_: object) -> None:
        raise URDFError(f"line {parser.CurrentLineNumber}: ROS does not expand the entity {name!r}")

    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(_declaration_first(data), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        if "invalid token" in problem:
            problem += "; look for a stray & or <, or an encoding other than the declared one"
        raise URDFError(f"line {error.lineno} is not valid XML: {problem}") from None
    except URDFError:
        raise
    except (LookupError, ValueError) as error:
        raise URDFError(f"cannot read its encoding ({error}); save it as UTF-8") from None
    root = path[0].children[0]
    if root.tag != "robot":
        raise URDFError(f"its root element is <{root.tag}>; expected <robot>")
    return root
