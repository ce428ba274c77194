"""One connection to an upsolve database. It serves the thread that made it."""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import psutil

from upsolve.data.errors import UpsolveError
from upsolve.store import schema
from upsolve.store.file_systems import on_network
from upsolve.store.files import (
    BUSY_TIMEOUT_S,
    can_write_beside,
    file_stamps,
    has_content,
    why_read_only,
)
from upsolve.store.processes import is_alive
from upsolve.store.texts import text_id

_UNINTERRUPTIBLE_S = 0.2  # while SQLite waits for a lock, no signal is handled
_REOPEN_SHARE = 0.1  # of its time, at most, that a reader spends on opening a changed file again
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
_UPGRADING = "Upgrading %s to this version's format. An older upsolve cannot open it afterwards."

StoreError = sqlite3.Error

_log = logging.getLogger(__name__)


def is_locked(error: StoreError) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


class Connection:
    """An older format is migrated on opening, unless it cannot be written or an older upsolve
    is at work on it. Then a migrated temporary copy is read in its place.

    SQLite does not notice writes to the file behind such a copy, or to one in a read-only folder.
    So those files are watched, and opened again when they change.
    """

    def __init__(self, path: Path, *, create: bool, is_copy: bool) -> None:
        self.path, self._is_copy = path, is_copy
        self.openings = 0
        self.chosen: list[tuple[int, str]] | None = None
        self._patience_s = float(BUSY_TIMEOUT_S)
        if not create and not path.exists():
            raise UpsolveError(f"There is no database at {path}.", "Start a run, or give --db.")
        if create and not can_write_beside(path) and (refusal := why_read_only(path)):
            raise refusal
        self._open()

    def _open(self) -> None:
        path, began = self.path, time.monotonic()
        self._watched, self.read_only = None, why_read_only(path)
        stamps = file_stamps(path) if self.read_only else {}
        # Otherwise SQLite would want to make the files of a write-ahead log, even to read.
        immutable = not can_write_beside(path) and "-wal" not in stamps
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            place = f"{path.absolute().as_uri()}?immutable={immutable:d}"
            self.db = sqlite3.connect(place, timeout=_UNINTERRUPTIBLE_S, uri=True)
            self._opened = path.stat()
        except (OSError, sqlite3.Error) as error:
            raise UpsolveError(f"{path} cannot be opened as a database: {error}.") from error
        try:
            if self._set_up() < schema.VERSION and not self._migrate():
                self._read_migrated_copy()
            elif immutable:
                self._watched = stamps
            self.db.execute("PRAGMA foreign_keys = ON")
            if self.chosen is not None:
                self.show_only(self.chosen)
        except BaseException as error:
            self.db.close()
            if isinstance(error, sqlite3.Error):
                raise UpsolveError(f"{path} cannot be used as a database: {error}.") from error
            raise
        self.openings += 1
        self._reopen_at = began + (0 if immutable else (time.monotonic() - began) / _REOPEN_SHARE)

    def _set_up(self) -> int:
        """Check the file, choose its journal, and return its format."""
        path = self.path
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
        if shared:
            # A write-ahead log needs memory that every process shares, and so one machine.
            self.execute("PRAGMA journal_mode = DELETE").fetchall()
            self.execute("PRAGMA locking_mode = NORMAL").fetchall()
            self.value("PRAGMA user_version")  # the next read is what releases the lock
        elif not version:
            self.execute("PRAGMA journal_mode = WAL").fetchall()
        if self.value("PRAGMA journal_mode") == "wal":
            # A commit survives any crash of ours. `sync` covers a crash of the machine.
            self.execute("PRAGMA synchronous = NORMAL")
        return int(version)

    def _migrate(self) -> bool:
        """False if the file has to stay as it is. `read_only` then says why."""
        self.read_only = self.read_only or self._older_owner()
        if self.read_only:
            return False
        try:
            with self.writing():
                self.read_only = self._older_owner()  # it may have started while we waited
                if not self.read_only:
                    if self._is_older_format():
                        _log.warning(_UPGRADING, self.path)
                    schema.migrate(self.db)
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(_NO_ROOM) or not has_content(self.path):
                raise
            self.read_only = UpsolveError(
                f"{self.path} cannot be upgraded to this version's format: {error}.",
                "That needs free space of about twice its size.",
            )
        return not self.read_only

    def _is_older_format(self) -> bool:
        """Whether the user's own file, not a scratch copy, was written by an older upsolve."""
        return not self._is_copy and 0 < self.value("PRAGMA user_version") < schema.VERSION

    def _older_owner(self) -> UpsolveError | None:
        if not self._is_older_format():
            return None
        owners = self.execute("SELECT run, host, pid, started, beat_at FROM owners").fetchall()
        for run, host, pid, started, beat_at in owners:
            if is_alive(host, pid, started, beat_at):
                return UpsolveError(
                    f"{self.path} cannot be written: an older upsolve is working on run {run} in"
                    f" it (process {pid} on {host}).",
                    "Wait until that ends, stop it, or give another --db.",
                )
        return None

    def _read_migrated_copy(self) -> None:
        stamps = file_stamps(self.path)
        with contextlib.closing(self.db) as original:
            self.db = sqlite3.connect("")  # on disk, and deleted when it is closed
            original.backup(self.db)
        with self.db:
            self.db.execute("BEGIN")
            schema.migrate(self.db)
        self.db.execute("PRAGMA query_only = ON")
        self._watched = stamps

    def show_only(self, problems: list[tuple[int, str]]) -> None:
        """From now on, read as if runs had only these problems. No run can then be changed."""
        self.chosen = problems
        [(query_only,)] = self.db.execute("PRAGMA query_only")
        self.db.execute("PRAGMA query_only = OFF")
        with self.db:
            self.db.execute(
                "CREATE TEMP TABLE chosen (run INTEGER, id TEXT, PRIMARY KEY (run, id))"
            )
            self.db.executemany("INSERT INTO temp.chosen VALUES (?, ?)", problems)
            # A temporary view hides the table of the same name from every query.
            for table, column in ("problems", "id"), ("samples", "problem"):
                self.db.execute(
                    f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} t WHERE EXISTS"
                    f" (SELECT 1 FROM temp.chosen c WHERE c.run = t.run AND c.id = t.{column})"
                )
        self.db.execute(f"PRAGMA query_only = {query_only}")

    def refresh(self) -> None:
        """Open a watched file again if it has changed. Rows being read still come from the old."""
        if self._watched is not None and file_stamps(self.path) not in (self._watched, {}):
            self._open()

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        began = time.monotonic()
        if self._watched is not None and began >= self._reopen_at:
            self.refresh()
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

    @contextlib.contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Wait only this long for a lock, in a thread that has other things to do."""
        before = self._patience_s
        try:
            self._set_patience(seconds)
            yield
        finally:
            self._set_patience(before)

    def _set_patience(self, seconds: float) -> None:
        self._patience_s = seconds
        self.db.execute(f"PRAGMA busy_timeout = {min(seconds, _UNINTERRUPTIBLE_S) * 1000:.0f}")

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.db.executemany(sql, rows)

    def value(self, sql: str, *values: Any) -> Any:
        row = self.execute(sql, *values).fetchone()
        return row and row[0]

    def require_writable(self) -> None:
        if self.read_only:
            self.refresh()
        if self.read_only:
            raise self.read_only

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that takes the write lock first, and so waits for it rather than fail."""
        if self.db.in_transaction:
            yield
            return
        self.require_writable()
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
        return text_id(self.db, text)

    def has_moved(self) -> bool:
        """Whether the open file has been renamed, replaced or deleted."""
        return not self._is_open_file(self.path)

    def complete_moved_file(self) -> Path:
        """Return a path that holds every commit: the moved file's, or else that of a new copy.

        The write-ahead log does not move with the file, and SQLite would leave it behind.
        """
        open_files = (Path(file.path) for file in psutil.Process().open_files())
        if moved := next(filter(self._is_open_file, open_files), None):
            for _ in range(10):  # a reader may be in the way for a moment
                if not self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                    return moved
                time.sleep(0.1)
        folder = next(parent for parent in self.path.parents if parent.is_dir())
        copy = folder / f"{self.path.stem}-recovered-{time.strftime('%H%M%S')}-{os.getpid()}.db"
        with contextlib.closing(sqlite3.connect(copy)) as target:
            self.db.backup(target)
        return copy

    def _is_open_file(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), self._opened)
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:  # a network file system may fail for a moment
            return path == self.path


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
