"""Whatever changes many ratings at once leaves the totals that one whole count gives."""

import json
from contextlib import closing

import pytest

from lessonbook.app.context import Context
from lessonbook.app.insights.trust import model_trust
from lessonbook.app.ratings.rate import rate_reply
from lessonbook.app.retention.erase import erase_user
from lessonbook.app.sources.import_undo import undo_import
from lessonbook.app.sources.importing import import_data
from lessonbook.records.actors import OWNER, User
from lessonbook.records.ratings import Conversation
from lessonbook.settings import Settings
from lessonbook.store import recounting
from lessonbook.store.database import Store
from lessonbook.store.meta import write_settings
from tests.production.audit import miscounted
from tests.support.crowd import fill_crowd

USERS, RATINGS_EACH = 12, 10


@pytest.fixture
def crowd(target, monkeypatch):
    monkeypatch.setattr(recounting, "_RATERS_AT_ONCE", 5)
    with closing(Store(target)) as store:
        fill_crowd(store, USERS, lessons_each=2, ratings_each=RATINGS_EACH)
        yield Context(store, attended=True)


@pytest.fixture
def recounted(crowd, monkeypatch):
    users, real = [], recounting.take_totals_of
    monkeypatch.setattr(recounting, "take_totals_of", lambda conn, batch: users.extend(batch) or real(conn, batch))
    return users


def ratings_in_trust(context):
    return sum(row.count for row in model_trust(context) if row.domain is None)


def turn_a_rating(context):
    for up in (True, False):
        rate_reply(context, User("user 9"), Conversation("user 9 reply 0"), up)


def test_a_new_half_life_recounts_everyone_once_and_a_script_on_that_hosts_store_nobody(crowd, recounted):
    with crowd.writing() as tx:
        write_settings(tx.connection, Settings(half_life_days=3))
    turn_a_rating(crowd)
    turn_a_rating(Context(crowd.store, Settings(half_life_days=30)))
    assert len(recounted) == USERS
    assert (ratings_in_trust(crowd), miscounted(crowd.store)) == (USERS * RATINGS_EACH, [])


def test_importing_ratings_and_undoing_that_recount_only_their_raters(crowd, recounted):
    feedback = {"id": "f", "user_id": "user 3", "type": "rating", "data": {"rating": 1, "model_id": "alpha"}}
    data = json.dumps([{**feedback, "meta": {"message_id": "m", "chat_id": "c"}, "created_at": 1_700_000_000}])
    report = import_data(crowd, data.encode(), "feedback.json", OWNER)
    assert (recounted, ratings_in_trust(crowd)) == (["user 3"], USERS * RATINGS_EACH + 1)
    undo_import(crowd, OWNER, report.undo)
    assert (recounted, ratings_in_trust(crowd)) == (["user 3"] * 2, USERS * RATINGS_EACH)
    assert miscounted(crowd.store) == []


def test_an_erased_user_has_no_part_in_any_total(crowd):
    erase_user(crowd, "user 3")
    assert (ratings_in_trust(crowd), miscounted(crowd.store)) == ((USERS - 1) * RATINGS_EACH, [])
