"""A `Settings` dataclass as a node's read-only parameters."""

from dataclasses import fields
from difflib import get_close_matches

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from twist_tools.errors import InvalidInputError
from twist_tools.settings import Rule, S


def declare(node: Node, kind: type[S]) -> S:
    """Declare each field of `kind` as a parameter, and return the checked values."""
    given = _overrides(node)
    try:
        settings = kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})
    except InvalidInputError as error:
        raise InvalidInputError(f"bad parameter: {error}") from None
    for entry in fields(kind):
        value = getattr(settings, entry.name)
        node.declare_parameter(
            entry.name,
            list(value) if isinstance(value, tuple) else value,
            _descriptor(entry.metadata["rule"], value),
            ignore_override=True,
        )
    return settings


def check_unknown(node: Node) -> None:
    """Refuse a parameter whose name is nearly one of the node's, and warn of any other.

    Other names only warn, because a file's `/**` section may be meant for other nodes. A misspelt
    limit is the most dangerous, so names that start with `max_` are matched more loosely.
    """
    declared = [name for name in node.get_parameters_by_prefix("") if "." not in name]
    unknown = [name for name in _overrides(node) if not node.has_parameter(name)]
    for name in unknown:
        near = get_close_matches(name, declared, 1, 0.65 if name.startswith("max_") else 0.9)
        near += [known for known in declared if sorted(known) == sorted(name)]
        if near:
            raise InvalidInputError(f"unknown parameter {name!r}; did you mean {near[0]!r}?")
    if unknown:
        node.get_logger().warning(f"ignoring parameters that it lacks: {', '.join(unknown)}")


def _overrides(node: Node) -> dict[str, object]:
    # rclpy has no public way to see a value before it is declared with a type.
    overrides = node._parameter_overrides.items()
    return {name: given.value for name, given in overrides if given.value is not None}


def _descriptor(rule: Rule, value: object) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=rule.description, read_only=True)
    if rule.choices:
        descriptor.additional_constraints = f"one of {', '.join(filter(None, rule.choices))}"
    if rule.limits and isinstance(value, float):
        low, high = map(float, rule.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif rule.limits and isinstance(value, int):
        first, last = map(int, rule.limits)
        descriptor.integer_range = [IntegerRange(from_value=first, to_value=last)]
    return descriptor
