"""A clock that is wrong for a while destroys nothing, and leaves nothing broken once it is right."""

import time

import pytest
from sqlalchemy import func, select

from lessonbook.app import saving, steps
from lessonbook.app.erase import expire_deleted, expire_unrated
from lessonbook.errors import LimitError, ModelError, StoreError
from lessonbook.store.jobs import take_job
from lessonbook.store.tables import ALL_TABLES, EVIDENCE, LESSONS, REPLIES
from tests.support.ageing import let_days_pass
from tests.support.interfaces import ANN, ASK, CHF, EUR, Office, ScriptedModels, run_jobs
from tests.support.recount import recount

HOUR, YEAR = 3_600, 365 * 86_400
ahead = pytest.mark.parametrize("error", [HOUR, YEAR], ids=["an hour", "a year"])


@pytest.fixture
def office(tmp_path, clock):
    with (opened := Office(tmp_path / "lessonbook.db", clock)).exits:
        yield opened


def reply(office):
    injection = office.book.inject_for(ASK, "alpha", user=ANN.id)
    assert injection.lessons
    return injection


def call_wrong(office, injection, lesson):
    office.book.report_outcome(injection, False, verdicts={lesson.id: "wrong"})
    return office.now(lesson).status


@ahead
def test_a_lesson_that_a_fast_clock_dated_can_be_called_wrong_and_superseded(either_office, clock, error):
    office = either_office
    office.teach("Dates are ISO.", "Format a date")
    expire_deleted(office.context)
    clock.advance(error)
    lesson = office.teach()
    clock.advance(-error + 10)
    injection = reply(office)

    assert office.now(lesson).taught_at < office.teach(CHF, "Other words").taught_at
    assert call_wrong(office, injection, lesson) == "paused"
    with office.context.writing() as tx:
        recount(tx.connection)
    assert office.now(lesson).downs == 1


@pytest.mark.parametrize("edited_while_fast", [False, True])
def test_a_reply_with_earlier_words_never_counts_against_the_new_ones(office, clock, edited_while_fast):
    lesson = office.teach()
    clock.advance(HOUR)
    early = reply(office)
    clock.advance(10 if edited_while_fast else -HOUR + 10)
    office.edit(lesson, text=CHF)
    clock.advance(-HOUR + 10 if edited_while_fast else 10)
    late = reply(office)

    assert [call_wrong(office, one, lesson) for one in (early, late)] == ["active", "paused"]


def test_a_clock_that_is_years_slow_redates_no_lesson(office, clock):
    lesson = office.teach()
    early = reply(office)
    clock.advance(10)
    taught_at = office.edit(lesson, text=CHF).taught_at
    clock.advance(-10 * YEAR)
    reply(office)
    expire_deleted(office.context)
    clock.advance(10 * YEAR)

    assert (office.now(lesson).taught_at, call_wrong(office, early, lesson)) == (taught_at, "active")


@pytest.mark.parametrize("expired_before", [False, True])
def test_six_days_a_year_ahead_purge_nothing(office, clock, expired_before):
    lesson = office.teach()
    injection = reply(office) if expired_before else None
    office.book.delete_lesson(lesson)
    clock.advance(YEAR)
    for _ in range(6):
        clock.advance(days=1)
        expire_deleted(office.context)
        expire_unrated(office.context)
    clock.advance(-YEAR)
    expire_deleted(office.context)

    assert office.book.restore_lesson(lesson).status == "active"
    if injection:
        office.book.report_outcome(injection, True)
        assert office.book.stats()["ratings"] == 1


def test_a_store_that_is_used_once_a_month_still_expires(office, clock):
    office.book.delete_lesson(office.teach())
    kept = []
    for _ in range(2):
        clock.advance(days=31)
        expire_deleted(office.context)
        kept.append(EUR in office.everything())
    assert kept == [True, False]


def test_what_was_dated_a_year_ahead_is_dated_today(either_office, clock):
    office = either_office
    clock.now = time.time()
    lesson = office.teach()
    office.book.report_outcome(reply(office), True)
    clock.advance(YEAR)
    office.book.report_outcome(reply(office), False)
    office.book.log_error("alpha", "code", "It broke")
    office.book.delete_lesson(office.teach("Dates are ISO.", "Format a date"))
    clock.advance(-YEAR)
    let_days_pass(office.context, clock, 0)

    with office.context.reading() as tx:
        columns = [LESSONS.c.updated_at, *(table.c.at for table in ALL_TABLES if "at" in table.c)]
        latest = {str(column): tx.connection.scalar(select(func.max(column))) or 0 for column in columns}
        weights = tx.connection.execute(select(EVIDENCE).filter_by(lesson_id=lesson.id)).one()
    assert [name for name, at in latest.items() if at > time.time()] == []
    assert (weights.up_weight, weights.down_weight) == pytest.approx((1, 1), abs=0.01)


def refuse(status):
    def answer(question):
        raise ModelError("No.", status)

    return ScriptedModels(answer)


@pytest.mark.parametrize(
    ("fate", "error"), [("added", HOUR), ("refused", HOUR), ("model paused", HOUR), ("leased", YEAR)]
)
def test_no_job_waits_for_a_time_that_a_fast_clock_set(office, clock, fate, error):
    clock.advance(error)
    lesson = office.teach()
    if fate == "leased":
        with office.context.writing() as tx:
            assert take_job(tx.connection, tx.now, 500, "expansion", lesson.id)
    elif fate != "added":
        run_jobs(office.context, refuse(400 if fate == "refused" else 503))
    clock.advance(-error)
    assert not office.now(lesson).examples
    run_jobs(office.context)
    assert office.now(lesson).examples


def test_lessons_dated_ahead_use_up_nobodys_teaching_rate(office, clock, monkeypatch):
    monkeypatch.setattr(saving, "MAX_LESSONS_PER_MINUTE", 1)
    clock.advance(HOUR)
    office.teach()
    clock.advance(-HOUR)
    office.teach(CHF)
    with pytest.raises(LimitError):
        office.teach("Dates are ISO.")


def test_ratings_of_a_lesson_that_was_taught_a_year_ahead_outlast_the_repair(tmp_path):
    error = 0
    with (office := Office(tmp_path / "ticking.db", lambda: time.time() + error)).exits:
        expire_deleted(office.context)
        error = YEAR
        lesson = office.teach()
        office.book.report_outcome(reply(office), True)
        error = 0
        expire_deleted(office.context)
        assert office.now(lesson).ups == 1


def test_a_repair_that_is_cut_short_leaves_no_total_out_of_step(either_office, clock, monkeypatch):
    office = either_office
    clock.now = time.time()
    lesson = office.teach()
    office.book.report_outcome(reply(office), True)
    expire_deleted(office.context)
    clock.advance(YEAR)
    office.book.report_outcome(reply(office), False)
    clock.advance(-YEAR)
    rows_to_change = steps.rows_to_change

    def until_the_last_step(connection, change, limit):
        keys = rows_to_change(connection, change, limit)
        if change.table is REPLIES and not keys:
            raise StoreError("The store went away.")
        return keys

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(steps, "rows_to_change", until_the_last_step)
        expire_deleted(office.context)
    expire_deleted(office.context)

    with office.context.reading() as tx:
        weights = tx.connection.execute(select(EVIDENCE).filter_by(lesson_id=lesson.id)).one()
    assert (weights.up_weight, weights.down_weight) == pytest.approx((1, 1), abs=0.01)


def test_a_lesson_that_was_deleted_a_year_ahead_is_not_kept_for_that_year(either_office, clock):
    office = either_office
    clock.now = time.time()
    lesson = office.teach()
    expire_deleted(office.context)
    clock.advance(YEAR)
    office.book.delete_lesson(lesson)
    clock.advance(-YEAR)
    expire_deleted(office.context)

    assert office.now(lesson).updated_at == pytest.approx(time.time(), abs=HOUR)
