"""Hashes of values and files, and stamps that say when a file needs hashing again."""

import functools
import hashlib
import os
import time
from io import BufferedIOBase
from pathlib import Path
from typing import IO, TypeAlias, cast

import msgspec

from upsolve.data.problems import Digest

Stamp: TypeAlias = tuple[int, int, int, int]

_TICK_S, _COARSE_TICK_S = 0.02, 2.0  # of the clocks that file systems stamp changes with


def fingerprint(value: object) -> str:
    """A hash of plain data that is the same on every machine."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:32]


def stamp(path: str | Path) -> Stamp:
    """A file's inode, size and times. Any later write alters them, even if it restores mtime."""
    status = os.stat(path)
    tick_s = _TICK_S if status.st_ctime_ns % 10**9 else _COARSE_TICK_S
    if 0 <= (age_s := time.time() - status.st_ctime) < tick_s:
        time.sleep(tick_s - age_s)  # a second change within one tick would go unseen
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def has_stamp(path: str, known: Stamp) -> bool:
    """Quicker than `stamp`: the known one's tick has passed, so there is nothing to wait for."""
    status = os.stat(path)
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) == known


def hash_file(file: IO[bytes]) -> Digest:
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


@functools.lru_cache(maxsize=1 << 15)
def cached_hash(path: str, _: Stamp) -> Digest:
    """A file's hash, memoized by its stamp so that a changed file is hashed again."""
    with open(path, "rb") as file:
        return hash_file(file)
