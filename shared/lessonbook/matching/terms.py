"""Matching on words, in any language: text becomes weighted terms, and an index scores them."""

import math
import re
import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

import numpy as np
import regex
from numpy.typing import NDArray

from lessonbook.matching.vocabulary import (
    ENGLISH_FUNCTION_WORDS,
    FUNCTION_CHARACTERS,
    FUNCTION_WORDS,
    GENERIC_WORDS,
    LATIN_FUNCTION_WORDS,
    NON_LATIN_FUNCTION_WORDS,
    PLEASANTRIES,
)

# A term's checksum and its weight.
Terms = dict[int, float]
Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

# Set by benchmarks/matching.py.
STEM_WEIGHT = 0.8
GRAM_WEIGHT = 0.9  # for two or three characters of a script without spaces
PART_WEIGHT = 0.4  # for the start of a word, or two words written as one
GENERIC_WEIGHT = 0.15  # for a number, or a word such as "write"
# Rarity begins to count, and counts in full, among so many entries: five rules on one subject do not make it common.
RARITY_ENTRIES = (5, 30)

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_START = regex.compile(f"[{_UNSPACED}]")
# What goes on within a word: "snake_case", "3.11", "UL-520" and "UL 520".
_WORD_JOINT = r"(?:_+|(?<=\d)[.,](?=\d)|(?<=[^\W\d])-(?=\d)|(?<=[A-Z]{2}) (?=\d{3}))"
_SPACED_RUN = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+"
_WORD = regex.compile(rf"[{_UNSPACED}]+|{_SPACED_RUN}(?:{_WORD_JOINT}{_SPACED_RUN})*(?:\+\+|#)?", regex.V1)
# `re` is several times faster than `regex`, so it takes the patterns that need no Unicode properties.
_PLAIN_WORD = re.compile(rf"[A-Za-z0-9]+(?:{_WORD_JOINT}[A-Za-z0-9]+)*(?:\+\+|#)?")
_WORD_PART = regex.compile(r"\p{N}+(?:[.,]\p{N}+)*|\p{Lu}{2,}s?(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{Lm}\p{M}]+|\p{Lu}")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]")
_ENDING = re.compile(
    r"(?:ations?|ings?|ions?|ments?|ungen|ung|ie[sd]|e[sdn]|ly|[aeiouy]s?|(?<!s)s"
    r"|[ая]ми|[ое]го|[ое]му|[ыи][хм]и?|[ая][хм]|[ое][вм]|[аеиоуыьюя]+(?:ть)?|ات|ون|ين|ة|ים|ות|[αεηιουω]+[σν]?)$"
)
_LONGEST_ENDING = 6
_ARABIC_ARTICLE = re.compile("^(?:[وبف]?ال|لل)(?=...)")
_GLUE = regex.compile(rf"[{FUNCTION_CHARACTERS}\p{{Hiragana}}]+")
_PARTICLES = ("in", "on", "up", "out", "off")
_UNINFORMATIVE_WORDS = ENGLISH_FUNCTION_WORDS | NON_LATIN_FUNCTION_WORDS | PLEASANTRIES

_Pieces = list[tuple[str, float]]


def fold_text(text: str) -> str:
    """The same for texts that differ only in case, width or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


def _written_words(text: str) -> list[str]:
    """The words in their own case."""
    if text.isascii():
        return _PLAIN_WORD.findall(text)
    return _WORD.findall(unicodedata.normalize("NFKC", text).replace("\u2010", "-"))


def split_words(text: str) -> list[str]:
    """Folded words. A run of a script that has no spaces counts as one, and so does a code or an identifier."""
    return [fold_text(word) for word in _written_words(text)]


def stem_word(word: str) -> str:
    """A folded word without the commonest endings of European languages, Arabic and Hebrew."""
    stem = word if word.isascii() else _ARABIC_ARTICLE.sub("", word)
    if ending := _ENDING.search(stem, max(3, len(stem) - _LONGEST_ENDING)):
        stem = stem[: ending.start()]
    return stem[:-1] if len(stem) > 3 and (stem[-1] == stem[-2] or stem[-1] == "y") else stem


def _function_words_among(words: Iterable[str]) -> Set[str]:
    """Those of English, and of another language if the text has more of those. "Die" is a subject in English."""
    listed = FUNCTION_WORDS.intersection(words)
    if listed <= _UNINFORMATIVE_WORDS:
        return _UNINFORMATIVE_WORDS
    other = max((listed & language for language in LATIN_FUNCTION_WORDS), key=len)
    is_other = len(other) > max(len(listed & ENGLISH_FUNCTION_WORDS), 1)
    return _UNINFORMATIVE_WORDS | other if is_other else _UNINFORMATIVE_WORDS


def _unspaced_pieces(word: str) -> _Pieces:
    runs = _GLUE.split(word) if _GLUE.sub("", word) else [word] * (len(word) > 2)
    size = 2 if word[0] >= "\u3000" else 3  # Ideographs and syllables say more than letters.
    grams = [run[at : at + size] for run in runs for at in range(len(run) - size + 1)]
    signs = [(sign, GRAM_WEIGHT / 2) for run in runs for sign in run if size == 2]
    return signs + [(gram, GENERIC_WEIGHT if gram in GENERIC_WORDS else GRAM_WEIGHT) for gram in grams]


def _word_pieces(word: str) -> _Pieces:
    if not word.isascii() and UNSPACED_START.match(word):
        return _unspaced_pieces(word)
    if word[0].isdigit():
        return [(word, GENERIC_WEIGHT)]
    stem = stem_word(word)
    if word in GENERIC_WORDS or word.removesuffix("s") in GENERIC_WORDS or len(word) == 1:
        return [(stem[:7], GENERIC_WEIGHT)]
    # The start of a word stands in for a stemmer in languages whose endings we do not know.
    return [(stem[:7], STEM_WEIGHT), (stem[:5] + "-", PART_WEIGHT)]


def _compound_pieces(parts: Sequence[str]) -> _Pieces:
    """A code or an identifier counts whole, and by its parts. The "UL" of "UL-520" says little without its number."""
    whole = "".join(parts)
    if whole.isalpha():
        pieces = [(stem_word(whole)[:7], PART_WEIGHT)] if len(parts) == 2 else []  # "BrightDesk" is "brightdesk".
        subjects = (part for part in parts if part not in ENGLISH_FUNCTION_WORDS)
        return [(whole, PART_WEIGHT), *pieces, *(piece for part in subjects for piece in _word_pieces(part))]
    pieces = [(whole, PART_WEIGHT if whole[0].isdigit() else STEM_WEIGHT)]
    for part in parts:
        pieces += _word_pieces(part) if len(part) > 3 else [(part, GENERIC_WEIGHT)]
    return pieces


@lru_cache(maxsize=10_000)
def _word_terms(written: str) -> Terms:
    is_plain = written.isalpha() and (written[1:].islower() or written.isupper())
    parts = [] if is_plain else [folded for part in _WORD_PART.findall(written) if (folded := fold_text(part))]
    pieces = _compound_pieces(parts) if len(parts) > 1 else _word_pieces(fold_text(written))
    return {zlib.crc32(piece.encode()): weight for piece, weight in sorted(pieces, key=lambda piece: piece[1])}


def text_terms(text: str) -> Terms:
    """The terms of a text. Saying a word twice adds nothing."""
    written = _written_words(text)
    words = list(map(str.lower if text.isascii() else fold_text, written))
    skipped, shouted = _function_words_among(words), text.isupper() and len(words) > 3
    terms: Terms = {}
    last = ""
    for spelling, word in zip(written, words, strict=True):
        if word not in skipped:
            terms |= _word_terms(spelling) if word else {}
            last = word
            continue
        if spelling.isupper() and 2 <= len(word) <= 3 and not shouted and word not in PLEASANTRIES:  # "IT", "AI"
            terms |= _word_terms(spelling)
        elif last and word in _PARTICLES:
            terms[zlib.crc32(stem_word(last + word)[:7].encode())] = PART_WEIGHT  # "log in" is "login".
        last = ""
    return terms


def reads_as_english(text: str) -> bool:
    """A guess from its letters and function words. Any short text in plain Latin letters may pass."""
    words = text.lower().split() if text.isascii() else split_words(text)
    listed = FUNCTION_WORDS.intersection(words)
    return 2 * len(listed & ENGLISH_FUNCTION_WORDS) >= len(listed) and all(map(str.isascii, words))


def terms_cosine(one: Terms, other: Terms) -> float:
    shared = sum(weight * other[term] for term, weight in one.items() if term in other)
    return shared and shared / (math.hypot(*one.values()) * math.hypot(*other.values()))


class WordIndex:
    """For each term, the entries that have it. An entry is known by a small number, its row. Not thread-safe."""

    def __init__(self) -> None:
        self._terms: list[array[int]] = []  # by row
        self._free_rows: list[int] = []
        self._postings: dict[int, tuple[array[int], array[float]]] = {}  # rows and weights, by term

    def add(self, terms: Terms) -> int:
        """Returns the entry's row. A term of negative weight counts against the entry."""
        row = self._free_rows.pop() if self._free_rows else len(self._terms)
        self._terms[row : row + 1] = [array("I", terms)]
        for term, weight in terms.items():
            rows, weights = self._postings.get(term) or self._postings.setdefault(term, (array("i"), array("f")))
            rows.append(row)
            weights.append(weight)
        return row

    def remove(self, row: int) -> None:
        for term in self._terms[row]:
            rows, weights = self._postings[term]
            at = rows.index(row)
            del rows[at], weights[at]
            if not rows:
                del self._postings[term]
        self._terms[row] = array("I")
        self._free_rows.append(row)

    def entries_with(self, term: int) -> tuple[Rows, Floats]:
        """Their rows, and what the term weighs in each."""
        rows, weights = self._postings.get(term, ((), ()))
        return np.array(rows, np.intp), np.array(weights, np.float32)

    def bm25(self, queries: Sequence[Terms], rows: Rows) -> Floats:
        """The weight of the terms that each query shares with each of these rows, in which rare terms count for more.

        Rarity is counted among these rows alone, or a score would tell of other people's entries.
        """
        columns = np.full(len(self._terms), len(rows))  # The other entries share a last column.
        columns[rows] = np.arange(len(rows))
        scores, trust = (
            np.zeros((len(queries), len(rows) + 1), np.float32),
            float(np.interp(len(rows), RARITY_ENTRIES, (0, 1))),
        )
        for term in sorted(self._postings.keys() & set().union(*queries)):
            having, weights = self.entries_with(term)
            places = columns[having]
            count = int(np.count_nonzero((places < len(rows)) & (weights > 0)))
            weights *= 1 - trust * math.log(max(count, 1), len(rows) + RARITY_ENTRIES[1])
            for score, query in zip(scores, queries, strict=True):
                if term in query:
                    score[places] += query[term] * weights
        return scores[:, :-1]
