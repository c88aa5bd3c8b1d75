"""The page's HTML, CSS and script. In the generated file, each call below is replaced by the file's text."""

from pathlib import Path


def page_asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
