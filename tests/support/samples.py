"""The Python samples in the README and the manual."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "AGENTS.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^( *)```(?:python|py)\b[^\n]*\n(.*?)^\1```", re.M | re.S)


def samples_in(page, *, host_tests=False):
    """Compiled so that a traceback gives the page's own line. A sample that is a test needs the host's fixtures."""
    text = page.read_text("utf-8")
    return [
        compile("\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2]), str(page), "exec")
        for block in _BLOCK.finditer(text)
        if block[2].lstrip().startswith("def test_") == host_tests
    ]
