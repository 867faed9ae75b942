"""The collision rules of a MoveIt SRDF."""

from typing import NamedTuple

from twist_tools.errors import URDFError, suggest
from twist_tools.urdf.document import Source, read_document
from twist_tools.urdf.robot import Robot

RULES = {
    "disable_default_collisions": ("link",),
    "enable_collisions": ("link1", "link2"),
    "disable_collisions": ("link1", "link2"),
}


class CollisionRules(NamedTuple):
    """For each kind of rule, the links or pairs that it names, with the file's reasons."""

    default_disabled: dict[frozenset[str], str]
    enabled: dict[frozenset[str], str]
    disabled: dict[frozenset[str], str]
    warnings: list[str]

    def reason_to_skip(self, a: str, b: str) -> str | None:
        """Apply the rules in MoveIt's order: default-disabled links, enabled, disabled."""
        pair = frozenset((a, b))
        if pair in self.disabled:
            return f"SRDF: {self.disabled[pair] or 'disabled'}"
        by_default = any(frozenset([link]) in self.default_disabled for link in pair)
        return "SRDF: disabled by default" if by_default and pair not in self.enabled else None


def read_srdf(source: Source, robot: Robot) -> CollisionRules:
    """Read the path of an SRDF or .xacro file, or SRDF text. Unknown links get a warning."""
    label, root, *_ = read_document(source, {}, robot.packages.paths, "SRDF")
    if root.find("link"):
        raise URDFError(f"{label}: it is a URDF; expected an SRDF")
    tables: dict[str, dict[frozenset[str], str]] = {tag: {} for tag in RULES}
    named: dict[str, None] = {}
    warnings = []
    for element in root.children:
        where = f"{label}: <{element.tag}> on line {element.line}"
        if element.tag.startswith("xacro:"):
            raise URDFError(f"{where} is unexpanded xacro: give the file the suffix .xacro")
        if element.tag in RULES:
            links = [element.attributes.get(name, "").strip() for name in RULES[element.tag]]
            if not all(links):
                raise URDFError(f"{where} needs {' and '.join(RULES[element.tag])}")
            tables[element.tag][frozenset(links)] = element.attributes.get("reason", "")
            named.update(dict.fromkeys(links))
        elif "able_" in element.tag.lower():
            warnings.append(f"{where} is ignored; {suggest(element.tag.lower(), RULES)}")
    unknown = sorted(named.keys() - robot.links)
    if unknown:
        problem = f"{label}: the URDF lacks {', '.join(map(repr, unknown[:8]))}"
        if len(unknown) == len(named):
            raise URDFError(f"{problem} and every other link named; is it this robot's SRDF?")
        warnings.append(f"{problem}; rules for those links are ignored")
    default_disabled, enabled, disabled = tables.values()
    return CollisionRules(default_disabled, enabled, disabled, warnings)
