"""What a turn is about: whether it names a subject, which earlier turn does, and where a long one has its request."""

from collections.abc import Sequence

import regex

from lessonbook.matching.passages import Passage, split_sentences
from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.terms import split_words, text_terms
from lessonbook.matching.vocabulary import (
    FUNCTION_WORDS,
    GENERIC_WORDS,
    LINKING_WORDS,
    OPENING_WORDS,
    PLEASANTRIES,
    POINTING_WORDS,
    REVISION_WORDS,
)
from lessonbook.matching.words import UNSPACED_START
from lessonbook.records.text import clipped

MAX_VIEW_CHARS = 600
MAX_EARLIER_TURNS = 8
LONG_PROMPT_CHARS = 160
MAX_FOLLOW_UP_WORDS = 12

_NO_SUBJECT_WORDS = FUNCTION_WORDS | GENERIC_WORDS | PLEASANTRIES | REVISION_WORDS | POINTING_WORDS
_UNSPACED_LINK = regex.compile("^(?:再|那|继续|改成|换成|もっと|もう|続け)|(?:一点|一些|呢)$")


def _subject_words(words: Sequence[str]) -> float:
    """How much a turn says that could be a subject of its own."""
    novel = [word for word in words if not word.isdigit() and word not in _NO_SUBJECT_WORDS]
    return sum(len(word) / 4 if UNSPACED_START.match(word) else 1 for word in novel)


def _names_no_subject(turn: str) -> bool:
    """True of "shorter", and of a turn that points back and adds a detail, such as "and for March?"."""
    words = [word for word in split_words(clipped(turn, MAX_VIEW_CHARS)) if word not in PLEASANTRIES]
    if not words or len(words) > MAX_FOLLOW_UP_WORDS:
        return not words
    linked = words[0] in LINKING_WORDS or words[:2] in (["what", "about"], ["how", "about"], ["what", "if"])
    if linked or not POINTING_WORDS.isdisjoint(words) or _UNSPACED_LINK.search("".join(words)):
        opens = words[0] != "add" and not OPENING_WORDS.isdisjoint(words)
        return _subject_words(words) <= (1 if opens else 2)
    return not _subject_words(words)


def subject_turn(prompt: str, previous: Sequence[str]) -> str | None:
    """The latest earlier turn that names a subject, whole, if the prompt names none and is more than small talk."""
    if not previous or not _names_no_subject(prompt) or is_small_talk(prompt):
        return None
    return next((turn for turn in reversed(previous[-MAX_EARLIER_TURNS:]) if not _names_no_subject(turn)), None)


def _end_sentences(text: str) -> list[str]:
    """The first and last sentence of a long text, where people put the request that goes with what they paste."""
    sentences = split_sentences(text) if len(text) > LONG_PROMPT_CHARS else []
    return [sentences[0], sentences[-1]] if len(sentences) > 1 else []


def cue_request(text: str) -> str:
    """A cue without the document pasted into it, where the request is plain to see and names a subject."""
    if ends := _end_sentences(text):
        first, last = ends
        for request, plain in ((first, first.endswith((":", "："))), (last, text.endswith(f"\n\n{last}"))):
            if plain and _subject_words(split_words(request)) >= 2:
                return request
    return text


def prompt_views(task: str) -> list[Passage]:
    """What episodes are recalled by: a bounded part of a task, and the ends of a long one."""
    text = clipped(task, MAX_VIEW_CHARS)
    return [
        Passage(text, text_terms(text)),
        *(Passage(end, text_terms(end), "sentence") for end in _end_sentences(text)),
    ]
