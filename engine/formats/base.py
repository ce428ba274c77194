"""What a format declares."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from upsolve.data.imported import ImportedRun
from upsolve.data.readers.rows import Row
from upsolve.engine.formats.writing import ExportSource


class Format(NamedTuple):
    name: str
    title: str
    suffix: str  # how such a file's name usually ends
    benchmarks: tuple[str, ...]  # whose runs it can hold; empty means all
    write: Callable[[ExportSource], Iterable[bytes]]
    recognises: Callable[[Row], bool]  # by a file's first row
    read: Callable[[Path], ImportedRun]
