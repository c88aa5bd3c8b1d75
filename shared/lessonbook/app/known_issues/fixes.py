"""What to tell an agent whose tool call has just failed."""

from collections.abc import Sequence
from dataclasses import replace

from lessonbook.app.context import current_settings
from lessonbook.app.injection.candidates import MAX_RANKED, InjectionRequest, choose_candidates, oldest_first, reader_of
from lessonbook.app.known_issues.resolve import own_error
from lessonbook.app.session import Session
from lessonbook.matching.past_errors import gist_of, names_the_call, same_errors
from lessonbook.matching.rendering import render_fixes
from lessonbook.matching.selection import Candidate
from lessonbook.records.actors import Actor, actor_for
from lessonbook.records.checks import Name, checks_arguments
from lessonbook.records.lessons import Match
from lessonbook.records.ratings import ErrorRecord
from lessonbook.records.scope import project_is_among
from lessonbook.records.text import clipped
from lessonbook.records.tools import EVERY_TOOL
from lessonbook.store.error_log import lessons_from_errors, resolved_errors
from lessonbook.store.lessons import get_lessons, lesson_in_place_of

_RESOLVED_ERRORS_CONSIDERED = 500
_MOST_RETURNS = 3
_FIX_CHARS = 500
_CLEAR_MATCH = 0.85


def _bears_on(match: Candidate, error: ErrorRecord) -> bool:
    """Commands and errors share many words by chance, so they must match better than a prompt would."""
    lesson = match.lesson
    return not lesson.always and (match.relevance >= _CLEAR_MATCH or names_the_call(lesson.text, error))


@checks_arguments
def fixes_for(session: Session, actor: Actor, id: Name, projects: Sequence[str] = (), room: int | None = None) -> str:
    """The lessons and fixes of that tool's earlier errors like this one, and the lessons that its words match.

    `projects` are further names of the error's project. `room` is for the lessons, if less than `max_chars`.
    """
    index, context = session.current_index(actor), session.context
    if room and room < (settings := current_settings(context)).max_chars:
        context = replace(context, settings=replace(settings, max_chars=room))
    with context.reading() as tx:
        error = own_error(tx, actor, id)
        projects = [*projects, error.project]
        resolved = resolved_errors(tx.connection, error.domain, _RESOLVED_ERRORS_CONSIDERED, error.user, projects)
    request = InjectionRequest(
        id, f"{error.call}\n{gist_of(error.message)}", actor_for(error.user), error.model, projects=projects
    )
    ranked, _ = index.embed_and_rank(context.embedder, request.prompt, request.actor, limit=MAX_RANKED)
    returns = same_errors(resolved, error)
    with context.reading() as tx:
        tied = list(dict.fromkeys(lesson_in_place_of(tx.connection, one.lesson_id) for one in returns if one.lesson_id))
        lessons, reader = get_lessons(tx.connection, tied), reader_of(tx, index, request)
        standing = [name for name in tied if name in lessons and lessons[name].status == "active"]
        certain = [Match(name, 1.0, "it came from this error", tied=True) for name in standing[:_MOST_RETURNS]]
        # Every lesson from an error has that error for a trigger, so shared boilerplate would match them all.
        others = set(lessons_from_errors(tx.connection, request.actor, EVERY_TOOL, projects)).difference(tied)
        candidates = choose_candidates(
            tx, index, reader, [one for one in ranked if one.lesson_id not in others], certain
        )
    used = [one.lesson for one in candidates if one.used and (one.lesson.id in tied or _bears_on(one, error))]
    # A fix comes only with its lesson, which may be a draft that nobody has confirmed.
    wanted = {None, *(one.id for one in used)}
    fixed = (one for one in returns if one.lesson_id in wanted)
    fixes = dict.fromkeys(
        clipped(one.resolution, _FIX_CHARS)
        for one in fixed
        if one.resolution and project_is_among(one.project, projects)
    )
    return render_fixes(oldest_first(used), list(fixes)[:_MOST_RETURNS])
