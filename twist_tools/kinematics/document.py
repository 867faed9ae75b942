"""From a URDF file, a xacro file or XML text to the elements that kinematics needs."""

import codecs
import os
import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias
from xml.parsers import expat

from twist_tools.errors import URDFError

Source: TypeAlias = str | bytes | os.PathLike[str]

MAX_BYTES = 16 * 2**20
MAX_LINKS = 10_000
MAX_ELEMENTS = 500_000
KEPT_DEPTH = 3  # robot, joint, origin
DECLARATION = re.compile(r"<\?xml\s[^<>]*\?>")
DECLARED_ENCODING = re.compile(rb"""<\?xml\s[^<>]*?encoding\s*=\s*["']([\w.-]+)""")


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]

    def find(self, tag: str) -> "Element | None":
        return next((child for child in self.children if child.tag == tag), None)


def read_document(source: Source, xacro_args: Mapping[str, object]) -> tuple[str, Element]:
    """Return a name for `source` in messages, and its <robot> element."""
    if not isinstance(source, str | bytes | os.PathLike):
        raise URDFError(f"the URDF is {source!r:.80}; expected a path or XML text")
    is_xml = isinstance(source, bytes) or (
        isinstance(source, str) and ("<" in source or not source)
    )
    label = "URDF text" if is_xml else str(source)
    try:
        if not is_xml and label.lower().endswith(".xacro"):
            text = _expand(label, xacro_args)
            label += " (expanded)"
        elif xacro_args:
            raise URDFError("xacro arguments are given, but this is not a .xacro file")
        elif isinstance(source, bytes):
            text = _decode(source)
        else:
            text = str(source) if is_xml else _decode(_read(label))
        return label, _parse(text)
    except URDFError as error:
        raise URDFError(f"{label}: {error}") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise URDFError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")


def _read(path: str) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise URDFError(f"cannot read the file: {getattr(error, 'strerror', error)}") from None
    _check_size(len(data))
    return data


def _decode(data: bytes) -> str:
    """Decode as XML prescribes: by the byte-order mark, else the declaration, else as UTF-8."""
    _check_size(len(data))
    declared = DECLARED_ENCODING.search(data, 0, 4096)
    encoding = declared[1].decode() if declared and data[:3] != codecs.BOM_UTF8 else "utf-8"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        return data.decode(encoding)
    except LookupError:
        raise URDFError(f"it declares the unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise URDFError(f"line {line} is not {encoding} text; save the file as UTF-8") from None


def _without_declaration(text: str) -> str:
    """ROS allows blank lines and comments before the declaration, and expat does not."""
    return DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text.lstrip("\ufeff"), 1)


def _expand(path: str, arguments: Mapping[str, object]) -> str:
    import xacro

    text = _without_declaration(_decode(_read(path)))
    mappings = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in arguments.items()
    }
    try:
        xacro.init_stacks(os.path.expanduser(path))  # includes are found beside this
        document = xacro.parse(text)
        xacro.process_doc(document, mappings=mappings)
        return str(document.toxml())
    except Exception as error:  # xacro evaluates the file's own Python expressions
        raise URDFError(f"xacro failed: {' '.join(str(error).split())}") from None


def _parse(text: str) -> Element:
    """Parse without namespaces, because real files use prefixes that they never bind."""
    _check_size(len(text))
    if not text.strip():
        raise URDFError("it is empty")
    parser = expat.ParserCreate()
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
        parser.Parse(_without_declaration(text).encode("utf-8", "replace"), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise URDFError(f"line {error.lineno} is not valid XML: {problem}") from None
    root = path[0].children[0]
    if root.tag != "robot":
        raise URDFError(f"its root element is <{root.tag}>; expected <robot>")
    return root
