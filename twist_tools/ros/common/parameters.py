"""A `Settings` dataclass as a node's parameters."""

from collections.abc import Collection
from dataclasses import fields
from difflib import get_close_matches

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from twist_tools.errors import InvalidInputError
from twist_tools.settings import S, SettingRule


def declare(node: Node, kind: type[S], group: str = "", adjustable: Collection[str] = ()) -> S:
    """Declare each field of `kind` as a parameter, and return the checked values.

    In a `group`, they are named `group.field`, and default to the values given without it.
    They are read-only, except those in `adjustable`, whose new values the caller must check.
    """
    settings = kind.from_parameters(_overrides(node), group)
    for entry in fields(kind):
        value = getattr(settings, entry.name)
        node.declare_parameter(
            f"{group}.{entry.name}" if group else entry.name,
            list(value) if isinstance(value, tuple) else value,
            _descriptor(entry.metadata["rule"], value, entry.name in adjustable),
            ignore_override=True,
        )
    return settings


def check_unknown(node: Node) -> None:
    """Refuse a parameter whose name is nearly one of the node's, and warn of any other.

    Other names only warn, because a file's `/**` section may be meant for other nodes. A misspelt
    limit is the most dangerous, so names that start with `max_` are matched more loosely.
    """
    declared = [name.rpartition(".") for name in node.get_parameters_by_prefix("")]
    unknown = [name for name in _overrides(node) if not node.has_parameter(name)]
    for name in unknown:
        group, _, last = name.rpartition(".")
        siblings = [known for its_group, _, known in declared if its_group == group]
        near = get_close_matches(last, siblings, 1, 0.65 if last.startswith("max_") else 0.9)
        near += [known for known in siblings if sorted(known) == sorted(last)]
        if near:
            raise InvalidInputError(f"unknown parameter {name!r}; did you mean {near[0]!r}?")
    if unknown:
        node.get_logger().warning(f"ignoring parameters that it lacks: {', '.join(unknown)}")


def was_given(node: Node, name: str) -> bool:
    """Tell whether a parameter was set, even if to its default."""
    return name in _overrides(node)


def _overrides(node: Node) -> dict[str, object]:
    # rclpy has no public way to see a value before it is declared with a type.
    overrides = node._parameter_overrides.items()
    return {name: given.value for name, given in overrides if given.value is not None}


def _descriptor(rule: SettingRule, value: object, is_adjustable: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=rule.description, read_only=not is_adjustable)
    descriptor.dynamic_typing = is_adjustable  # so that 1 is as good as 1.0
    if rule.choices:
        descriptor.additional_constraints = f"one of {', '.join(filter(None, rule.choices))}"
    if rule.limits and isinstance(value, float):
        low, high = map(float, rule.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif rule.limits and isinstance(value, int):
        first, last = map(int, rule.limits)
        descriptor.integer_range = [IntegerRange(from_value=first, to_value=last)]
    return descriptor
