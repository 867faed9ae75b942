"""The time from starting `twist-tools view` until its page answers."""

import re
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sizes.inputs import ARM, HOME, duration
from benchmarks.sizes.library import scene_file
from benchmarks.tables import progress, table
from twist_tools.cli.processes import Process

TIMEOUT = 120  # s


def start(count, folder):
    """The command prints its address when the scene is drawn."""
    arm = ARM.urdf, "--base", ARM.base, "--tip", ARM.tip, "--start", *HOME
    words = "view", *arm, "--scene", scene_file(count, folder), "--no-browser", "--port", 0
    began = time.monotonic()
    with Process([sys.executable, "-m", "twist_tools.cli.main", *map(str, words)]) as view:
        while not (port := re.search(r"The view is at http://127.0.0.1:(\d+) ", view.output)):
            assert view.popen.poll() is None and time.monotonic() < began + TIMEOUT, view.output
            time.sleep(0.01)
        with closing(HTTPConnection("127.0.0.1", int(port[1]), TIMEOUT)) as connection:
            connection.request("GET", "/")
            assert b"<html" in connection.getresponse().read()
        return time.monotonic() - began


def report(counts):
    if not find_spec("viser"):
        return progress("the view's start is skipped: it needs viser")
    progress("the view's start")
    with TemporaryDirectory() as folder:
        cells = [duration(start(count, Path(folder))) for count in (counts[0], *counts)]
    row = ["`view` of *n* objects, until its page answers", *cells[1:]]  # the first fills caches
    table("The view's start, wall time", ["", *(f"*n* = {n:,}" for n in counts)], [row])
