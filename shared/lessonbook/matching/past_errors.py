"""Finds the logged errors that are like a new task, or like a new error."""

from collections.abc import Sequence

import regex

from lessonbook.matching.terms import split_words, terms_cosine, text_terms
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.text import clipped

# A word cosine that one shared subject word between two short texts reaches, and shared filler does not.
_SIMILAR_ENOUGH = 0.15
# The word cosine of two calls whose errors say nothing.
_ALIKE_CALLS = 0.45
# A tool's errors share most of their words. So one of two must have this share of the other's, to be the same error.
# It was set on the tuning files of the agents suite.
_SAME_ERROR = 0.94
_SHOWN_CHARS = 300
_GIST_LINES = 3

_TELLING_LINE = regex.compile(
    r"(?i)error|\berr\b|exception|fatal|fail|denied|refused|not found|no such|no module|no rule|cannot|can't|could not"
    r"|unable|invalid|unknown|undefined|unrecogni[sz]ed|unsupported|missing|required|must |not set|not exist|timed out"
)
# These say only that something failed, or where.
_UNTELLING_LINE = regex.compile(
    r"(?i)exit (?:code|status):? -?\d+\W*$|traceback |file \".*\", line \d|at .*:\d+\)?$|raise |[=_!*─-]{3}|hint:"
    r"|make\S*: \*+ \[.*\] error \d+|.*\breturned \d+ exit status|.*\bwhile importing test module|.*\bcomplete log of"
    r"|\d+ (?:errors?|failed)\b.* in [\d.]+s$|npm err\S*(?: code \S+)?$"
)
_NUMBER_OR_PATH = regex.compile(r"""(?<![^\s"',])[^\s"',\d/\\]*+[\d/\\][^\s"',]*""")


def _lines_of(message: str) -> list[str]:
    return [line for line in map(str.strip, message.splitlines()) if line and not _UNTELLING_LINE.match(line)]


def gist_of(message: str) -> str:
    """The few lines of a tool's output that say what went wrong, on one line."""
    lines = _lines_of(message)
    telling = [line for line in lines if _TELLING_LINE.search(line)]
    chosen = list(dict.fromkeys(telling))[:_GIST_LINES] or lines[-_GIST_LINES:] or [message]
    return " ".join(clipped(" ".join(chosen), _SHOWN_CHARS).split())


def error_line(error: ErrorRecord) -> str:
    """The error with its fix, short enough for a prompt."""
    gist, half = gist_of(error.message), _SHOWN_CHARS // 2
    line = f"{clipped(gist, half)} (fixed by: {clipped(error.resolution, half)})" if error.resolution else gist
    return " ".join(line.split())


def similar_past_errors(errors: Sequence[ErrorRecord], prompt: str, domain: str | None) -> list[ErrorRecord]:
    """At most one: the nearest in words. If the `domain` that the caller named has errors, it is one of those."""
    in_domain = [error for error in errors if error.domain == domain]
    errors = in_domain or errors
    asked = text_terms(clipped(prompt))
    scores = [terms_cosine(asked, text_terms(f"{one.domain} {clipped(one.message, _SHOWN_CHARS)}")) for one in errors]
    return [errors[scores.index(max(scores))]] if max(scores, default=0) >= _SIMILAR_ENOUGH else in_domain[:1]


def names_the_call(text: str, error: ErrorRecord) -> bool:
    """Whether a lesson names the tool that failed, or the program with which its command begins."""
    return bool(set(split_words(text)) & set(split_words(" ".join([error.domain, *error.call.split()[:1]]))))


def _lasting_words(text: str) -> set[str]:
    """Without the numbers and paths that differ each time."""
    return set(split_words(_NUMBER_OR_PATH.sub(" ", text)))


def _wording_of(error: ErrorRecord) -> set[str]:
    """What an error says, apart from its call's words. A heading such as "Runtime Error" has its cause below it."""
    lines = _lines_of(error.message)
    telling = [at for at, line in enumerate(lines) if _TELLING_LINE.search(line)]
    causes = lines[telling[-1] + 1 :][: max(_GIST_LINES - len(telling), 0)] if telling else []
    said = _lasting_words(" ".join([gist_of(error.message), *causes])) or _lasting_words(error.type)
    return said - set(split_words(error.call)) or said


def _is_said_in(wording: set[str], error: ErrorRecord) -> bool:
    return bool(wording) and len(wording & _lasting_words(error.message or error.type)) >= _SAME_ERROR * len(wording)


def same_errors(earlier: Sequence[ErrorRecord], error: ErrorRecord) -> list[ErrorRecord]:
    """Those of a tool's earlier errors of which this one is a return, the nearest first."""
    said, call, found = _wording_of(error), text_terms(error.call), []
    # A bare exit code is the same for every call, so the calls must then be more alike.
    calls_needed = _ALIKE_CALLS if _UNTELLING_LINE.fullmatch(error.message) else 0.0
    for other in earlier:
        theirs = _wording_of(other)
        # A message of less than half the words is only the boilerplate that ends the other.
        contained = _is_said_in(theirs, error) or (2 * len(said) >= len(theirs) and _is_said_in(said, other))
        if contained or other.message == error.message != "":
            of_calls = terms_cosine(call, text_terms(other.call))
            if of_calls > calls_needed or not (error.call and other.call):
                found.append((len(said & theirs) / max(len(said | theirs), 1) + of_calls, other))
    return [other for _, other in sorted(found, key=lambda pair: -pair[0])]
