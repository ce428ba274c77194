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
    """What any later change to the file will alter, even one that restores its size and date."""
    found = os.stat(path)
    tick_s = _TICK_S if found.st_ctime_ns % 10**9 else _COARSE_TICK_S
    if 0 <= (age_s := time.time() - found.st_ctime) < tick_s:
        time.sleep(tick_s - age_s)  # a second change within one tick would go unseen
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def hash_of(file: IO[bytes]) -> Digest:
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


@functools.lru_cache(maxsize=1 << 15)
def hash_once(path: str, _: Stamp) -> Digest:
    """The stamp is only there to make a changed file miss the memo."""
    with open(path, "rb") as file:
        return hash_of(file)
