"""One connection to an upsolve database. It serves the thread that made it."""

import hashlib
import logging
import os
import shlex
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.store import schema
from upsolve.store.places import on_network

BUSY_TIMEOUT_S = 60
_DEAF_S = 0.2  # while SQLite waits for a lock, no signal is heard

StoreError = sqlite3.Error

_log = logging.getLogger(__name__)


def is_locked(error: StoreError) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def database_path(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("UPSOLVE_DB") or "upsolve.db").expanduser().absolute()


def command_for(db: Path, *words: object) -> str:
    """An upsolve command for the user to give, with --db if this is not the default database."""
    place = () if db == database_path() else ("--db", db)
    return shlex.join(map(str, ("upsolve", *words, *place)))


def require_writable(path: Path) -> None:
    if not _can_write_beside(path):
        raise UpsolveError(
            f"{path} cannot be written: its folder is read-only.", "Give --db, or set UPSOLVE_DB."
        )


def _can_write_beside(path: Path) -> bool:
    folder = next(it for it in path.resolve().parents if os.path.exists(it))
    return os.access(folder, os.W_OK, effective_ids=True)


class Connection:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path, self._patience_s = path, float(BUSY_TIMEOUT_S)
        if not create and not path.exists():
            raise UpsolveError(f"There is no database at {path}.", "Start a run, or give --db.")
        if create:
            require_writable(path)
        # SQLite would want to make the files of a log even to read.
        frozen = not _can_write_beside(path) and not Path(f"{path}-wal").exists()
        try:
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            place = f"{path.absolute().as_uri()}?immutable={frozen:d}"
            self.db = sqlite3.connect(place, timeout=_DEAF_S, uri=True)
        except (OSError, sqlite3.Error) as error:
            raise UpsolveError(f"{path} cannot be opened as a database: {error}.") from error
        try:
            self._set_up(path)
        except BaseException as error:
            self.db.close()
            if isinstance(error, sqlite3.Error):
                raise UpsolveError(f"{path} cannot be used as a database: {error}.") from error
            raise

    def _set_up(self, path: Path) -> None:
        if shared := on_network(path):
            self.execute("PRAGMA locking_mode = EXCLUSIVE")  # read a log with no shared memory
        application, version, tables = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != schema.APPLICATION_ID:
            raise UpsolveError(f"{path} is not an upsolve database.", "Give another with --db.")
        if version > schema.VERSION:
            raise UpsolveError(f"{path} was written by a newer upsolve.", "Upgrade to open it.")
        self.execute("PRAGMA foreign_keys = ON")
        if shared:
            # A write-ahead log needs memory that every process shares, and so one machine.
            self.execute("PRAGMA journal_mode = DELETE").fetchall()
            self.execute("PRAGMA locking_mode = NORMAL").fetchall()
            self.value("PRAGMA user_version")  # the next read is what lets the lock go
        elif not version:
            self.execute("PRAGMA journal_mode = WAL").fetchall()
        if self.value("PRAGMA journal_mode") == "wal":
            # A commit survives any crash of ours. `sync` covers a crash of the machine.
            self.execute("PRAGMA synchronous = NORMAL")
        if version < schema.VERSION:
            with self.writing():
                schema.migrate(self.db)

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        began = time.monotonic()
        while True:
            try:
                return self.db.execute(sql, values)
            except sqlite3.OperationalError as error:
                waited_s = time.monotonic() - began
                if not is_locked(error) or waited_s >= self._patience_s:
                    raise
            if waited_s > 1:
                _log.info("Waiting for %s, which another process has locked.", self.path)
            time.sleep(0.01)  # where waiting could deadlock, SQLite gives up at once

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """For a thread that has more to do than wait for a lock: after this long it raises."""
        before = self._patience_s
        try:
            self._wait(seconds)
            yield
        finally:
            self._wait(before)

    def _wait(self, seconds: float) -> None:
        self._patience_s = seconds
        self.db.execute(f"PRAGMA busy_timeout = {min(seconds, _DEAF_S) * 1000:.0f}")

    def each(self, sql: str, rows: Iterator[Sequence[Any]]) -> None:
        self.db.executemany(sql, rows)

    def value(self, sql: str, *values: Any) -> Any:
        row = self.execute(sql, *values).fetchone()
        return row and row[0]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that takes the write lock first, and so waits for it rather than fail."""
        if self.db.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
            self.db.rollback()
            raise

    def sync(self) -> None:
        self.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def text_id(self, text: str) -> int | None:
        if not text:
            return None
        digest = hashlib.sha256(text.encode()).digest()[:16]
        known: int | None = self.value("SELECT id FROM texts WHERE hash = ?", digest)
        return (
            known or self.execute("INSERT INTO texts VALUES (NULL, ?, ?)", digest, text).lastrowid
        )


def slots(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
