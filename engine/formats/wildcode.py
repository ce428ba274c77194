"""WildCodeBench's and BigCodeBench's samples, and their results."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.config import RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun
from upsolve.data.messages import assistant
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Attempt, Reply, Sample
from upsolve.data.text import storable
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.unit_tested import UnitTested
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import (
    encode_original,
    from_samples,
    imported_attempt,
    only_row,
    overall_result,
    single_attempts,
)
from upsolve.engine.formats.writing import ExportSource, json_lines, original_entry

_STATUSES = {"pass": Verdict.AC, "fail": Verdict.WA, "timeout": Verdict.TLE}
_WORDS = {verdict: word for word, verdict in _STATUSES.items()}
_LOADING = "ALL"  # its name for a failure before any test has run


def _program(exported: ExportSource, sample: Sample, attempt: Attempt) -> str:
    """Return the whole program, even if the answer is only the function's body."""
    benchmark = exported.benchmark
    assert isinstance(benchmark, UnitTested)
    return benchmark.whole_function(
        exported.problem(sample.problem), exported.code(sample, attempt)
    )


def _sample_lines(exported: ExportSource) -> Iterator[dict[str, Any]]:
    for sample, attempt in exported.first_attempts(judged=False):
        line = {"task_id": sample.problem, "solution": _program(exported, sample, attempt)}
        raw = {} if attempt.reply.is_code else {"raw_solution": attempt.reply.text}
        yield original_entry(SAMPLES.name, attempt, has_verdict=False) or line | raw


def _write_results(exported: ExportSource) -> Iterator[bytes]:
    tasks: dict[str, list[object]] = {}
    for sample, attempt in exported.first_attempts(judged=True):
        entry = original_entry(RESULTS.name, attempt) or _entry(exported, sample, attempt)
        tasks.setdefault(sample.problem, []).append(entry)
    date = exported.tool_files.header.get("date") or exported.date("%Y-%m-%d %H:%M")
    yield json.dumps({"date": date, "eval": tasks}, indent=2).encode()


def _entry(exported: ExportSource, sample: Sample, attempt: Attempt) -> dict[str, Any]:
    assert attempt.judgement
    benchmark, result = exported.benchmark, attempt.judgement.result
    assert isinstance(benchmark, UnitTested)
    calibration = benchmark.calibration(exported.problem(sample.problem))
    code = _program(exported, sample, attempt)
    return {
        "task_id": sample.problem,
        "solution": calibration + code.removeprefix(calibration),
        "status": _WORDS.get(result.verdict, "fail"),
        "details": _details(result),
    }


def _details(result: Result) -> dict[str, str]:
    """Describe each failed test. Only the deciding failure has its traceback stored."""
    if result.verdict is Verdict.AC:
        return {}
    details = {
        outcome.test: outcome.verdict.meaning
        for outcome in result.outcomes
        if outcome.verdict is not Verdict.AC
    }
    failure = result.failure
    test = failure.test if failure and failure.test in details else _LOADING
    detail = (failure.stderr if failure else "") or result.message or result.verdict.meaning
    return details | {test: detail}


class Entry(Struct):
    solution: str
    status: str
    details: Any = None

    @property
    def failures(self) -> dict[str, str]:
        """The failures by test. The earliest files have a list of booleans here instead."""
        details = self.details if isinstance(self.details, dict) else {}
        return {storable(test): storable(str(detail)) for test, detail in details.items()}


class _Results(Struct):
    eval: dict[str, list[dict[str, Any]]]
    date: str = ""


def read_results_file(path: Path) -> tuple[str, dict[str, list[tuple[Entry, Row]]]]:
    """A file's date, and its entries by task."""
    file = only_row(path).parse(_Results)
    results: dict[str, list[tuple[Entry, Row]]] = {}
    for task, entries in file.eval.items():
        for number, fields in enumerate(entries):
            row = Row(fields, f"{path}, {task}, sample {number}")
            entry = row.parse(Entry)
            entry.status = entry.status.strip().lower()
            if entry.status not in _STATUSES:
                raise UpsolveError(f"{row.where}: `status` must be pass, fail or timeout.")
            results.setdefault(storable(task), []).append((entry, row))
    return file.date, results


def _read_results(path: Path) -> ImportedRun:
    date, results = read_results_file(path)
    answers = []
    for task, entries in results.items():
        for entry, row in entries:
            test, detail = next(iter(entry.failures.items()), ("tests", ""))
            reply = Reply(
                assistant(entry.solution),
                is_code=True,
                original=encode_original(RESULTS.name, row.fields),
            )
            result = overall_result(_STATUSES[entry.status], detail, test)
            answers.append((task, imported_attempt(1, reply, result)))
    imported_run = single_attempts(config_from_name(path), answers)
    return replace(imported_run, header={"date": date})


def config_from_name(path: Path) -> RunConfig:
    """Infer the model and variant from the tool's file name."""
    name = path.parent.name if path.name == "eval_results.json" else path.name
    parts = re.match(r"(.+?)(?:--main)?--(?:wild|big)codebench(-hard)?-(\w+)--", name)
    variant: dict[str, str | bool] = {}
    if parts and parts[2]:
        variant["subset"] = "hard"
    if parts and parts[3] in ("instruct", "nl2c"):
        variant["split"] = "instruct"
    model = parts[1].replace("--", "/") if parts else ""
    return RunConfig(benchmark="wildcode", variant=variant, model=model)


RESULTS = Format(
    "wildcode",
    "WildCodeBench's and BigCodeBench's results",
    "_eval_results.json",
    ("wildcode",),
    _write_results,
    lambda row: row.has("eval"),
    _read_results,
)
SAMPLES: Format = Format(
    "wildcode-samples",
    "WildCodeBench's and BigCodeBench's samples",
    ".jsonl",
    ("wildcode",),
    lambda exported: json_lines(_sample_lines(exported)),
    lambda row: row.has("task_id", "solution") or row.has("task_id", "completion"),
    lambda path: from_samples(SAMPLES.name, config_from_name(path), path),
)
