"""Numbers and poses in the attributes of a URDF's elements."""

import re

from twist_tools import spatial
from twist_tools.errors import URDFError
from twist_tools.spatial import FloatArray
from twist_tools.urdf.document import Element

NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
EXPAND_XACRO = "unexpanded xacro: give the file the suffix .xacro, or run xacro on it first"


def read_numbers(element: Element, name: str, *default: float, largest: float = 1e9) -> list[float]:
    """Read an attribute that holds as many numbers as `default` does."""
    text = element.attributes.get(name)
    if text is None:
        return list(default)
    words = text.split()
    if len(words) == len(default) and all(map(NUMBER.fullmatch, words)):
        values = [float(word) for word in words]
        if max(map(abs, values)) <= largest:
            return values
        problem = f"is past the limit of ±{largest:g}"
    elif "$" in text:
        problem = f"is {EXPAND_XACRO}"
    elif "," in text:
        problem = "has a comma; write decimals with a point, and put only spaces between numbers"
    else:
        problem = f"is not {len(default)} numbers" if default[1:] else "is not a number"
    raise URDFError(f'<{element.tag} {name}="{text:.80}"> on line {element.line} {problem}')


def read_origin(origin: Element) -> FloatArray:
    xyz = read_numbers(origin, "xyz", 0.0, 0.0, 0.0)
    if "quat_xyzw" not in origin.attributes:
        return spatial.pose(xyz, rpy=read_numbers(origin, "rpy", 0.0, 0.0, 0.0))
    if "rpy" in origin.attributes:
        raise URDFError("its <origin> has both rpy and quat_xyzw; expected at most one")
    return spatial.pose(xyz, quat_xyzw=read_numbers(origin, "quat_xyzw", 0.0, 0.0, 0.0, 1.0))
