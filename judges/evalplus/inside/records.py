"""Values as a file of records, each its length and then its bytes."""

from __future__ import annotations

import marshal
import mmap
import os
from collections.abc import Iterator
from typing import Any

_SIZE_BYTES = 8
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})


def write_record(fd: int, record: bytes) -> None:
    left = memoryview(len(record).to_bytes(_SIZE_BYTES, "little") + record)
    while left:
        left = left[os.write(fd, left) :]


def read_records(fd: int) -> Iterator[memoryview]:
    """The file's records, without a last one that was cut short."""
    size, at = os.fstat(fd).st_size, 0
    content = memoryview(mmap.mmap(fd, size, access=mmap.ACCESS_READ) if size else b"")
    while at + _SIZE_BYTES <= size:
        start = at + _SIZE_BYTES
        at = start + int.from_bytes(content[at:start], "little")
        if at <= size:
            yield content[start:at]


def encoded(value: Any, *, may_hold_arrays: bool = False) -> bytes:
    """Marshal version 2 gives equal values equal bytes, except for the order of sets and dicts."""
    if not may_hold_arrays:  # it would write an array or a numpy number as its raw bytes
        try:
            return marshal.dumps(value, 2)
        except ValueError:
            pass
    return marshal.dumps(_plain(value), 2)


def _plain(value: Any) -> Any:
    """A copy of built-in types alone. Any other object becomes a text that equals no answer."""
    kind = type(value)
    if kind in _SCALARS:
        return value
    if isinstance(value, (int, float, str)):
        return next(base for base in (int, float, str) if isinstance(value, base))(value)
    if isinstance(value, dict):
        return {_plain(key): _plain(entry) for key, entry in value.items()}
    for container in list, tuple, set, frozenset:
        if isinstance(value, container):
            return container(map(_plain, value))
    if kind.__module__ == "numpy" and not value.ndim:
        return value.item()
    if kind.__name__ in ("Fraction", "Decimal"):
        return int(value) if value == int(value) else float(value)
    if kind.__name__ in ("dict_keys", "dict_items"):
        return set(map(_plain, value))
    return f"<a {kind.__name__} object>"
