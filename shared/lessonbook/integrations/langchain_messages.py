"""Reading LangChain's messages, and making the copies that carry lessons to the model."""

import hashlib
from collections.abc import Sequence
from typing import Any, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage
from langgraph.types import Command

from lessonbook.matching.messages import Turn, with_block, without_blocks

# Keys in a failed ToolMessage's `response_metadata`, which no provider is sent.
ERROR_ID = "lessonbook_error"
FIXES = "lessonbook_fixes"


class RunLessons(TypedDict):
    """Plain values, since a checkpointer stores them."""

    turn: str
    model: str
    tools: list[str]
    injection: str  # blank if there is none
    blocks: dict[str, str]  # by the key of the user's message
    errors: list[str]  # the ids of those so far, whose messages a summary may replace


def _key_of(message: AnyMessage) -> str:
    """A message that other middleware has put into the request may have no id."""
    return message.id or hashlib.sha256(ascii(message.content).encode()).hexdigest()[:16]


def turn_key(messages: Sequence[AnyMessage]) -> str:
    """Blank if the user has said nothing."""
    return next((_key_of(message) for message in reversed(messages) if isinstance(message, HumanMessage)), "")


def since_last_turn(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    return messages[max((at for at, one in enumerate(messages) if isinstance(one, HumanMessage)), default=-1) + 1 :]


def errors_in(messages: Sequence[AnyMessage]) -> list[str]:
    return [error_id for one in since_last_turn(messages) if (error_id := one.response_metadata.get(ERROR_ID))]


def is_summarised(messages: Sequence[AnyMessage], turn: str) -> bool:
    """Whether other middleware has taken that message of the user's away."""
    return all(_key_of(message) != turn for message in messages if isinstance(message, HumanMessage))


def plain_messages(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """For `inject_into`, which reads the user's words and only the length of the rest."""
    roles = ("user" if isinstance(message, HumanMessage) else "assistant" for message in messages)
    return without_blocks([{"role": role, "content": str(one.text)} for role, one in zip(roles, messages, strict=True)])


def blocks_added(messages: Sequence[AnyMessage], injected: Sequence[dict[str, Any]]) -> dict[str, str]:
    return {
        _key_of(message): after["content"].removesuffix(before["content"]).rstrip("\n")
        for message, before, after in zip(messages, plain_messages(messages), injected, strict=True)
        if after["content"] != before["content"]
    }


def _with_lessons(message: AnyMessage, run: RunLessons) -> AnyMessage:
    content: Any = message.content
    if isinstance(message, HumanMessage) and (block := run["blocks"].get(_key_of(message))):
        content = with_block([{"role": "user", "content": content}], Turn(0, ""), block)[0]["content"]
    elif isinstance(message, ToolMessage) and (fixes := message.response_metadata.get(FIXES)):
        content = f"{content}\n\n{fixes}" if isinstance(content, str) else [*content, {"type": "text", "text": fixes}]
    else:
        return message
    return message.model_copy(update={"content": content})


def with_lessons(messages: Sequence[AnyMessage], run: RunLessons) -> list[AnyMessage]:
    """Each block goes before its user's words, and the fixes for an error after that error.

    The blocks of messages that have been summarised or trimmed go before the first that is left, or stand alone.
    """
    keys = [_key_of(message) for message in messages if isinstance(message, HumanMessage)]
    if lost := [block for key, block in run["blocks"].items() if key not in keys]:
        if not keys:
            return [HumanMessage("\n\n".join(lost)), *(_with_lessons(message, run) for message in messages)]
        first = "\n\n".join(filter(None, [*lost, run["blocks"].get(keys[0])]))
        run = {**run, "blocks": {**run["blocks"], keys[0]: first}}
    return [_with_lessons(message, run) for message in messages]


def failures_in(result: object, call_id: str | None) -> list[ToolMessage]:
    """A tool answers with a message, a command that holds messages, or a list of these."""
    if isinstance(result, Command):
        return failures_in(result.update.get("messages") if isinstance(result.update, dict) else None, call_id)
    if isinstance(result, list):
        return [failure for each in result for failure in failures_in(each, call_id)]
    failed = isinstance(result, ToolMessage) and result.status == "error" and result.tool_call_id == call_id
    return [result] if failed and isinstance(result, ToolMessage) else []
