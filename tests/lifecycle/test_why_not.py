"""Why a prompt does not get a lesson, and that the offered remedy mends it."""

import pytest

from lessonbook.app.lessons.curate import mute_lesson
from tests.support.interfaces import ADMIN, ANN, ASK, BOB, CHF, EUR


def said_not_to_apply(office, lesson):
    injection = office.book.inject_for(ASK, "alpha", user="ann")
    office.book.report_outcome(injection, False, verdicts={lesson.id: "did_not_apply"}, prompt=ASK)


CAUSES = {
    "It is paused": lambda office, lesson: office.book.pause_lesson(lesson),
    "It is deleted": lambda office, lesson: office.book.delete_lesson(lesson),
    "You muted it": lambda office, lesson: mute_lesson(office.context, ANN, lesson.id),
    "It expired": lambda office, lesson: office.edit(lesson, until=1_000_000_000),
    "only for other models": lambda office, lesson: office.edit(lesson, models=["beta"]),
    "for the project “ACME”": lambda office, lesson: office.edit(lesson, project="ACME"),
    "does not apply": said_not_to_apply,
}


def ask_and_mend(page, lesson, prompt):
    trial = {"prompt": prompt, "model": "alpha", "id": lesson.id}
    hindrance = page.call("try", **trial)["why_not"]
    page.call("mend", **trial, remedy=hindrance["remedy"])
    assert page.call("try", **trial)["why_not"]["given"]
    return hindrance["cause"]


@pytest.mark.parametrize("cause", CAUSES)
def test_the_cause_is_named_and_its_button_mends_it(office, cause):
    lesson = office.teach()
    CAUSES[cause](office, lesson)
    assert office.gets(ANN) == []
    assert cause in ask_and_mend(office.through("page"), lesson, ASK)
    assert office.gets(ANN) == [EUR]


@pytest.mark.parametrize("prompt", ["Charge them for the repair", "Charge them for the repair. " * 60])
def test_a_lesson_that_is_too_far_is_taught_the_prompt_without_showing_it_to_others(office, prompt):
    shared, own = office.shared(), office.teach("Sign with the team's name.", "")
    assert "too far" in ask_and_mend(office.through("page"), own, prompt)
    assert "too far" in ask_and_mend(office.through("page", BOB), shared, prompt)
    assert "too far" in ask_and_mend(office.through("page", ADMIN), shared, prompt)
    assert (office.gets(BOB, prompt), EUR in office.gets(ANN, prompt)) == ([EUR], False)


def test_no_button_is_offered_for_what_one_may_not_mend(office):
    paused, page = office.book.pause_lesson(office.shared("Quotes hold for a month.")), office.through("page", BOB)
    office.book.add_lesson(CHF, ASK, user="bob", replaces=(old := office.shared()))
    found = [page.call("try", prompt=ASK, id=lesson.id)["why_not"] for lesson in (paused, old)]
    assert [one["remedy"] for one in found] == ["", ""]
    assert "Its author or a reviewer" in found[0]["cause"] and CHF in found[1]["cause"]
