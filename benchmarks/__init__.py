"""Benchmarks. Each figure is a ratio of two things timed within one run."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))  # for `support`
