"""SQLite: schema, migrations and queries. The only place with SQL."""

from pathlib import Path
from typing import Self

from upsolve.data.errors import UpsolveError
from upsolve.store.attempts import Attempts
from upsolve.store.connection import (
    Connection,
    StoreError,
    command_for,
    database_path,
    is_locked,
    require_writable,
)
from upsolve.store.merging import Merging
from upsolve.store.owners import Owners
from upsolve.store.profiles import Profiles
from upsolve.store.runs import Runs
from upsolve.store.samples import Samples

__all__ = ["Store", "StoreError", "command_for", "database_path", "is_locked", "require_writable"]


class Store:
    """A database, for use by one thread. A method that does not commit needs `writing()`."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self._connection = Connection(path, create=create)
        self.writing, self.sync = self._connection.writing, self._connection.sync
        self.waiting_for_locks = self._connection.waiting
        self.runs = Runs(self._connection)
        self.samples = Samples(self._connection)
        self.attempts = Attempts(self._connection, self.samples)
        self.owners = Owners(self._connection)
        self.profiles = Profiles(self._connection)
        self.merging = Merging(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.close()
        if isinstance(error, StoreError):
            raise UpsolveError(f"{self.path} could not be used: {error}.") from error

    def revision(self) -> int:
        """A number that changes whenever another connection has written."""
        return int(self._connection.value("PRAGMA data_version"))

    def close(self) -> None:
        self._connection.db.close()
