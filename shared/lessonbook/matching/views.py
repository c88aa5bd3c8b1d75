"""The few short texts that stand for a prompt: itself, the ends of a long one, and the turn that it follows up on."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from lessonbook.limits import clipped
from lessonbook.matching.terms import UNSPACED_START, split_words
from lessonbook.matching.vocabulary import (
    FUNCTION_WORDS,
    GENERIC_WORDS,
    LINKING_STARTS,
    PLEASANTRIES,
    POINTING_WORDS,
    REVISION_WORDS,
)

MAX_VIEW_CHARS = 600
MAX_EARLIER_TURNS = 8
LONG_PROMPT_CHARS = 160
MAX_FOLLOW_UP_WORDS = 12
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?:؟।])\s+|(?<=[。！？：])|\n+")


class PromptView(NamedTuple):
    text: str
    partial: bool = False  # one sentence of several
    carried: bool = False  # from an earlier turn


def _is_small_talk(words: Sequence[str]) -> bool:
    rest = [word for word in words if word not in PLEASANTRIES]
    return not words or (len(rest) < len(words) and all(word in FUNCTION_WORDS or word == "good" for word in rest))


def _new_subject_words(words: Sequence[str]) -> float:
    """How much a prompt says that could be a subject of its own."""
    lists = (FUNCTION_WORDS, GENERIC_WORDS, PLEASANTRIES, REVISION_WORDS)
    novel = [word for word in words if not word.isdigit() and not any(word in known for known in lists)]
    return sum(len(word) / 3 if UNSPACED_START.match(word) else 1 for word in novel)


def _is_follow_up(words: Sequence[str]) -> bool:
    if len(words) > MAX_FOLLOW_UP_WORDS:
        return False
    novel = _new_subject_words(words)
    linked = " ".join(word for word in words if word not in PLEASANTRIES).startswith(LINKING_STARTS)
    points = any(word in POINTING_WORDS or word in REVISION_WORDS for word in words)
    return novel == 0 or ((linked or points) and novel <= 2)


def _own_views(text: str, carried: bool) -> list[PromptView]:
    views = [PromptView(text, carried=carried)]
    if len(text) > LONG_PROMPT_CHARS:
        sentences = [part for part in _SENTENCE_BREAK.split(text) if not _is_small_talk(split_words(part))]
        if len(sentences) > 1:
            views += [PromptView(part, True, carried) for part in (sentences[0], sentences[-1])]
    return views


def prompt_views(prompt: str, previous: Sequence[str] = ()) -> list[PromptView]:
    """What to match, looking at a bounded part of each turn. Nothing for a mere greeting or thanks."""
    text = clipped(prompt, MAX_VIEW_CHARS)
    words = split_words(text)
    if _is_small_talk(words):
        return []
    views = _own_views(text, carried=False)
    if previous and _is_follow_up(words):
        chain = [text] if _new_subject_words(words) else []
        for turn in reversed(previous[-MAX_EARLIER_TURNS:]):
            earlier = clipped(turn, MAX_VIEW_CHARS)
            earlier_words = split_words(earlier)
            if _new_subject_words(earlier_words):
                chain.insert(0, earlier)
            if not _is_follow_up(earlier_words):
                break
        if chain and chain != [text]:
            views += _own_views(chain[0], carried=True)
            if len(chain) > 1:
                views.append(PromptView(clipped(" ".join(chain), MAX_VIEW_CHARS), carried=True))
    return views
