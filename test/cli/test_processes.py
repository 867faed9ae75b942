"""Child processes."""

import signal

from twist_tools.cli.processes import Process


def test_it_is_interrupted_although_its_parent_ignores_ctrl_c():
    former = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process = Process(["sleep", "60"])
    finally:
        signal.signal(signal.SIGINT, former)
    with process:
        assert process.stop() == -signal.SIGINT
