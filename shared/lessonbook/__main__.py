"""The `lessonbook` command. A hook, the version and the help are answered before anything slow is imported."""

import sys
from pathlib import Path

from lessonbook.version import __version__

HELP_FILE = Path(__file__).parent / "cli" / "help.txt"


def _help_for(words: list[str]) -> str | None:
    """From the pages that scripts/help_pages.py has written."""
    pages = [f"Usage: {page}".rstrip() for page in HELP_FILE.read_text("utf-8").split("Usage: ")[1:]]
    return next((page for page in pages if page.startswith(" ".join(["Usage: lessonbook", *words, "[OPTIONS]"]))), None)


def _is_hook(arguments: list[str]) -> bool:
    named = (word for before, word in zip(["", *arguments], arguments, strict=False) if before != "--db")
    return next((word for word in named if not word.startswith("-")), "") == "hook" and "--help" not in arguments


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print(f"lessonbook {__version__}")
    elif sys.argv[-1] == "--help" and (page := _help_for(sys.argv[1:-1])):
        print(page)
    elif _is_hook(sys.argv[1:]):
        from lessonbook.claude_code.hook import run_hook

        run_hook(sys.argv[1:])
    else:
        from lessonbook.cli import main as commands

        commands.main()


if __name__ == "__main__":
    main()
