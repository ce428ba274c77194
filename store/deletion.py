"""Deletes runs. The tables that refer to a run, a sample or a text come from the schema."""

import contextlib
from collections.abc import Iterator

from upsolve.store.connection import Connection


class Deletion:
    def __init__(self, connection: Connection) -> None:
        self._db = connection

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """The transaction for `remove`. At its end, texts that no run needs are deleted."""
        self._db.execute("PRAGMA foreign_keys = OFF")  # each check would scan a whole table
        try:
            with self._db.writing():
                yield
                used = " EXCEPT ".join(
                    f"SELECT {column} FROM {table}" for table, column in self._references("texts")
                )
                self._db.execute(
                    f"DELETE FROM texts WHERE id IN (SELECT id FROM texts EXCEPT {used})"
                )
        finally:
            self._db.execute("PRAGMA foreign_keys = ON")

    def remove(self, run: int) -> None:
        samples = "SELECT id FROM samples WHERE run = ?"
        for table, column in self._references("samples"):
            self._db.execute(f"DELETE FROM {table} WHERE {column} IN ({samples})", run)
        for table, column in [("samples", "run"), *self._references("runs"), ("runs", "id")]:
            self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", run)
        self._db.execute("INSERT INTO deleted_runs VALUES (?)", run)

    def _references(self, table: str) -> list[tuple[str, str]]:
        return self._db.execute(
            'SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k'
            """ WHERE t.type = 'table' AND k."table" = ?""",
            table,
        ).fetchall()
