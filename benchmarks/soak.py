"""Run all three nodes under load for ten minutes, and watch their memory.

Twists in the moving tool's frame come at 200 Hz, twenty clients each ask for IK at 10 Hz, and the
arm goes to goal after goal. A few of the twists and requests are bad. After each minute, every
request must have its reply, every twist must be published or counted, and the arm must stay still.
"""

from contextlib import ExitStack

from benchmarks.tables import progress, table
from support.soak import Soak, memory_mb
from twist_tools.cli.processes import private_domain, start_node
from twist_tools.ros.common.probe import Probe

MINUTES = 10


def main():
    with private_domain(), Probe() as probe, ExitStack() as stack:
        soak = Soak(lambda *node: stack.enter_context(start_node(*node)), probe)
        rows = []
        for minute in range(1, MINUTES + 1):
            progress(f"minute {minute}")
            soak.run(60)
            soak.check()
            counts = soak.motions.total(), soak.solves.total(), soak.twists["sent"]
            rows.append([minute, *counts, *(f"{memory_mb(n):.1f} MB" for n in soak.nodes.values())])
        table("Soak", ["minute", "motions", "IK replies", "twists", *soak.nodes], rows)


if __name__ == "__main__":
    main()
