"""Gives the lessons of release 1.1.0, which knew folders by name and days in UTC, their authors' folders and days."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from lessonbook.app.context import Context
from lessonbook.records.actors import User
from lessonbook.records.lessons import NOBODY, Lesson, Origin
from lessonbook.records.places import is_folder
from lessonbook.records.scope import date_of, dates_note, end_of_day, same_project
from lessonbook.store.cues import own_cues
from lessonbook.store.lessons import find_lessons, get_lessons, save_lesson
from lessonbook.store.meta import read_meta, write_meta
from lessonbook.store.notices import leave_notice

# With any other origin, a program has named the project.
_HOST_ORIGINS: tuple[Origin, ...] = ("", "form", "comment", "chat", "page", "import")
_CHOOSE_FOLDER = "Lessonbook cannot tell which folder some of your lessons are for. Choose it on the Lessons page."


def unplaced_lessons(context: Context, host: str) -> dict[str, list[tuple[Lesson, str]]] | None:
    """By author, each with the id of the chat in which it was taught. None if this host has placed its lessons."""
    with context.reading() as tx:
        if read_meta(tx.connection, f"placed:{host}"):
            return None
        lessons = [one for one in find_lessons(tx.connection) if one.user and (one.project or dates_note(one))]
        cues = own_cues(tx.connection, [one.source_id or one.id for one in lessons])
    by_author: dict[str, list[tuple[Lesson, str]]] = {}
    for lesson in lessons:
        chats = (cue.chat_id for cue in cues.get(lesson.source_id or lesson.id, ()) if cue.user == lesson.user)
        by_author.setdefault(lesson.user or NOBODY, []).append((lesson, next(filter(None, chats), "")))
    return by_author


def _folder_meant(name: str, folders: Mapping[str, str], taught_in: Sequence[str]) -> str | None:
    """If its chat now lies in folders of other names, one was renamed, and a namesake may be another client's."""
    named = [one for one in taught_in or folders if same_project(folders.get(one), name)]
    return named[0] if len(named) == 1 else None


def place_lessons(
    context: Context, author: User, folders: Mapping[str, str], taught_in: Mapping[str, Sequence[str]]
) -> None:
    """`folders` are the author's. `taught_in` has, for each of these lessons' ids, the folders of its chat."""
    with context.writing() as tx:
        for lesson in get_lessons(tx.connection, list(taught_in)).values():
            until, project = lesson.until, lesson.project
            if until and not lesson.zone and until == end_of_day(date_of(until)):
                until = end_of_day(date_of(until), author.zone)
            if project and not is_folder(project) and lesson.origin in _HOST_ORIGINS:
                project = _folder_meant(project, folders, taught_in[lesson.id]) or project
                if not is_folder(project) and lesson.status == "active":
                    leave_notice(tx.connection, tx.now, author.id, "folders", _CHOOSE_FOLDER)
            save_lesson(tx.connection, replace(lesson, until=until, project=project, zone=lesson.zone or author.zone))


def note_placed(context: Context, host: str) -> None:
    with context.writing() as tx:
        write_meta(tx.connection, f"placed:{host}", True)
