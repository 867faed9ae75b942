"""What a benchmark prints: progress on stderr, and Markdown tables on stdout."""

import sys


def progress(text):
    print(text, file=sys.stderr, flush=True)


def verdict(figure, met):
    """Return a figure's cell, which says whether it meets its target."""
    return f"{figure}, met" if met else f"**{figure}, not met**"


def table(title, headings, rows):
    print(f"\n### {title}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
