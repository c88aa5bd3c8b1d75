"""Confidence, fading, and pausing on the strength of ratings."""

import pytest

from lessonbook.records.actors import User
from lessonbook.scoring.beta import beta_interval, chance_below
from lessonbook.scoring.confidence import UNRATED_CONFIDENCE
from lessonbook.store.history import lesson_history
from lessonbook.store.notices import take_notices
from tests.support import learning

desk, lasting_store = learning.desk, learning.lasting_store

USUAL = "++-++-++-+"


def test_beta_sums_agree_with_closed_forms():
    assert beta_interval(1, 1) == pytest.approx((0.025, 0.975), abs=0.002)
    assert beta_interval(10, 1) == pytest.approx((0.025**0.1, 0.975**0.1), abs=0.002)
    assert chance_below((1, 1), (1, 1), 0.1) == pytest.approx(0.9**2 / 2, abs=0.001)
    assert chance_below((0.2, 1), (1, 1)) == pytest.approx(1 / 1.2, abs=0.005)
    assert chance_below((600_000, 400_000), (800_000, 200_000), 0.1) == pytest.approx(1)


def test_a_lesson_that_helps_comes_before_an_untried_one_and_that_before_a_poor_one(desk):
    for name, thumbs in (("good", "++-++"), ("rare", ""), ("poor", "-+-")):
        desk.plant(name)
        desk.rated(thumbs, name)
    assert desk.lesson("good").confidence > desk.lesson("rare").confidence > desk.lesson("poor").confidence


def test_evidence_fades_by_half_and_a_rare_lesson_loses_nothing(desk, clock):
    for name in ("old", "new", "rare"):
        desk.plant(name)
    desk.rated("++++", "old")
    clock.advance(days=90)
    desk.rated("++", "new")
    assert desk.lesson("old").confidence == pytest.approx(desk.lesson("new").confidence)
    assert desk.thumbs("old") == (4, 0)
    clock.advance(days=100_000)
    desk.rated("-", "old")
    assert (desk.lesson("rare").confidence, desk.lesson("rare").status) == (UNRATED_CONFIDENCE, "active")


def test_a_lesson_rated_up_nine_times_in_ten_is_never_paused(desk):
    desk.plant("good")
    desk.rated(("-" + "+" * 9) * 10, "good")
    assert lesson_history(desk.connection, "good", "ann") == []
    assert desk.lesson("good").confidence == pytest.approx(0.9, abs=0.02)


def test_a_harmful_lesson_is_paused_and_its_author_told(desk):
    desk.plant("bad")
    desk.rated(USUAL)
    desk.rated("--+-", "bad")
    assert desk.lesson("bad").status == "active"
    desk.rated("-------", "bad")
    assert (desk.lesson("bad").status, "rated clearly worse" in desk.lesson("bad").note) == ("paused", True)
    assert [entry.event for entry in lesson_history(desk.connection, "bad", "ann")] == ["paused"]
    assert "“bad” is paused" in take_notices(desk.connection, User("ann"))[0]


def test_a_pause_ends_with_the_rating_that_caused_it_but_not_with_time(desk, clock):
    desk.plant("bad")
    replies = desk.rated("-" * 20, "bad")
    clock.advance(days=2_000)
    desk.unrate(replies.pop())
    assert desk.lesson("bad").status == "paused"
    for reply in replies[3:]:
        desk.unrate(reply)
    assert (desk.lesson("bad").status, take_notices(desk.connection, User("ann"))) == ("active", [])


def test_an_always_lesson_cannot_hide_in_its_own_baseline(desk):
    desk.plant("bad", always=True)
    desk.rated("+---" * 8, "bad")
    assert desk.lesson("bad").status == "paused"


def test_a_lesson_is_not_blamed_for_a_poor_model(desk):
    desk.plant("fine")
    desk.rated("+" * 10, model="good")
    desk.rated("+---" * 8, model="poor")
    desk.rated("+---" * 8, "fine", model="poor")
    assert desk.lesson("fine").status == "active"


@pytest.mark.parametrize(("unrated", "status"), [(3, "active"), (0, "paused")])
def test_people_who_rate_only_bad_replies_pause_a_lesson_only_if_most_replies_are_bad(desk, unrated, status):
    for _ in range(100):  # These had its earlier words.
        desk.reply("shared")
    desk.clock.advance(days=1)
    desk.plant("shared", shared=True)
    desk.rated("+" * 10, user="cat")
    for user in ("ann", "bob"):
        desk.rated("---", user=user)  # as from teaching three lessons
    for user in ("ann", "bob") * 12:
        for _ in range(unrated):
            desk.reply("shared", user=user)
        desk.rated("-", "shared", user=user)
    assert desk.lesson("shared").status == status


@pytest.mark.parametrize("critic", ["bob", "ann"])
def test_one_person_cannot_sink_a_shared_lesson(desk, critic):
    desk.plant("euros", shared=True)
    desk.rated("-" * 30, "euros", user=critic)
    assert 0.5 < desk.lesson("euros").confidence < UNRATED_CONFIDENCE
    desk.rated("+++++-", "euros", user="cy")
    assert (desk.lesson("euros").status, desk.lesson("euros").confidence > UNRATED_CONFIDENCE) == ("active", True)


@pytest.mark.parametrize("raters", [("bob", "cy"), ("",)])
def test_two_people_or_the_library_can_pause_a_shared_lesson_and_admins_are_told(desk, raters):
    desk.plant("bad", user=None, shared=True)
    for user in raters:
        desk.rated("-" * 10, "bad", user=user)
    admin = User("root", admin=True)
    assert (desk.lesson("bad").status, len(take_notices(desk.connection, admin))) == ("paused", 1)


def test_a_good_lesson_survives_the_bad_one_beside_it(desk, clock):
    desk.plant("bad")
    clock.advance(1)
    desk.plant("good")
    desk.rated(USUAL)
    for _ in range(5):
        desk.rated("----", "good", "bad")
        desk.rated("+", "good")
    clock.advance(1)
    assert (desk.lesson("good").status, desk.lesson("bad").status) == ("active", "paused")
    desk.restore("bad")
    desk.rated("-", "good")
    assert desk.lesson("good").status == "active"


def test_of_two_lessons_that_always_come_together_the_newer_is_paused(desk, clock):
    desk.plant("older")
    clock.advance(1)
    desk.plant("newer")
    desk.rated("-" * 22, "older", "newer")
    assert (desk.lesson("older").status, desk.lesson("newer").status) == ("active", "paused")


@pytest.mark.parametrize("seconds", [0, 60])
def test_a_restored_lesson_is_judged_on_later_replies_only(desk, clock, seconds):
    desk.plant("bad")
    rated, unrated = desk.rated("-" * 10, "bad"), desk.reply("bad")
    clock.advance(seconds)
    desk.restore("bad")
    desk.rate(unrated, False, verdicts={"bad": "wrong"})
    desk.rate(rated[0], True)
    desk.rated("+-", "bad")
    assert (desk.lesson("bad").status, desk.thumbs("bad"), desk.lesson("bad").uses) == ("active", (1, 1), 13)
