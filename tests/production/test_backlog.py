"""Counting that is too long for one transaction is done in steps, and ends as one whole count would."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from lessonbook.app import catching_up, rating_rules, steps
from lessonbook.app.catching_up import catch_up
from lessonbook.app.context import Context
from lessonbook.app.curate import edit_lesson, pause_lesson
from lessonbook.app.erase import erase_user
from lessonbook.app.import_undo import undo_import
from lessonbook.app.importing import import_data
from lessonbook.app.insights import model_trust
from lessonbook.app.rate import judge_reply, rate_reply
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import new_id
from lessonbook.records.ratings import Conversation, Given, Reply
from lessonbook.records.wording import lesson_fields
from lessonbook.settings import Settings
from lessonbook.store import rating_totals, recounting
from lessonbook.store.backlog import add_to_backlog, backlog_of, has_backlog
from lessonbook.store.database import Store
from lessonbook.store.evidence import with_evidence
from lessonbook.store.lessons import get_lesson
from lessonbook.store.replies import record_reply
from tests.production.audit import miscounted
from tests.support.crowd import fill_crowd

USERS, RATINGS_EACH = 40, 10


@pytest.fixture
def crowd(target, monkeypatch):
    """A small store that counts as a large one."""
    with closing(Store(target)) as store:
        fill_crowd(store, USERS, lessons_each=2, ratings_each=RATINGS_EACH)
        monkeypatch.setattr(rating_totals, "MANY_TOTALS", 5)
        monkeypatch.setattr(recounting, "RECOUNT_STEP", 40)
        monkeypatch.setattr(steps, "_PAUSE_AFTER_STEP_SECONDS", 0)
        yield Context(store, attended=True)


def thumb(context, lesson_id, user, up):
    reply = Reply(new_id(), user, "alpha", "code", "chat", context.store.now(), (Given(lesson_id, 0.8, "words"),))
    with context.writing() as tx:
        record_reply(tx.connection, reply)
    rate_reply(context, User(user), Conversation(reply.id), up)
    return Conversation(reply.id)


def lesson(context, name):
    with context.reading() as tx:
        return with_evidence(tx.connection, tx.settings, tx.now, [get_lesson(tx.connection, name)])[0]


def waiting(context, kind=None):
    with context.reading() as tx:
        return len(backlog_of(tx.connection, kind)) if kind else has_backlog(tx.connection)


def during_the_first(monkeypatch, name, interruption):
    """Somebody else writes while `catching_up` is in the function `name`, outside the lock."""
    real = getattr(catching_up, name)

    def interrupted(*arguments):
        monkeypatch.setattr(catching_up, name, real)
        found = real(*arguments)
        interruption()
        return found

    monkeypatch.setattr(catching_up, name, interrupted)


def test_a_thumb_on_a_popular_lesson_has_counted_when_it_returns(crowd):
    before = lesson(crowd, "shared 0")
    thumb(crowd, "shared 0", "user 1", False)
    after = lesson(crowd, "shared 0")
    assert (after.ups, after.downs, after.status) == (before.ups, before.downs + 1, "active")
    assert after.confidence < before.confidence
    assert (waiting(crowd), miscounted(crowd.store)) == (False, [])


def test_a_harmful_lesson_is_paused_and_comes_back_when_the_thumbs_are_withdrawn(crowd):
    rated = {f"user {number}": thumb(crowd, "shared 5", f"user {number}", False) for number in range(12)}
    assert lesson(crowd, "shared 5").reason == "rated_down"
    for user, said in rated.items():
        judge_reply(crowd, User(user), said, "none", "", None)
    assert lesson(crowd, "shared 5").status == "active"


def test_a_sum_that_another_thumb_overtakes_is_not_stored(crowd, monkeypatch):
    ups = lesson(crowd, "shared 0").ups
    during_the_first(monkeypatch, "summed_evidence", lambda: thumb(crowd, "shared 0", "user 2", True))
    thumb(crowd, "shared 0", "user 1", True)
    assert (lesson(crowd, "shared 0").ups, miscounted(crowd.store)) == (ups + 2, [])


def test_a_thumb_during_the_sum_of_a_large_domain_is_in_it(crowd, monkeypatch):
    thumb(crowd, "shared 0", "user 1", True)
    with crowd.writing() as tx:
        add_to_backlog(tx.connection, "domain", ["code"])
    monkeypatch.setattr(rating_rules, "catch_up_after_rating", lambda context: None)
    during_the_first(monkeypatch, "summed_by_model", lambda: thumb(crowd, "shared 0", "user 2", False))
    catch_up(crowd)
    assert (waiting(crowd), miscounted(crowd.store)) == (False, [])


def test_a_sum_for_the_old_words_is_not_stored_for_the_new(crowd, monkeypatch):
    new_words = lesson_fields(text="Say it differently.")
    during_the_first(monkeypatch, "summed_evidence", lambda: edit_lesson(crowd, OWNER, "shared 0", new_words))
    thumb(crowd, "shared 0", "user 1", True)
    assert (lesson(crowd, "shared 0").ups, waiting(crowd)) == (0, False)


def test_a_weighing_does_not_undo_what_an_admin_did_meanwhile(crowd, monkeypatch):
    monkeypatch.setattr(catching_up, "reason_to_pause", lambda tx, lesson: "rated_down")
    during_the_first(monkeypatch, "reason_to_pause", lambda: pause_lesson(crowd, OWNER, "shared 5"))
    thumb(crowd, "shared 5", "user 1", False)
    assert (lesson(crowd, "shared 5").reason, waiting(crowd)) == ("paused_by_admin", False)


def test_a_new_half_life_is_counted_in_steps_while_people_rate(crowd):
    faster = replace(crowd, settings=Settings(half_life_days=3))
    thumb(faster, "shared 0", "user 1", True)
    assert 0 < waiting(crowd, "rater") < USERS
    rate_reply(faster, User("user 9"), Conversation("user 9 reply 0"), False)
    thumb(faster, "shared 0", "user 9", True)
    catch_up(faster)
    assert (waiting(crowd), miscounted(crowd.store)) == (False, [])


def test_a_program_returns_only_when_all_is_counted(crowd):
    thumb(Context(crowd.store, Settings(half_life_days=3)), "shared 0", "user 1", True)
    assert (waiting(crowd), miscounted(crowd.store)) == (False, [])


def test_importing_ratings_and_undoing_that_recount_only_their_raters(crowd, monkeypatch):
    def count():
        return sum(row.count for row in model_trust(crowd) if row.domain is None)

    recounted, real = [], recounting.take_totals_of
    monkeypatch.setattr(recounting, "take_totals_of", lambda conn, users: recounted.extend(users) or real(conn, users))
    feedback = {"id": "f", "user_id": "user 3", "type": "rating", "data": {"rating": 1, "model_id": "alpha"}}
    data = json.dumps([{**feedback, "meta": {"message_id": "m", "chat_id": "c"}, "created_at": 1_700_000_000}])
    report = import_data(crowd, data.encode(), "feedback.json", OWNER)
    assert (recounted, count()) == (["user 3"], USERS * RATINGS_EACH + 1)
    undo_import(crowd, OWNER, report.undo)
    assert (recounted, count()) == (["user 3"] * 2, USERS * RATINGS_EACH)
    assert (waiting(crowd), miscounted(crowd.store)) == (False, [])


def test_an_erased_user_has_no_part_in_any_total(crowd):
    erase_user(crowd, "user 3")
    assert sum(row.count for row in model_trust(crowd) if row.domain is None) == (USERS - 1) * RATINGS_EACH
    assert (waiting(crowd), miscounted(crowd.store)) == (False, [])
