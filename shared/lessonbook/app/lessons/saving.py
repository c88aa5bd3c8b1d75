"""The one way in which a lesson or a proposal is written: with its history, its vectors and its record in step."""

from dataclasses import replace

from lessonbook.app.conflicts.queueing import compared_state, request_comparison
from lessonbook.app.context import Transaction
from lessonbook.errors import CredentialError, InvalidInputError, LimitError
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import NOBODY, Changer, HistoryEntry, HistoryEvent, Lesson, Origin
from lessonbook.records.limits import MAX_LESSONS_PER_MINUTE, MAX_LESSONS_PER_USER
from lessonbook.records.privacy import credentials_in
from lessonbook.records.wording import DETAIL_FIELDS, is_reworded, replaced_details, same_scope, typed_when
from lessonbook.store.history import add_history, hide_earlier_wordings, lesson_history
from lessonbook.store.jobs import add_jobs, cancel_job, get_job
from lessonbook.store.lessons import count_kept_lessons, count_new_lessons, lessons_saying, proposals_for, save_lesson
from lessonbook.store.pairs import comparisons_of, drop_pairs
from lessonbook.store.recounting import rejudge
from lessonbook.store.vectors import drop_own_vectors

# Lessons from scripts and imports are not held to the teaching rate.
_RATE_LIMITED_ORIGINS: tuple[Origin, ...] = ("form", "comment", "chat", "page", "mcp")


def check_teaching_rate(tx: Transaction, author: str, origin: Origin) -> None:
    if (
        origin in _RATE_LIMITED_ORIGINS
        and count_new_lessons(tx.connection, author, tx.now, 60, _RATE_LIMITED_ORIGINS) >= MAX_LESSONS_PER_MINUTE
    ):
        raise LimitError(f"The limit is {MAX_LESSONS_PER_MINUTE} new lessons a minute. Try again in a moment.")


def check_lesson_room(tx: Transaction, author: str | None, adding: int = 1) -> None:
    if author and count_kept_lessons(tx.connection, author) + adding > MAX_LESSONS_PER_USER:
        raise LimitError(f"The limit is {MAX_LESSONS_PER_USER:,} lessons per user. Delete some to make room.")


def credentials_of(lesson: Lesson) -> set[str]:
    return credentials_in([lesson.text, lesson.when, *lesson.examples, *lesson.near_misses])


def refuse_new_credential(tx: Transaction, lesson: Lesson, before: Lesson | None = None) -> None:
    """A lesson's words are never changed, and every model that gets it reads them."""
    if tx.credential_confirmed or not tx.settings.redact_credentials:
        return
    if (found := credentials_of(lesson)) and found - (credentials_of(before) if before else set()):
        raise CredentialError(
            "It seems to hold a key or a password, which would be stored and sent to models as it is."
        )


def same_lesson(tx: Transaction, lesson: Lesson) -> Lesson | None:
    """The same author's lesson with the same text. Similar is not enough: "use EUR" and "use USD" are neighbours."""
    for other in lessons_saying(tx.connection, lesson.text):
        # An author's shared lesson stands in for a private one only if it reaches them wherever that one would.
        stands_in = (
            not lesson.shared
            and other.status == "active"
            and other.always >= lesson.always
            and not other.models
            and other.until in (None, lesson.until)
        )
        if other.reason == "replaced" or not same_scope(lesson, other):
            continue
        if other.id != lesson.id and other.user == lesson.user and (other.audience == lesson.audience or stands_in):
            return other
    return None


def refuse_duplicate(tx: Transaction, lesson: Lesson) -> None:
    if twin := same_lesson(tx, lesson):
        state = "" if twin.status == "active" else f", though it is {'a ' * (twin.status == 'draft')}{twin.status}"
        raise InvalidInputError(f"Another lesson already says this{state}. Use that one, or delete it first.")


def _history_owner(lesson: Lesson) -> str | None:
    """What happens while a lesson is private stays with its author, also once it is shared."""
    return None if lesson.shared else lesson.user


def save_new(tx: Transaction, lesson: Lesson, event: HistoryEvent, changer: Changer) -> Lesson:
    lesson = replace(lesson, created_at=tx.now, updated_at=tx.now, taught_at=tx.now, judged_since=tx.now)
    save_lesson(tx.connection, lesson)
    add_history(tx.connection, lesson.id, HistoryEntry(tx.now, event, lesson.text, changer), _history_owner(lesson))
    request_comparison(tx, [lesson], lesson.user or NOBODY)
    return lesson


def save_change(
    tx: Transaction, before: Lesson, after: Lesson, event: HistoryEvent, changer: Changer, *, afresh: bool = False
) -> Lesson:
    """All that people typed stays in the history. New words are judged afresh, as is any lesson with `afresh`."""
    connection, reworded = tx.connection, is_reworded(before, after)
    after = replace(
        after,
        updated_at=tx.now,
        taught_at=tx.now if reworded else after.taught_at,
        judged_since=tx.now if reworded or afresh else before.judged_since,
    )
    save_lesson(connection, after)
    entry = HistoryEntry(tx.now, event, after.text, changer, replaced_details(before, after))
    if before.audience != after.audience:
        if entry.details:  # They are not for the new audience to read.
            earlier = replace(entry, event="details replaced", text=before.text)
            add_history(connection, after.id, earlier, _history_owner(before))
        hide_earlier_wordings(connection, before, after.text)
        entry = replace(entry, details={})
    add_history(connection, after.id, entry, _history_owner(after))
    if any(getattr(before, name) != getattr(after, name) for name in ("text", *DETAIL_FIELDS)):
        drop_own_vectors(connection, after.id)
    if reworded or typed_when(before) != typed_when(after):
        drop_pairs(connection, [after.id], but_for=("replaced", "gave_way"))
    if compared_state(before) != compared_state(after):
        request_comparison(tx, [after], after.user or NOBODY)
    if (reworded or afresh) and not after.is_proposal:
        rejudge(connection, after)
    return after


def is_untouched(tx: Transaction, lesson: Lesson) -> bool:
    """Whether nobody has done anything with a private lesson since it was taught."""
    events = {entry.event for entry in lesson_history(tx.connection, lesson.id, lesson.user)}
    offered = lesson.shared or bool(proposals_for(tx.connection, [lesson.id]))
    return not offered and events <= {"taught", "examples written", "made a draft", "paused", "resumed"}


def wants_expansion(lesson: Lesson, before: Lesson | None = None) -> bool:
    """Typed examples are enough, unless they were only added to those of a model, which new words have dropped."""
    dropped = before is not None and "examples" in before.model_written and is_reworded(before, lesson)
    return lesson.status in ("active", "proposed") and not lesson.always and (dropped or not lesson.examples)


def expansion_job(lesson: Lesson, owner: str, chat_model: str = "", urgent: bool = False) -> Job:
    """A private lesson or a proposal goes in its author's name, and as a chat with one of its models would."""
    if private := lesson.is_proposal or not lesson.shared:
        owner, chat_model = lesson.user or owner, chat_model or next(iter(lesson.models), "")
    return Job(JobQueue("expansion", owner, chat_model, urgent, private), lesson.id, {"lesson": lesson.id})


def renew_expansion(
    tx: Transaction, owner: str, lesson: Lesson, before: Lesson | None = None, chat_model: str = ""
) -> None:
    """Replace the lesson's expansion job, whose answer would be about other words. Its chat's model carries over.

    That model also decides where a waiting comparison goes.
    """
    earlier = get_job(tx.connection, "expansion", lesson.id)
    cancel_job(tx.connection, "expansion", lesson.id)
    if chat_model and comparisons_of(tx.connection, [lesson.id]).get(lesson.id):
        request_comparison(tx, [lesson], owner, chat_model)
    if wants_expansion(lesson, before):
        chat_model = chat_model or (earlier.queue.chat_model if earlier else "")
        add_jobs(tx.connection, tx.now, [expansion_job(lesson, owner, chat_model, tx.attended)])
