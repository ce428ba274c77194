"""What the Python API takes and gives: paths, names of runs, and built-in types."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from upsolve.data.files import writable

File: TypeAlias = str | os.PathLike[str]
Runs: TypeAlias = int | str | Iterable[int | str]


def plain(value: object) -> dict[str, Any]:
    """Round-trip a value through JSON, so that it holds only built-in types."""
    return msgspec.json.decode(msgspec.json.encode(value), type=dict[str, Any])


def listed(given: Any) -> list[str]:
    """One value or several, as text."""
    is_one = isinstance(given, str | os.PathLike) or not isinstance(given, Iterable)
    return list(map(str, [given] if is_one else given))


def one_or_all(summaries: Sequence[object]) -> dict[str, Any]:
    """As --json prints them."""
    return plain(summaries[0] if len(summaries) == 1 else {"runs": summaries})


def results_path(results: File | None, *inputs: File | None) -> Path | None:
    return writable("results", results, *inputs) if results else None
