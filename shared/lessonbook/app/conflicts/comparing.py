"""The job that compares waiting lessons with their neighbours, a batch in each call."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest

from lessonbook.app.conflicts.queueing import compared_state, request_comparison
from lessonbook.app.context import Context, JobOutcome, Transaction
from lessonbook.app.injection.embedding import prompt_vectors
from lessonbook.app.injection.lesson_index import LessonIndex
from lessonbook.app.jobs.tools import JobTools
from lessonbook.app.sharing.notices import reviewers_of
from lessonbook.errors import EmbedderError
from lessonbook.matching.passages import texts_to_embed
from lessonbook.matching.terms import text_terms
from lessonbook.matching.tokens import text_tokens
from lessonbook.records.actors import User
from lessonbook.records.jobs import Job, JobQueue
from lessonbook.records.lessons import EVERYONE, NOBODY, PRIVATE, Lesson
from lessonbook.records.scope import has_expired, same_project
from lessonbook.records.text import clipped
from lessonbook.store.jobs import renew_jobs
from lessonbook.store.lessons import get_lessons
from lessonbook.store.notices import leave_notice
from lessonbook.store.pairs import (
    comparisons_of,
    latest_proposals,
    lessons_waiting_for,
    pairs_of,
    save_pair,
    set_comparisons,
)
from lessonbook.tasks.comparing import COMPARING_LIST_TOKENS, FoundPairs, compare_lessons, listed_lesson

LESSONS_PER_COMPARISON = 8
_NEIGHBOURS_EACH = 30
# A batch ends where its lessons' nearest neighbours would no longer fit.
_SURE_NEIGHBOURS = 4
# Neighbours in the same file count as this much further off, since its author has told them apart.
_SAME_FILE_DISTANCE = 3
_COMPARED_PROPOSALS = 300
_PRIVATE_NEIGHBOURS = 200
_CONFLICT_NOTICE = "Two lessons contradict each other. Settle it under Conflicts on the Lessons page."


def may_meet(one: Lesson, other: Lesson) -> bool:
    """Whether some chat could get both. A proposal never meets the lesson that it would change."""
    if (one.source_id or one.id) == (other.source_id or other.id):
        return False
    groups = {lesson.audience for lesson in (one, other)} - {PRIVATE, EVERYONE}
    readers = len(groups) < 2 and (one.shared or other.shared or one.user == other.user)
    projects = not (one.project and other.project) or same_project(one.project, other.project)
    return readers and projects and (not (one.models and other.models) or bool({*one.models} & {*other.models}))


def _listed_tokens(lessons: Iterable[Lesson]) -> int:
    return sum(text_tokens(listed_lesson(lesson)) + 2 for lesson in lessons)


class _NeighbourFinder:
    """Ranks lessons in use through the engine's index, and waiting proposals by their words."""

    def __init__(self, context: Context, queue: JobQueue, tools: JobTools) -> None:
        self._embedder, self._queue, self._tools = context.embedder, queue, tools
        self._index, name = tools.index or LessonIndex(context.store), context.embedder and context.embedder.name
        self._index.refresh(name or None)
        if context.embedder and self._index.lacks_vectors:
            with suppress(EmbedderError):
                self._index.make_vectors(context.embedder)
            self._index.refresh(name or None)
        with context.reading() as tx:
            self._now, self._floor = tx.now, tx.settings.min_relevance
            self._proposals = [] if queue.private else latest_proposals(tx.connection, _COMPARED_PROPOSALS)
        self._author = User(queue.owner, tools.groups_of(queue.owner) if queue.private else ())
        self._terms = {one.id: text_terms(f"{one.when} {one.text}").keys() for one in self._proposals}

    def may_send(self, lesson: Lesson) -> bool:
        """A proposal is its author's until it is approved. One's own lesson for certain models stays with those."""
        queue = self._queue
        if lesson.is_proposal:
            return not lesson.user or (not lesson.models and self._tools.may_quote(lesson.user))
        if lesson.shared:
            return not queue.private or self._author.receives(lesson)
        return queue.private and lesson.user == queue.owner and (not lesson.models or queue.chat_model in lesson.models)

    def _ranked(self, lesson: Lesson, author: str | None, limit: int, floor: float = 0.0) -> list[Lesson]:
        text = clipped(" ".join(f"{lesson.printed_when} {lesson.text}".split()))
        ranked = self._index.neighbours(
            text, prompt_vectors(self._embedder, texts_to_embed(text)), author, limit, floor
        )
        return [one for one in ranked if may_meet(lesson, one) and not has_expired(one, self._now)]

    def nearest(self, lesson: Lesson) -> list[Lesson]:
        ranked = self._ranked(lesson, self._queue.owner if self._queue.private else NOBODY, 3 * _NEIGHBOURS_EACH)
        terms = text_terms(f"{lesson.when} {lesson.text}").keys()
        proposed = sorted(self._proposals, key=lambda one: -len(terms & self._terms[one.id]))
        mixed = filter(None, chain(*zip_longest(ranked, (one for one in proposed if may_meet(lesson, one)))))

        def distance(place: int, other: Lesson) -> int:
            return place * (_SAME_FILE_DISTANCE if other.imported_from == lesson.imported_from != "" else 1)

        places = sorted(enumerate(mixed, 1), key=lambda pair: distance(*pair))
        return list(islice((one for _, one in places if self.may_send(one)), _NEIGHBOURS_EACH))

    def private_near(self, lesson: Lesson) -> list[Lesson]:
        """These cannot go along with a shared lesson, so each is compared again in its author's name."""
        is_in_use = lesson.shared and lesson.status == "active"
        return self._ranked(lesson, None, _PRIVATE_NEIGHBOURS, self._floor) if is_in_use else []


def _fill_call(waiting: Sequence[Lesson], finder: _NeighbourFinder) -> tuple[list[Lesson], list[Lesson]]:
    """As many of the waiting lessons as fit with their nearest neighbours, and then further neighbours in turn."""
    new: list[Lesson] = []
    nearest: list[list[Lesson]] = []
    for lesson in waiting:
        near = finder.nearest(lesson)
        sure = chain(new, [lesson], *(some[:_SURE_NEIGHBOURS] for some in (*nearest, near)))
        if new and _listed_tokens({one.id: one for one in sure}.values()) > COMPARING_LIST_TOKENS:
            break
        new.append(lesson)
        nearest.append(near)
    listed, room = {one.id: one for one in new}, COMPARING_LIST_TOKENS - _listed_tokens(new)
    for other in filter(None, chain(*zip_longest(*nearest))):
        if other.id not in listed and ((tokens := _listed_tokens([other])) <= room or len(listed) == 1):
            listed[other.id], room = other, room - tokens
    return new, list(listed.values())[len(new) :]


def _store_findings(tx: Transaction, listed: Sequence[Lesson], found: FoundPairs) -> None:
    """What a person has decided stands."""
    decided = pairs_of(tx.connection, [one.id for one in listed])
    for (low, high), finding in found.items():
        one, other = listed[low], listed[high]
        if may_meet(one, other) and decided.get(one.id, {}).get(other.id) not in (finding, "kept"):
            save_pair(tx.connection, one.id, other.id, finding)
            in_use = one.status == other.status == "active"
            if finding == "contradicts" and in_use and one.replaces != other.id and other.replaces != one.id:
                author = next((lesson.user for lesson in (one, other) if not lesson.shared), None)
                readers = reviewers_of(tx, [one.audience]) & reviewers_of(tx, [other.audience])
                for reader in [author] if author else readers:
                    leave_notice(tx.connection, tx.now, reader, "conflicts", _CONFLICT_NOTICE)


def compare_next_lessons(context: Context, job: Job, tools: JobTools) -> JobOutcome:
    """Lessons that may not be sent, or whose answer cannot be read, count as not compared and hold up no others."""
    with context.reading() as tx:
        waiting = lessons_waiting_for(tx.connection, job.subject, LESSONS_PER_COMPARISON)
    finder = _NeighbourFinder(context, job.queue, tools)
    withheld = [one for one in waiting if not finder.may_send(one)]
    new, others = _fill_call([one for one in waiting if one not in withheld], finder)
    listed = [*new, *others]
    found = compare_lessons(new, others, tools.ask) if len(listed) > 1 else {}
    private = {one.id: one for lesson in new if not job.payload["again"] for one in finder.private_near(lesson)}

    def store(tx: Transaction) -> None:
        now = get_lessons(tx.connection, [one.id for one in listed])
        same = {
            at for at, one in enumerate(listed) if one.id in now and compared_state(now[one.id]) == compared_state(one)
        }
        _store_findings(tx, listed, {places: finding for places, finding in (found or {}).items() if same >= {*places}})
        done = {one.id: None if found is None else "" for at, one in enumerate(new) if at in same}
        set_comparisons(tx.connection, done | {one.id: None for one in withheld})
        jobs = comparisons_of(tx.connection, list(private))
        again = get_lessons(tx.connection, [name for name in private if not jobs.get(name)])
        request_comparison(tx, (one for one in again.values() if not one.shared), job.queue.owner)
        if lessons_waiting_for(tx.connection, job.subject, 1):
            renew_jobs(tx.connection, tx.now, [job])

    return store
