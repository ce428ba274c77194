"""Writes out the rows of a data set that one of their own solutions passes, in their own format."""

import itertools
import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.files import atomic_write, write_file, write_json_lines
from upsolve.data.problems import ContestProblem
from upsolve.data.readers import remote
from upsolve.data.readers.contest import problem_rows, read_problems
from upsolve.data.readers.contest.training.rows import is_not_code
from upsolve.data.readers.rows import Row
from upsolve.data.readers.tree import is_zip, natural_order
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.views import summaries
from upsolve.store import Store

_ROWS_PER_GROUP = 64


def check_target(data: Path, keep: Path) -> None:
    """Raise, before any work is done, if the rows of `data` cannot be written to `keep`."""
    if data.is_dir() and keep.resolve().is_relative_to(data.resolve()):
        raise UpsolveError(f"--keep: {keep} lies inside the data.")
    if _apps_folders(data):
        if keep.exists() and (keep.is_file() or any(keep.iterdir())):
            raise UpsolveError(f"--keep: {keep} must be a new or empty folder.")
    elif is_zip(data) or (data.is_dir() and any(data.rglob("*.in"))):
        raise UpsolveError("--keep needs data in JSON, JSON Lines or Parquet, or APPS's folders.")
    elif keep.is_dir():
        raise UpsolveError(f"--keep: {keep} is a folder, and the rows go into a file.")


def clean(store: Store, run: Run, keep: Path, dropped: Path) -> str:
    """Write the rows that pass a finished check, and why the rest do not. Say what was done."""
    cache, data = Cache.default(), Path(run.data.location)
    if remote.is_remote(run.data.location):
        data, _ = remote.fetch(run.data.location, cache, run.data.revision)
    results = defaultdict(list)
    for line in summaries.result_lines(store, run):
        results[line["problem"]].append(line)
    problems, reasons, kept = read_problems(data, cache), [], 0

    def passes(where: str, row: Row | None = None) -> bool:
        nonlocal kept
        problem = None if row and is_not_code(row) else next(problems)
        reason = _reason(problem, results[problem.id]) if problem else "Its `ability` is not code."
        if reason:
            reasons.append({"problem": problem and problem.id, "where": where, "reason": reason})
        kept += not reason
        return not reason

    if folders := _apps_folders(data):
        keep.mkdir(parents=True, exist_ok=True)
        for folder in (folder for folder in folders if passes(str(folder))):
            (copy := keep / folder.relative_to(data)).mkdir(parents=True, exist_ok=True)
            for file in filter(Path.is_file, folder.iterdir()):
                shutil.copyfile(file, copy / file.name, follow_symlinks=False)
    else:
        write = _writer(next(problem_rows(data)).where)
        write(keep, (row.fields for row in problem_rows(data) if passes(row.where, row)))
    write_json_lines(dropped, reasons)
    return f"Kept {count(kept, 'row')} in {keep}. Dropped {len(reasons):,}: {dropped} says why."


def _reason(problem: ContestProblem, lines: list[dict[str, Any]]) -> str:
    """Why a row is dropped, or nothing if it is kept."""
    if problem.skipped:
        return problem.skipped
    if not problem.solutions:
        return "It has no reference solution."
    lines = [line for line in lines if line["expected"] == Verdict.AC]
    if not lines:
        return "None of its reference solutions was run."
    if any(line["verdict"] == Verdict.AC for line in lines):
        return ""
    verdicts = Counter(str(line["verdict"]) for line in lines).most_common()
    best = max(lines, key=lambda line: line["passed"] or 0)
    fault = next((f" {line['reason']}" for line in lines if line.get("reason")), "")
    return (
        f"No reference solution passes ({', '.join(f'{n} {verdict}' for verdict, n in verdicts)})."
        f" The best passes {best['passed'] or 0} of {count(len(problem.tests), 'test')}.{fault}"
    )


def _apps_folders(data: Path) -> list[Path]:
    """APPS's problem folders, in the order in which they are read."""
    folders = [file.parent for file in data.rglob("question.txt")] if data.is_dir() else []
    return sorted(folders, key=lambda folder: list(map(natural_order, folder.parts)))


def _writer(where: str) -> Callable[[Path, Iterable[dict[str, Any]]], None]:
    """Choose a JSON array, JSON Lines or Parquet, by the form of a row's `where`."""
    if re.search(r", line \d+, row \d+$", where):
        return lambda path, rows: write_file(path, _json_array(rows))
    if re.search(r", line \d+$", where):
        return write_json_lines
    return lambda path, rows: _write_parquet(path, rows, where.rpartition(", row ")[0])


def _json_array(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield "["
    for number, row in enumerate(rows):
        yield (",\n" if number else "\n") + json.dumps(row)
    yield "\n]\n"


def _write_parquet(path: Path, rows: Iterable[dict[str, Any]], source: str) -> None:
    import pyarrow
    import pyarrow.parquet

    schema, left = pyarrow.parquet.read_schema(source), iter(rows)
    with atomic_write(path) as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while group := list(itertools.islice(left, _ROWS_PER_GROUP)):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))
