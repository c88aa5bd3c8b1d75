"""Texts that are kept in files beside the code. In the generated file, each call is replaced by the text itself."""

from pathlib import Path


def asset_text(folder: str, *names: str) -> str:
    """These files of that folder of the package, joined by blank lines."""
    return "\n".join(Path(__file__).parents[1].joinpath(folder, name).read_text(encoding="utf-8") for name in names)
