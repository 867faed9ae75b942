"""The nodes' executables. Also `python -m twist_tools.cli.nodes NAME --ros-args ...`."""

import sys
from importlib import import_module
from importlib.util import find_spec

from twist_tools.errors import TwistToolsError

NO_ROS = (
    "rclpy is not installed, and pip has it for Linux x86-64 only: "
    "source a ROS 2 install and build twist_tools there with colcon"
)


def ros_is_installed() -> bool:
    return find_spec("rclpy") is not None


def run(name: str) -> None:
    """Run the class `NodeName` for the executable `node_name`."""
    if {"-h", "--help"} & set(sys.argv[1:2]):
        print(f"usage: {name} --ros-args [-p NAME:=VALUE] [--params-file FILE] [-r FROM:=TO]")
        print(f"The parameters are in config/{name}.yaml and docs/reference.md.")
        return
    if not ros_is_installed():
        sys.exit(f"{name}: {NO_ROS}")
    try:
        from twist_tools.ros.common.runner import run_node

        module = import_module(f"twist_tools.ros.{name.removeprefix('twist_')}.node")
        run_node(getattr(module, name.title().replace("_", "")))
    except TwistToolsError as error:
        sys.exit(f"{name}: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"{name}: {error}; install what it depends on, with rosdep")
    except KeyboardInterrupt:  # while importing, before the node has its own handler
        pass


def twist_transformer() -> None:
    run("twist_transformer")


def clik_server() -> None:
    run("clik_server")


def sim_arm() -> None:
    run("sim_arm")


if __name__ == "__main__":
    run(sys.argv.pop(1))
