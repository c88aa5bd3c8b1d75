"""Cuts a message and its attached files into the passages that are compared with lessons."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lessonbook.matching.small_talk import is_small_talk, subject_size
from lessonbook.matching.terms import split_words
from lessonbook.records.text import clipped

# What is read of a message and its files together.
MAX_EXAMINED_CHARS = 16_000
MAX_ATTACHMENTS = 10
# So many passages are compared with lessons, and the first of them also by meaning.
MAX_PASSAGES = 300
MAX_EMBEDDED_PASSAGES = 16
# An embedder pads a batch to its longest text.
MAX_PASSAGE_CHARS = 300
# A prompt of up to this length is one passage, however many sentences it has.
SHORT_PROMPT_CHARS = 160

_SHORTEST_SENTENCE_CHARS = 9
# Mail programs and PDF readers break long lines within a sentence.
_WRAPPED_LINE = re.compile(r"(?<=[^\n]{55})(?<![.!?:])\n[> ]*(?=[a-z])")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?؟।])\s+|(?<=:)\s+(?=[A-Z\"'“])|(?<=[。！？：])")
_SENTENCE_PIECE = re.compile(rf".{{1,{MAX_PASSAGE_CHARS}}}(?= |$)|.{{{MAX_PASSAGE_CHARS}}}")
_QUESTION_MARKS = ("?", "？", "؟")


class Passage(NamedTuple):
    text: str
    is_request: bool  # it stands where people say what they want: it is the whole prompt, or one of its ends
    is_earlier: bool  # it is of an earlier turn


def split_sentences(text: str) -> list[str]:
    """The sentences, lines and list items that are more than a greeting. A very long one comes in pieces."""
    sentences = _SENTENCE_END.split(_WRAPPED_LINE.sub(" ", text.replace("\r\n", "\n")))
    pieces = (piece.strip(" \t>-*•") for sentence in sentences for piece in _SENTENCE_PIECE.findall(sentence))
    long_enough = (piece for piece in pieces if len(piece.encode()) >= _SHORTEST_SENTENCE_CHARS)
    return [piece for piece in dict.fromkeys(long_enough) if not is_small_talk(piece)]


def _examined(texts: Sequence[str]) -> list[str]:
    """Both ends of each text. Each has an equal share of the bound, and what the short ones leave goes to the long."""
    room, kept = MAX_EXAMINED_CHARS, list(texts)
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        kept[at] = clipped(texts[at], room // (len(texts) - done))
        room -= len(kept[at])
    return kept


def _turn_passages(turn: str, is_earlier: bool) -> list[Passage]:
    if is_small_talk(turn):
        return []
    sentences = split_sentences(turn) if len(turn) > SHORT_PROMPT_CHARS else []
    requests = [turn[:MAX_PASSAGE_CHARS], *sentences[:1], *sentences[-1:]]
    return [Passage(text, text in requests, is_earlier) for text in (*requests, *sentences)]


def message_passages(prompt: str, attachments: Sequence[str] = (), earlier: Sequence[str] = ()) -> list[Passage]:
    """Requests come first, then questions, then the longest sentences. A mere greeting or thanks has no passage."""
    typed, *others = _examined([prompt, *earlier, *attachments[:MAX_ATTACHMENTS]])
    passages = _turn_passages(typed, is_earlier=False)
    for turn in others[: len(earlier)]:
        passages += _turn_passages(turn, is_earlier=True)
    for file in others[len(earlier) :]:
        passages += [Passage(text, is_request=False, is_earlier=False) for text in split_sentences(file)]

    def urgency(passage: Passage) -> tuple[int, int]:
        return (
            (0, 0) if passage.is_request else (1 if passage.text.endswith(_QUESTION_MARKS) else 2, -len(passage.text))
        )

    distinct: dict[str, Passage] = {}
    for passage in sorted(passages, key=urgency):
        distinct.setdefault(passage.text, passage)
    return list(distinct.values())[:MAX_PASSAGES]


def texts_to_embed(prompt: str, attachments: Sequence[str] = (), earlier: Sequence[str] = ()) -> list[str]:
    """The texts whose vectors `LessonIndex.rank` takes."""
    return [passage.text for passage in message_passages(prompt, attachments, earlier)[:MAX_EMBEDDED_PASSAGES]]


def end_sentences(text: str) -> list[str]:
    """The first and last sentence of a long text, where people put the request that goes with what they paste."""
    sentences = split_sentences(text) if len(text) > SHORT_PROMPT_CHARS else []
    return [sentences[0], sentences[-1]] if len(sentences) > 1 else []


def without_pasted_document(prompt: str) -> str:
    """Only the request, where that is plain to see and names a subject. Otherwise the whole prompt."""
    if ends := end_sentences(prompt):
        first, last = ends
        for request, plain in ((first, first.endswith((":", "："))), (last, prompt.endswith(f"\n\n{last}"))):
            if plain and subject_size(split_words(request)) >= 2:
                return request
    return prompt
