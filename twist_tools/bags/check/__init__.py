"""Which axes, sign, unit and timing each twist in a recording has, judged by its poses."""

from twist_tools.bags.check.survey import check
from twist_tools.bags.check.verdict import Verdict

__all__ = ["Verdict", "check"]
