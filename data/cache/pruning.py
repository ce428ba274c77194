"""What the cache holds, and making it smaller."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from upsolve.data.cache import Cache
from upsolve.data.cache.index import blobs_named_in
from upsolve.data.cache.seals import SEAL, seal_of
from upsolve.data.files import HERE, PART, sweep


class Kind(NamedTuple):
    holds: str
    depth: int = 1  # how far below its folder an entry lies


# Only these folders are ever touched, as UPSOLVE_CACHE may name one that holds other things.
KINDS = {
    "blobs": Kind("tests and programs from data sets", depth=2),
    "hub": Kind("downloaded data sets", depth=2),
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
    """The least recently used first. A blob is used whenever an index that names it is."""
    found = [
        _entry(name, path)
        for name, kind in KINDS.items()
        for path in _below(cache.root / name, kind.depth)
        if path.suffix != SEAL
    ]
    indexes = sorted((it for it in found if it.kind == "indexes"), key=lambda it: it.used)
    used = {digest: it.used for it in indexes for digest in blobs_named_in(it.path)}
    found = [it._replace(used=max(it.used, used.get(it.path.name, 0))) for it in found]
    return sorted(found, key=lambda it: (it.used, -it.size))


def surplus(held: list[Entry], most_bytes: float, most_age_s: float) -> Iterator[Entry]:
    """What has to go, of entries that are in order of use."""
    now, left = time.time(), sum(it.size for it in held)
    for entry in held:
        abandoned = entry.path.name.startswith(PART) and now - entry.used > _ABANDONED_S
        if left > most_bytes or now - entry.used >= most_age_s or abandoned:
            left -= entry.size
            yield entry


def remove(unwanted: Iterable[Entry]) -> None:
    for entry in unwanted:
        with suppress(FileNotFoundError):  # another process may be pruning too
            if _is_folder(entry.path):
                shutil.rmtree(entry.path)
            else:
                entry.path.unlink()
                seal_of(entry.path).unlink()


def sweep_parts(cache: Cache) -> None:
    """Remove the files that killed commands on this machine left half written."""
    for kind in KINDS:
        for folder, _, names in os.walk(cache.root / kind):
            sweep(Path(folder, name) for name in names if name.startswith(PART + HERE))


def _entry(kind: str, path: Path) -> Entry:
    files = [path, seal_of(path)]
    if _is_folder(path):
        files = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    size, used = 0, 0.0
    for file in files:
        with suppress(OSError):
            found = file.lstat()
            size, used = size + found.st_size, max(used, found.st_mtime)
    return Entry(kind, path, size, used)


def _below(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(FileNotFoundError, NotADirectoryError):
        for path in folder.iterdir():
            yield from _below(path, depth - 1) if depth > 1 and _is_folder(path) else [path]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
