"""Keeps credentials, and whatever else an admin names, out of the prompts and errors that we store."""

import regex

from lessonbook.errors import InvalidInputError
from lessonbook.records.limits import MAX_CUE_CHARS
from lessonbook.records.text import clipped
from lessonbook.settings import Settings

REDACTED = "[redacted]"

_SECRET_NAME = r"(?:pass(?:word|wd|wort|phrase)|pwd|secret|token|(?:api|access|private|secret|account)[ _-]?key|密码)"
# `\K` keeps what stands before it, so that "password: ..." still says what the prompt was about.
_CREDENTIALS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]*-----|\Z)",
    r"\b(?:[spr]k|gh[pousr]|github_pat|glpat|hf|xox[a-z]|xapp|npm|pypi|gsk|whsec)[-_][\w-]{16,}",
    r"\b(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"(?i)\b(?:bearer|authorization\W{1,4}basic) +\K(?=\S*[\d=]|\S{20})[\w.~+/=-]{8,}",
    r"://[^\s:/@]*:\K[^\s/]+(?=@)",
    rf"""(?i){_SECRET_NAME}["']? ?[:=：] ?\K(?:"[^"\n]+"|'[^'\n]+'|[^\s&]+)""",
    rf"(?i){_SECRET_NAME} (?:is |ist )?\K(?=\S*[\d_@#$%*])\S{{6,}}",
    r"(?i)\bmy pass(?:word|phrase) is \K\S+",
    r"(?<![\w+])(?=[A-Za-z+]*\d)(?=[\da-z+]*[A-Z])(?=[\dA-Z+]*[a-z])[A-Za-z\d+]{32,}",
)
_EMAIL_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_QUOTABLE_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)


def own_patterns(lines: str) -> list[str]:
    """An admin's regular expressions, one per line."""
    patterns = [line.strip() for line in lines.splitlines() if line.strip()]
    for pattern in patterns:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise InvalidInputError(f"redact_patterns: {pattern!r} is not a regular expression: {error}.") from None
    return patterns


def redact(text: str, settings: Settings) -> str:
    """What we may store of a prompt or an error: its two ends, without secrets."""
    patterns = [
        *(_CREDENTIALS if settings.redact_credentials else ()),
        *([_EMAIL_ADDRESS] if settings.redact_emails else ()),
        *own_patterns(settings.redact_patterns),
    ]
    # Cut roughly first to bound the work, and finely last, so that no secret is cut in two and missed.
    text = clipped(text, 20 * MAX_CUE_CHARS)
    try:
        for pattern in patterns:
            text = regex.sub(pattern, REDACTED, text, timeout=0.5)
    except TimeoutError:
        return ""  # Unchecked text is not stored.
    return clipped(text)


def without_quotations(text: str, source: str) -> str:
    """`text` without any three words in a row that stand in `source`. A provider's error may repeat our request."""

    def triples(words: list[str]) -> list[tuple[str, ...]]:
        return list(zip(words, words[1:], words[2:], strict=False))

    quotable, words = set(triples(_QUOTABLE_WORD.findall(source))), list(_QUOTABLE_WORD.finditer(text))
    for at, triple in enumerate(triples([word[0] for word in words])):
        if triple in quotable:
            start, end = words[at].start(), words[at + 2].end()
            text = text[:start] + "\0" * (end - start) + text[end:]
    return regex.sub("\0+", "…", text)
