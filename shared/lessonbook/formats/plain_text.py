"""Plain text as lessons, and the habits of typed lists that every format has."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import regex

from lessonbook.formats.choices import FileNotes
from lessonbook.formats.rows import FileEntry

_TYPED_BULLET = regex.compile(r"^\s*(?:(?:[-*+–—]\s+|[•◦▪‣●·]\s*)(?:\[[ xX]\]\s+)?)(?=\S)")
_TYPED_NUMBER = regex.compile(r"^\s*\(?(\d{1,4})(?:[.)]\s+|[、）])(?=\S)")
_CLOSED_LINE = regex.compile(r"[.!?。！？؟।][\"'”’)»*_`]*$")
# A line of this length that ends in mid-sentence was wrapped: if the next begins in lower case, or however it begins.
_WRAPPED_CHARS = (30, 70)


def ends_sentence(text: str) -> bool:
    return bool(_CLOSED_LINE.search(text.rstrip()[-20:]))


def runs_on(line: str, following: str) -> bool:
    """Whether the next line goes on with this one's sentence."""
    line, following = line.strip(), following.strip()
    if (
        not (line and following)
        or ends_sentence(line)
        or _TYPED_BULLET.match(following)
        or _TYPED_NUMBER.match(following)
    ):
        return False
    wrapped = _WRAPPED_CHARS[0 if following[0].islower() else 1]
    return line.endswith((",", "，")) or len(line) >= wrapped


def without_list_marks(texts: Sequence[str]) -> list[str]:
    """A number goes only if another counts on from it, so that "1. Mai ist ein Feiertag" stays whole."""
    numbers = {int(found[1]) for text in texts if (found := _TYPED_NUMBER.match(text))}

    def bare(text: str) -> str:
        found = _TYPED_NUMBER.match(text)
        counted_on = found and {int(found[1]) - 1, int(found[1]) + 1} & numbers
        return text[found.end() :] if found and counted_on else _TYPED_BULLET.sub("", text)

    return list(map(bare, texts))


def _paragraphs(lines: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A bullet or a number begins one too."""
    for filled, run in groupby(lines, lambda line: bool(line[1].strip())):
        pieces: list[tuple[int, list[str]]] = []
        for number, line in run if filled else ():
            if not pieces or _TYPED_BULLET.match(line) or _TYPED_NUMBER.match(line):
                pieces.append((number, []))
            pieces[-1][1].append(line.strip())
        yield from ((number, " ".join(piece)) for number, piece in pieces)


def plain_entries(text: str, notes: FileNotes) -> Iterator[FileEntry]:
    lines = list(enumerate(text.split("\n"), 1))
    if notes.layout == "paragraphs":
        lines = list(_paragraphs(lines))
    elif wrapped := next((number for (number, one), (_, other) in pairwise(lines) if runs_on(one, other)), 0):
        notes.warn(f"Line {wrapped} seems to run on into the next. If so, read the file by paragraphs.")
    if lead := next((number for number, line in lines if line.rstrip().endswith(":") or line.startswith("# ")), 0):
        notes.warn(f"Line {lead} seems to be a heading of the lines below. To keep its meaning, read it as Markdown.")
    for (number, _), line in zip(lines, without_list_marks([line for _, line in lines]), strict=True):
        if line.strip():
            yield f"line {number}", "lessons", {"text": line}
