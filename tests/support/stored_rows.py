"""What a SQLite store holds, to compare before and after."""

import sqlite3
from contextlib import closing


def stored_rows(path, containing=""):
    """Each row as the SQL that would insert it."""
    with closing(sqlite3.connect(path)) as connection:
        return {line for line in connection.iterdump() if line.startswith("INSERT") and containing in line}
