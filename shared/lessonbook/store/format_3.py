"""The migration from format 2 to format 3. It spells out its own columns, so that later tables cannot change it."""

from functools import partial
from typing import Any

from sqlalchemy import JSON, Column, Connection, Double, MetaData, Row, Table, TableClause, Text, column, select

from lessonbook.records.batches import in_batches

_AUTHOR_IF_PRIVATE = "(SELECT user_id FROM lessonbook_lessons WHERE id = subject AND audience = 'private')"
_FORMAT_3_CHANGES = (
    "ALTER TABLE lessonbook_task_models DROP COLUMN takes_schema",
    "ALTER TABLE lessonbook_lessons ADD COLUMN zone TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE lessonbook_lessons ADD COLUMN imported_from TEXT NOT NULL DEFAULT ''",
    "CREATE INDEX ix_lessonbook_lessons_imported_from ON lessonbook_lessons (imported_from)",
    "UPDATE lessonbook_lessons SET imported_from = 'earlier' WHERE origin = 'import'",
    "ALTER TABLE lessonbook_jobs ADD COLUMN private BOOLEAN NOT NULL DEFAULT '1'",
    "ALTER TABLE lessonbook_ratings ADD COLUMN guessed BOOLEAN NOT NULL DEFAULT '0'",
    "ALTER TABLE lessonbook_replays ADD COLUMN earlier JSON NOT NULL DEFAULT '{}'",
    "ALTER TABLE lessonbook_notices ADD COLUMN facts JSON NOT NULL DEFAULT '{}'",
    "DELETE FROM lessonbook_meta WHERE key = 'events_missed_since'",
    # Only a message that is still on the screen could use these.
    "DELETE FROM lessonbook_undos WHERE kind = 'many'",
    "UPDATE lessonbook_jobs SET private = '0' WHERE kind IN ('aptitude', 'translation')",
    f"UPDATE lessonbook_jobs SET private = '0' WHERE kind = 'expansion' AND NOT EXISTS {_AUTHOR_IF_PRIVATE}",
    f"UPDATE lessonbook_jobs SET user_id = COALESCE({_AUTHOR_IF_PRIVATE}, user_id) WHERE kind = 'expansion'",
)


def _format_3_totals(connection: Connection) -> None:
    """Totals are now always complete. Where some counting still waited, their half-life is made unknown."""
    connection.exec_driver_sql(
        "DELETE FROM lessonbook_meta WHERE key = 'totals_half_life' AND EXISTS (SELECT 1 FROM lessonbook_backlog)"
    )
    connection.exec_driver_sql("DROP TABLE lessonbook_backlog")


def _format_3_tables(connection: Connection) -> MetaData:
    def texts(*names: str, key: bool = False, index: bool = False) -> list[Column[str]]:
        return [Column(name, Text, primary_key=key, nullable=False, index=index) for name in names]

    def time() -> Column[Any]:
        return Column("at", Double, nullable=False)

    tables, lesson = MetaData(), partial(texts, "lesson_id", key=True)
    Table("lessonbook_languages", tables, *texts("user_id", key=True), *texts("language", "shown"), time())
    Table("lessonbook_reviewers", tables, *texts("user_id", "audience", key=True))
    Table("lessonbook_pairs", tables, *lesson(), *texts("other_id", key=True, index=True), *texts("finding"))
    Table("lessonbook_comparisons", tables, *lesson(), *texts("job", index=True))
    named = *texts("id", key=True), *texts("user_id", "name", "place", "scope", "title", "reach", "audience")
    Table("lessonbook_sources", tables, *named, time(), *texts("undo_id"), Column("pieces", JSON, nullable=False))
    tables.create_all(connection)
    return tables


def _imports_as_sources(connection: Connection, sources: Table) -> None:
    """The records from which imports are undone name their files and their lessons."""
    undos = TableClause(
        "lessonbook_undos", *map(column, ("id", "user_id", "kind", "label", "at")), column("content", JSON)
    )
    lessons = TableClause("lessonbook_lessons", *map(column, ("id", "audience", "status", "imported_from")))
    for undo in connection.execute(select(undos).where(undos.c.kind == "import").order_by(undos.c.at)).all():
        found: list[Row[Any]] = []
        for batch in in_batches(list(undo.content["lessons"])):
            added = lessons.c.id.in_(batch), lessons.c.imported_from == "earlier", lessons.c.status != "draft"
            found += connection.execute(select(lessons).where(*added))
            connection.execute(lessons.update().where(*added).values(imported_from=undo.id))
        if found:
            shared = all(row.audience != "private" for row in found)
            source = {"id": undo.id, "user_id": undo.user_id, "name": undo.label.rpartition(", ")[0], "at": undo.at}
            source |= {"place": "", "scope": "", "title": "", "reach": "reviewed" if shared else "private"}
            audiences = {row.audience for row in found}
            source["audience"] = audiences.pop() if shared and len(audiences) == 1 else ""
            pieces = [["", [row.id], "", []] for row in found]
            connection.execute(sources.insert(), {**source, "undo_id": undo.id, "pieces": pieces})


def migrate_to_format_3(connection: Connection) -> None:
    _format_3_totals(connection)
    for statement in _FORMAT_3_CHANGES:
        connection.exec_driver_sql(statement)
    _imports_as_sources(connection, _format_3_tables(connection).tables["lessonbook_sources"])
