"""`python -m lessonbook` is the `lessonbook` command."""

from lessonbook.cli.main import main

if __name__ == "__main__":
    main()
