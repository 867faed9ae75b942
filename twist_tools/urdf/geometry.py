"""A link's <collision> elements."""

from collections.abc import Iterator
from typing import NamedTuple

from twist_tools import spatial
from twist_tools.errors import InvalidInputError, URDFError, suggest
from twist_tools.spatial import FloatArray
from twist_tools.urdf.attributes import read_numbers, read_origin
from twist_tools.urdf.document import Element

# The attributes that give each shape's size, and how many numbers each holds.
DIMENSIONS = {
    "box": {"size": 3},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
    "sphere": {"radius": 1},
}


class Collision(NamedTuple):
    """One shape of a link. `dimensions` are those of `DIMENSIONS`, in order, or a mesh's scale."""

    link: str
    kind: str
    dimensions: tuple[float, ...]
    filename: str
    T_link_shape: FloatArray


def read_collisions(link: Element) -> Iterator[Collision]:
    name = link.attributes.get("name", "")
    for element in link.children:
        if element.tag == "collision":
            try:
                yield _read_collision(name, element)
            except InvalidInputError as error:
                where = f"the <collision> of link {name!r} (line {element.line})"
                raise URDFError(f"{where}: {error}") from None


def _read_collision(link: str, element: Element) -> Collision:
    origin, geometry = element.find("origin"), element.find("geometry")
    T_link_shape = read_origin(origin) if origin else spatial.pose()
    if not geometry or not geometry.children:
        raise URDFError("it needs a <geometry> with a shape in it")
    shape = geometry.children[0]
    if shape.tag == "mesh":
        scale = read_numbers(shape, "scale", 1.0, 1.0, 1.0)
        filename = _required(shape, "filename").strip()
        return Collision(link, "mesh", tuple(scale), filename, T_link_shape)
    if shape.tag not in DIMENSIONS:
        raise URDFError(f"<{shape.tag}> is no shape; {suggest(shape.tag, [*DIMENSIONS, 'mesh'])}")
    dimensions: list[float] = []
    for attribute, count in DIMENSIONS[shape.tag].items():
        _required(shape, attribute)
        dimensions += read_numbers(shape, attribute, *[0.0] * count)
    if min(dimensions) < 0.0:
        raise URDFError(f"its <{shape.tag}> has a negative size")
    return Collision(link, shape.tag, tuple(dimensions), "", T_link_shape)


def _required(shape: Element, attribute: str) -> str:
    if attribute not in shape.attributes:
        given = ", ".join(shape.attributes) or "nothing"
        raise URDFError(f"its <{shape.tag}> needs {attribute}=, and has {given}")
    return shape.attributes[attribute]
