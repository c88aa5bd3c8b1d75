"""One replaceable rating per person and reply, and what it teaches."""

from dataclasses import replace

import pytest

from lessonbook.errors import InvalidInputError
from lessonbook.scoring.trust import trust_table
from lessonbook.store.counts import rating_counts
from lessonbook.store.cues import muted_lessons, set_muted
from lessonbook.store.lessons import save_lesson
from lessonbook.store.ratings import get_rating, ratings_by_day
from lessonbook.store.replies import expire_replies, get_reply
from tests.support import learning

desk, lasting_store = learning.desk, learning.lasting_store


def test_rating_an_older_reply_credits_that_reply_and_its_model(desk):
    desk.plant("euros")
    desk.plant("dates")
    older = desk.reply("euros", model="left")
    desk.reply("dates", model="right")
    assert desk.rate(older, True).reply.model == "left"
    assert (desk.thumbs("euros"), desk.thumbs("dates")) == ((1, 0), (0, 0))
    assert {row.model for row in desk(trust_table)} == {"left"}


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
    assert (desk.lesson("euros"), desk(trust_table)) == (unrated, [])


def test_rating_someone_elses_reply_credits_and_shows_nothing(desk):
    desk.plant("euros", shared=True)
    reply = desk.reply("euros")
    rated = desk.rate(reply, False, "bob", verdicts={"euros": "wrong"}, prompt="mine")
    assert (rated.counted, rated.reply) == (False, None)
    assert get_rating(desk.connection, reply, "bob").verdicts == {}
    assert (desk.thumbs("euros"), desk(trust_table), muted_lessons(desk.connection, "bob")) == ((0, 0), [], set())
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
    assert (desk.thumbs("dates"), desk(trust_table)) == ((0, 0), [])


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
    assert (desk.thumbs("euros"), desk.thumbs("dates"), desk(trust_table)[0].count) == ((0, 0), (0, 1), 1)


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
    save_lesson(desk.connection, replace(desk.lesson("euros"), status="paused", note="Paused by its author."))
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
    [("yes", None, "True or False"), (False, {"euros": "bad"}, "not 'bad'"), (False, ["wrong"], "not list")],
)
def test_a_bad_rating_is_refused_and_not_stored(desk, up, verdicts, cause):
    reply = desk.reply()
    with pytest.raises(InvalidInputError, match=cause):
        desk.rate(reply, up, verdicts=verdicts)
    assert get_rating(desk.connection, reply, "ann") is None


def test_deleting_the_hosts_feedback_touches_only_ratings_that_came_from_it(desk):
    for user, feedback_id in (("ann", "a1"), ("ann", "a2"), ("ann", ""), ("bob", "b1")):
        desk.rate(desk.reply(user=user), True, user, feedback_id=feedback_id)
    removed = [
        desk(unrate_feedback, **which) for which in ({"feedback_id": ""}, {"feedback_id": "a1"}, {"user": "ann"}, {})
    ]
    assert (removed, desk(trust_table)[0].count) == ([0, 1, 1, 1], 1)


def test_unrated_replies_expire_but_their_uses_and_rated_replies_stay(desk, clock):
    desk.plant("euros")
    rated, old = desk.rated("+", "euros")[0], [desk.reply("euros") for _ in range(3)]
    clock.advance(days=31)
    new = desk.reply("euros")
    assert [desk(expire_replies, limit=2) for _ in range(3)] == [2, 1, 0]
    assert [bool(get_reply(desk.connection, name, None)) for name in (rated, old[0], new)] == [True, False, True]
    assert desk.lesson("euros").uses == 5


def test_a_forgotten_user_leaves_no_row_and_no_weight(desk):
    desk.plant("euros", shared=True)
    desk.rated("+", "euros")
    before = desk.lesson("euros").confidence, desk(trust_table)
    desk.rate(desk.reply("euros", user="bob"), True, "bob", prompt="an invoice")
    desk.rated("--", "euros", user="bob", reason="too_verbose")
    forget_user_ratings(desk.connection, "bob")
    assert (desk.lesson("euros").confidence, desk(trust_table), desk.cues("euros")) == (*before, [])
    assert "bob" not in repr([desk.connection.execute(table.select()).all() for table in RATING_TABLES])


def test_a_rating_outlives_its_chat_and_its_lesson(desk):
    desk.plant("euros")
    reply = desk.reply("euros", chat="gone")
    desk.rate(reply, True, prompt="an invoice")
    forget_chat_replies(desk.connection, "gone")
    assert (desk.cues("euros"), desk.thumbs("euros")) == ([], (1, 0))
    remove_lesson_rows(desk.connection, ["euros"])
    forget_lesson_ratings(desk.connection, ["euros"])
    assert desk.rate(reply, False).counted
    assert desk(trust_table)[0].count == 1


def test_ratings_are_counted_by_day_with_empty_days_included(desk, clock):
    desk.rated("++-")
    clock.advance(days=2)
    desk.rated("-")
    days = [("2023-11-14", 2, 1), ("2023-11-15", 0, 0), ("2023-11-16", 0, 1)]
    assert ratings_by_day(desk.connection, clock(), 3) == days
    assert ratings_by_day(desk.connection, clock(), 2) == days[1:]
    assert rating_counts(desk.connection) == {"replies": 4, "ratings": 4, "ups": 2, "downs": 2, "errors": 0}
