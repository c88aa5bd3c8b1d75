"""Episodes: what an agent tried and what happened."""

from sqlalchemy import Table

EPISODE_TABLES: tuple[Table, ...] = ()
