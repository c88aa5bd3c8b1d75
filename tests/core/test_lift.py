"""The holdout trial."""

import pytest

from lessonbook.app.insights.trust import measure_lift
from lessonbook.scoring.lift import held_out, lift_between
from lessonbook.settings import Settings
from tests.support import learning

desk, lasting_store = learning.desk, learning.lasting_store


def test_the_share_of_chats_held_out_is_the_one_asked_for_and_each_draw_is_stable():
    chats = [f"chat-{number}" for number in range(5_000)]
    tenth, fifth = ({chat for chat in chats if held_out(chat, share)} for share in (0.1, 0.2))
    assert len(fifth) == pytest.approx(1_000, abs=90)
    assert tenth < fifth
    assert not any(held_out(chat, 0) for chat in chats)


def test_the_lift_is_reported_once_both_arms_have_enough_chats(desk):
    desk.settings = Settings(holdout=0.2)
    desk.plant("euros", user=None, shared=True)
    for number in range(20):
        assert str(measure_lift(desk.context)) == "not enough ratings yet"
        desk.rated("+" if number < 18 else "-", "euros", chat=f"given-{number}")
        desk.rated("+" if number < 8 else "-", "euros", chat="", withheld=True)
    lift = measure_lift(desk.context)
    assert (lift.effect, lift.given, lift.withheld) == (pytest.approx(0.5), 20, 20)
    assert 0 < lift.low < 0.5 < lift.high
    assert str(lift).startswith("+50 points (95% interval +")


def test_replies_that_could_not_have_been_held_out_are_not_in_the_trial(desk):
    desk.plant("private")
    desk.plant("own", shared=True)
    desk.plant("always", user=None, shared=True, always=True)
    desk.plant("shared", user=None, shared=True)
    (before_the_trial,) = desk.rated("+", "shared")
    desk.settings = Settings(holdout=0.2)
    desk.rate(before_the_trial, False)
    desk.rated("+", "private", "own", "always")
    assert measure_lift(desk.context).given == 0
    desk.rated("+", "private", "shared")
    assert measure_lift(desk.context).given == 1


def test_many_like_ratings_in_one_chat_do_not_narrow_the_interval():
    once = lift_between([(1, 1), (0, 1)] * 20, [(1, 1), (0, 1)] * 20)
    tenfold = lift_between([(10, 10), (0, 10)] * 20, [(10, 10), (0, 10)] * 20)
    assert tenfold.high == pytest.approx(once.high)
