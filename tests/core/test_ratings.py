"""One replaceable rating per person and reply, and what it teaches."""

import pytest

from lessonbook.app.ratings.rate import remove_host_ratings, report_outcome
from lessonbook.errors import InvalidInputError
from lessonbook.records.actors import User
from lessonbook.records.lessons import with_status
from lessonbook.records.limits import SECONDS_PER_DAY
from lessonbook.store.counts import rating_counts
from lessonbook.store.cues import muted_lessons, set_muted
from lessonbook.store.erasing import purge_chat_text, purge_lessons, purge_user_rows
from lessonbook.store.lessons import save_lesson
from lessonbook.store.ratings import get_rating, ratings_by_day
from lessonbook.store.replies import get_reply
from lessonbook.store.tables import ALL_TABLES
from tests.support import learning
from tests.support.ageing import let_days_pass

desk, lasting_store = learning.desk, learning.lasting_store


def test_rating_an_older_reply_credits_that_reply_and_its_model(desk):
    desk.plant("euros")
    desk.plant("dates")
    older = desk.reply("euros", model="left")
    desk.reply("dates", model="right")
    assert desk.rate(older, True).reply.model == "left"
    assert (desk.thumbs("euros"), desk.thumbs("dates")) == ((1, 0), (0, 0))
    assert {row.model for row in desk.trust()} == {"left"}


def test_a_double_click_counts_once_and_a_change_or_deletion_leaves_no_trace(desk):
    desk.plant("euros")
    reply = desk.reply("euros")
    unrated = desk.lesson("euros")
    desk.rate(reply, True, prompt="an invoice")
    desk.rate(reply, True, prompt="an invoice")
    assert (desk.thumbs("euros"), desk.cues("euros")) == ((1, 0), [("ann", "widen", "an invoice")])
    desk.rate(reply, False)
    assert (desk.thumbs("euros"), desk.cues("euros")) == ((0, 1), [])
    assert desk.unrate(reply)
    assert not desk.unrate(reply)
    assert (desk.lesson("euros"), desk.trust()) == (unrated, [])


def test_rating_someone_elses_reply_credits_and_shows_nothing(desk):
    desk.plant("euros", shared=True)
    reply = desk.reply("euros")
    rated = desk.rate(reply, False, "bob", verdicts={"euros": "wrong"}, prompt="mine")
    assert (rated.reply, get_rating(desk.connection, reply, "bob").counted) == (None, False)
    assert get_rating(desk.connection, reply, "bob").verdicts == {}
    assert (desk.thumbs("euros"), desk.trust(), muted_lessons(desk.connection, "bob")) == ((0, 0), [], set())
    assert desk.unrate(reply, "bob")


def test_a_continued_reply_is_one_reply_and_one_use(desk):
    desk.plant("euros")
    desk.plant("dates")
    desk.plant("late")
    reply = desk.reply("euros")
    desk.reply("euros", "dates", id=reply)
    desk.rate(reply, True)
    desk.reply("late", id=reply, model="other")
    assert [desk.lesson(name).uses for name in ("euros", "dates", "late")] == [1, 1, 0]
    assert desk.thumbs("dates") == (1, 0)
    desk.unrate(reply)
    assert (desk.thumbs("dates"), desk.trust()) == ((0, 0), [])


def test_the_same_thumb_again_keeps_the_reason_verdicts_and_cue(desk):
    desk.plant("euros")
    reply = desk.reply("euros")
    desk.rate(reply, False, reason="too_verbose", verdicts={"euros": "did_not_apply"}, prompt="a poem")
    desk.rate(reply, False, feedback_id="f1")
    rating = get_rating(desk.connection, reply, "ann")
    assert (rating.reason, rating.verdicts, rating.feedback_id) == ("too_verbose", {"euros": "did_not_apply"}, "f1")
    assert desk.cues("euros") == [("ann", "narrow", "a poem")]
    desk.rate(reply, True)
    rating = get_rating(desk.connection, reply, "ann")
    assert (rating.reason, rating.verdicts, desk.cues("euros")) == ("", {}, [("ann", "widen", "a poem")])


def test_no_cue_comes_of_an_always_lesson_a_withheld_one_or_a_blank_prompt(desk):
    desk.plant("always", always=True)
    desk.plant("euros")
    desk.rate(desk.reply("always"), True, prompt="anything")
    desk.rate(desk.reply("euros", withheld=True), True, prompt="anything")
    assert (desk.thumbs("euros"), desk.lesson("euros").uses) == ((0, 0), 0)
    desk.rate(desk.reply("euros"), True)
    assert desk.cues("always") == desk.cues("euros") == []


@pytest.mark.parametrize("verdict", ["ignored", "did_not_apply"])
def test_an_excused_lesson_is_not_blamed_but_the_model_is(desk, verdict):
    desk.plant("euros")
    desk.plant("dates")
    desk.rated("-", "euros", "dates", verdicts={"euros": verdict})
    assert (desk.thumbs("euros"), desk.thumbs("dates"), desk.trust()[0].count) == ((0, 0), (0, 1), 1)


def test_its_authors_wrong_pauses_a_lesson_until_the_last_such_rating_goes(desk):
    desk.plant("euros")
    desk.plant("dates")
    first, second = desk.reply("euros", "dates"), desk.reply("euros")
    assert [lesson.id for lesson in desk.rate(first, False, verdicts={"euros": "wrong"}).paused] == ["euros"]
    assert desk.thumbs("dates") == (0, 0)
    assert desk.rate(second, False, verdicts={"euros": "wrong"}).paused == ()
    desk.unrate(first)
    assert desk.lesson("euros").status == "paused"
    desk.rate(second, False, verdicts={})
    assert (desk.lesson("euros").status, desk.lesson("euros").note) == ("active", "")


def test_no_rating_ends_a_pause_made_by_hand(desk):
    desk.plant("euros")
    reply = desk.reply("euros")
    save_lesson(desk.connection, with_status(desk.lesson("euros"), "paused", "paused_by_author"))
    desk.rate(reply, False, verdicts={"euros": "wrong"})
    desk.unrate(reply)
    assert desk.lesson("euros").status == "paused"


def test_anothers_wrong_mutes_a_lesson_for_them_until_the_last_such_rating_goes(desk):
    desk.plant("euros", shared=True)
    first, second = desk.rated("--", "euros", user="bob", verdicts={"euros": "wrong"})
    assert desk.lesson("euros").status == "active"
    desk.unrate(first, "bob")
    assert (muted_lessons(desk.connection, "bob"), muted_lessons(desk.connection, "ann")) == ({"euros"}, set())
    desk.rate(second, True, "bob")
    assert muted_lessons(desk.connection, "bob") == set()


def test_ratings_leave_a_mute_or_unmute_made_by_hand_alone(desk):
    desk.plant("euros", shared=True)
    set_muted(desk.connection, "bob", "euros", True)
    desk.unrate(desk.rated("-", "euros", user="bob", verdicts={"euros": "wrong"})[0], "bob")
    assert muted_lessons(desk.connection, "bob") == {"euros"}
    (reply,) = desk.rated("-", "euros", user="cy", verdicts={"euros": "wrong"})
    set_muted(desk.connection, "cy", "euros", False)
    desk.rate(reply, False, "cy", reason="other")
    assert muted_lessons(desk.connection, "cy") == set()


@pytest.mark.parametrize(
    ("up", "verdicts", "cause"),
    [
        ("yes", None, "success must be true or false"),
        (False, {"euros": "bad"}, "not 'bad'"),
        (False, ["wrong"], "not list"),
    ],
)
def test_a_bad_rating_is_refused_and_not_stored(desk, up, verdicts, cause):
    reply = desk.reply()
    with pytest.raises(InvalidInputError, match=cause):
        report_outcome(desk.context, User("ann"), reply, up, verdicts=verdicts)
    assert get_rating(desk.connection, reply, "ann") is None


def test_deleting_the_hosts_feedback_touches_only_ratings_that_came_from_it(desk):
    for user, feedback_id in (("ann", "a1"), ("ann", "a2"), ("ann", ""), ("bob", "b1")):
        desk.rate(desk.reply(user=user), True, user, feedback_id=feedback_id)
    removed = [
        remove_host_ratings(desk.context, **which)
        for which in ({"feedback_id": ""}, {"feedback_id": "a1"}, {"user": "ann"}, {})
    ]
    assert (removed, desk.trust()[0].count) == ([0, 1, 1, 1], 1)


def test_unrated_replies_expire_but_their_uses_and_rated_replies_stay(desk, clock):
    desk.plant("euros")
    rated, old = desk.rated("+", "euros")[0], [desk.reply("euros") for _ in range(3)]
    let_days_pass(desk.context, clock, 24)
    new = desk.reply("euros")
    let_days_pass(desk.context, clock, 7)
    assert [bool(get_reply(desk.connection, name, None)) for name in (rated, old[0], new)] == [True, False, True]
    assert desk.lesson("euros").uses == 5


def test_a_forgotten_user_leaves_no_row_and_no_weight(desk):
    desk.plant("euros", shared=True)
    desk.rated("+", "euros")
    before = desk.lesson("euros").confidence, desk.trust()
    desk.rate(desk.reply("euros", user="bob"), True, "bob", prompt="an invoice")
    desk.rated("--", "euros", user="bob", reason="too_verbose")
    purge_user_rows(desk.connection, "bob")
    assert (desk.lesson("euros").confidence, desk.trust(), desk.cues("euros")) == (*before, [])
    assert "bob" not in repr([desk.connection.execute(table.select()).all() for table in ALL_TABLES])


def test_a_rating_outlives_its_chat_and_its_lesson(desk):
    desk.plant("euros")
    reply = desk.reply("euros", chat="gone")
    desk.rate(reply, True, prompt="an invoice")
    purge_chat_text(desk.connection, "gone")
    assert (desk.cues("euros"), desk.thumbs("euros")) == ([], (1, 0))
    purge_lessons(desk.connection, ["euros"])
    assert desk.rate(reply, False).reply.id == reply
    assert desk.trust()[0].count == 1


def test_ratings_are_counted_by_day_with_empty_days_included(desk, clock):
    desk.rated("++-")
    clock.advance(days=2)
    desk.rated("-")
    days = [(day["at"] / SECONDS_PER_DAY, day["ups"], day["downs"]) for day in ratings_by_day(desk.connection, clock())]
    assert days[-3:] == [(19_675, 2, 1), (19_676, 0, 0), (19_677, 0, 1)]
    later = ratings_by_day(desk.connection, clock() + (len(days) - 2) * SECONDS_PER_DAY)
    assert [(day["ups"], day["downs"]) for day in later] == [(0, 0), (0, 1)] + [(0, 0)] * (len(days) - 2)
    assert rating_counts(desk.connection) == {"replies": 4, "ratings": 4, "ups": 2, "downs": 2, "errors": 0}


def test_a_later_rating_with_our_thumb_outlives_the_hosts_feedback(desk):
    reply = desk.reply()
    desk.rate(reply, False, feedback_id="f1")
    desk.rate(reply, False)
    assert (remove_host_ratings(desk.context, feedback_id="f1"), desk.unrate(reply)) == (0, True)
