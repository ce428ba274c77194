"""A database as files: where it is, whether it can be written, and copying it."""

import contextlib
import os
import shlex
import shutil
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from upsolve.data.cache.hashing import Stamp, stamp
from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run

BUSY_TIMEOUT_S = 60

_ENDINGS = ("", "-wal", "-journal")


def database_path(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("UPSOLVE_DB") or "upsolve.db").expanduser().absolute()


def command_for(db: Path, *words: object) -> str:
    """An upsolve command for the user to give, with --db if this is not the default database."""
    place = () if db == database_path() else ("--db", db)
    return shlex.join(map(str, ("upsolve", *words, *place)))


def has_content(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_size)


def can_write_beside(path: Path) -> bool:
    folder = next(parent for parent in path.resolve().parents if os.path.exists(parent))
    return os.access(folder, os.W_OK, effective_ids=True)


def why_read_only(path: Path) -> UpsolveError | None:
    if not can_write_beside(path):
        cause = "its folder is read-only"
    elif path.exists() and not os.access(path, os.W_OK, effective_ids=True):
        cause = "it is read-only"
    else:
        return None
    return UpsolveError(f"{path} cannot be written: {cause}.", "Give --db, or set UPSOLVE_DB.")


def file_stamps(path: Path) -> dict[str, Stamp]:
    """By ending, the state of the database and its journals. Any write changes the result."""
    stamps = {}
    for ending in _ENDINGS:
        with contextlib.suppress(FileNotFoundError):
            stamps[ending] = stamp(f"{path.resolve()}{ending}")
    return stamps


def copy_database(source: Path, copy: Path) -> None:
    """Opening a database may rewrite it, so one that nobody is writing is copied as plain files."""
    if not source.is_file():
        raise UpsolveError(f"There is no database at {source}.")
    source = source.resolve()
    before = file_stamps(source)
    with contextlib.suppress(FileNotFoundError):
        for ending in before:
            shutil.copyfile(f"{source}{ending}", f"{copy}{ending}")
    if file_stamps(source) == before:
        return
    remove_database(copy)
    with (
        contextlib.closing(
            sqlite3.connect(f"{source.as_uri()}?mode=ro", timeout=BUSY_TIMEOUT_S, uri=True)
        ) as live,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        live.backup(target)


def remove_database(path: Path) -> None:
    for ending in _ENDINGS:
        Path(f"{path}{ending}").unlink(missing_ok=True)


def command_on(db: Path, command: str, runs: Sequence[Run], *more: object) -> str:
    """A command that works on these runs, and so loads the plug-in files that made them."""
    files = dict.fromkeys(filter(None, (run.execution.plugin_file for run in runs)))
    plugins = (word for file in files for word in ("--plugin", file))
    return command_for(db, command, *(run.id for run in runs), *plugins, *more)
