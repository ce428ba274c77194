"""HumanEval's samples, and the same lines with their results."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from upsolve.data.config import RunConfig
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Attempt, Sample
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import from_samples, overall_result
from upsolve.engine.formats.writing import ExportSource, json_lines, original_entry

_CONFIG = RunConfig(benchmark="humaneval")
_TIMED_OUT = "timed out"


def _line(exported: ExportSource, sample: Sample, attempt: Attempt) -> dict[str, Any]:
    line = {"task_id": sample.problem, "completion": exported.code(sample, attempt)}
    return original_entry(SAMPLES.name, attempt, has_verdict=False) or line


def _results(exported: ExportSource) -> Iterator[dict[str, Any]]:
    for sample, attempt in exported.first_attempts(judged=True):
        assert attempt.judgement
        result = attempt.judgement.result
        failed = f"failed: {result.message or result.verdict.meaning}"
        text = {Verdict.AC: "passed", Verdict.TLE: _TIMED_OUT}.get(result.verdict, failed)
        outcome = {"result": text, "passed": result.verdict is Verdict.AC}
        yield original_entry(RESULTS.name, attempt) or _line(exported, sample, attempt) | outcome


class _Outcome(Struct):
    passed: bool
    result: str = ""


def _result(row: Row) -> Result:
    outcome = row.parse(_Outcome)
    failed = Verdict.TLE if outcome.result == _TIMED_OUT else Verdict.WA
    return overall_result(Verdict.AC if outcome.passed else failed, outcome.result)


def _is_sample(row: Row) -> bool:
    named = any(str(value).lower().startswith("humaneval") for value in row.fields.values())
    return named and (row.has("task_id", "completion") or row.has("task_id", "solution"))


RESULTS: Format = Format(
    "humaneval",
    "HumanEval's results",
    "_results.jsonl",
    ("humaneval",),
    lambda exported: json_lines(_results(exported)),
    lambda row: row.has("task_id", "passed"),
    lambda path: from_samples(RESULTS.name, _CONFIG, path, _result),
)
SAMPLES: Format = Format(
    "humaneval-samples",
    "HumanEval's samples",
    ".jsonl",
    ("humaneval", "humaneval-plus"),
    lambda exported: json_lines(
        _line(exported, *pair) for pair in exported.first_attempts(judged=False)
    ),
    _is_sample,
    lambda path: from_samples(SAMPLES.name, _CONFIG, path),
)
