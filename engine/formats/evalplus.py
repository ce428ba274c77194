"""EvalPlus's samples, and its results in their newer and older layouts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.config import RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun
from upsolve.data.messages import assistant
from upsolve.data.readers.downloads import MD5, unpacked_md5
from upsolve.data.readers.leniency import fold
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import Attempt, Reply, Sample
from upsolve.data.text import storable
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import (
    encode_original,
    from_samples,
    imported_attempt,
    only_row,
    single_attempts,
)
from upsolve.engine.formats.writing import ExportSource, json_lines, original_entry

_BENCHMARKS = "humaneval-plus", "mbpp-plus"
_SETS = "base", "plus"
_STATUSES = {Verdict.AC: "pass", Verdict.TLE: "timeout"}
_VERDICTS = {"pass": Verdict.AC, "fail": Verdict.WA, "timeout": Verdict.TLE}
_VERDICTS |= {"success": Verdict.AC, "failed": Verdict.WA, "timed out": Verdict.TLE}  # older


def _sample(exported: ExportSource, sample: Sample, attempt: Attempt) -> dict[str, Any]:
    """EvalPlus runs a `solution` alone, so it starts with what is run before it here."""
    benchmark: Any = exported.benchmark
    task, code = exported.problem(sample.problem), exported.code(sample, attempt)
    whole = benchmark.whole_function(task, code)
    calibration = benchmark.calibration(task) if code and whole == code else ""
    return {"task_id": sample.problem, "solution": calibration + whole.removeprefix(calibration)}


def _samples(exported: ExportSource) -> Iterator[dict[str, Any]]:
    for sample, attempt in exported.first_attempts(judged=False):
        original = original_entry(SAMPLES.name, attempt, has_verdict=False)
        yield original or _sample(exported, sample, attempt)


def _write_results(exported: ExportSource) -> Iterator[bytes]:
    tasks: dict[str, list[object]] = {}
    for sample, attempt in exported.first_attempts(judged=True):
        assert attempt.judgement
        verdicts = {outcome.test: outcome.verdict for outcome in attempt.judgement.result.outcomes}
        entry = _sample(exported, sample, attempt)
        for name in _SETS:
            entry[f"{name}_status"] = _STATUSES.get(verdicts.get(name, Verdict.WA), "fail")
        entry |= {f"{name}_fail_tests": [] for name in _SETS}  # failing inputs are not kept whole
        tasks.setdefault(sample.problem, []).append(original_entry(RESULTS.name, attempt) or entry)
    header, location = exported.tool_files.header, exported.run.data.location
    is_file = Path(location).is_file()
    data_hash = header.get("hash") or MD5.get(
        location, unpacked_md5(Path(location)) if is_file else ""
    )
    date = header.get("date") or exported.date("%Y-%m-%d %H:%M")
    yield json.dumps({"date": date, "hash": data_hash, "eval": tasks}).encode()


class _Results(Struct):
    eval: dict[str, Any]
    date: str = ""
    hash: str = ""


class _Entry(Struct):
    base_status: str
    plus_status: str | None = None
    solution: str = ""


class _OlderTask(Struct):
    base: list[list[Any]]  # for each sample, its status and then a flag for each input
    plus: list[list[Any]] = []


def _read_results(path: Path) -> ImportedRun:
    file, answers = only_row(path).parse(_Results), []
    for task, entries in file.eval.items():
        for row in _entries(entries, f"{path}, {task}"):
            entry, original = row.parse(_Entry), ""
            if row.has("solution"):
                original = encode_original(RESULTS.name, row.fields)
            reply = Reply(assistant(entry.solution), is_code=True, original=original)
            answers.append((storable(task), imported_attempt(1, reply, _result(entry, row.where))))
    run = single_attempts(_config(next(iter(file.eval), "")), answers)
    return replace(run, header={"date": file.date, "hash": file.hash})


def _entries(entries: object, where: str) -> list[Row]:
    if isinstance(entries, dict):
        older = Row(entries, where).parse(_OlderTask)
        entries = [
            {"base_status": str(*base[:1]), "plus_status": str(*plus[:1]) or None}
            for base, plus in zip(older.base, [*older.plus, *[[]] * len(older.base)], strict=False)
        ]
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise UpsolveError(f"{where}: expected a list of samples.")
    return [Row(entry, f"{where}, sample {number}") for number, entry in enumerate(entries)]


def _result(entry: _Entry, where: str) -> Result:
    if entry.plus_status is None:
        raise UpsolveError(
            f"{where}: there is no plus status, as after --base-only.",
            "Judge its samples here with `upsolve judge`.",
        )
    outcomes = []
    for name, status in zip(_SETS, (entry.base_status, entry.plus_status), strict=True):
        if not (verdict := _VERDICTS.get(status.strip().lower())):
            raise UpsolveError(
                f"{where}: the {name} status must be pass, fail or timeout, not {status[:40]!r}."
            )
        outcomes.append(Outcome(name, verdict, 0.0, 0.0))
    failed = next((outcome for outcome in outcomes if outcome.verdict is not Verdict.AC), None)
    return Result(
        failed.verdict if failed else Verdict.AC,
        total=len(outcomes),
        outcomes=tuple(outcomes),
        failure=Failure(failed.test, False) if failed else None,
        measures={outcome.test: int(outcome.verdict is Verdict.AC) for outcome in outcomes},
    )


def _config(task: object) -> RunConfig:
    return RunConfig(benchmark=_BENCHMARKS[_is_mbpp(task)])


def _is_mbpp(task: object) -> bool:
    return str(task).lower().startswith("mbpp")


def _read_samples(path: Path) -> ImportedRun:
    program = next(path.glob("*/*.py"), None)
    first = program.parent.name if program else _field(next(read_rows(path)), "task_id")
    return from_samples(SAMPLES.name, _config(first), path)


def _field(row: Row, name: str) -> object:
    return next((value for key, value in row.fields.items() if fold(key) == fold(name)), "")


def _is_results(row: Row) -> bool:
    tasks = _field(row, "eval")
    match next(iter(tasks.values()), None) if isinstance(tasks, dict) else None:
        case dict(first) | [dict(first), *_]:
            return any(Row(first, "").has(key) for key in ("base", "base_status"))
    return False


RESULTS: Format = Format(
    "evalplus",
    "EvalPlus's results",
    "_eval_results.json",
    _BENCHMARKS,
    _write_results,
    _is_results,
    _read_results,
)
SAMPLES: Format = Format(
    "evalplus-samples",
    "EvalPlus's samples",
    ".jsonl",
    _BENCHMARKS,
    lambda exported: json_lines(_samples(exported)),
    lambda row: _is_mbpp(_field(row, "task_id")),
    _read_samples,
)
