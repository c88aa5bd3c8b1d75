"""Errors on a model's record: logged by a program, reported by the provider, or a reply that was cut off."""

import regex

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import Actor
from lessonbook.records.checks import AnyText, Name, checks_arguments
from lessonbook.records.lessons import new_id
from lessonbook.records.privacy import redact, redact_call
from lessonbook.records.ratings import ErrorRecord, ErrorSource, Reply, Sign, reply_error_id
from lessonbook.records.scope import Project
from lessonbook.scoring.known_issues import kind_of_error
from lessonbook.store.error_log import get_error, save_error
from lessonbook.store.model_outcomes import add_sign

_NAMED_ERROR = regex.compile(r"(?:\w+\.)*([A-Z][A-Za-z0-9]{0,50}(?:Error|Exception|Timeout))(?::|$)")
# The provider errors that a model can avoid. Outages, quotas and long prompts are not its doing.
_AVOIDABLE_ERRORS = {
    "bad_tool_call": r"tool_use_failed|(pars\w+|invalid|malformed).(tool|function).call|tool.call validation",
    "bad_json": r"json_validate_failed|failed to (generate|validate) json|(model|output).{0,30}invalid json",
    "cut_off": r"output limit (was )?reached|length limit was reached",
}


def _type_and_message(context: Context, error: str | BaseException) -> tuple[str, str]:
    message = redact(str(error), current_settings(context))
    named = _NAMED_ERROR.match(message)
    return type(error).__name__ if isinstance(error, BaseException) else named[1] if named else "", message


def _file_error(tx: Transaction, error: ErrorRecord, sign: Sign, chat_id: str = "") -> None:
    save_error(tx.connection, error, chat_id)
    if sign.kind:
        add_sign(tx.connection, f"error:{error.id}", error.model, error.domain, error.at, sign, error.project)


@checks_arguments
def log_error(
    context: Context,
    actor: Actor,
    model: Name,
    domain: Name,
    error: str | BaseException,
    project: Project = None,
    call: AnyText | None = None,
    typed: bool = True,
) -> str:
    """File a program's error under its type, or else under its words. Returns its id.

    Other users' warnings may show a type, so text that a model wrote is not `typed`.
    """
    if not isinstance(error, str | BaseException):
        raise InvalidInputError(f"An error must be text or an exception, not {type(error).__name__}.")
    (kind, message), user = _type_and_message(context, error), actor.account
    kind = kind if typed else ""
    if not (kind or message):
        raise InvalidInputError("The error is blank.")
    arguments = redact_call(call, current_settings(context)) if call else ""
    with context.writing() as tx:
        record = ErrorRecord(
            new_id(), model, domain, kind, message, tx.now, user=user, project=project or "", call=arguments
        )
        # What is logged without a user warns everyone, but a tool's outage says nothing about the model.
        sign = Sign(kind_of_error(record), "reporters" if kind and (user or not call) else "own", user)
        _file_error(tx, record, sign)
    return record.id


def _file_reply_error(tx: Transaction, reply: Reply, source: ErrorSource, kind: str, message: str, sign: Sign) -> None:
    """A second error from the same source about the same reply adds nothing."""
    error_id = reply_error_id(source, reply.user, reply.id) if reply.id else new_id()
    if get_error(tx.connection, error_id) is None:
        record = ErrorRecord(error_id, reply.model, reply.domain, kind, message, tx.now, user=reply.user, source=source)
        _file_error(tx, record, sign, reply.chat_id)


def log_provider_error(context: Context, reply: Reply, error: str, *, keep_words: bool) -> None:
    """A provider's error may quote the prompt, so the words of one from a temporary chat are not kept."""
    kind, message = _type_and_message(context, error)
    sign = next((name for name, pattern in _AVOIDABLE_ERRORS.items() if regex.search(pattern, message.lower())), "")
    with context.writing() as tx:
        kind, message = sign or kind or "provider_error", message if keep_words else ""
        _file_reply_error(tx, reply, "provider", kind, message, Sign(sign, "reporters", reply.user))


def log_cut_off(context: Context, reply: Reply, *, had_limit: bool) -> None:
    """A reply that ran into its request's own limit says nothing of other people's."""
    sign = Sign("cut_off", "own" if had_limit else "reporters", reply.user)
    with context.writing(durable=False) as tx:
        _file_reply_error(tx, reply, "length", "cut_off", "cut off at the length limit", sign)
