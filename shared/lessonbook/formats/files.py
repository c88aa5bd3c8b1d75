"""Writing a file so that it is never seen half written, and opening one of Word's or Excel's."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from lessonbook.errors import InvalidInputError, LimitError, describe_error

# A small file can unpack to any size.
MAX_OFFICE_MARKUP_BYTES = 8_000_000
_MAX_UNPACKED_BYTES = 50_000_000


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


@contextmanager
def office_file(data: bytes, kind: str) -> Iterator[ZipFile]:
    """Refuses one that unpacks to too much, and names the cause of any failure to read it."""
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            sizes = {part.filename: part.file_size for part in archive.infolist()}
            markup = sum(size for name, size in sizes.items() if "/media/" not in name)
            if markup > MAX_OFFICE_MARKUP_BYTES or sum(sizes.values()) > _MAX_UNPACKED_BYTES:
                raise LimitError(
                    f"The limit for a {kind} is {MAX_OFFICE_MARKUP_BYTES:,} bytes once unpacked,"
                    " apart from its pictures. Split it."
                )
            yield archive
    except LimitError:
        raise
    except Exception as error:
        raise InvalidInputError(f"This {kind} cannot be read ({describe_error(error)}).") from None
