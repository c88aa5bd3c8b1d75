"""The few short texts that stand for a prompt: itself, the ends of a long one, and the turn that it follows up on."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from lessonbook.matching.terms import UNSPACED_START, split_words
from lessonbook.matching.vocabulary import (
    FUNCTION_WORDS,
    GENERIC_WORDS,
    PLEASANTRIES,
    POINTING_WORDS,
    REVISION_WORDS,
)
from lessonbook.records.text import clipped

MAX_VIEW_CHARS = 600
MAX_EARLIER_TURNS = 8
LONG_PROMPT_CHARS = 160
MAX_FOLLOW_UP_WORDS = 12
_SENTENCE_BREAK = regex.compile(r"(?<=[.!?:؟।])\s+|(?<=[。！？：])|\n+")

_LINK = regex.compile(
    r"^(?:and|but|now|then|or|what about|how about|what if|actually|no|add|remove|without|only|und|jetzt|y|ahora|et"
    r"|maintenant|e|ora|agora|а|и|теперь|더|다시) |^(?:再|那|继续|改成|换成|もっと|もう|続け)|(?:一点|一些|呢)$"
)
# A whole question or a new piece of work, even after "and" or "now".
_NEW_REQUEST = regex.compile(
    r"\b(?:(?:how|what|who|why|where|when) (?:do|does|did|is|are|was|were|can|s|to|many|much)(?! (?:it|that|they)\b)"
    r"|(?:write|draft|give me|tell me|suggest|recommend|plan|make|create) (?:an?|about)|else|different|unrelated)\b"
)


class PromptView(NamedTuple):
    text: str
    partial: bool = False  # one sentence of several
    carried: bool = False  # from an earlier turn


def _is_small_talk(words: Sequence[str]) -> bool:
    rest = [word for word in words if word not in PLEASANTRIES]
    if not all(word in FUNCTION_WORDS or word == "good" for word in rest):
        return False
    return (not rest or len(rest) < len(words) or "you" in rest) and POINTING_WORDS.isdisjoint(rest)


def _new_subject_words(words: Sequence[str]) -> float:
    """How much a prompt says that could be a subject of its own."""
    lists = (FUNCTION_WORDS, GENERIC_WORDS, PLEASANTRIES, REVISION_WORDS, POINTING_WORDS)
    novel = [word for word in words if not word.isdigit() and not any(word in known for known in lists)]
    return sum(len(word) / 4 if UNSPACED_START.match(word) else 1 for word in novel)


def _is_follow_up(words: Sequence[str]) -> bool:
    """Whether a short turn leans on the one before: it names no subject, or points back and adds little."""
    if len(words) > MAX_FOLLOW_UP_WORDS:
        return False
    novel = _new_subject_words(words)
    said = " ".join(word for word in words if word not in PLEASANTRIES)
    if not novel or _NEW_REQUEST.search(said):
        return not novel
    return novel <= 2 and (bool(_LINK.search(said)) or not POINTING_WORDS.isdisjoint(words))


def _end_sentences(text: str) -> list[str]:
    """The first and last sentence of a long text, where people put the request that goes with what they paste."""
    parts = _SENTENCE_BREAK.split(text) if len(text) > LONG_PROMPT_CHARS else []
    sentences = [part for part in parts if not _is_small_talk(split_words(part))]
    return [sentences[0], sentences[-1]] if len(sentences) > 1 else []


def cue_request(text: str) -> str:
    """A cue without the document pasted into it, where the request is plain to see and names a subject."""
    if ends := _end_sentences(text):
        first, last = ends
        for request, plain in ((first, first.endswith((":", "："))), (last, text.endswith(f"\n\n{last}"))):
            if plain and _new_subject_words(split_words(request)) >= 2:
                return request
    return text


def _own_views(text: str, carried: bool) -> list[PromptView]:
    return [PromptView(text, carried=carried), *(PromptView(part, True, carried) for part in _end_sentences(text))]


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
