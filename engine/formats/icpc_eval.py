"""ICPC-Eval's results file."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from upsolve.data.config import RunConfig, RunTarget
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun, ImportedSample
from upsolve.data.messages import assistant
from upsolve.data.problems import ContestProblem, Problem, Validator
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Attempt, Reply, Sample, Step
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import (
    encode_original,
    imported_attempt,
    only_row,
    overall_result,
)
from upsolve.engine.formats.writing import ExportSource, example_names, original_entry

NAME = "icpc-eval"
TIME = "%Y-%m-%d %H:%M:%S"

_VERDICTS = {
    "Accepted": Verdict.AC,
    "Wrong Answer": Verdict.WA,
    "Time Limit Exceeded": Verdict.TLE,
    "Memory Limit Exceeded": Verdict.MLE,
    "Runtime Error": Verdict.RE,
    "Compilation Error": Verdict.CE,
    "System Error": Verdict.JE,
}
_LABELS = {verdict: word for word, verdict in _VERDICTS.items()} | {
    Verdict.OLE: "Runtime Error",
    Verdict.PARTIAL: "Wrong Answer",
    Verdict.NOCODE: "Compilation Error",
    Verdict.ENV: "System Error",
}


def _write(exported: ExportSource) -> Iterator[bytes]:
    entries = [_entry(exported, id, samples) for id, samples in exported.by_problem().items()]
    entries = [entry for entry in entries if entry]
    entries.sort(key=lambda entry: (isinstance(id := _number(str(entry["id"])), str), id))
    ended = [entry for entry in entries if entry.get("eval_status") == "Completed"]
    passed = sum(entry.get("final_status") == "Accepted" for entry in ended)
    results = {
        "timestamp": exported.tool_files.header.get("timestamp") or exported.date(TIME),
        "summary": {
            "total_problems": max(exported.run.data.size, len(entries)),
            "evaluated_problems": len(ended),
            "passed_problems": passed,
            "running_problems": len(entries) - len(ended),
            "success_rate": f"{passed / max(len(ended), 1):.2%}",
        },
        "detailed_results": entries,
    }
    yield json.dumps(results, indent=2, ensure_ascii=False).encode()


def _entry(exported: ExportSource, id: str, samples: list[Sample]) -> dict[str, Any]:
    pairs = [(sample, attempt) for sample in samples for attempt in exported.attempts(sample)]
    if not pairs:
        exported.left_out += len(samples)
        return {}
    originals = [original_entry(NAME, attempt) for _, attempt in pairs]
    attempts = [
        entry["attempt"] if entry else _attempt(exported, sample, attempt)
        for entry, (sample, attempt) in zip(originals, pairs, strict=True)
    ]
    can_continue = exported.run.config.source == "model"
    if all(originals) and (
        originals[0]["problem"]["eval_status"] == "Completed" or not can_continue
    ):
        return {
            **originals[0]["problem"],
            "attempts": [attempt for attempt in attempts if attempt is not None],
        }
    solved = any(sample.solved_at for sample in samples)
    exhausted = len(samples) >= exported.max_samples(id) and all(
        sample.step is Step.DONE for sample in samples
    )
    entry = _problem_fields(exported.problem(id))
    entry["eval_status"] = "Completed" if solved or exhausted else "Running"
    if any(attempt.judgement for _, attempt in pairs):
        entry["final_status"] = "Accepted" if solved else "Failed"
    return entry | {"attempts": [attempt for attempt in attempts if attempt is not None]}


def _problem_fields(problem: ContestProblem) -> dict[str, Any]:
    origin, year = problem.origin, problem.date[:4]
    special = isinstance(problem.checker, Validator)
    return {
        "id": _number(problem.id),
        "title": problem.title,
        "type": origin.get("type") or ("spj" if special else "traditional"),
        "source": origin.get("source", ""),
        "year": int(year) if year.isdecimal() else 0,
        "problem_label": origin.get("problem_label", ""),
        "tags": problem.categories,
        "url": origin.get("url", ""),
        "problem_len": origin.get("problem_len", len(problem.statement)),
    }


def _number(id: str) -> int | str:
    return int(id) if id.isdecimal() and len(id) < 19 and str(int(id)) == id else id


def _attempt(exported: ExportSource, sample: Sample, attempt: Attempt) -> dict[str, Any]:
    reply, code = attempt.reply, exported.code(sample, attempt)
    entry: dict[str, Any] = {
        "attempt_number": sample.number * sample.allowed + attempt.number,
        "generation": sample.number + 1,
        "output": reply.text,
        "output_len": len(reply.text),
        "code": code,
        "code_len": len(code),
        "token_count": (reply.input_tokens or 0) + (reply.output_tokens or 0),
        "sample_tests": {},
        "submission": None,
    }
    if not attempt.judgement:
        return entry
    result, problem = attempt.judgement.result, exported.problem(sample.problem)
    examples = example_names(problem, result)
    shown = result.failure.example if result.failure else result.verdict is not Verdict.AC
    if shown and (examples or result.failure) and not result.verdict.is_fault:
        return entry | {
            "sample_tests": {"status": _LABELS[result.verdict], "details": _failure_text(result)}
        }
    if examples and not result.verdict.is_fault:
        entry["sample_tests"] = {"status": "Accepted", "details": "Every sample passed."}
    at = exported.store.judgements.judged_at(sample.id, attempt.number)
    hidden = [outcome for outcome in result.outcomes if outcome.test not in examples]
    entry["submission"] = {"time": exported.date(TIME, at), "details": _details(result, hidden)}
    return entry


def _failure_text(result: Result) -> str:
    if not (failure := result.failure):
        return result.message
    parts = {"Expected": failure.expected, "Got": failure.output, "Standard error": failure.stderr}
    sections = [
        f"{heading}:\n{text}" for heading, text in parts.items() if text and failure.example
    ]
    return "\n".join([f"{_LABELS[result.verdict]} on {failure.test}", *sections])


def _details(result: Result, hidden: list[Outcome]) -> dict[str, Any]:
    cases = [
        {
            "test_number": number,
            "verdict": _LABELS[outcome.verdict],
            "time": round(outcome.cpu_s * 1000, 3),
            "memory": float(outcome.memory_mb),
        }
        for number, outcome in enumerate(hidden, 1)
    ]
    failed: Any = next((case for case in cases if case["verdict"] != "Accepted"), None)
    details = {
        "success": _LABELS[result.verdict] not in ("Compilation Error", "System Error"),
        "passed": result.verdict is Verdict.AC,
        "verdict": _LABELS[result.verdict],
        "message": _failure_text(result) or _LABELS[result.verdict],
        "time": failed["time"] if failed else round(result.cpu_s * 1000.0, 3),
        "memory": failed["memory"] if failed else float(result.memory_mb),
        "failed_test": failed and failed["test_number"],
    }
    return details | ({"cases": cases} if cases else {})


class _Case(Struct):
    verdict: str = ""
    time: float = 0.0
    memory: float = 0.0


class _Details(Struct):
    verdict: str
    message: str = ""
    failed_test: int | None = None
    cases: list[_Case] = []


class _Submission(Struct):
    details: _Details


class _Samples(Struct):
    status: str = ""
    details: str = ""


class _Attempt(Struct):
    attempt_number: int = 0
    generation: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    output: str = ""
    code: str = ""
    token_count: Annotated[int, Meta(ge=0, le=1 << 48)] = 0
    sample_tests: _Samples | None = None
    submission: _Submission | None = None


class _Entry(Struct):
    id: str
    title: str = ""
    type: str = ""
    source: str = ""
    year: str = ""
    problem_label: str = ""
    tags: tuple[str, ...] = ()
    url: str = ""
    problem_len: int = 0
    eval_status: str = "Completed"
    final_status: str = ""
    attempts: list[dict[str, Any]] = []


class _Summary(Struct):
    total_problems: int = 0


class _File(Struct):
    detailed_results: list[dict[str, Any]]
    timestamp: str = ""
    summary: _Summary | None = None


def _read(path: Path) -> ImportedRun:
    file = only_row(path).parse(_File)
    problems: dict[str, Problem] = {}
    samples: list[ImportedSample] = []
    finished, spacings = set(), []
    for place, fields in enumerate(file.detailed_results, 1):
        row = Row(fields, f"{path}, result {place}")
        entry = row.parse(_Entry)
        if entry.id in problems:
            raise UpsolveError(f"{row.where}: problem {entry.id} is there twice.")
        problems[entry.id] = _problem(entry)
        if done := entry.eval_status.strip().lower() == "completed":
            finished.add(entry.id)
        head = {name: value for name, value in fields.items() if name.lower() != "attempts"}
        head |= {"id": _number(entry.id), "eval_status": "Completed" if done else "Running"}
        given: list[tuple[_Attempt, object]] = [
            (Row(raw, f"{row.where}, attempt {number}").parse(_Attempt), raw)
            for number, raw in enumerate(entry.attempts, 1)
        ]
        given.sort(key=lambda pair: pair[0].generation)
        if done and not given:  # a file cut down to its outcomes
            given = [(_Attempt(), None)]
        for number, (generation, group) in enumerate(
            groupby(given, lambda pair: pair[0].generation)
        ):
            attempts = []
            for position, (attempt, raw) in enumerate(group, 1):
                originals = encode_original(NAME, {"problem": head, "attempt": raw})
                accepted = attempt is given[-1][0] and _verdict(entry.final_status) is Verdict.AC
                outcome = overall_result(Verdict.AC if accepted else Verdict.WA) if done else None
                attempts.append(_imported(position, attempt, originals, outcome))
                if generation > 1:
                    spacings.append((attempt.attempt_number - position) // (generation - 1))
            samples.append(ImportedSample(entry.id, number, attempts, closed=done))
    allowed = max([1, *spacings, *(len(sample.attempts) for sample in samples)])
    generations = max((sample.number + 1 for sample in samples), default=1)
    model = path.stem.removeprefix("eval_results_") if path.stem.startswith("eval_results_") else ""
    return ImportedRun(
        config=RunConfig(benchmark="contest", model=model, language="cpp"),
        target=RunTarget(samples=generations, attempts=allowed, until_solved=generations > 1),
        data_size=file.summary.total_problems if file.summary else 0,
        header={"timestamp": file.timestamp},
        problems=list(problems.values()),
        samples=[replace(sample, allowed=allowed) for sample in samples],
        finished=frozenset(finished),
    )


def _problem(entry: _Entry) -> Problem:
    origin = ("type", "source", "problem_label", "url", "problem_len")
    return Problem(
        id=entry.id,
        title=entry.title or entry.id,
        statement="",
        categories=entry.tags,
        date="" if entry.year == "0" else entry.year,
        origin={name: getattr(entry, name) for name in origin},
    )


def _imported(number: int, attempt: _Attempt, originals: str, outcome: Result | None) -> Attempt:
    """Convert an attempt. `outcome` is used if it has no result of its own."""
    reply = Reply(
        assistant(attempt.output or attempt.code),
        is_code=bool(attempt.code and not attempt.output),
        input_tokens=0 if attempt.token_count else None,  # the file has only their sum
        output_tokens=attempt.token_count or None,
        original=originals,
    )
    return imported_attempt(number, reply, _result(attempt) or outcome, attempt.code)


def _result(attempt: _Attempt) -> Result | None:
    examples = attempt.sample_tests or _Samples()
    if attempt.submission:
        details = attempt.submission.details
    elif examples.status and _verdict(examples.status) is not Verdict.AC:
        details = _Details(examples.status, examples.details)
    else:
        return None
    verdict = _verdict(details.verdict)
    if verdict in (Verdict.CE, Verdict.JE):
        empty = verdict is Verdict.CE and not attempt.code.strip()
        return Result(Verdict.NOCODE if empty else verdict, details.message)
    outcomes = tuple(
        Outcome(f"secret/{number}", _verdict(case.verdict), case.time / 1000, case.memory)
        for number, case in enumerate(details.cases, 1)
    )
    test = f"secret/{details.failed_test or 1}" if attempt.submission else "a sample"
    failure = Failure(test, not attempt.submission, note=details.message)
    return Result(verdict, "", len(outcomes), outcomes, None if verdict is Verdict.AC else failure)


def _verdict(word: str) -> Verdict:
    """Parse a verdict. Unknown text is a checker's own rejection, and so WA."""
    return _VERDICTS.get(word.strip().title(), Verdict.WA)


RESULTS = Format(
    NAME,
    "ICPC-Eval's results",
    ".json",
    ("contest",),
    _write,
    lambda row: row.has("detailed_results"),
    _read,
)
