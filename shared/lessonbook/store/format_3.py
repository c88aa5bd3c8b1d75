"""The migration from format 2 to format 3. It spells out its own columns, so that later tables cannot change it."""

from sqlalchemy import Connection


def _format_3_totals(connection: Connection) -> None:
    """Totals are now always complete. Where some counting still waited, their half-life is made unknown."""
    connection.exec_driver_sql(
        "DELETE FROM lessonbook_meta WHERE key = 'totals_half_life' AND EXISTS (SELECT 1 FROM lessonbook_backlog)"
    )
    connection.exec_driver_sql("DROP TABLE lessonbook_backlog")


def migrate_to_format_3(connection: Connection) -> None:
    _format_3_totals(connection)
    connection.exec_driver_sql("ALTER TABLE lessonbook_task_models DROP COLUMN takes_schema")
    connection.exec_driver_sql("DELETE FROM lessonbook_meta WHERE key = 'events_missed_since'")
