"""The lessons for a coding agent that keeps its own context: all of them at the start, and matches with each prompt."""

from dataclasses import replace

from lessonbook.app.context import current_settings
from lessonbook.app.injection.candidates import MAX_RANKED, InjectionRequest, choose_candidates, oldest_first, reader_of
from lessonbook.app.session import Session
from lessonbook.matching.rendering import EntryLines
from lessonbook.matching.room import Allowance
from lessonbook.matching.selection import book_lessons, without_outdone
from lessonbook.records.lessons import Lesson
from lessonbook.store.evidence import with_evidence
from lessonbook.store.lessons import received_lessons


def opening_lessons(session: Session, request: InjectionRequest, room: int) -> tuple[list[Lesson], int]:
    """Lessons of at most `room` characters, and the number of those that did not fit.

    The room goes to those that always apply, then to the project's, then to the general ones, and to corrections and
    newer ones first.
    """
    index = session.current_index()
    with session.context.reading() as tx:
        reader = replace(reader_of(tx, index, request), held_out=False)
        theirs = [lesson for lesson in received_lessons(tx.connection, request.actor) if reader.may_get(lesson)]
        lessons = with_evidence(tx.connection, tx.settings, tx.now, theirs)
    lessons.sort(key=lambda lesson: (not lesson.always, not lesson.project, lesson.from_file, -lesson.taught_at))
    wanted, allowance = list(book_lessons(lessons, (), reader)), Allowance(room)
    taken = EntryLines()
    for lesson in wanted:
        if allowance.take(taken.line_of(lesson)):
            taken.add(lesson)
    return oldest_first(without_outdone(taken.lessons, (), reader)), len(wanted) - len(taken.lessons)


def matching_lessons(session: Session, request: InjectionRequest, room: int) -> list[Lesson]:
    """Oldest first. It writes nothing, so a busy store delays no prompt."""
    index, settings = session.current_index(request.actor), current_settings(session.context)
    settings = replace(settings, max_chars=min(settings.max_chars, room), holdout=0.0)
    context = replace(session.context, settings=settings)
    ranked, _ = index.embed_and_rank(context.embedder, request.prompt, request.actor, limit=MAX_RANKED)
    with context.reading() as tx:
        candidates = choose_candidates(tx, index, reader_of(tx, index, request), ranked, ())
    return oldest_first(one.lesson for one in candidates if one.used)
