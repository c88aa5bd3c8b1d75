"""What can be told of a user's words without a model. These patterns only choose what to suggest."""

import regex

from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.terms import UNSPACED_START, split_words
from lessonbook.matching.vocabulary import FUNCTION_WORDS, GENERIC_WORDS, PLEASANTRIES, word_set

_MAX_TYPED_CHARS = 600
_OF_ONESELF = regex.compile(
    r"(?i)\b(?:i(?!\.)|me|my|mine|ich|mir|mich|mein\w*|yo|mis?|soy|tengo|prefiero|je|j|moi|(?-i:mon)|ma|ik|mijn|mi[oa]"
    r"|meu|minha|я|мне|меня|мо[йяёеию])\b"
    r"|我(?!们)|私(?!たち)|僕"
)
_REMEMBER = regex.compile(
    r"(?i)(?:please |bitte )?(?:(?:remember|merke? dir|recuerda|retiens|souviens-toi|ricorda(?:ti)?|lembre(?:-se)?"
    r"|onthoud|zapamiętaj|запомни)\b|请?记住|覚えて(?:おいて)?(?:ください)?)"
    r"[\s,:.!，：、。-]*(?:(?:that|this|que|che|что)\b[\s,:]*)?"
)
_CONTRADICTIONS = word_set("""
no nope nah wrong incorrect actually correction nein nee falsch non faux nao errado sbagliato нет неверно
""")
_PRONOUNS = word_set("""
it its that thats they theyre them those ours should es das ce c ca eso isso это
""")
_NO_SUBJECT = (
    FUNCTION_WORDS
    | GENERIC_WORDS
    | PLEASANTRIES
    | _CONTRADICTIONS
    | _PRONOUNS
    | word_set("""
days hours minutes weeks months years percent
""")
)


def typed_line(message: str) -> str:
    """The message if it is one short line that says something. Anything longer may have been pasted."""
    line = message.strip()
    return line if len(line) <= _MAX_TYPED_CHARS and "\n" not in line and not is_small_talk(line) else ""


def words_to_remember(message: str) -> str:
    """What follows "remember" at the start of a message. Blank for "remember when we met?"."""
    opening = _REMEMBER.match(message)
    words = message[opening.end() :].strip() if opening else ""
    if not typed_line(" ".join(words.split()) if opening and "\n" in opening[0] else words):  # A list may follow.
        return ""
    return "" if regex.match(r"(?s).*[?？]$|[^.!。]*[?？]\s", words) else words


def speaks_of_oneself(text: str) -> bool:
    return bool(_OF_ONESELF.search(text))


def subject_words(text: str) -> list[str]:
    return [word for word in split_words(text) if word not in _NO_SUBJECT and not word[:1].isdigit()]


def leans_on_chat(text: str) -> bool:
    """Whether a correction seems not to name its subject, as "no, it's 30 days" does not."""
    words = split_words(text)
    subjects = sum(len(word) / 3 if UNSPACED_START.match(word) else 1 for word in subject_words(text))
    opening = next((word for word in words if word not in _CONTRADICTIONS), "")
    points_back = opening in _PRONOUNS or bool(regex.match(r"(?i)wrong\b", text))
    # "No emoji" is a rule, and "no, emoji" an answer.
    answers = bool(words) and words[0] in _CONTRADICTIONS and not regex.match(r"(?i)(?:no|não|non|нет) ", text)
    return subjects < (4 if points_back else 3 if answers else 2 if regex.search(r"\d", text) else 1)
