"""The manual's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page, *starts):
    """Return a page's shell commands that start in one of the given ways, exactly as printed."""
    return [
        command
        for block in blocks(page, "bash")
        for command in re.split(r"(?<!\\)\n(?=\S)", block.strip())
        if command.startswith(starts)
    ]
