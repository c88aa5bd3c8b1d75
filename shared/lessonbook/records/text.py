"""Small operations on people's texts."""

import hashlib
import unicodedata

import regex

from lessonbook.records.limits import MAX_CUE_CHARS

# PostgreSQL refuses NUL, and no database takes half of a surrogate pair.
UNSTORABLE = regex.compile("[\\x00\\ud800-\\udfff]")


def clipped(text: str, limit: int = MAX_CUE_CHARS) -> str:
    """Text that we did not ask for, such as a prompt, made storable: at most `limit` characters from its two ends."""
    if len(text) > limit:
        half = (limit - 3) // 2
        text = f"{text[:half]}\n…\n{text[-half:]}"
    return UNSTORABLE.sub(" ", text).strip()


# Marks that only shape a sentence. Others carry meaning: "1,5" is not "1.5", "C#" is not "C", "!=" is not "=".
_SENTENCE_MARKS = regex.compile(
    r"(?<=[\w)%\"'”’])[.,;:!?…]+(?=\s|$)|[。、¿¡]|(?<=\p{Han})[,;:!?]|(?<=\w)['’](?=\w)|\s[-–—](?=\s)"
)


def text_key(text: str) -> str:
    """The same for texts that differ only in case, spacing and sentence punctuation."""
    words = _SENTENCE_MARKS.sub("", unicodedata.normalize("NFKC", text).casefold()).split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:32]


def printable(text: str) -> str:
    """Control characters, and those that reorder a line, become escapes, so that no text can drive a terminal."""
    return regex.sub(r"[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], text)


def quoted(text: str, limit: int = 80) -> str:
    """The start of a lesson, for a toast."""
    line = " ".join(text.split())
    return f"“{line if len(line) <= limit else line[: limit - 1] + '…'}”"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def searchable(text: str) -> str:
    """Without case, accents and apostrophes, for a person's search."""
    if text.isascii():
        return text.lower().replace("'", "").replace("`", "")
    bare = regex.sub(r"[\p{Mn}'’‘ʼ`]", "", unicodedata.normalize("NFKD", text.replace("´", "")).casefold())
    return bare.translate(str.maketrans("łøđı", "lodi"))
