"""Rules that an agent's model has written. None is given to a model until its user has confirmed it."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from lessonbook.app.context import Context, Transaction, current_settings
from lessonbook.app.known_issues.resolve import fields_from, occasion_of, own_error
from lessonbook.app.lessons.curate import discard, edit
from lessonbook.app.lessons.revising import revise
from lessonbook.app.lessons.saving import (
    check_lesson_room,
    check_teaching_rate,
    refuse_new_credential,
    same_lesson,
    save_new,
)
from lessonbook.app.lessons.teach import teach, tie_to_occasion
from lessonbook.app.sharing.access import role_of
from lessonbook.errors import NotFoundError
from lessonbook.records.actors import User
from lessonbook.records.checks import Name, checked
from lessonbook.records.lessons import PRIVATE, Lesson, Occasion, Origin, new_id, with_status
from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.records.privacy import redact
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.scope import holds_in
from lessonbook.records.text import clipped
from lessonbook.records.wording import LessonFields, lesson_fields
from lessonbook.store.erasing import purge_lessons
from lessonbook.store.error_log import get_error, save_resolution
from lessonbook.store.lessons import find_lessons, get_lesson, lessons_saying

MAX_WAITING_DRAFTS = 20


def _noticed_drafts(tx: Transaction, user: User) -> list[Lesson]:
    return [one for one in find_lessons(tx.connection, ["draft"], user.id) if one.reason == "noticed"]


def _save_draft(tx: Transaction, user: User, fields: LessonFields, origin: Origin, occasion: Occasion) -> Lesson:
    """The user's lesson that has those words, if there is one."""
    draft = Lesson(new_id(), user=user.id, audience=PRIVATE, origin=origin, **fields.in_zone(""))
    refuse_new_credential(tx, draft)
    twins = (one for one in lessons_saying(tx.connection, draft.text) if user.receives(one))
    if known := next((one for one in twins if holds_in(one, [draft.project or ""])), None):
        return known
    check_teaching_rate(tx, user.id, origin)
    purge_lessons(tx.connection, [one.id for one in _noticed_drafts(tx, user)[: 1 - MAX_WAITING_DRAFTS]])
    check_lesson_room(tx, user.id)
    draft = save_new(tx, with_status(draft, "draft", "noticed"), "made a draft", role_of(user, draft))
    tie_to_occasion(tx, user, draft, occasion)
    return draft


def _draft_for_error(tx: Transaction, user: User, error: ErrorRecord, words: str, general: bool = False) -> Lesson:
    fields = fields_from(replace(error, project="") if general else error, words)
    draft = _save_draft(tx, user, fields, "error", occasion_of(error))
    if not error.lesson_id:
        save_resolution(tx.connection, error.id, "", draft.id)
    return draft


def draft_lesson(context: Context, user: User, fields: LessonFields, trigger: str) -> Lesson:
    occasion = Occasion(redact(trigger, current_settings(context)))
    with context.writing() as tx:
        return _save_draft(tx, user, fields, "mcp", occasion)


def draft_resolution(
    context: Context, user: User, error_id: str, words: str, general: bool, project: str | None
) -> Lesson:
    with context.writing() as tx:
        return _draft_for_error(
            tx, user, own_error(tx, user, checked(Name, error_id, "error_id"), project), words, general
        )


def draft_from_reply(context: Context, user: User, words: str, project: str, error_ids: Sequence[str]) -> Lesson | None:
    """It is tied to the first error whose call it quotes. None if it is a lesson already, or holds a secret."""
    words, quotations = clipped(words, MAX_LESSON_CHARS), regex.findall(r"`([^`]+)`", words)
    if redact(words, current_settings(context)) != words:
        return None
    with context.writing() as tx:
        errors = filter(None, (get_error(tx.connection, name) for name in error_ids))
        quoted = (
            one for one in errors if any(part == one.domain or f" {part} " in f" {one.call} " for part in quotations)
        )
        if error := next(quoted, None):
            draft = _draft_for_error(tx, user, error, words)
        else:
            draft = _save_draft(tx, user, lesson_fields(text=words, project=project), "chat", Occasion())
    return draft if draft.status == "draft" else None


def _waiting_draft(tx: Transaction, user: User, draft_id: str) -> Lesson | None:
    draft = get_lesson(tx.connection, draft_id)
    return draft if draft and draft.status == "draft" and user.wrote(draft) else None


def drafts_since(context: Context, user: User, projects: Sequence[str], since: float) -> list[Lesson]:
    """Of any session, oldest first."""
    with context.reading() as tx:
        return [one for one in _noticed_drafts(tx, user) if one.created_at >= since and holds_in(one, projects)]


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
        return discard(tx, user, draft, "deleted_by_author")
