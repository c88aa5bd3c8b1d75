"""Drafts from a coding agent's session. None is given to a model until its user has confirmed it."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.known_issues.resolve import fields_from, occasion_of, own_error
from lessonbook.app.lessons.curate import discard, edit
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import check_lesson_room, same_lesson, save_new
from lessonbook.app.lessons.teach import teach, tie_to_occasion
from lessonbook.app.sharing.access import role_of
from lessonbook.errors import NotFoundError
from lessonbook.matching.past_errors import same_errors
from lessonbook.matching.typed_words import correction_in
from lessonbook.matching.variants import may_change_things, rule_from_variant
from lessonbook.records.actors import User
from lessonbook.records.lessons import PRIVATE, Lesson, Occasion, Origin, new_id, with_status
from lessonbook.records.privacy import redact, redact_call
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.scope import holds_in
from lessonbook.records.text import clipped
from lessonbook.records.wording import LessonFields, lesson_fields
from lessonbook.store.erasing import purge_lessons
from lessonbook.store.error_log import forget_fixes_of, get_error, resolved_errors, save_resolution
from lessonbook.store.lessons import find_lessons, get_lesson, get_lessons, lessons_saying

MAX_WAITING_DRAFTS = 20
_RESOLVED_ERRORS_CONSIDERED = 500


def _noticed_drafts(tx: Transaction, user: User) -> list[Lesson]:
    return [one for one in find_lessons(tx.connection, ["draft"], user.id) if one.reason == "noticed"]


def _save_draft(tx: Transaction, user: User, fields: LessonFields, origin: Origin) -> Lesson | None:
    """None if the user has those words as a lesson."""
    draft = with_status(
        Lesson(new_id(), user=user.id, audience=PRIVATE, origin=origin, **fields.given()), "draft", "noticed"
    )
    twins = (one for one in lessons_saying(tx.connection, draft.text) if one.status != "draft" and user.receives(one))
    if any(holds_in(one, [draft.project or ""]) for one in twins):
        return None
    if waiting := same_lesson(tx, draft):
        return waiting
    purge_lessons(tx.connection, [one.id for one in _noticed_drafts(tx, user)[: 1 - MAX_WAITING_DRAFTS]])
    check_lesson_room(tx, user.id)
    return save_new(tx, draft, "made a draft", role_of(user, draft))


def draft_from_prompt(context: Context, user: User, prompt: str, project: str) -> Lesson | None:
    """If it seems to be a lasting correction. It is stored before its user has agreed, so it must hold no secret."""
    words = clipped(correction_in(prompt))
    if not words or redact(words, current_settings(context)) != words:
        return None
    with context.writing() as tx:
        return _save_draft(tx, user, lesson_fields(text=words, project=project), "chat")


def _earlier_lesson(tx: Transaction, error: ErrorRecord) -> Lesson | None:
    """That the user has saved, paused or dropped for this same error."""
    resolved = resolved_errors(tx.connection, error.domain, _RESOLVED_ERRORS_CONSIDERED, error.user, [error.project])
    ids = [one.lesson_id for one in same_errors(resolved, error) if one.lesson_id]
    lessons = get_lessons(tx.connection, ids)
    return next((lessons[name] for name in ids if name in lessons), None)


def draft_from_variant(
    context: Context, user: User, error_ids: Sequence[str], project: str, tool: str, call: str, is_command: bool
) -> tuple[set[str], Lesson | None]:
    """After a call that worked: those of the failures, oldest first, that it has settled, and a draft of the rule.

    The call is noted as their fix whether or not a lesson comes of it.
    """
    call = redact_call(call, current_settings(context))
    with context.reading() as tx:
        found = (get_error(tx.connection, name) for name in error_ids)
        errors = [error for error in found if error and (error.project, error.domain) == (project, tool)]
    rules = {error: rule for error in errors if (rule := rule_from_variant(error, call, is_command))}
    outdated = is_command and may_change_things(call)
    settled = {error.id for error in errors if outdated or error in rules or error.call == call}
    if not rules:
        return settled, None
    first = next(iter(rules))  # It is the call that the agent will try again.
    with context.writing() as tx:
        lesson = _earlier_lesson(tx, own_error(tx, user, first.id))
        if lesson is None and (lesson := _save_draft(tx, user, fields_from(first, rules[first]), "error")):
            tie_to_occasion(tx, user, lesson, occasion_of(first))
        lesson_id = lesson.id if lesson else None
        for error in rules:
            save_resolution(tx.connection, error.id, f"`{call}` worked in place of `{error.call}`", lesson_id)
    return settled, lesson if lesson and lesson.status == "draft" else None


def _waiting_draft(tx: Transaction, user: User, draft_id: str) -> Lesson | None:
    draft = get_lesson(tx.connection, draft_id)
    return draft if draft and draft.status == "draft" and user.wrote(draft) else None


def latest_draft(context: Context, user: User, project: str) -> Lesson | None:
    """Of any session."""
    with context.reading() as tx:
        return next((one for one in reversed(_noticed_drafts(tx, user)) if holds_in(one, [project])), None)


def waiting_drafts(context: Context, user: User, ids: Sequence[str]) -> list[Lesson]:
    with context.reading() as tx:
        return [draft for name in ids if (draft := _waiting_draft(tx, user, name))]


def save_draft(context: Context, user: User, draft_id: str, words: str, *, everywhere: bool, project: str) -> Lesson:
    """As it is, or in the user's own `words`, which need no draft. A draft keeps the project that it has."""
    with context.writing() as tx:
        draft = _waiting_draft(tx, user, draft_id)
        if draft is None and not words:
            raise NotFoundError('No draft is waiting. Type "save lesson: " and the rule.')
        place = None if everywhere else draft.project if draft else project
        fields = lesson_fields(text=words or (draft and draft.text), project=place)
        if draft is None or same_lesson(tx, replace(draft, **fields.given())):
            return teach(tx, user, fields, "chat", Occasion()).lesson
        saved = edit(tx, user, draft.id, fields)
        return saved if saved.status == "active" else revise(tx, user, saved, with_status(saved, "active"), "restored")


def drop_draft(context: Context, user: User, draft_id: str) -> Lesson:
    with context.writing() as tx:
        if (draft := _waiting_draft(tx, user, draft_id)) is None:
            raise NotFoundError("No draft is waiting.")
        forget_fixes_of(tx.connection, draft.id)
        return discard(tx, user, draft, "deleted_by_author")
