"""What people read in a chat, in the language of their interface. The English words are the catalogue's keys."""

import tomllib
from contextvars import ContextVar
from functools import cache

import regex

from lessonbook.records.assets import asset_text

_CATALOGUE = asset_text("records", "catalogue.toml")
_SPOKEN_LANGUAGE = ContextVar("lessonbook_language", default="en")
_COUNTED_NOUN = regex.compile(r"(\{(\w+)\} [\w ]+)\(s\)")


@cache
def catalogue() -> dict[str, dict[str, str]]:
    return tomllib.loads(_CATALOGUE)


def speak(language: str) -> None:
    """For the rest of this task, and for the tasks that it starts."""
    _SPOKEN_LANGUAGE.set(language)


def say(words: str, /, **facts: object) -> str:
    """English, if the catalogue lacks the words. "{count} lesson(s)" follows its number."""
    words = catalogue().get(words, {}).get(_SPOKEN_LANGUAGE.get(), words)
    if not facts:
        return words
    return _COUNTED_NOUN.sub(lambda noun: noun[1] + "s" * (facts[noun[2]] != 1), words).format(**facts)
