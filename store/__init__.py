"""SQLite: schema, migrations and queries. The only place with SQL."""

from pathlib import Path
from typing import Self

from upsolve.data.errors import UpsolveError
from upsolve.store.batches import Batches
from upsolve.store.connection import Connection, StoreError, is_locked
from upsolve.store.deletion import Deletion
from upsolve.store.discards import Discards
from upsolve.store.files import command_for, command_on, database_path
from upsolve.store.judgements import Judgements
from upsolve.store.merge import Merge
from upsolve.store.owners import Owners
from upsolve.store.problems import Problems
from upsolve.store.profiles import Profiles
from upsolve.store.replies import Replies
from upsolve.store.runs import Runs
from upsolve.store.samples import Samples
from upsolve.store.tool_files import ToolFileStates

__all__ = ["Store", "StoreError", "command_for", "command_on", "database_path", "is_locked"]


class Store:
    """A database, for use by one thread. A method that does not commit needs `writing()`.

    If `is_copy`, no other process uses the file, whatever owners it names.
    """

    def __init__(self, path: Path, *, create: bool = False, is_copy: bool = False) -> None:
        self.path = path
        self._connection = connection = Connection(path, create=create, is_copy=is_copy)
        self.writing, self.require_writable = connection.writing, connection.require_writable
        self.sync, self.refresh = connection.sync, connection.refresh
        self.waiting_for_locks = connection.waiting
        self.has_moved = connection.has_moved
        self.complete_moved_file = connection.complete_moved_file
        self.runs = Runs(connection)
        self.problems = Problems(connection)
        self.samples = Samples(connection)
        self.replies = Replies(connection, self.samples)
        self.judgements = Judgements(connection, self.samples, self.replies)
        self.discards = Discards(connection)
        self.batches = Batches(connection)
        self.owners = Owners(connection)
        self.profiles = Profiles(connection)
        self.tool_files = ToolFileStates(connection)
        self.merge = Merge(connection)
        self.deletion = Deletion(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.close()
        if isinstance(error, StoreError):
            raise UpsolveError(f"{self.path} could not be used: {error}.") from error

    @property
    def has_choice(self) -> bool:
        """Whether it shows only some problems of some runs."""
        return self._connection.chosen is not None

    def another(self) -> "Store":
        """A new store on the same file and problems, for the thread that calls this."""
        store = Store(self.path)
        if (chosen := self._connection.chosen) is not None:
            store._connection.show_only(chosen)
        return store

    def revision(self) -> tuple[int, int]:
        """A value that changes whenever another connection has written."""
        return int(self._connection.value("PRAGMA data_version")), self._connection.openings

    def close(self) -> None:
        self._connection.db.close()
