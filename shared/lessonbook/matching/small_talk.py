"""Turns that name no subject: a mere greeting or thanks, and a follow-up such as "shorter"."""

from collections.abc import Sequence

import regex

from lessonbook.matching.terms import UNSPACED_START, split_words, text_terms
from lessonbook.matching.vocabulary import (
    FUNCTION_WORDS,
    GENERIC_WORDS,
    LINKING_WORDS,
    OPENING_WORDS,
    PLEASANTRIES,
    POINTING_WORDS,
    REVISION_WORDS,
)
from lessonbook.records.text import clipped

MAX_SMALL_TALK_CHARS = 200
# So much of a turn is read for its subject.
MAX_SUBJECT_CHARS = 600
MAX_EARLIER_TURNS = 8
MAX_FOLLOW_UP_WORDS = 12

_HOW_ARE_YOU = regex.compile(r"\b(?:how (?:are|have) you(?: doing| been)?|how s it|and you|you too|good|very much)\b")
_QUESTION_WORDS = frozenset(["who", "what", "whats", "when", "where", "which", "why", "how", "are", "can", "do"])
_NO_SUBJECT_WORDS = FUNCTION_WORDS | GENERIC_WORDS | PLEASANTRIES | REVISION_WORDS | POINTING_WORDS
_UNSPACED_LINK = regex.compile("^(?:再|那|继续|改成|换成|もっと|もう|続け)|(?:一点|一些|呢)$")


def is_small_talk(text: str) -> bool:
    """Whether a text is a greeting or thanks and nothing more, or has no words at all. "Hi, who are you?" is more."""
    if len(text) > MAX_SMALL_TALK_CHARS:
        return text.isspace()
    words = split_words(text)
    rest = [word for word in _HOW_ARE_YOU.sub("", " ".join(words)).split() if word not in PLEASANTRIES]
    if not FUNCTION_WORDS.issuperset(rest) or not (POINTING_WORDS | _QUESTION_WORDS).isdisjoint(rest):
        return False
    polite = not rest or len(rest) < len(words)
    return polite and text_terms(text).keys() <= text_terms("good").keys()  # "Hi, and CI?" has a subject.


def subject_size(words: Sequence[str]) -> float:
    """How much a turn says that could be a subject of its own."""
    novel = [word for word in words if not word.isdigit() and word not in _NO_SUBJECT_WORDS]
    return sum(len(word) / 4 if UNSPACED_START.match(word) else 1 for word in novel)


def _names_no_subject(turn: str) -> bool:
    """True of "shorter", and of a turn that points back and adds a detail, such as "and for March?"."""
    words = [word for word in split_words(clipped(turn, MAX_SUBJECT_CHARS)) if word not in PLEASANTRIES]
    if not words or len(words) > MAX_FOLLOW_UP_WORDS:
        return not words
    linked = words[0] in LINKING_WORDS or words[:2] in (["what", "about"], ["how", "about"], ["what", "if"])
    if linked or not POINTING_WORDS.isdisjoint(words) or _UNSPACED_LINK.search("".join(words)):
        opens = words[0] != "add" and not OPENING_WORDS.isdisjoint(words)
        return subject_size(words) <= (1 if opens else 2)
    return not subject_size(words)


def subject_turn(prompt: str, previous: Sequence[str]) -> str | None:
    """The latest earlier turn that names a subject, whole, if the prompt names none and is more than small talk."""
    if not previous or not _names_no_subject(prompt) or is_small_talk(prompt):
        return None
    return next((turn for turn in reversed(previous[-MAX_EARLIER_TURNS:]) if not _names_no_subject(turn)), None)
