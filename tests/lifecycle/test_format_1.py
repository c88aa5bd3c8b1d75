"""What release 1.0.0 kept as sentences, or not at all, arrives as codes: from its stores and from its exports."""

import shutil
import sqlite3
from contextlib import closing
from typing import get_args

import pytest

from lessonbook import Lessonbook
from lessonbook.app.lessons.browse import list_lessons
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import REASON_NOTES, Reason
from lessonbook.store.cues import get_cues, muted_lessons
from tests.release.recorded import DATA, EXPORTED
from tests.support.interfaces import ADMIN, Office


@pytest.fixture(params=["store", "export"])
def old(request, tmp_path):
    path = tmp_path / "old.db"
    if request.param == "store":
        shutil.copy(DATA / "store.sqlite", path)
    office = Office(path)
    with office.exits:
        if request.param == "export":
            import_data(office.context, (DATA / "export.jsonl").read_bytes(), "export.jsonl", OWNER)
        yield office


def every_lesson(office):
    return office.book.lessons() + list_lessons(office.context, OWNER, "deleted")


def test_each_note_becomes_its_reason(old):
    reasons = {(one.status, one.note if one.status != "declined" else "", one.reason) for one in every_lesson(old)}
    assert {reason for _, _, reason in reasons} == set(get_args(Reason)) - {
        "outdated",
        "left_its_file",
        "paused_elsewhere",
        "replaced",
        "noticed",
    }
    said_today = ((note, REASON_NOTES.get(reason, note)) for _, note, reason in reasons)
    assert all(note in (today.replace(" or a reviewer", ""), today, "Deleted.") for note, today in said_today)
    assert all(bool(reason) == (status not in ("active", "proposed")) for status, _, reason in reasons)


def test_what_a_model_wrote_for_a_private_lesson_is_known_as_such_and_is_not_proposed(old):
    [lesson] = [one for one in every_lesson(old) if one.model_written and not one.shared]
    assert lesson.model_written == ("when", "examples", "near_misses")
    assert old.propose(lesson, by=User(lesson.user)).when == ""
    expanded = {row["lesson_id"] for row in EXPORTED if row.get("event") == "examples written"}
    assert {one.id for one in every_lesson(old) if one.model_written} <= expanded


def test_a_scripts_mute_is_lifted_and_its_prompts_and_errors_stay_its_own(old):
    with old.context.reading() as tx:
        assert muted_lessons(tx.connection, "") == set() and muted_lessons(tx.connection, "bob")
        cues = [
            cue for found in get_cues(tx.connection, [one.id for one in every_lesson(old)]).values() for cue in found
        ]
    hidden = [cue for cue in cues if not cue.user and not cue.public]
    assert "trigger" in {cue.kind for cue in hidden} and any(cue.public for cue in cues)
    assert not any(cue.id in old.export(ADMIN) for cue in hidden)


def test_vectors_that_withdrawn_proposals_left_behind_are_removed(tmp_path):
    path = shutil.copy(DATA / "store.sqlite", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as raw:
        before = raw.execute("SELECT * FROM lessonbook_vectors").fetchall()
        with raw:
            raw.execute("INSERT INTO lessonbook_vectors VALUES ('withdrawn', 'words', '', 'digest', x'00')")
        Lessonbook(path).close()
        assert raw.execute("SELECT * FROM lessonbook_vectors").fetchall() == before
