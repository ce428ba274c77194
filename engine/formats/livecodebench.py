"""LiveCodeBench's `_eval_all.json`. Its custom evaluator takes the same file, or a part of it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from upsolve.data.config import RunConfig
from upsolve.data.imported import ImportedRun
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.readers.rows import read_rows
from upsolve.data.runs import Attempt, Reply, Sample
from upsolve.data.text import storable
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.livecodebench import Generations, read_generations
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import (
    encode_original,
    imported_attempt,
    overall_result,
    single_attempts,
)
from upsolve.engine.formats.writing import ExportSource, original_entry, scored_result

_ERROR_CODES = {Verdict.WA: -2, Verdict.TLE: -3}  # any other failure is -4
_VERDICTS = {-2: Verdict.WA, -3: Verdict.TLE, -4: Verdict.RE, -5: Verdict.RE}


def _write(exported: ExportSource) -> Iterator[bytes]:
    by_problem: dict[str, list[tuple[Sample, Attempt]]] = {}
    for sample, attempt in exported.first_attempts(judged=False):
        by_problem.setdefault(sample.problem, []).append((sample, attempt))
    # Its evaluator pairs entries with problems by their place in this order, and not by id.
    entries = (_entry(exported, by_problem[id]) for id in sorted(by_problem))
    yield json.dumps(list(entries), indent=1).encode()


def _entry(exported: ExportSource, answers: list[tuple[Sample, Attempt]]) -> dict[str, Any]:
    problem = exported.problem(answers[0][0].problem)
    entry = {
        "question_title": problem.title,
        "question_content": problem.statement or problem.origin.get("question_content", ""),
        "platform": "".join(problem.categories[:1]),
        "question_id": problem.id,
        "contest_id": problem.origin.get("contest_id", ""),
        "contest_date": problem.date,
        "starter_code": problem.starter_code or problem.origin.get("starter_code", ""),
        "difficulty": problem.difficulty,
        "output_list": [attempt.reply.text for _, attempt in answers],
        "code_list": [exported.code(*answer) for answer in answers],
    }
    results = [result for _, attempt in answers if (result := scored_result(attempt))]
    if len(results) < len(answers):  # the format cannot say that a verdict is missing
        return entry
    graded = [result.verdict is Verdict.AC for result in results]
    metadata = [
        original_entry(RESULTS.name, attempt) or _metadata(result)
        for (_, attempt), result in zip(answers, results, strict=True)
    ]
    return entry | {"graded_list": graded, "pass@1": fmean(graded), "metadata": metadata}


def _metadata(result: Result) -> str:
    if result.verdict is Verdict.AC:
        return json.dumps({"execution time": sum(outcome.cpu_s for outcome in result.outcomes)})
    fields: dict[str, object] = {"error_code": _ERROR_CODES.get(result.verdict, -4)}
    fields["error_message"] = result.verdict.meaning.title()
    if failure := result.failure:
        fields |= {"inputs": failure.input, "expected": failure.expected, "output": failure.output}
    return json.dumps(fields)


def _read(path: Path) -> ImportedRun:
    problems, answers = {}, []
    for row in read_rows(path):
        entry = read_generations(row)
        problems[entry.question_id] = _problem(entry)
        for number, code in enumerate(entry.code_list):
            metadata = entry.metadata[number] if number < len(entry.metadata) else ""
            reply = Reply(
                assistant(entry.output_list[number] if entry.output_list else code),
                is_code=not entry.output_list,
                original=encode_original(RESULTS.name, metadata),
            )
            result = (
                _result(entry.graded_list[number], code, metadata) if entry.graded_list else None
            )
            answers.append((entry.question_id, imported_attempt(1, reply, result, code)))
    model = path.parent.name if path.name.startswith("Scenario.") else ""
    run = single_attempts(RunConfig(benchmark="livecodebench", model=model), answers)
    return replace(run, problems=[problems[problem.id] for problem in run.problems])


def _problem(entry: Generations) -> Problem:
    kept = "question_content", "contest_id", "starter_code"
    return Problem(
        id=entry.question_id,
        title=entry.question_title or entry.question_id,
        statement="",
        categories=(entry.platform,) if entry.platform else (),
        difficulty=entry.difficulty.lower(),
        date=entry.contest_date,
        origin={name: getattr(entry, name) for name in kept},
    )


def _result(passed: bool, code: str, metadata: Any) -> Result:
    if passed or not code.strip():
        return overall_result(Verdict.AC) if passed else Result(Verdict.NOCODE)
    verdict, message = Verdict.WA, ""
    with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
        fields = json.loads(metadata) if isinstance(metadata, str) else metadata
        verdict, message = _VERDICTS[fields["error_code"]], str(fields["error_message"])
    return overall_result(verdict, storable(message))


RESULTS: Format = Format(
    "livecodebench",
    "LiveCodeBench's results, which its custom evaluator also takes",
    "_eval_all.json",
    ("livecodebench",),
    _write,
    lambda row: row.has("question_id", "code_list"),
    _read,
)
