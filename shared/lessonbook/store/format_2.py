"""The migration from format 1 to format 2. It spells out its own columns, so that later tables cannot change it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnClause,
    Connection,
    Double,
    Integer,
    TableClause,
    Text,
    bindparam,
    select,
)

from lessonbook.records.format_1 import format_1_codes


def _format_2_operations(connection: Connection) -> Any:
    # Imported here, since a store is migrated once and opened often.
    from alembic.migration import MigrationContext
    from alembic.operations import Operations

    return Operations(MigrationContext.configure(connection))


def _format_2_columns(operations: Any) -> None:
    kind: Any
    for name, kind, default in (
        ("lessons.reason", Text, ""),
        ("lessons.earlier_reason", Text, ""),
        ("lessons.origin", Text, ""),
        ("lessons.model_written", JSON, "[]"),
        ("lessons.typed_entries", JSON, "[]"),
        ("lessons.relation", Text, ""),
        ("cues.public", Boolean, "0"),
        ("history.made_by", Text, ""),
        ("history.details", JSON, "{}"),
        ("replies.background", Text, "{}"),
        ("notices.at", Double, "0"),
        ("errors.project", Text, ""),
        ("errors.call", Text, ""),
        ("signs.project", Text, ""),
    ):
        owner, _, field_name = name.partition(".")
        operations.add_column(f"lessonbook_{owner}", Column(field_name, kind, nullable=False, server_default=default))
    for name, kind in (("until", Double), ("project", Text), ("older_id", Text)):
        operations.add_column("lessonbook_lessons", Column(name, kind))
    operations.create_index("ix_lessonbook_lessons_older_id", "lessonbook_lessons", ["older_id"])


def _format_2_table(operations: Any, name: str, keys: Mapping[str, Any], **others: Any) -> Any:
    columns = [Column(key, kind, primary_key=True) for key, kind in keys.items()]
    columns += [Column(other, kind, nullable=other == "due_at") for other, kind in others.items()]
    return operations.create_table(f"lessonbook_{name}", *columns)


def _format_2_tables(operations: Any) -> None:
    create = partial(_format_2_table, operations)
    create("notice_reads", {"user_id": Text, "topic": Text})
    create("model_calls", {"day": Integer, "user_id": Text}, calls=Integer)
    create("aptitudes", {"model": Text, "task": Text}, result=JSON, version=Integer, tested_at=Double, overrule=Text)
    request = dict.fromkeys(("scope", "turn_key", "reply_id", "model", "user_id"), Text)
    create("chat_states", request, turns=Integer, blocks=Text, taught=Text, broken=Text, at=Double)
    operations.create_index("ix_lessonbook_chat_states_at", "lessonbook_chat_states", ["at"])
    keys = {"rule_key": Text, "said_key": Text}
    create("offers", {"user_id": Text, "id": Text}, status=Text, chat_id=Text, content=JSON, **keys, at=Double)
    for name in ("chat_id", "at"):
        operations.create_index(f"ix_lessonbook_offers_{name}", "lessonbook_offers", [name])
    times = {"failed_at": Double, "retry_at": Double}
    create("task_models", {"model": Text}, failures=Integer, error=Text, **times, takes_schema=Boolean)
    in_reply = dict.fromkeys(("user_id", "reply_id", "lesson_id"), Text)
    create("checks", in_reply, model=Text, finding=Text, at=Double, overruled=Boolean)
    operations.create_index("lessonbook_checks_by_lesson", "lessonbook_checks", ["lesson_id", "model", "at"])
    create("repeats", in_reply, cause=Text, at=Double)
    for name in ("checks", "repeats"):
        operations.create_index(f"ix_lessonbook_{name}_at", f"lessonbook_{name}", ["at"])
    create("habits", {"model": Text, "lesson_id": Text}, broken=Integer, at=Double)
    replayed = dict.fromkeys(("user_id", "lesson_id", "model"), Text)
    create("replays", replayed, trials=JSON, judge=Text, at=Double, checksum=BigInteger)
    create("undos", {"id": Text}, user_id=Text, kind=Text, label=Text, at=Double, content=JSON)
    weights = dict.fromkeys(("up_weight", "down_weight", "as_of"), Double)
    create("model_totals", {"domain": Text, "model": Text}, ups=Integer, downs=Integer, **weights)
    create("backlog", {"kind": Text, "subject": Text}, token=Text)


def _format_2_jobs(connection: Connection, operations: Any) -> None:
    """Each waiting expansion starts afresh. One that names a chat's model was taught by a person."""
    waiting = connection.exec_driver_sql("SELECT lesson_id, user_id, model FROM lessonbook_jobs").all()
    operations.drop_table("lessonbook_jobs")
    about = {"user_id": Text, "chat_model": Text, "urgent": Boolean, "payload": JSON}
    state = {"due_at": Double, "lease": Text, "attempts": Integer, "error": Text, "failed_at": Double}
    jobs = _format_2_table(operations, "jobs", {"kind": Text, "subject": Text}, **about, **state)
    operations.create_index("ix_lessonbook_jobs_due_at", "lessonbook_jobs", ["due_at"])
    fresh = {"kind": "expansion", "due_at": 0, "lease": "", "attempts": 0, "error": "", "failed_at": 0}
    rows = [
        dict(fresh, subject=name, user_id=user, chat_model=model, urgent=bool(model), payload={"lesson": name})
        for name, user, model in waiting
    ]
    if rows:
        connection.execute(jobs.insert(), rows)


def _format_2_lessons(connection: Connection) -> None:
    """Give each lesson its codes. Words that are taken for a model's stay in the history, in case they were not."""
    names = ("id", "status", "note", "audience", "source_id", "applies_when", "reason", "earlier_reason", "origin")
    texts = (ColumnClause(name, Text) for name in names)
    lists = (ColumnClause(name, JSON) for name in ("examples", "near_misses", "model_written"))
    lessons = TableClause("lessonbook_lessons", *texts, *lists)
    keys = ColumnClause("lesson_id", Text), ColumnClause("event", Text)
    history = TableClause("lessonbook_history", *keys, ColumnClause("details", JSON))
    events = defaultdict(list)
    for name, event_name, text in connection.exec_driver_sql(
        "SELECT lesson_id, event, text FROM lessonbook_history ORDER BY position"
    ):
        events[name].append((event_name, text))
    cued = set(connection.exec_driver_sql("SELECT lesson_id FROM lessonbook_cues WHERE kind = 'trigger'").scalars())
    rows = connection.execute(select(lessons)).all()
    codes = [{"name": row.id, **format_1_codes(row._asdict(), events[row.id], row.id in cued)} for row in rows]
    if codes:
        connection.execute(lessons.update().where(lessons.c.id == bindparam("name")), codes)
    guessed = {
        row.id: {name: [row.applies_when] if name == "when" else getattr(row, name) for name in found["model_written"]}
        for row, found in zip(rows, codes, strict=True)
    }
    if backups := [{"name": name, "details": details} for name, details in guessed.items() if details]:
        written = history.c.lesson_id == bindparam("name"), history.c.event == "examples written"
        connection.execute(history.update().where(*written), backups)
    # Release 1.0.0 copied into a proposal the `when` that a model had written from a private prompt.
    private = {row.id: guessed[row.id].get("when") for row in rows if row.audience == "private"}
    if copies := [{"name": row.id} for row in rows if private.get(row.source_id) == [row.applies_when]]:
        connection.execute(lessons.update().where(lessons.c.id == bindparam("name")).values(applies_when=""), copies)


_FORMAT_2_STATEMENTS = (
    "DROP INDEX ix_lessonbook_cues_lesson_id",
    "CREATE INDEX lessonbook_cues_by_lesson ON lessonbook_cues (lesson_id, user_id)",
    "CREATE INDEX ix_lessonbook_lessons_audience ON lessonbook_lessons (audience)",
    "CREATE INDEX lessonbook_replies_by_user ON lessonbook_replies (user_id, at)",
    "CREATE INDEX lessonbook_errors_by_lesson ON lessonbook_errors (lesson_id)",
    "CREATE INDEX lessonbook_errors_by_user ON lessonbook_errors (user_id, domain, at)",
    "DROP INDEX ix_lessonbook_ratings_at",
    "CREATE INDEX lessonbook_ratings_by_time ON lessonbook_ratings (at, up)",
    "CREATE INDEX lessonbook_tallies_by_user ON lessonbook_tallies (user_id)",
    "INSERT INTO lessonbook_backlog (kind, subject, token)"
    " SELECT DISTINCT 'domain', SUBSTR(topic, 8), '' FROM lessonbook_tallies WHERE SUBSTR(topic, 1, 7) = 'domain:'",
    "UPDATE lessonbook_lessons SET origin = 'comment' WHERE id IN (SELECT lesson_id FROM lessonbook_comments)",
    "UPDATE lessonbook_notices SET at = (SELECT COALESCE(MAX(updated_at), 0) FROM lessonbook_lessons)",
    # The triggers of no user are part of their shared lessons, unless they were made from a script's error.
    "UPDATE lessonbook_cues SET public = TRUE WHERE user_id = '' AND kind = 'trigger' AND NOT EXISTS ("
    " SELECT 1 FROM lessonbook_errors e WHERE e.lesson_id = lessonbook_cues.lesson_id"
    " AND SUBSTR(lessonbook_cues.text, 1, LENGTH(e.domain) + 2) = e.domain || ': ')",
    # A script's verdict left these mutes, which nobody could lift, and withdrawn proposals left these vectors.
    "DELETE FROM lessonbook_mutes WHERE user_id = ''",
    "DELETE FROM lessonbook_vectors WHERE lesson_id <> '*everyday'"
    " AND NOT EXISTS (SELECT 1 FROM lessonbook_lessons l WHERE l.id = lessonbook_vectors.lesson_id)",
)


def migrate_to_format_2(connection: Connection) -> None:
    operations = _format_2_operations(connection)
    _format_2_columns(operations)
    _format_2_tables(operations)
    _format_2_jobs(connection, operations)
    _format_2_lessons(connection)
    for statement in _FORMAT_2_STATEMENTS:
        connection.exec_driver_sql(statement)
