"""The tables about replies, ratings and errors."""

from sqlalchemy import Table

RATING_TABLES: tuple[Table, ...] = ()
