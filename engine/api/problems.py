"""Turns what a caller gives as a `problem` into a benchmark's problem."""

import os
from collections.abc import Mapping
from typing import Any

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.nesting import MAX_DEPTH, is_too_deep
from upsolve.data.problems import ContestProblem
from upsolve.data.readers.contest import is_known, read_row
from upsolve.data.readers.contest.common import checked
from upsolve.data.readers.contest.training.rows import read_bare
from upsolve.data.readers.contest.training.suites import SHAPES
from upsolve.data.readers.contest.training.values import nested
from upsolve.data.readers.rows import Row

Given = Mapping[str, Any] | list[Any] | str | os.PathLike[str]

_TOO_DEEP = f"problem: nested more than {MAX_DEPTH} levels deep."
_SUITE_KEYS = {"functional", "test_cases", "assert_case", "input", "output", "inputs", "outputs"}


def as_row(problem: Any) -> Row:
    """A row from a mapping, a list of tests, or the JSON of either."""
    if isinstance(problem, bytes):
        problem = problem.decode(errors="replace")
    fields = nested(problem, "problem", "problem") if isinstance(problem, str) else _plain(problem)
    if isinstance(problem, str) and is_too_deep(fields):
        raise UpsolveError(_TOO_DEEP)
    if isinstance(fields, list):
        fields = {"test_cases": fields}
    if not isinstance(fields, dict):
        raise UpsolveError(f"problem: {fields!r:.60} is neither a row nor its tests.", SHAPES)
    return Row(fields, "problem")


def _plain(value: Any, depth: int = 0) -> Any:
    """Trainers hand over NumPy arrays, tuples and mappings of their own."""
    if isinstance(value, str | int | float | None):
        return value
    if depth >= MAX_DEPTH:
        raise UpsolveError(_TOO_DEEP)
    if isinstance(value, Mapping):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if hasattr(value, "to_dict"):
        return _plain(value.to_dict(), depth)
    return _plain(value.tolist(), depth) if hasattr(value, "tolist") else value


def benchmark_of(row: Row) -> str:
    if row.has("entry_point", "plus_input"):
        is_mbpp = row.has("assertion") or "mbpp" in str(row.fields.get("task_id")).lower()
        return "mbpp-plus" if is_mbpp else "humaneval-plus"
    if row.has("solution_id", "solution_code"):
        raise UpsolveError(
            "problem: a row of BigO(Bench) can be judged in several ways.",
            "Give `benchmark` as bigo-generate or bigo-predict.",
        )
    if row.has("entry_point", "test") and not is_known(row):
        return "wildcode" if "class TestCases" in str(row.fields.get("test")) else "humaneval"
    if row.has("code", "input", "output"):
        raise UpsolveError(
            "problem: a row of CRUXEval can be judged in two ways.",
            "Give `benchmark` as cruxeval-input or cruxeval-output.",
        )
    return "contest"


def contest_problem(row: Row, cache: Cache) -> ContestProblem:
    is_suite = not is_known(row) and not _SUITE_KEYS.isdisjoint(row.fields)
    return checked(read_bare(row, cache), row.where) if is_suite else read_row(row, cache)
