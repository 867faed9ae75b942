"""A link's <collision> and <visual> elements."""

from collections.abc import Iterator, Mapping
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

Rgba = tuple[float, ...]


class Geometry(NamedTuple):
    """One shape of a link. `dimensions` are those of `DIMENSIONS`, in order, or a mesh's scale."""

    link: str
    kind: str
    dimensions: tuple[float, ...]
    filename: str
    T_link_shape: FloatArray
    rgba: Rgba | None = None


def read_shapes(link: Element, tag: str, materials: Mapping[str, Element]) -> Iterator[Geometry]:
    """Yield the shapes under a tag. Only a "visual" has a colour: its own, or a named one."""
    name = link.attributes.get("name", "")
    for element in link.children:
        if element.tag == tag:
            try:
                rgba = _read_colour(element, materials) if tag == "visual" else None
                yield _read_shape(name, element)._replace(rgba=rgba)
            except InvalidInputError as error:
                where = f"the <{tag}> of link {name!r} (line {element.line})"
                raise URDFError(f"{where}: {error}") from None


def named_colours(root: Element) -> dict[str, Element]:
    """Return the <color> of each material. One that is defined in a link serves the others too."""
    visuals = [e for link in root.children for e in link.children if e.tag == "visual"]
    materials = [e for parent in (root, *visuals) for e in parent.children if e.tag == "material"]
    return {
        material.attributes["name"]: colour
        for material in reversed(materials)
        if material.attributes.get("name") and (colour := material.find("color"))
    }


def _read_colour(visual: Element, materials: Mapping[str, Element]) -> Rgba | None:
    material = visual.find("material")
    if not material:
        return None
    colour = material.find("color") or materials.get(material.attributes.get("name", ""))
    return colour and tuple(read_numbers(colour, "rgba", 1.0, 1.0, 1.0, 1.0))


def _read_shape(link: str, element: Element) -> Geometry:
    origin, geometry = element.find("origin"), element.find("geometry")
    T_link_shape = read_origin(origin) if origin else spatial.pose()
    if not geometry or not geometry.children:
        raise URDFError("it needs a <geometry> with a shape in it")
    shape = geometry.children[0]
    if shape.tag == "mesh":
        scale = read_numbers(shape, "scale", 1.0, 1.0, 1.0)
        filename = _required(shape, "filename").strip()
        return Geometry(link, "mesh", tuple(scale), filename, T_link_shape)
    if shape.tag not in DIMENSIONS:
        raise URDFError(f"<{shape.tag}> is no shape; {suggest(shape.tag, [*DIMENSIONS, 'mesh'])}")
    dimensions: list[float] = []
    for attribute, count in DIMENSIONS[shape.tag].items():
        _required(shape, attribute)
        dimensions += read_numbers(shape, attribute, *[0.0] * count)
    if min(dimensions) < 0.0:
        raise URDFError(f"its <{shape.tag}> has a negative size")
    return Geometry(link, shape.tag, tuple(dimensions), "", T_link_shape)


def _required(shape: Element, attribute: str) -> str:
    if attribute not in shape.attributes:
        given = ", ".join(shape.attributes) or "nothing"
        raise URDFError(f"its <{shape.tag}> needs {attribute}=, and has {given}")
    return shape.attributes[attribute]
