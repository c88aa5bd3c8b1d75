"""Asks a model to make words that a person taught into a rule that stands alone, and which lesson it contradicts."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel
from lessonbook.records.offers import Draft, Exchange
from lessonbook.tasks.answers import ask_for_answer
from lessonbook.tasks.noticing import (
    MAX_RULE_CHARS,
    RULE_KEYS,
    RULE_MAX_TOKENS,
    Reading,
    Rule,
    chat_material,
    draft_of,
    is_fit_rule,
    repeated_lesson,
)

DRAFTING_TASK = "drafting"
DRAFTING_FIRST_LINE = "### Task: make a correction into a rule that stands alone."

_DRAFTING_REQUEST = f"""A user corrected an AI assistant, and the correction will be shown in later chats, \
without this one. Answer with one JSON object and nothing else. Its keys:
"stands_alone": true if the correction, read by itself, says what it is about and what is right; false if that \
needs the chat.
"missing": if neither the correction nor the chat says what is right, one short question that asks the user for it, in \
their language; otherwise "".
{RULE_KEYS}"""


class _Completeness(BaseModel):
    stands_alone: bool
    missing: str = ""


class Drafted(Rule, _Completeness):
    pass


def drafting_prompt(exchange: Exchange, lessons: Sequence[Lesson] = ()) -> str:
    return "\n".join([DRAFTING_FIRST_LINE, _DRAFTING_REQUEST, chat_material(exchange, lessons, "Correction")])


def _drafted(found: Drafted, exchange: Exchange, lessons: Sequence[Lesson], project: str | None) -> Draft | None:
    own = draft_of(found, exchange.message, exchange, lessons, project)
    if found.stands_alone or not exchange.request:
        return own
    if 0 < len(found.missing) <= MAX_RULE_CHARS:
        return Draft(exchange.message, question=found.missing, personal=found.personal)
    return replace(own, text=found.rule) if is_fit_rule(found.rule, exchange) else None


def draft_rule(
    exchange: Exchange, ask: AskModel, lessons: Sequence[Lesson] = (), project: str | None = None
) -> Reading:
    """The draft has the person's own text where that stands alone. There is none if the answer is of no use."""
    found = ask_for_answer(ask, DRAFTING_TASK, drafting_prompt(exchange, lessons), Drafted, RULE_MAX_TOKENS)
    return Reading(_drafted(found, exchange, lessons, project), repeated_lesson(found, lessons)) if found else Reading()
