"""For admins: ratings, trust, known issues, lift and health. Counts only, and nobody's words."""

from typing import Any

from sqlalchemy import func, select

from lessonbook.learning.known_issues import all_known_issues
from lessonbook.learning.lift import MIN_TRIAL_CHATS, measure_lift
from lessonbook.learning.replies import SECONDS_PER_DAY
from lessonbook.learning.trust import trust_table
from lessonbook.openwebui.host import embedding_setup, looks_replicated
from lessonbook.openwebui.page.visit import Visit
from lessonbook.settings import Settings
from lessonbook.stats import store_counts
from lessonbook.store.database import Connection, Store
from lessonbook.store.meta import read_meta
from lessonbook.store.rating_tables import RATINGS
from lessonbook.store.schema import JOBS
from lessonbook.version import __version__
_PASTED_FILES = ("filter_lessons.py", "action_feedback.py", "event_sync.py")


async def page_insights(visit: Visit) -> dict[str, Any]:
    def find(connection: Connection, settings: Settings, now: float) -> dict[str, Any]:
        return {
            "counts": store_counts(connection),
            "days": ratings_by_day(connection, now),
            "trust": [vars(row) for row in trust_table(connection, settings, now)],
            "issues": [vars(issue) for issue in all_known_issues(connection, settings, now)],
            "lift": {**vars(measure_lift(connection)), "holdout": settings.holdout, "chats_needed": MIN_TRIAL_CHATS},
        }

    return await visit.in_store(find)


def store_health(store: Store, embedder: str | None, replicated: bool) -> dict[str, Any]:
    with store.read() as connection:
        versions = {name: version for name in _PASTED_FILES if (version := read_meta(connection, f"version:{name}"))}
        versions["action_feedback.py"] = __version__
        embedded, last_error = read_meta(connection, "embedder", {}), read_meta(connection, "last_error")
        waiting, failure = connection.execute(select(func.count(), func.max(JOBS.c.error))).one()
    problem = embedded.get("problem", "") if embedded.get("name") == embedder else ""
    warnings = {
        "This host looks replicated, but the store is a SQLite file, so each replica keeps lessons of its own. "
        "Point LESSONBOOK_DATABASE_URL at PostgreSQL.": replicated and store.sqlite,
        "The Filter has not run yet. Turn it on for your models.": "filter_lessons.py" not in versions,
        "The pasted files are of different versions. Update the older ones.": len(set(versions.values())) > 1,
        f"Lessons match on words only. {problem or 'The host has no embedder.'}": problem or not embedder,
        f"An expansion failed, so a lesson has no examples yet and is found in fewer wordings. {failure}": failure,
    }
    return {
        "store": {"kind": "sqlite" if store.sqlite else "postgresql", "location": store.location},
        "replicated": replicated,
        "embedder": {"name": embedder, "problem": problem} if embedder else None,
        "expansions_waiting": waiting,
        "expansion_problem": failure or "",
        "last_error": last_error,
        "versions": versions,
        "warnings": [warning for warning, holds in warnings.items() if holds],
    }


async def page_health(visit: Visit) -> dict[str, Any]:
    setup, replicated = await embedding_setup(visit.request.app), looks_replicated()
    return await visit.runtime.call(lambda store: store_health(store, setup[0] if setup else None, replicated))
