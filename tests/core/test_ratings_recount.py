"""Any order of rating, re-rating and deleting gives the totals of a recount."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.store.cues import muted_lessons
from lessonbook.store.erasing import purge_user_rows
from lessonbook.store.ratings import get_rating
from lessonbook.store.recounting import prepare_totals, recount_everyone
from lessonbook.store.tables import RATING_TOTALS, VOTES
from tests.conftest import Clock
from tests.support import learning

lasting_store = learning.lasting_store

NAMES = ("own", "shared")
USERS = ("ann", "bob", "")
REPLIES = st.tuples(st.sampled_from(["r1", "r2"]), st.sampled_from(USERS))
VERDICTS = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(["wrong", "ignored", "did_not_apply"]))
RATE = st.tuples(st.just("rate"), REPLIES, st.booleans(), st.none() | VERDICTS)
CHANGES = RATE | st.tuples(st.just("unrate"), REPLIES) | st.tuples(st.just("wait"), st.integers(1, 200))
UPHEAVALS = st.one_of(
    st.tuples(st.just("reply"), REPLIES, st.sets(st.sampled_from(NAMES))),
    st.tuples(st.just("restore"), st.sampled_from(NAMES)),
    st.tuples(st.just("half-life"), st.sampled_from([7, 90])),
    st.tuples(st.just("forget"), st.just("bob")),
)


def set_scene(desk):
    desk.plant("own")
    desk.plant("shared", shared=True)
    for reply, model in (("r1", "m"), ("r2", "n")):
        desk.clock.advance(days=20 * (reply == "r2"))
        for user in USERS:
            desk.reply(*NAMES[user != "ann" :], id=reply, user=user, model=model)


def play(desk, steps):
    for step in steps:
        match step:
            case "rate", (reply, user), up, verdicts:
                desk.rate(reply, up, user, verdicts=verdicts, prompt="a prompt")
            case "unrate", (reply, user):
                desk.unrate(reply, user)
            case "wait", days:
                desk.clock.advance(days=days)
            case "reply", (reply, user), names:
                desk.reply(*sorted(names), id=reply, user=user)
            case "restore", name:
                desk.restore(name)
            case "half-life", days:
                desk.settings = replace(desk.settings, half_life_days=days)
                prepare_totals(desk.connection, desk.settings)
            case "forget", user:
                purge_user_rows(desk.connection, user)


def totals(desk):
    """What must be equal exactly, and what must be equal but for rounding."""
    lessons, trust = [desk.lesson(name) for name in NAMES], desk.trust()
    votes, tallies = (sorted(desk.connection.execute(table.select())) for table in (VOTES, RATING_TOTALS))
    exact = [(lesson.ups, lesson.downs, lesson.uses) for lesson in lessons], votes, [row[:5] for row in tallies]
    return exact, [lesson.confidence for lesson in lessons] + [row.estimate for row in trust]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.booleans().flatmap(lambda common: RATE if common else CHANGES | UPHEAVALS), min_size=6, max_size=16))
def test_running_totals_equal_a_recount(lasting_store, steps):
    with learning.rolled_back(lasting_store, Clock()) as desk:
        set_scene(desk)
        play(desk, steps)
        exact, rounded = totals(desk)
        recount_everyone(desk.connection)
        assert totals(desk) == (exact, pytest.approx(rounded))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.lists(RATE | CHANGES, min_size=6, max_size=14))
def test_earlier_ratings_leave_no_trace_in_totals_pauses_mutes_or_cues(lasting_store, steps):
    def effects(desk):
        lessons = [(desk.lesson(name).status, sorted(desk.cues(name))) for name in NAMES]
        return lessons, [muted_lessons(desk.connection, user) for user in USERS]

    with learning.rolled_back(lasting_store, Clock()) as desk:
        set_scene(desk)
        play(desk, steps)
        last = [get_rating(desk.connection, reply, user) for reply in ("r1", "r2") for user in USERS]
        (exact, rounded), expected, end = totals(desk), effects(desk), desk.clock.now
    with learning.rolled_back(lasting_store, Clock()) as desk:
        set_scene(desk)
        desk.clock.now = end
        play(desk, [("rate", (kept.reply_id, kept.user), kept.up, kept.verdicts) for kept in last if kept])
        assert totals(desk) == (exact, pytest.approx(rounded))
        assert effects(desk) == expected
