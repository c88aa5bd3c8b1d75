"""The page's own queries, on both databases."""

from lessonbook.app.ratings.rules import rate
from lessonbook.openwebui.page.insights import health_report
from lessonbook.records.actors import OWNER, User
from lessonbook.records.lessons import Occasion
from lessonbook.store.meta import write_meta
from lessonbook.store.ratings import ratings_by_day

DAY = 86_400


def test_ratings_fall_on_their_day_in_utc(context, clock):
    now = 20_000.9 * DAY
    for number, (at, up) in enumerate([(now, True), (now, True), (now - DAY, False), (now - 30 * DAY, True)]):
        clock.now = at
        with context.writing() as tx:
            rate(tx, User("user"), Occasion(reply_id=f"reply {number}"), up)
    with context.reading() as tx:
        days = ratings_by_day(tx.connection, now)

    assert days[-2:] == [{"at": 19_999 * DAY, "ups": 0, "downs": 1}, {"at": 20_000 * DAY, "ups": 2, "downs": 0}]
    assert sum(day["ups"] + day["downs"] for day in days) == 3


def test_health_warns_of_replicas_only_on_a_sqlite_file(store, context):
    def warned(replicated):
        return any(
            "LESSONBOOK_DATABASE_URL" in line
            for line in health_report(context, OWNER, None, {}, replicated)["warnings"]
        )

    assert (warned(True), warned(False)) == (store.sqlite, False)


def test_health_warns_of_mixed_versions_and_a_failing_embedder(store, context):
    with store.write() as connection:
        write_meta(connection, "version:filter_lessons.py", "0.0.1")
    down = {"name": "old", "problem": "It is down.", "late": False}

    embedder, versions = health_report(context, OWNER, down, {"filter_lessons.py": "0.0.1"})["warnings"]
    assert "words only. It is down." in embedder and "filter_lessons.py is 0.0.1" in versions
