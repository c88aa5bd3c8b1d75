"""Errors on a model's record: logged by a program, reported by the provider, or a reply that was cut off."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import regex
from sqlalchemy import Row, select

from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.records.lessons import NOBODY, new_id
from lessonbook.records.ratings import ErrorRecord, ErrorSource
from lessonbook.records.text import clipped
from lessonbook.store.database import Connection
from lessonbook.store.rating_tables import ERRORS, REPLIES
from lessonbook.store.signs import add_sign

# What a warning that others read may be called: one name, with no room for a sentence.
SIGN_NAME = "[A-Za-z0-9_]{0,60}"
_NAMED_ERROR = regex.compile(r"(?:\w+\.)*([A-Z][A-Za-z0-9]{0,50}(?:Error|Exception|Timeout))(?::|$)")
# The provider errors that a model can avoid. Outages, quotas and long prompts are not its doing.
_AVOIDABLE_ERRORS = {
    "bad_tool_call": r"tool_use_failed|(pars\w+|invalid|malformed).(tool|function).call|tool.call validation",
    "bad_json": r"json_validate_failed|failed to (generate|validate) json|(model|output).{0,30}invalid json",
    "cut_off": r"output limit (was )?reached|length limit was reached",
}


def _error_from_row(row: Row[Any]) -> ErrorRecord:
    return ErrorRecord(*row[:-1])


def record_error(
    connection: Connection,
    now: float,
    model: str,
    domain: str,
    error: str | BaseException,
    *,
    user: str = NOBODY,
    source: ErrorSource,
    reply_id: str = "",
    redact: Callable[[str], str],
) -> ErrorRecord:
    """File an error under its type. A second one from the same source about the same reply returns the first."""
    if not isinstance(error, str | BaseException):
        raise InvalidInputError(f"An error must be text or an exception, not {type(error).__name__}.")
    # Redacted before the final cut, which could leave half of a key unrecognised.
    message = clipped(redact(clipped(str(error), 20_000)))
    named = _NAMED_ERROR.match(message)
    kind = type(error).__name__ if isinstance(error, BaseException) else named[1] if named else ""
    if source == "library" and not kind and not message:
        raise InvalidInputError("The error is blank.")
    error_id, chat_id = new_id(), ""
    if reply_id:
        error_id = hashlib.sha256(repr((source, user, reply_id)).encode()).hexdigest()[:15]
        if known := get_error(connection, error_id):
            return known
        chat = select(REPLIES.c.chat_id).where(REPLIES.c.id == reply_id, REPLIES.c.user_id == user)
        chat_id = connection.scalar(chat) or ""
    reach = "everyone"
    if source == "length":
        sign = kind = "cut_off"
    elif source == "provider":
        sign = next((name for name, sign in _AVOIDABLE_ERRORS.items() if regex.search(sign, message.lower())), "")
        kind = sign or kind or "provider_error"
    elif kind:
        sign = kind if regex.fullmatch(SIGN_NAME, kind) else "Exception"
        reach = "everyone" if user == NOBODY else "reporters"
    else:
        sign, reach = " ".join(message.casefold().split())[:120], "own"
    fields = error_id, model, domain, kind, message, now, "", None, user, source
    connection.execute(ERRORS.insert(), dict(zip(ERRORS.c.keys(), (*fields, chat_id), strict=True)))
    if sign:
        add_sign(connection, f"error:{error_id}", user, model, domain, now, sign, reach)
    return ErrorRecord(*fields)


def get_error(connection: Connection, error_id: str) -> ErrorRecord | None:
    row = connection.execute(select(ERRORS).where(ERRORS.c.id == error_id)).first()
    return _error_from_row(row) if row else None


def mark_resolved(
    connection: Connection, now: float, error_id: str, resolution: str, lesson_id: str | None
) -> ErrorRecord:
    """Note what fixed an error. It stays on the model's record, which only better replies clear."""
    known = get_error(connection, error_id)
    if known is None:
        raise NotFoundError(f"No error has the id {error_id!r}.")
    lesson_id = lesson_id or known.lesson_id
    connection.execute(
        ERRORS.update().where(ERRORS.c.id == error_id).values(resolution=resolution, lesson_id=lesson_id)
    )
    return replace(known, resolution=resolution, lesson_id=lesson_id)


def recent_errors(connection: Connection, model: str, limit: int, user: str | None = None) -> list[ErrorRecord]:
    """The errors that programs logged for a model, newest first. With a `user`, only theirs and those of no user."""
    query = select(ERRORS).where(ERRORS.c.model == model, ERRORS.c.source == "library", ERRORS.c.message != "")
    if user is not None:
        query = query.where(ERRORS.c.user_id.in_([NOBODY, user]))
    return [_error_from_row(row) for row in connection.execute(query.order_by(ERRORS.c.at.desc()).limit(limit))]
