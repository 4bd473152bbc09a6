"""This reads and changes a recording as a user's own SQL would."""
import contextlib
import sqlite3


def query(path, sql, timeout=5):
    with contextlib.closing(sqlite3.connect(path, timeout=timeout)) as database, database:
        return database.execute(sql).fetchall()
