"""Export and import: what travels, and whose it becomes."""

import json
from contextlib import closing

import pytest

from lessonbook import InvalidInputError, Lessonbook, LimitError, StoreError
from lessonbook.app.context import Context
from lessonbook.app.lessons.saving import check_teaching_rate
from lessonbook.app.sources.importing import MAX_IMPORT_BYTES, MAX_IMPORT_RECORDS
from lessonbook.errors import NotAllowedError
from lessonbook.formats.rows import FILE_FORMAT, FILE_TABLES
from lessonbook.records.actors import OWNER
from lessonbook.store.database import Store
from lessonbook.store.tables import (
    ALL_TABLES,
    CACHE_TABLES,
    CUES,
    ERRORS,
    EVIDENCE,
    JOBS,
    NOTICES,
    RATINGS,
    SIGNS,
    short_name,
)
from tests.support.filled_store import ADA, ADMIN, BO, exported, fill, import_into, json_lines, lessons_of, rows_of

# Rebuilt after an import, or about this installation and not about what it has learned.
NOT_EXPORTED = {
    *("meta", "languages", "changes", "vectors", "episode_vectors", "episode_changes"),
    *("notices", "notice_reads", "jobs", "task_models", "aptitudes", "model_calls", "chat_states", "offers"),
    *("checks", "habits", "repeats", "replays", "undos", "sources", "pairs", "comparisons", "reviewers"),
}


@pytest.fixture
def filled(target, store, clock):
    fill(target, store, clock)
    return store


@pytest.fixture
def blank(tmp_path, clock):
    with closing(Store(tmp_path / "blank.db", clock=clock)) as opened:
        yield opened


def everything(store):
    return {table.name: rows_of(store, table) for table in ALL_TABLES}


def feedback(number, rating, user="ada", **data):
    messages = {
        "question": {"role": "user", "content": "Debug my python script, password: hunter22", "parentId": None},
        f"reply-{number}": {"role": "assistant", "content": "No.", "parentId": "question"},
    }
    return {
        "id": f"feedback-{number}",
        "user_id": user,
        "type": "rating",
        "data": {"rating": rating, "model_id": "small", **data},
        "meta": {"message_id": f"reply-{number}", "chat_id": "chat", "model_id": "arena"},
        "snapshot": {"chat": {"chat": {"history": {"messages": messages}}}},
        "created_at": 1_799_999_000 + number,
    }


def test_every_table_is_exported_or_known_to_be_derived():
    names = {short_name(table) for table in ALL_TABLES if table not in CACHE_TABLES}
    assert names - NOT_EXPORTED == set(FILE_TABLES)


def test_a_whole_store_survives_the_trip_and_its_totals_are_rebuilt(filled, blank, clock):
    import_into(blank, exported(filled), "all.jsonl", OWNER)
    for table in (table for table in ALL_TABLES if short_name(table) in FILE_TABLES):
        assert rows_of(filled, table), f"the filled store has no {table.name}"
        assert rows_of(blank, table) == rows_of(filled, table)
    assert rows_of(blank, EVIDENCE) == rows_of(filled, EVIDENCE) != []


def test_an_open_book_finds_what_another_process_imports(target, store, blank, clock):
    fill(blank.path, blank, clock)
    with Lessonbook(target, clock=clock) as book:
        assert not book.inject_for("Make an invoice", "m").lessons and not book.recall("deploying the app")
        import_into(store, exported(blank), "all.jsonl", OWNER)
        assert "Invoices are in EUR." in book.inject_for("Make an invoice", "m").text
        assert book.recall("deploying the app")[0].steps == ({"tool": "sh", "args": [1.0, None]},)


@pytest.mark.parametrize("viewer", [OWNER, ADMIN, ADA, BO], ids=["holder", "admin", "ada", "bo"])
def test_importing_ones_own_export_changes_nothing(blank, clock, viewer):
    fill(blank.path, blank, clock)
    before = everything(blank)
    for format in ("jsonl", "csv"):
        report = import_into(blank, exported(blank, viewer, format), f"mine.{format}", viewer)
        assert report.known and not report.added
    assert everything(blank) == before


def test_an_export_holds_nothing_that_is_private_to_someone_else(filled):
    for format in ("jsonl", "csv"):
        assert b"ADA-ONLY" in exported(filled, ADA, format)
        for viewer in (BO, ADMIN):
            text = exported(filled, viewer, format)
            assert b"Dates are ISO 8601." in text and b"ADA-ONLY" not in text
    assert b'"ada"' not in exported(filled, BO)
    for viewer, ratings in ((ADA, 2), (BO, 0), (ADMIN, 0)):
        assert exported(filled, viewer).count(b'"table": "ratings"') == ratings


def test_a_users_import_makes_only_private_lessons_of_their_own(store, blank, clock):
    fill(blank.path, blank, clock)
    report = import_into(store, exported(blank), "all.jsonl", BO)
    lessons = lessons_of(store)
    assert {(lesson.user, lesson.audience, lesson.source_id) for lesson in lessons} == {("bo", "private", None)}
    assert not {lesson.id for lesson in lessons} & {lesson.id for lesson in lessons_of(blank)}
    assert {row["user_id"] for row in rows_of(store, CUES)} == {"bo"}
    assert set(report.added) == {"lessons", "cues", "mutes", "history"} and report.left_out
    assert not rows_of(store, RATINGS) and not rows_of(store, SIGNS)


def test_a_user_cannot_reach_anothers_rows_by_id(filled):
    hers = next(lesson for lesson in lessons_of(filled) if lesson.text == "Sign as ADA-ONLY.")
    cue = next(row for row in rows_of(filled, CUES) if row["lesson_id"] == hers.id)
    before = exported(filled, ADA)
    import_into(filled, json_lines({"table": "cues", **cue, "text": "Anything"}), "x.jsonl", BO)
    lesson = {"table": "lessons", "id": hers.id, "text": "Mine now.", "user_id": "ada", "source_id": hers.id}
    report = import_into(filled, json_lines(lesson, {"table": "cues", **cue, "text": "Anything"}), "x.jsonl", BO)
    assert report.added["lessons"] == 1 and exported(filled, ADA) == before


def test_only_an_admin_may_import_for_everyone(blank):
    with pytest.raises(NotAllowedError):
        import_into(blank, b"Use EUR.", "a.txt", BO, shared=True)
    assert not lessons_of(blank)


@pytest.mark.parametrize(
    ("viewer", "shared", "fields", "expected"),
    [
        (OWNER, False, {}, (None, "everyone", "proposed")),
        (OWNER, False, {"audience": "everyone", "status": "active"}, (None, "everyone", "proposed")),
        (OWNER, True, {}, (None, "everyone", "active")),
        (OWNER, True, {"audience": "group:ops"}, (None, "group:ops", "active")),
        (OWNER, True, {"user": "ada"}, ("ada", "private", "active")),
        (ADMIN, False, {}, ("root", "private", "active")),
        (ADMIN, False, {"audience": "everyone"}, (None, "everyone", "proposed")),
        (ADMIN, False, {"user": "ada"}, ("ada", "private", "active")),
        (ADMIN, True, {}, (None, "everyone", "active")),
        (BO, False, {"user": "ada", "audience": "everyone"}, ("bo", "private", "active")),
    ],
)
def test_whose_an_imported_lesson_becomes(blank, viewer, shared, fields, expected):
    import_into(blank, json_lines({"text": "Use EUR.", **fields}), "a.jsonl", viewer, shared=shared)
    assert [(lesson.user, lesson.audience, lesson.status) for lesson in lessons_of(blank)] == [expected]
    assert bool(rows_of(blank, NOTICES)) == (expected[2] == "proposed")


def test_a_second_import_adds_nothing_even_after_an_edit_or_a_deletion(target, store):
    data = b"Use EUR.\nuse eur\nUse tabs.\nBe brief."
    assert import_into(store, data, "a.txt", ADA).summary == "Imported 3 lessons; 1 already there."
    with Lessonbook(target) as book:
        euro, tabs, _ = book.lessons()
        book.edit_lesson(euro, text="Use USD.")
        book.delete_lesson(tabs)
        assert import_into(store, data, "a.txt", ADA).summary == "Imported nothing new; 3 already there; 1 left out."
        assert sorted(lesson.text for lesson in book.lessons()) == ["Be brief.", "Use USD."]


def test_ratings_follow_a_lesson_that_the_store_knows_by_another_id(filled, blank, clock):
    with Lessonbook(blank.path, clock=lambda: clock() - 86_400) as book:
        book.add_lesson("invoices are in EUR")
        import_into(blank, exported(filled), "all.jsonl", OWNER)
        assert [(one.ups, one.downs) for one in book.lessons() if "EUR" in one.text] == [(1, 1)]


def test_a_dry_run_reports_what_the_import_would_and_changes_nothing(store):
    before, data = everything(store), b"Use EUR.\nUse tabs."
    trial = import_into(store, data, "a.txt", OWNER, dry_run=True)
    assert everything(store) == before
    assert trial.summary == "Would import 2 lessons; 2 waiting for review."
    assert trial.added == import_into(store, data, "a.txt", OWNER).added


def test_a_failure_in_mid_write_leaves_nothing(store):
    def fail_late(done, total):
        if total / 2 < done < total:
            raise OSError("No space left on device")

    before = everything(store)
    with pytest.raises(StoreError, match="No space"):
        import_into(store, "\n".join(map(str, range(50))).encode(), "a.txt", OWNER, progress=fail_late)
    assert everything(store) == before


def test_a_large_import_reports_progress_keeps_its_order_and_leaves_room_to_teach(blank):
    texts, steps = [f"Rule {number}" for number in range(1_200)], []
    import_into(blank, "\n".join(texts).encode(), "a.txt", ADA, progress=lambda done, total: steps.append(done / total))
    assert steps == sorted(steps) and len(set(steps)) > 3 and steps[-1] == 1
    assert [lesson.text for lesson in lessons_of(blank)] == texts
    with Context(blank).reading() as tx:
        check_teaching_rate(tx, "ada", "page")


def test_secrets_are_kept_out_and_lessons_without_examples_wait_for_expansion(blank):
    data = json_lines(
        {"text": "Use the vault.", "trigger": "Log in with password: hunter22"},
        {"text": "Use EUR.", "examples": ["Make an invoice"]},
        {"table": "errors", "id": "e", "message": "token=hunter22 was refused", "resolution": "secret: hunter22"},
    )
    import_into(blank, data, "a.jsonl", OWNER)
    assert b"hunter22" not in exported(blank)
    assert rows_of(blank, ERRORS)[0]["message"] == "token=[redacted] was refused"
    assert [job["subject"] for job in rows_of(blank, JOBS) if job["kind"] == "expansion"] == [lessons_of(blank)[0].id]


def test_each_limit_is_named(blank, monkeypatch):
    with pytest.raises(LimitError, match=f"{MAX_IMPORT_BYTES:,} bytes"):
        import_into(blank, bytes(MAX_IMPORT_BYTES + 1), "a.txt", ADA)
    with pytest.raises(LimitError, match=f"{MAX_IMPORT_RECORDS:,} records"):
        import_into(blank, b"a\n" * (MAX_IMPORT_RECORDS + 1), "a.txt", ADA)
    monkeypatch.setattr("lessonbook.app.lessons.saving.MAX_LESSONS_PER_USER", 2)
    with pytest.raises(LimitError, match="2 lessons per user"):
        import_into(blank, b"a\nb\nc", "a.txt", ADA)
    assert not lessons_of(blank)


def test_the_hosts_feedback_feeds_trust_and_known_issues_and_comments_become_drafts(target, store, clock):
    items = [feedback(n, -1, user, reason="too_verbose") for n, user in enumerate(["ada", "bo", "bo"])]
    items += [feedback(3, 1.0), feedback(4, "-1", comment="Show only the diff."), feedback(5, None)]
    data = json.dumps(items, indent=2).encode()
    report = import_into(store, data, "feedback.json", ADMIN)
    assert (report.added["ratings"], report.drafts, report.left_out) == (5, 1, 1)
    assert not import_into(store, data, "feedback.json", ADMIN).added
    with Lessonbook(target, clock=clock) as book:
        assert [(row.model, row.count) for row in book.trust(domain="code")] == [("small", 5)]
        assert [(issue.kind, issue.count) for issue in book.known_issues()] == [("too verbose", 3)]
        (draft,) = book.lessons()
        assert (draft.text, draft.user, draft.status) == ("Show only the diff.", "ada", "draft")
        assert draft.triggers == ("Debug my python script, password: [redacted]",)


def test_feedback_credits_a_reply_on_record_and_never_replaces_a_rating(blank, clock):
    with Lessonbook(blank.path, clock=clock) as book:
        book.add_lesson("Be brief.", always=True)
        unrated, rated = (book.inject_for("Hello", "small", user="ada") for _ in range(2))
        book.report_outcome(rated, False)
        items = [{**feedback(n, 1), "meta": {"message_id": one.id}} for n, one in enumerate((unrated, rated))]
        assert import_into(blank, json.dumps(items).encode(), "f.json", OWNER).added == {"ratings": 1, "signs": 1}
        assert [(lesson.ups, lesson.downs) for lesson in book.lessons()] == [(1, 1)]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"table": "users"}, "table must be one of"),
        ({"lessonbook": FILE_FORMAT + 1}, "newer format"),
        ({"table": "cues", "id": "c", "kind": "other"}, "kind must be one of"),
        ({"table": "mutes"}, "lesson's id is missing"),
        ({"table": "replies", "id": "r", "given": "[1]"}, "given is not a list"),
        ({"table": "ratings", "reply_id": "r", "up": "yes"}, "up must be true or false"),
        ({"table": "ratings", "reply_id": "r", "verdicts": {"a": "bad"}}, "verdict must be one of"),
        ({"table": "uses", "lesson_id": "a", "uses": -1}, "uses must be 0 or more"),
        ({"table": "episodes", "id": "e", "task": "Deploy", "outcome": "maybe"}, "outcome must be"),
        ({"solution": "Use EUR."}, "errlore"),
    ],
)
def test_a_bad_record_stops_the_import_and_is_named(blank, record, cause):
    with pytest.raises(InvalidInputError, match=f"Nothing was imported from a.jsonl: line 2: .*{cause}"):
        import_into(blank, json_lines({"text": "Fine."}, record), "a.jsonl", OWNER)
    assert not lessons_of(blank)
