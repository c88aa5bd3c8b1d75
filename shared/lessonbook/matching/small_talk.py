"""Tells a mere greeting or thanks from a turn that asks for something."""

from lessonbook.matching.terms import split_words, text_terms
from lessonbook.matching.vocabulary import FUNCTION_WORDS, PLEASANTRIES, POINTING_WORDS

MAX_SMALL_TALK_CHARS = 200


def is_small_talk(text: str) -> bool:
    """Whether a text is a greeting or thanks and nothing more, or has no words at all."""
    if len(text) > MAX_SMALL_TALK_CHARS:
        return text.isspace()
    words = split_words(text)
    rest = [word for word in words if word not in PLEASANTRIES]
    if not all(word in FUNCTION_WORDS or word == "good" for word in rest) or not POINTING_WORDS.isdisjoint(rest):
        return False
    polite = not rest or len(rest) < len(words) or "you" in rest
    return polite and text_terms(text).keys() <= text_terms("good").keys()  # "Hi, and CI?" has a subject.
