"""What the launch files share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from twist_tools.ros.common.description import DescriptionSettings
from twist_tools.urdf.assignments import parse_assignments
from twist_tools.urdf.document import read_document

Arguments = Mapping[str, str]
Parameters = Mapping[str, str | list[str] | bool | float]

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
    executable: str, arguments: Arguments, parameters: Parameters, remappings: Mapping[str, str]
) -> Node:
    """Return one of this package's nodes. Empty values leave the file's or the default in place."""
    return Node(
        package="twist_tools",
        executable=executable,
        name=executable,
        output="screen",
        parameters=[str(_params_file(executable, arguments)), _overrides(arguments, parameters)],
        remappings=list(remappings.items()),
    )


def rviz_nodes(arguments: Arguments, robot: Parameters, moved: Mapping[str, str]) -> list[Node]:
    """Return RViz if it is asked for. `moved` has the topics of a simulated arm, if it is one.

    Such an arm's URDF needs a robot_state_publisher, unless it comes from a real robot's.
    """
    if not is_true(arguments, "rviz"):
        return []
    nodes, remappings = [], dict(moved)
    if moved and (urdf := _urdf_text(arguments, robot)):
        namespace = moved["/tf"].removesuffix("/tf")
        remappings |= moved_under(namespace, ["robot_description"])
        nodes.append(
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                namespace=namespace,
                parameters=[_overrides(arguments, {"robot_description": urdf})],
                remappings=[("/tf", "~/tf"), ("/tf_static", "~/tf_static")],  # sim_arm sends those
            )
        )
    rviz = Node(
        package="twist_tools",
        executable="clik_rviz",
        output="screen",
        parameters=[clock] if (clock := _overrides(arguments, {})) else None,
        remappings=list(remappings.items()),
    )
    return [*nodes, rviz]


def _urdf_text(arguments: Arguments, robot: Parameters) -> str:
    """Return the URDF that clik_server's parameters give, if they give one."""
    sections = yaml.safe_load(_params_file("clik_server", arguments).read_text("utf-8"))
    values: dict[str, Any] = {}
    for name, section in sections.items():
        if name.rpartition("/")[2] in ("*", "**", "clik_server"):
            values |= section.get("ros__parameters", {})
    settings = DescriptionSettings.from_parameters(values | _given(robot))
    if not settings.urdf:
        return settings.robot_description
    xacro_args = parse_assignments(settings.xacro_args)
    xml = read_document(settings.urdf, xacro_args, settings.package_paths).xml
    return xml if isinstance(xml, str) else xml.decode("utf-8-sig", "replace")


def _params_file(executable: str, arguments: Arguments) -> Path:
    shipped = Path(get_package_share_directory("twist_tools"), "config", f"{executable}.yaml")
    file = Path(arguments["params_file"] or shipped).expanduser()
    if not file.is_file():  # launch would only warn, and start the node on its defaults
        raise FileNotFoundError(f"params_file {str(file)!r} does not exist")
    if not OWN_SECTION.search(file.read_text("utf-8")):
        raise ValueError(f"params_file {str(file)!r} has no section '/**' or {executable!r}")
    return file


def _given(parameters: Parameters) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value not in ("", [])}


def _overrides(arguments: Arguments, parameters: Parameters) -> dict[str, Any]:
    overrides: dict[str, Any] = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in _given(parameters).items()
    }
    if arguments["use_sim_time"]:
        overrides["use_sim_time"] = is_true(arguments, "use_sim_time")
    return overrides
