"""What the launch files share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

Arguments = Mapping[str, str]

# Topics that are remapped for a simulated arm, to keep it apart from a real one.
ARM_TOPICS = ("joint_commands", "joint_states", "joint_trajectory", "/tf", "/tf_static")
OWN_SECTION = re.compile(r"(\*|clik_server|sim_arm|twist_transformer)['\"]?\s*:")


def argument(name: str, description: str, default: str = "") -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def describe(
    arguments: Sequence[DeclareLaunchArgument], make_nodes: Callable[[Arguments], list[Node]]
) -> LaunchDescription:
    """Declare `arguments` and the common ones, and start the nodes that their values call for."""

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        for name in given:
            if name.startswith("max_"):  # only a warning: it may be an including file's own
                get_logger().warning(f"{name} is no launch argument here; set it in params_file")
        return make_nodes(given)

    common = [
        argument("params_file", "YAML file of parameters; other arguments override it"),
        argument("use_sim_time", "true to take the time from /clock"),
    ]
    return LaunchDescription([*arguments, *common, OpaqueFunction(function=start)])


def is_true(arguments: Arguments, name: str) -> bool:
    answers = {"true": True, "1": True, "false": False, "0": False}
    if arguments[name].lower() not in answers:
        raise ValueError(f"{name} is {arguments[name]!r}; expected true or false")
    return answers[arguments[name].lower()]


def as_number(arguments: Arguments, name: str) -> float:
    try:
        return float(arguments[name])
    except ValueError:
        raise ValueError(f"{name} is {arguments[name]!r}; expected a number") from None


def names(text: str) -> list[str]:
    """Split `a,b`, `a b` or `[a, 'b']`."""
    return [name.strip("'\"") for name in text.strip("[] ").replace(",", " ").split()]


def moved_under(namespace: str, topics: Iterable[str]) -> dict[str, str]:
    return {topic: f"{namespace}/{topic.lstrip('/')}" for topic in topics}


def node(
    executable: str,
    arguments: Arguments,
    parameters: Mapping[str, str | list[str] | bool | float],
    remappings: Mapping[str, str],
) -> Node:
    """Return one of this package's nodes. Empty values leave the file's or the default in place."""
    shipped = Path(get_package_share_directory("twist_tools"), "config", f"{executable}.yaml")
    file = Path(arguments["params_file"] or shipped).expanduser()
    if not file.is_file():  # launch would only warn, and start the node on its defaults
        raise FileNotFoundError(f"params_file {str(file)!r} does not exist")
    if not OWN_SECTION.search(file.read_text("utf-8")):
        raise ValueError(f"params_file {str(file)!r} has no section '/**' or {executable!r}")
    overrides: dict[str, Any] = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in parameters.items()
        if value not in ("", [])
    }
    if arguments["use_sim_time"]:
        overrides["use_sim_time"] = is_true(arguments, "use_sim_time")
    return Node(
        package="twist_tools",
        executable=executable,
        name=executable,
        output="screen",
        parameters=[str(file), overrides],
        remappings=[(source, target) for source, target in remappings.items() if target],
    )
