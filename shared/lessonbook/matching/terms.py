"""Matching on words, in any language: text becomes weighted terms, and an index scores them."""

import math
import zlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from lessonbook.matching.vocabulary import FUNCTION_CHARACTERS, GENERIC_WORDS, PLEASANTRIES
from lessonbook.matching.words import (
    UNSPACED_START,
    compound_parts,
    fold_text,
    function_words_in,
    stem_word,
    written_words,
)

# A term's checksum and its weight. An index therefore holds no text.
Terms = dict[int, float]
Floats = NDArray[np.float32]

_GLUE = regex.compile(rf"[{FUNCTION_CHARACTERS}\p{{Hiragana}}]+")
_PARTICLES = ("in", "on", "up", "out", "off")

# Set by benchmarks/matching.py.
STEM_WEIGHT = 0.8
WORD_START_WEIGHT = 0.3
GRAM_WEIGHT = 0.9
SIGN_WEIGHT = 0.45
GENERIC_WEIGHT = 0.15
CODE_WEIGHT = 0.9
JOINED_WEIGHT = 0.5
# Of the weight of a word that may be a function word, in a text that does not tell its language.
DOUBTFUL_WORD_SHARE = 0.4

_Pieces = list[tuple[str, float]]


def split_words(text: str) -> list[str]:
    """Folded words. A run of a script that has no spaces counts as one, and so does a code or an identifier."""
    return [fold_text(word) for word in written_words(text)]


def _unspaced_pieces(word: str) -> _Pieces:
    runs = _GLUE.split(word) if _GLUE.sub("", word) else [word] * (len(word) > 2)
    size = 2 if word[0] >= "\u3000" else 3  # Ideographs and syllables say more than letters.
    grams = [run[at : at + size] for run in runs for at in range(len(run) - size + 1)]
    signs = [(sign, SIGN_WEIGHT) for run in runs for sign in run if size == 2]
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
    return [(stem[:7], STEM_WEIGHT), (stem[:5] + "-", WORD_START_WEIGHT)]


def _compound_pieces(parts: Sequence[str]) -> _Pieces:
    """A code or an identifier counts whole, and by its parts. The "UL" of "UL-520" says little without its number."""
    whole = "".join(parts)
    if whole.isalpha():
        pieces = [(stem_word(whole)[:7], JOINED_WEIGHT)] if len(parts) == 2 else []  # "BrightDesk" is "brightdesk".
        glue, _ = function_words_in(parts)
        return [(whole, JOINED_WEIGHT), *pieces, *(p for part in parts if part not in glue for p in _word_pieces(part))]
    pieces = [(whole, JOINED_WEIGHT if whole[0].isdigit() else CODE_WEIGHT)]
    for part in parts:
        pieces += _word_pieces(part) if len(part) > 3 else [(part, GENERIC_WEIGHT)]
    return pieces


def text_terms(text: str) -> Terms:
    """The terms of a text. Saying a word twice adds nothing."""
    written = written_words(text)
    words = list(map(str.lower if text.isascii() else fold_text, written))
    glue, doubtful = function_words_in(words)
    shouted = text.isupper() and len(words) > 3
    pieces: _Pieces = []
    last = ""
    for spelling, word in zip(written, words, strict=True):
        acronym = spelling.isupper() and 2 <= len(word) <= 3 and not shouted
        if not word or word in PLEASANTRIES or (word in glue and not acronym):
            if last and word in _PARTICLES:
                pieces.append((stem_word(last + word)[:7], JOINED_WEIGHT))  # "log in" is "login".
            last = ""
            continue
        if parts := compound_parts(spelling):
            pieces += _compound_pieces(parts)
        elif word in doubtful and not acronym:
            pieces += [(piece, weight * DOUBTFUL_WORD_SHARE) for piece, weight in _word_pieces(word)]
        else:
            pieces += _word_pieces(word)
        last = word
    terms: Terms = {}
    for piece, weight in pieces:
        key = zlib.crc32(piece.encode())
        if weight > terms.get(key, 0):
            terms[key] = weight
    return terms


def blend_terms(parts: Iterable[tuple[Terms, float]]) -> Terms:
    """A weighted sum, in which a term that several parts share stands out."""
    total: Terms = {}
    for terms, share in parts:
        for key, weight in terms.items():
            total[key] = total.get(key, 0) + weight * share
    return total


_Key = TypeVar("_Key", bound=Hashable)


class WordIndex(Generic[_Key]):
    """Scores entries by the terms that they share with a query. An entry's score does not depend on the others.

    Not thread-safe. Each key has a small number, its slot, by which callers may keep arrays of their own.
    """

    def __init__(self) -> None:
        self.keys: list[_Key | None] = []  # by slot
        self._entries: dict[_Key, tuple[int, bytes]] = {}
        self._free: list[int] = []
        # Four bytes for each entry that has the term: the slot, and the weight plus 128 in the lowest byte.
        self._postings: dict[int, bytearray] = {}

    def add(self, key: _Key, terms: Terms) -> int:
        """Add or replace an entry, and return its slot. A term of negative weight counts against the entry."""
        self.remove(key)
        if not self._free:
            self._free.append(len(self.keys))
            self.keys.append(None)
        slot = self._free.pop()
        self.keys[slot] = key
        scale = 127 / (math.hypot(*terms.values()) or 1)
        for term, weight in terms.items():
            if term not in self._postings:
                self._postings[term] = bytearray()
            self._postings[term] += (slot << 8 | 128 + round(weight * scale)).to_bytes(4, "little")
        self._entries[key] = slot, np.fromiter(terms, np.uint32).tobytes()
        return slot

    def slot_of(self, key: _Key) -> int:
        return self._entries[key][0]

    def remove(self, key: _Key) -> int | None:
        """Returns the slot that it had."""
        if key not in self._entries:
            return None
        slot, terms = self._entries.pop(key)
        mark = slot.to_bytes(3, "little")
        for term in np.frombuffer(terms, np.uint32).tolist():
            postings = self._postings[term]
            at = postings.index(mark)
            while at % 4 != 1:  # The same bytes can lie across two entries.
                at = postings.index(mark, at + 1)
            del postings[at - 1 : at + 3]
            if not postings:
                del self._postings[term]
        self.keys[slot] = None
        self._free.append(slot)
        return slot

    def slot_scores(self, query: Terms) -> Floats:
        """Every slot's cosine with the query."""
        found = [(self._postings[term], weight) for term, weight in query.items() if term in self._postings]
        if not found:
            return np.zeros(len(self.keys), np.float32)
        postings = np.frombuffer(b"".join(entries for entries, _ in found), "<u4")
        scale = 1 / (127 * math.hypot(*query.values()))
        weights = np.array([weight * scale for _, weight in found]).repeat([len(entries) // 4 for entries, _ in found])
        weights *= postings.view(np.uint8)[::4] - 128.0
        return np.bincount(postings >> 8, weights, len(self.keys)).astype(np.float32)

    def peak_weights(self, terms: Iterable[int], among: NDArray[np.bool_]) -> Terms:
        """For each term, its greatest share of the length of any entry whose slot is marked in `among`."""
        found = {term: self._postings[term] for term in terms if term in self._postings}
        if not found:
            return {}
        postings = np.frombuffer(b"".join(found.values()), "<u4")
        starts = np.cumsum([0, *(len(entries) // 4 for entries in found.values())])[:-1]
        peaks = np.maximum.reduceat(postings.view(np.uint8)[::4] * among.take(postings >> 8), starts)
        return {term: (peak - 128) / 127 for term, peak in zip(found, peaks.tolist(), strict=True) if peak > 128}

    def score(self, query: Terms, limit: int = 20) -> list[tuple[_Key, float]]:
        """The best entries that share a term with the query, each with its cosine."""
        scores = self.slot_scores(query)
        slots = np.flatnonzero(scores > 0)
        best = slots[np.argsort(-scores[slots], kind="stable")[:limit]]
        return [(key, float(scores[slot])) for slot in best if (key := self.keys[slot]) is not None]
