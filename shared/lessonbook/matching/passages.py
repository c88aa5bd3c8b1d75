"""Cuts a message and its attached files into the passages that are matched, and chooses among them if they are many."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.terms import STEM_WEIGHT, Terms, text_terms
from lessonbook.records.text import UNSTORABLE

# What is read of a message and its files together.
MAX_EXAMINED_CHARS = 16_000
MAX_EXAMINED_SENTENCES = 400
MAX_ATTACHMENTS = 10
# What of that is embedded and compared with lessons. An embedder pads a batch to its longest text.
MAX_PASSAGES = 16
MAX_EMBEDDED_CHARS = 2_400
MAX_PASSAGE_CHARS = 300
SHORT_PROMPT_CHARS = 80
MAX_SHORT_PROMPT_PASSAGES = 6
# Beyond this, most of a message was pasted, and only its first and last sentence are searched for topics.
TYPED_PROMPT_CHARS = 600
# How much a question counts beside the words that a passage shares with lessons. Set by benchmarks/work.py.
QUESTION_PROMISE = 0.08

_EXCERPT_CHARS = 800
_SHORT_LINE_CHARS = 40
_WRAPPED_LINE_CHARS = 55
_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=:)\s+(?=[A-Z\"'“])|(?<=[。！？：])")
_TOPIC_BREAK = re.compile(r"[,;:،]\s+|[，；、]|\s(?:and|plus|und|sowie|et|y|e|и|\+|&|/|-|–|—)\s")
_LIST_MARK = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s+")
_QUESTION_MARKS = ("?", "？", "؟")


class Passage(NamedTuple):
    text: str
    terms: Terms
    scope: Literal["whole", "sentence", "topic"] = "whole"
    request: bool = False  # it stands where people say what they want, so it is the last to be left out
    carried: bool = False  # from an earlier turn

    @property
    def states_task(self) -> bool:
        return self.request and not self.carried

    @property
    def asks(self) -> bool:
        return self.text.endswith(_QUESTION_MARKS)


def _excerpts(text: str, room: int) -> str:
    """At most `room` characters: both ends, and a piece of each stretch between, at a question if it has one."""
    if len(text) <= room:
        return text
    count = room // 2 // _EXCERPT_CHARS
    end = (room - count * (_EXCERPT_CHARS + 2)) // 2 - 1
    pieces = [text[:end]]
    for number in range(count):
        start, stop = (end + (len(text) - 2 * end) * at // count for at in (number, number + 1))
        question = max(text.find(mark, start, stop) for mark in _QUESTION_MARKS)
        middle = question if question >= 0 else (start + stop) // 2
        at = max(start, min(middle - _EXCERPT_CHARS // 2, stop - _EXCERPT_CHARS))
        pieces.append(text[at : at + _EXCERPT_CHARS])
    return "\n\n".join([*pieces, text[-end:]])


def _examined(texts: Sequence[str]) -> list[str]:
    """Each text has an equal share of the bound, and what the short ones leave goes to the long."""
    room, kept = MAX_EXAMINED_CHARS, list(texts)
    for done, at in enumerate(sorted(range(len(texts)), key=lambda at: len(texts[at]))):
        kept[at] = UNSTORABLE.sub(" ", _excerpts(texts[at], room // (len(texts) - done))).strip()
        room -= len(kept[at])
    return kept


def _unwrapped_lines(text: str) -> Iterator[str]:
    """Mail programs and PDF readers break lines within a sentence. Short lines, as in a signature, form one list."""
    held: list[str] = []
    for raw in text.splitlines():
        line = raw.strip().lstrip("> ")
        item = _LIST_MARK.match(line)
        if held and line and not item and not held[-1].endswith((":", "：")):
            if len(held[-1]) >= _WRAPPED_LINE_CHARS and line[0].islower():
                held += [" ", line]
                continue
            if max(len(held[-1]), len(line)) < _SHORT_LINE_CHARS:
                held += ["; " if held[-1][-1].isalnum() else " ", line]
                continue
        if held:
            yield "".join(held)
        held = [line[item.end() :] if item else line] if line else []
    if held:
        yield "".join(held)


def split_sentences(text: str, most: int = MAX_EXAMINED_SENTENCES) -> list[str]:
    """The sentences, lines and list items that are more than a greeting. A very long one comes in pieces.

    Of more than `most`, the first and the last are kept, then questions, then the longest.
    """
    found = []
    for line in _unwrapped_lines(text):
        for sentence in _SENTENCE_END.split(line):
            while len(sentence) > MAX_PASSAGE_CHARS:
                cut = sentence.rfind(" ", MAX_PASSAGE_CHARS // 2, MAX_PASSAGE_CHARS) + 1 or MAX_PASSAGE_CHARS
                found.append(sentence[:cut].strip())
                sentence = sentence[cut:]
            found.append(sentence.strip())
    sentences = list(dict.fromkeys(filter(None, found)))
    if len(sentences) > most:
        between = sorted(sentences[1:-1], key=lambda text: (text.endswith(_QUESTION_MARKS), len(text)), reverse=True)
        kept = {sentences[0], sentences[-1], *between[: max(most - 2, 0)]}
        sentences = [sentence for sentence in sentences if sentence in kept]
    return [sentence for sentence in sentences if len(sentence) >= _SHORT_LINE_CHARS or not is_small_talk(sentence)]


def _topics(sentence: str, request: bool) -> list[Passage]:
    """The parts of a sentence that lists several things, or that joins two requests."""
    parts = _TOPIC_BREAK.split(sentence, MAX_PASSAGES)
    least = 3 if len(sentence) <= SHORT_PROMPT_CHARS else 2
    if len(parts) < least:
        return []
    topics = [Passage(part.strip(), text_terms(part), "topic", request) for part in parts]
    topics = [topic for topic in topics if max(topic.terms.values(), default=0) >= STEM_WEIGHT]
    return topics if len(topics) >= least else []


def _sentence_passages(sentences: Iterable[str], requests: Sequence[str] = ()) -> list[Passage]:
    return [Passage(text, terms, "sentence", text in requests) for text in sentences if (terms := text_terms(text))]


def message_passages(prompt: str, attachments: Sequence[str] = ()) -> list[Passage]:
    """Every passage in the examined part, the prompt's first. Nothing for a mere greeting or thanks."""
    typed, *files = _examined([prompt, *attachments[:MAX_ATTACHMENTS]])
    most = MAX_EXAMINED_SENTENCES // (1 + len(files))
    passages = []
    if not is_small_talk(typed):
        one_sentence = len(typed) <= MAX_PASSAGE_CHARS and typed.isprintable() and not _SENTENCE_END.search(typed)
        sentences = [typed] if one_sentence else split_sentences(typed, most)
        ends = sentences[:1] + sentences[1:][-1:]
        passages = _sentence_passages((sentence for sentence in sentences if sentence != typed), ends)
        if len(typed) <= MAX_PASSAGE_CHARS or not passages:
            whole = typed[:MAX_PASSAGE_CHARS]
            passages.insert(0, Passage(whole, text_terms(whole), "whole", request=True))
        for sentence in sentences if len(typed) <= TYPED_PROMPT_CHARS else ends:
            passages += _topics(sentence, request=bool(files) and len(typed) <= TYPED_PROMPT_CHARS)
    for text in files:
        passages += _sentence_passages(split_sentences(text, most))
    distinct: dict[str, Passage] = {}
    for passage in passages:
        distinct.setdefault(passage.text, passage)
    return list(distinct.values())


def choose_passages(passages: Sequence[Passage], peak_weights: Callable[[set[int]], Terms]) -> list[Passage]:
    """As many as the bounds allow, in their order: requests, then those with the lessons' words, and questions.

    `peak_weights` says, of each term, the most that it weighs in a lesson.
    """
    short = bool(passages) and passages[0].scope == "whole" and len(passages[0].text) <= SHORT_PROMPT_CHARS
    alone = short and all(passage.text in passages[0].text for passage in passages)
    places, room = MAX_SHORT_PROMPT_PASSAGES if alone else MAX_PASSAGES, MAX_EMBEDDED_CHARS
    if len(passages) <= places and sum(len(passage.text) for passage in passages) <= room:
        return list(passages)
    peaks = peak_weights({term for passage in passages for term in passage.terms})

    def promise(at: int) -> tuple[bool, bool, float, int]:
        _, terms, scope, request, _ = passage = passages[at]
        shared = sum(weight * peaks.get(term, 0) for term, weight in terms.items())
        worth = shared / math.hypot(*terms.values(), 1.5) + QUESTION_PROMISE * passage.asks
        return scope == "whole", request, worth, len(terms)

    chosen: list[int] = []
    for at in sorted(range(len(passages)), key=promise, reverse=True):
        if len(chosen) < places and len(passages[at].text) <= room:
            chosen.append(at)
            room -= len(passages[at].text)
    return [passages[at] for at in sorted(chosen)]


def passages_of(prompt: str, attachments: Sequence[str] = (), earlier: Sequence[str] = ()) -> list[Passage]:
    passages = message_passages(prompt, attachments)
    passages += [passage._replace(carried=True) for turn in earlier for passage in message_passages(turn)]
    counts = Counter(term for passage in passages for term in passage.terms)
    return choose_passages(passages, lambda terms: {term: 0.02 / counts[term] for term in terms})


def texts_to_embed(prompt: str, attachments: Sequence[str] = (), earlier: Sequence[str] = ()) -> list[str]:
    """The texts whose vectors `LessonIndex.rank` takes. Nothing for a mere greeting or thanks."""
    return [passage.text for passage in passages_of(prompt, attachments, earlier)]
