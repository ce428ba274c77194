"""Lists the cache's entries, and removes old or excess ones."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from upsolve.data.cache import Cache
from upsolve.data.cache.index import blobs_named_in
from upsolve.data.cache.seals import SEAL_SUFFIX, seal_path
from upsolve.data.files import HOST_PREFIX, PARTIAL_PREFIX, sweep


class Kind(NamedTuple):
    holds: str
    depth: int = 1  # how far below its folder an entry lies


# Only these folders are ever touched, as UPSOLVE_CACHE may name one that holds other things.
KINDS = {
    "blobs": Kind("tests and programs from data sets", depth=2),
    "hub": Kind("downloaded data sets", depth=2),
    "downloads": Kind("data sets downloaded from a URL"),
    "indexes": Kind("the problems of data sets already read"),
    "headers": Kind("precompiled C++ headers"),
    "checkers": Kind("compiled checkers"),
    "java": Kind("archives of Java classes"),
    "launchers": Kind("the sandbox's launcher"),
    "counters": Kind("the profiler's counter"),
    "references": Kind("results of reference solutions"),
    "time-limits": Kind("derived time limits"),
    "starter": Kind("the starter contest"),
}
_ABANDONED_S = 3600  # a file that has been half written for this long


class Entry(NamedTuple):
    kind: str
    path: Path
    size: int
    used: float


def entries(cache: Cache) -> list[Entry]:
    """All entries, least recently used first. A blob is used whenever its index is."""
    listed = [
        _entry(name, path)
        for name, kind in KINDS.items()
        for path in _paths_below(cache.root / name, kind.depth)
        if path.suffix != SEAL_SUFFIX
    ]
    indexes = sorted(
        (entry for entry in listed if entry.kind == "indexes"), key=lambda entry: entry.used
    )
    used = {digest: index.used for index in indexes for digest in blobs_named_in(index.path)}
    listed = [
        entry._replace(used=max(entry.used, used.get(entry.path.name, 0))) for entry in listed
    ]
    return sorted(listed, key=lambda entry: (entry.used, -entry.size))


def surplus(by_age: list[Entry], max_bytes: float, max_age_s: float) -> Iterator[Entry]:
    """The entries to remove to meet the limits. `by_age` has the least recently used first."""
    now, remaining = time.time(), sum(entry.size for entry in by_age)
    for entry in by_age:
        abandoned = entry.path.name.startswith(PARTIAL_PREFIX) and now - entry.used > _ABANDONED_S
        if remaining > max_bytes or now - entry.used >= max_age_s or abandoned:
            remaining -= entry.size
            yield entry


def remove(unwanted: Iterable[Entry]) -> None:
    for entry in unwanted:
        with suppress(FileNotFoundError):  # another process may be pruning too
            if _is_folder(entry.path):
                shutil.rmtree(entry.path)
            else:
                entry.path.unlink()
                seal_path(entry.path).unlink()


def remove_partial_files(cache: Cache) -> None:
    """Remove the files that killed commands on this machine left half written."""
    for kind in KINDS:
        for folder, _, names in os.walk(cache.root / kind):
            sweep(
                Path(folder, name)
                for name in names
                if name.startswith(PARTIAL_PREFIX + HOST_PREFIX)
            )


def _entry(kind: str, path: Path) -> Entry:
    files = [path, seal_path(path)]
    if _is_folder(path):
        files = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    size, used = 0, 0.0
    for file in files:
        with suppress(OSError):
            status = file.lstat()
            size, used = size + status.st_size, max(used, status.st_mtime)
    return Entry(kind, path, size, used)


def _paths_below(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(FileNotFoundError, NotADirectoryError):
        for path in folder.iterdir():
            yield from _paths_below(path, depth - 1) if depth > 1 and _is_folder(path) else [path]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
