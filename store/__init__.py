"""SQLite: schema, migrations and queries. The only place with SQL."""

import os
from pathlib import Path
from typing import Self

from upsolve.store.attempts import Attempts
from upsolve.store.connection import Connection, StoreError
from upsolve.store.merging import Merging
from upsolve.store.owners import Owners
from upsolve.store.profiles import Profiles
from upsolve.store.runs import Runs
from upsolve.store.samples import Samples

__all__ = ["Store", "StoreError", "database_path"]


def database_path(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("UPSOLVE_DB") or "upsolve.db").expanduser().absolute()


class Store:
    """A database, for use by one thread. A method that does not commit needs `writing()`."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self._connection = Connection(path, create=create)
        self.writing, self.sync = self._connection.writing, self._connection.sync
        self.runs = Runs(self._connection)
        self.samples = Samples(self._connection)
        self.attempts = Attempts(self._connection, self.samples)
        self.owners = Owners(self._connection)
        self.profiles = Profiles(self._connection)
        self.merging = Merging(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def revision(self) -> int:
        """A number that changes whenever another connection has written."""
        return int(self._connection.value("PRAGMA data_version"))

    def close(self) -> None:
        self._connection.db.close()
