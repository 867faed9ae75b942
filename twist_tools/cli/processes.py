"""Nodes as child processes, on loopback and in a ROS domain of their own."""

import ctypes
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from twist_tools.errors import TwistToolsError

PR_SET_PDEATHSIG = 1
SPARE_DOMAINS = range(40, 101)  # higher ones use ports in Linux's ephemeral range


@contextmanager
def private_domain() -> Iterator[int]:
    """Confine this process, and the ones it starts, to loopback and an unused ROS domain."""
    for domain in random.SystemRandom().sample(SPARE_DOMAINS, len(SPARE_DOMAINS)):
        first_port = 7400 + 250 * domain
        try:
            _bind(first_port + 10).close()  # DDS gives this port to a domain's first participant
            claim = _bind(first_port + 249)  # keeps other callers of this function out
        except OSError:
            continue
        saved = dict(os.environ)
        os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
            os.environ.pop(name, None)
        try:
            yield domain
        finally:
            claim.close()
            os.environ.clear()
            os.environ.update(saved)
        return
    raise TwistToolsError("every ROS domain from 40 to 100 is in use on this machine")


def _bind(port: int) -> socket.socket:
    endpoint = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        endpoint.bind(("127.0.0.1", port))
    except OSError:
        endpoint.close()
        raise
    return endpoint


class Process:
    """A child process that logs to a file and does not outlive this one."""

    def __init__(self, command: Sequence[str]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="twist_tools_")
        self._log = Path(self._folder.name, "log")
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None

        def prepare() -> None:
            os.setpgid(0, 0)  # so that a signal reaches its children too, as Ctrl-C would
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a script's background jobs ignore it
            prctl(PR_SET_PDEATHSIG, signal.SIGTERM)

        with self._log.open("wb") as log:
            self.popen = subprocess.Popen(
                command,
                cwd=self._folder.name,  # a checkout's folder would shadow the installed package
                env={**os.environ, "PYTHONUNBUFFERED": "1", "ROS_LOG_DIR": self._folder.name},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                preexec_fn=prepare,
            )

    @property
    def output(self) -> str:
        return self._log.read_text("utf-8", "replace")

    def check_alive(self) -> None:
        if (status := self.popen.poll()) is not None:
            raise ChildProcessError(f"a node ended, with exit status {status}")

    def stop(self, number: signal.Signals = signal.SIGINT) -> int:
        """Send a signal, kill the process if it does not end, and return its exit status."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)
        try:
            return self.popen.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            return self.popen.wait()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()


def start_node(name: str, parameters: Mapping[str, object], *ros_arguments: str) -> Process:
    """Start one of this package's nodes. Paths among the parameters must be absolute."""
    command = [sys.executable, "-m", "twist_tools.cli.nodes", name, "--ros-args", *ros_arguments]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False, default=str)}"]
    return Process(command)
