"""Fixtures for every test: the compiled package, a private ROS domain, and node processes."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

# `python -m pytest`, which colcon runs, would put the checkout before the installed package.
ROOT = Path(__file__).resolve().parents[1]
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
sys.path.append(str(ROOT / "test"))  # for `support`

from twist_tools.cli.processes import Process, private_domain, start_node  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "controllers":
            item.add_marker("alone")


def pytest_sessionfinish(session):
    """Where ROS's own tools are meant to be installed, a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TWIST_TOOLS_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def domain():
    with private_domain() as number:
        yield number


@pytest.fixture
def keep(domain):
    """Return a function that ends a `Process` with the test. Its output shows on failure."""
    with ExitStack() as stack:

        def keep(name, process):
            stack.enter_context(process)
            stack.callback(lambda: print(f"--- {name}\n{process.output}"))
            return process

        yield keep


@pytest.fixture
def start(keep):
    """Return `start_node`, for nodes that end with the test."""
    return lambda name, *arguments: keep(name, start_node(name, *arguments))


@pytest.fixture
def ros2(keep):
    """Return a function that starts the `ros2` command."""
    return lambda *arguments: keep("ros2", Process(["ros2", *arguments]))


@pytest.fixture
def probe(domain):
    """A node of the test's own, in the domain of the nodes that `start` starts."""
    from twist_tools.ros.common.probe import Probe

    with Probe() as node:
        yield node
