"""The migration from format 2 to format 3. It spells out its own columns, so that later tables cannot change it."""

from sqlalchemy import Column, Connection, Double, MetaData, Table, Text

_AUTHOR_IF_PRIVATE = "(SELECT user_id FROM lessonbook_lessons WHERE id = subject AND audience = 'private')"
_FORMAT_3_CHANGES = (
    "ALTER TABLE lessonbook_task_models DROP COLUMN takes_schema",
    "ALTER TABLE lessonbook_lessons ADD COLUMN zone TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE lessonbook_jobs ADD COLUMN private BOOLEAN NOT NULL DEFAULT '1'",
    "ALTER TABLE lessonbook_ratings ADD COLUMN guessed BOOLEAN NOT NULL DEFAULT '0'",
    "ALTER TABLE lessonbook_replays ADD COLUMN earlier JSON NOT NULL DEFAULT '{}'",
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


def migrate_to_format_3(connection: Connection) -> None:
    _format_3_totals(connection)
    for statement in _FORMAT_3_CHANGES:
        connection.exec_driver_sql(statement)
    languages = Column("user_id", Text, primary_key=True), Column("language", Text, nullable=False)
    Table("lessonbook_languages", MetaData(), *languages, Column("at", Double, nullable=False)).create(connection)
