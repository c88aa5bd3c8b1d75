"""Episodes: what an agent tried and what happened."""

from sqlalchemy import Connection, Table

EPISODE_TABLES: tuple[Table, ...] = ()


def drop_user_episodes(connection: Connection, user: str) -> None:
    for table in EPISODE_TABLES:
        connection.execute(table.delete().where(table.c.user_id == user))
