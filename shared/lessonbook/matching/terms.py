"""Matching on words, in any language: text becomes weighted terms, and an index scores them."""

import math
import unicodedata
import zlib
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np
import regex
from numpy.typing import NDArray

from lessonbook.matching.vocabulary import FUNCTION_CHARACTERS, FUNCTION_WORDS, GENERIC_WORDS, PLEASANTRIES

# A term's checksum and its weight. An index therefore holds no text.
Terms = dict[int, float]
Floats = NDArray[np.float32]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]+|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+(?:\+\+|#)?", regex.V1)
_PLAIN_WORD = regex.compile(r"[a-z0-9]+(?:\+\+|#)?")
UNSPACED_START = regex.compile(f"[{_UNSPACED}]")
_ACCENTS = regex.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f]")
_GLUE = regex.compile(rf"[{FUNCTION_CHARACTERS}\p{{Hiragana}}]+")
_PARTICLES = ("in", "on", "up", "out", "off")
_ENDING = regex.compile(
    r"(?<=...)(?:ations?|ings?|ions?|ments?|ungen|ung|ie[sd]|e[sdn]|ly|[aeiouy]s?|(?<!s)s"
    r"|[ая]ми|[ое]го|[ое]му|[ыи][хм]и?|[ая][хм]|[ое][вм]|[аеиоуыьюя]+(?:ть)?|ات|ون|ين|ة|ים|ות|[αεηιουω]+[σν]?)$"
)
_ARABIC_ARTICLE = regex.compile("^(?:[وبف]?ال|لل)(?=...)")

# Set by benchmarks/matching.py.
STEM_WEIGHT = 0.8
WORD_START_WEIGHT = 0.3
GRAM_WEIGHT = 0.9
SIGN_WEIGHT = 0.45
GENERIC_WEIGHT = 0.15


def fold_text(text: str) -> str:
    """The same for texts that differ only in case, width or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


def split_words(text: str) -> list[str]:
    """Folded words. A run of a script that has no spaces counts as one."""
    return (_PLAIN_WORD if text.isascii() else _WORD).findall(fold_text(text))


def stem_word(word: str) -> str:
    """A folded word without the commonest endings of European languages, Arabic and Hebrew."""
    stem = _ENDING.sub("", word if word.isascii() else _ARABIC_ARTICLE.sub("", word))
    return stem[:-1] if len(stem) > 3 and (stem[-1] == stem[-2] or stem[-1] == "y") else stem


def _word_pieces(word: str) -> list[tuple[str, float]]:
    if not word.isascii() and UNSPACED_START.match(word):
        runs = _GLUE.split(word) if _GLUE.sub("", word) else [word] * (len(word) > 2)
        size = 2 if word[0] >= "\u3000" else 3  # Ideographs and syllables say more than letters.
        grams = [run[at : at + size] for run in runs for at in range(len(run) - size + 1)]
        signs = [(sign, SIGN_WEIGHT) for run in runs for sign in run if size == 2]
        return signs + [(gram, GENERIC_WEIGHT if gram in GENERIC_WORDS else GRAM_WEIGHT) for gram in grams]
    if word[0].isdigit():
        return [(word, GENERIC_WEIGHT if word.isdigit() else 0.6)]
    stem = stem_word(word)
    if word in GENERIC_WORDS or word.removesuffix("s") in GENERIC_WORDS or len(word) == 1:
        return [(stem[:7], GENERIC_WEIGHT)]
    # The start of a word stands in for a stemmer in languages whose endings we do not know.
    return [(stem[:7], STEM_WEIGHT), (stem[:5] + "-", WORD_START_WEIGHT)]


def text_terms(text: str) -> Terms:
    """The terms of a text. Saying a word twice adds nothing."""
    terms: Terms = {}
    last = ""
    for word in split_words(text):
        if word in FUNCTION_WORDS or word in PLEASANTRIES:
            pieces = [(stem_word(last + word)[:7], 0.5)] if last and word in _PARTICLES else []  # "log in" is "login"
            last = ""
        else:
            pieces, last = _word_pieces(word), word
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

    def remove(self, key: _Key) -> None:
        if key not in self._entries:
            return
        slot, terms = self._entries.pop(key)
        for term in np.frombuffer(terms, np.uint32).tolist():
            at = 4 * int((np.frombuffer(self._postings[term], "<u4") >> 8 == slot).argmax())
            del self._postings[term][at : at + 4]
            if not self._postings[term]:
                del self._postings[term]
        self.keys[slot] = None
        self._free.append(slot)

    def slot_scores(self, query: Terms) -> Floats:
        """Every slot's cosine with the query."""
        found = [(self._postings[term], weight) for term, weight in query.items() if term in self._postings]
        if not found:
            return np.zeros(len(self.keys), np.float32)
        postings = np.frombuffer(b"".join(entries for entries, _ in found), "<u4")
        weights = np.repeat([weight for _, weight in found], [len(entries) // 4 for entries, _ in found])
        sums = np.bincount(postings >> 8, ((postings & 255) - 128.0) * weights, len(self.keys))
        return (sums / (127 * math.hypot(*query.values()))).astype(np.float32)

    def score(self, query: Terms, limit: int = 20) -> list[tuple[_Key, float]]:
        """The best entries that share a term with the query, each with its cosine."""
        scores = self.slot_scores(query)
        slots = np.flatnonzero(scores > 0)
        best = slots[np.argsort(-scores[slots], kind="stable")[:limit]]
        return [(key, float(scores[slot])) for slot in best if (key := self.keys[slot]) is not None]
