"""Tells apart lessons that differ in a name or a code, such as the terms for two customers."""

import math
import re
import zlib
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lessonbook.matching.vocabulary import FUNCTION_WORDS, GENERIC_WORDS
from lessonbook.matching.words import compound_parts, fold_text, stem_word, written_words
from lessonbook.records.lessons import Lesson

# The share of their other words that two lessons have in common if they are rivals. Checked by benchmarks/work.py.
RIVAL_LIKENESS = 0.55
# The same, where only its text suggests that a lesson is about its names, and for the words of two triggers.
UNSURE_RIVAL_LIKENESS = 0.8
_NAMELESS_WORDS = FUNCTION_WORDS | GENERIC_WORDS
_CLAUSE_END = re.compile(r"[.!?:]\s+|\n")


class Subject(NamedTuple):
    """Checksums of whole words, four bytes each."""

    names: bytes  # the names and codes that the lesson is about
    words: bytes  # of its text and `when`, without numbers
    cue_words: bytes
    sure: bool


def _word_keys(written: str) -> list[int]:
    """A word's stem, or a code whole and its number, so that "UL-520", "ul520" and "the 520" have a key in common."""
    parts = compound_parts(written)
    if not parts and written.isalpha():
        return [zlib.crc32(stem_word(fold_text(written)).encode())]
    whole = "".join(parts) or fold_text(written)
    forms = [stem_word(whole)] if whole.isalpha() else [whole, *(part for part in parts if part.isdigit() and part[2:])]
    return [zlib.crc32(form.encode()) for form in forms]


def text_keys(text: str) -> set[int]:
    return {key for word in set(written_words(text)) for key in _word_keys(word)}


def _written_names(text: str) -> tuple[list[str], list[str]]:
    """Codes, capitalised words and the numbers that follow those; and apart, the words that open a sentence."""
    names: list[str] = []
    openers: list[str] = []
    for clause in _CLAUSE_END.split(text):
        capital = False
        for at, word in enumerate(written_words(clause)):
            numbered, capital = capital and word[0].isdigit(), False
            if word[0].isdigit():
                names += [word] * numbered
            elif word[1:] != word[1:].lower() or any(map(str.isdigit, word)):
                names.append(word)
                capital = not word.islower()
            elif word[0].isupper() and fold_text(word) not in _NAMELESS_WORDS:
                (names if at else openers).append(word)
                capital = True
    return names, openers


def _keys_of(words: Iterable[str]) -> set[int]:
    return {key for word in words for key in _word_keys(word)}


def _packed_keys(keys: Iterable[int]) -> bytes:
    return array("I", sorted(keys)).tobytes()


def _unpacked_keys(packed: bytes) -> set[int]:
    return set(array("I", packed))


def lesson_subject(lesson: Lesson, cue: str = "") -> Subject | None:
    """None for a lesson without names. A name in the text may be part of the rule, unless its prompts have it too."""
    (in_text, openers), (in_when, _) = _written_names(lesson.text), _written_names(lesson.when)
    called = _keys_of(_written_names(cue)[0])
    if not (in_text or in_when or called):
        return None
    cue_words = text_keys(cue)
    examples = [example.casefold() for example in lesson.examples]
    asked = cue_words | text_keys(lesson.when)
    usual = [name for name in in_text if 2 * sum(name.casefold() in example for example in examples) > len(examples)]
    sure = _keys_of([*in_when, *usual]) | _keys_of(in_text) & asked | _keys_of(openers) & called
    # "EUR" or "PDF" is far more often what a rule asks for than what it is about.
    names = sure or _keys_of(name for name in in_text if len(name) > 3 or not name.isalpha())
    if not names:
        return None
    written = written_words(f"{lesson.text}\n{lesson.when}")
    words = _keys_of(word for word in written if word.isalpha() and fold_text(word) not in FUNCTION_WORDS)
    return Subject(_packed_keys(names), _packed_keys(words), _packed_keys(cue_words), bool(sure))


def _are_alike(words: set[int], others: set[int], share: float) -> bool:
    return len(words & others) >= share * math.sqrt(len(words) * len(others)) > 0


def _displaces(named: Subject, other: Subject, said: set[int]) -> bool:
    names, other_names = _unpacked_keys(named.names), _unpacked_keys(other.names)
    words, other_words = _unpacked_keys(named.words), _unpacked_keys(other.words)
    own = names - other_names - other_words - _unpacked_keys(other.cue_words)
    others = other_names - names - words
    if own.isdisjoint(said) or not others or not others.isdisjoint(said):
        return False
    if not (named.sure and other.sure):
        return _are_alike(words - own, other_words - others, UNSURE_RIVAL_LIKENESS)
    # Terse lessons may share no word, and still have been taught on the same request for two customers.
    asked, other_asked = _unpacked_keys(named.cue_words) - own, _unpacked_keys(other.cue_words) - others
    return _are_alike(words - own, other_words - others, RIVAL_LIKENESS) or _are_alike(
        asked, other_asked, UNSURE_RIVAL_LIKENESS
    )


def displaced_subjects(subjects: Sequence[Subject], texts: Iterable[str]) -> dict[int, int]:
    """For each subject whose rival the texts name while they do not name it, the place of that rival in `subjects`."""
    if len({subject.names for subject in subjects}) < 2:
        return {}
    said = text_keys("\n".join(texts))
    named: dict[bytes, list[int]] = {}
    for at, subject in enumerate(subjects):
        if not said.isdisjoint(array("I", subject.names)):
            named.setdefault(subject.names, []).append(at)
    displaced: dict[int, int] = {}
    for at, subject in enumerate(subjects):
        rivals = (rival for names, places in named.items() if names != subject.names for rival in places)
        if (rival := next((one for one in rivals if _displaces(subjects[one], subject, said)), None)) is not None:
            displaced[at] = rival
    return displaced
