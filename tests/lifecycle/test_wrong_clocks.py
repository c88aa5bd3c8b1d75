"""A clock that is wrong for a while destroys nothing."""

import pytest

from lessonbook.app.lessons import saving
from lessonbook.app.retention.erase import expire_deleted, expire_unrated
from lessonbook.errors import LimitError
from tests.support.interfaces import ANN, ASK, CHF, EUR, Office

HOUR, YEAR = 3_600, 365 * 86_400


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


def test_a_reply_that_a_fast_clock_dated_does_not_count_against_later_words(office, clock):
    lesson = office.teach()
    clock.advance(HOUR)
    early = reply(office)
    clock.advance(-HOUR + 10)
    office.edit(lesson, text=CHF)
    clock.advance(10)
    late = reply(office)

    assert [call_wrong(office, one, lesson) for one in (early, late)] == ["active", "paused"]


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


def test_lessons_dated_ahead_use_up_nobodys_teaching_rate(office, clock, monkeypatch):
    monkeypatch.setattr(saving, "MAX_LESSONS_PER_MINUTE", 1)
    clock.advance(HOUR)
    office.teach()
    clock.advance(-HOUR)
    office.teach(CHF)
    with pytest.raises(LimitError):
        office.teach("Dates are ISO.")
