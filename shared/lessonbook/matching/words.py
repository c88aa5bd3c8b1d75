"""Finds the words of a text, their stems and parts, and those that only hold a sentence together."""

import re
import unicodedata
from collections.abc import Iterable, Set

import regex

from lessonbook.matching.vocabulary import (
    ENGLISH_FUNCTION_WORDS,
    ENGLISH_HOMOGRAPHS,
    FUNCTION_WORDS,
    LATIN_FUNCTION_WORDS,
    NON_LATIN_FUNCTION_WORDS,
)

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


def fold_text(text: str) -> str:
    """The same for texts that differ only in case, width or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


def written_words(text: str) -> list[str]:
    """The words in their own case."""
    if text.isascii():
        return _PLAIN_WORD.findall(text)
    return _WORD.findall(unicodedata.normalize("NFKC", text).replace("\u2010", "-"))


def compound_parts(written: str) -> list[str]:
    """The folded parts of a code or an identifier, such as "UL-520" or "fetchOrders". Nothing for a plain word."""
    if written.isalpha() and (written[1:].islower() or written.isupper()):
        return []
    parts = [folded for part in _WORD_PART.findall(written) if (folded := fold_text(part))]
    return parts if len(parts) > 1 else []


def stem_word(word: str) -> str:
    """A folded word without the commonest endings of European languages, Arabic and Hebrew."""
    stem = word if word.isascii() else _ARABIC_ARTICLE.sub("", word)
    if ending := _ENDING.search(stem, max(3, len(stem) - _LONGEST_ENDING)):
        stem = stem[: ending.start()]
    return stem[:-1] if len(stem) > 3 and (stem[-1] == stem[-2] or stem[-1] == "y") else stem


def function_words_in(words: Iterable[str]) -> tuple[Set[str], Set[str]]:
    """Which folded words are function words in their text's language, and which may be so in a short or mixed text.

    "Die" and "van" are subjects in English. A text is taken to be in the language of which it has most function words.
    """
    listed = FUNCTION_WORDS.intersection(words)
    english, non_latin = listed & ENGLISH_FUNCTION_WORDS, listed & NON_LATIN_FUNCTION_WORDS
    others = listed - english - non_latin
    if not others:
        return listed, others
    by_language = [listed & language for language in LATIN_FUNCTION_WORDS]
    most = max(map(len, by_language))
    if len(english) >= most:
        return english | non_latin, {word for word in others - ENGLISH_HOMOGRAPHS if len(word) > 2}
    likeliest = set().union(*(found for found in by_language if len(found) == most))
    if most == 1:
        return non_latin, likeliest
    return likeliest | non_latin | (english if len(english) > 1 else set()), set()


def reads_as_english(text: str) -> bool:
    """A guess from its letters and function words. Any short text in plain Latin letters may pass."""
    words = [word.lower() for word in written_words(text)]
    glue, doubtful = function_words_in(words)
    plain = sum(map(str.isascii, words))
    if (doubtful and not glue) or not glue <= ENGLISH_FUNCTION_WORDS:
        return False
    return plain == len(words) or len(glue) > len(words) - plain
