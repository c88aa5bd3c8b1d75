"""Writing a file so that it is never seen half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lessonbook.errors import InvalidInputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file that only its owner can read, which takes the place of `path` once it is complete."""
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidInputError(f"{path} is a directory." if path.is_dir() else f"There is no directory {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".lessonbook-") as folder:
        partial = Path(folder, "partial")
        partial.touch(0o600)
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
