"""The documents in a folder, and those that a document includes with `@`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

import regex

from lessonbook.errors import InvalidInputError
from lessonbook.formats.choices import FileNotes
from lessonbook.formats.documents import INCLUDE_LINES
from lessonbook.formats.reading import MARKDOWN_SUFFIXES
from lessonbook.formats.rows import FileEntry, errors_at
from lessonbook.records.text import counted

_INCLUDED_PATH = regex.compile(r"(?<![\w`])@([\w./-]*\w)")
# Coding agents keep their rules in these. Other hidden folders, and those of packages, are not a team's own words.
_RULE_FOLDERS = (".claude", ".clinerules", ".cursor", ".github", ".windsurf")
_PACKAGE_FOLDERS = ("node_modules", "site-packages", "vendor")


def _is_document(path: Path, root: Path) -> bool:
    """A link that leads out of the folder is not followed."""
    named = path.name.lower().rpartition(".")[2] in (*MARKDOWN_SUFFIXES, "docx") and not path.name.startswith("~$")
    return named and os.path.isfile(path) and path.resolve().is_relative_to(root)


def _folder_documents(root: Path, notes: FileNotes) -> Iterator[Path]:
    others = 0
    for folder, inner, names in os.walk(root):
        own = (name for name in inner if name in _RULE_FOLDERS or not name.startswith("."))
        inner[:] = sorted(name for name in own if name not in _PACKAGE_FOLDERS)
        documents = [path for name in sorted(names) if _is_document(path := Path(folder, name), root)]
        others += len(names) - len(documents)
        yield from documents
    if others:
        notes.warn(f"Not read, as neither Markdown nor Word: {counted(others, 'file')}.")


def entries_at(path: Path, read: Callable[[Path], Iterable[FileEntry]], notes: FileNotes) -> Iterator[FileEntry]:
    """Of a file or a folder. Each file is read once, and none outside that folder or the file's own."""
    root = (path if path.is_dir() else path.parent).resolve()
    waiting = list(_folder_documents(root, notes)) if path.is_dir() else [root / path.name]
    if not waiting:
        raise InvalidInputError("This folder has no Markdown or Word file, and none of errlore's.")
    seen = set[Path]()
    for file in waiting:
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        name = "" if file == root / path.name and not path.is_dir() else file.relative_to(root).as_posix()
        with errors_at(name) if name else nullcontext():
            for place, table, fields in read(file):
                text = str(fields.get("text")) if "headed" in fields else ""
                named = [file.parent / one for one in _INCLUDED_PATH.findall(text)]
                waiting += (found := [one.resolve() for one in named if _is_document(one, root)])
                if found and found == [one.resolve() for one in named] and INCLUDE_LINES.fullmatch(text):
                    continue
                # With no heading of its own, only its file's name says what a piece is about.
                yield (
                    ", ".join(filter(None, [name, place])),
                    table,
                    ({**fields, "applies_when": fields.get("applies_when") or name} if name else fields),
                )
