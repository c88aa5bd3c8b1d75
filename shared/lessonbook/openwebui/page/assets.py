"""The page's HTML, CSS and script. In the generated file, each call is replaced by the text that it returns."""

from pathlib import Path


def page_asset(*names: str) -> str:
    """These files of `static/`, joined by blank lines."""
    return "\n".join((Path(__file__).with_name("static") / name).read_text(encoding="utf-8") for name in names)
