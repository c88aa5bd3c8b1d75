"""The `lessonbook` command. A hook is told from the others before anything slow is imported."""

import sys


def _is_hook(arguments: list[str]) -> bool:
    named = (word for before, word in zip(["", *arguments], arguments, strict=False) if before != "--db")
    return next((word for word in named if not word.startswith("-")), "") == "hook" and "--help" not in arguments


def main() -> None:
    if _is_hook(sys.argv[1:]):
        from lessonbook.claude_code.hook import run_hook

        run_hook(sys.argv[1:])
    else:
        from lessonbook.cli import main as commands

        commands.main()


if __name__ == "__main__":
    main()
