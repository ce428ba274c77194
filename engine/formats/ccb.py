"""The log of the Competitive-Coding-Benchmark, with an entry for each shot."""

import json
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from upsolve.data.config import JudgeConfig, RunConfig, RunTarget
from upsolve.data.imported import ImportedRun, ImportedSample
from upsolve.data.messages import assistant
from upsolve.data.problems import ContestProblem, Problem
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Attempt, Reply
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import encode_original, imported_attempt, only_row
from upsolve.engine.formats.writing import (
    ExportSource,
    example_names,
    original_entry,
    scored_result,
)
from upsolve.engine.models.providers import PROVIDERS
from upsolve.engine.scores.scorecards import judge_configs_of

NAME = "ccb"

_NO_CODE, _NO_SOLUTION = "Solution generation failed", "No solution generated"
_REASONS = {Verdict.TLE: "Time limit exceeded", Verdict.MLE: "Memory limit exceeded"}


def _write(exported: ExportSource) -> Iterator[bytes]:
    entries, solved = [], set()
    for id, samples in exported.by_problem().items():
        shot = 0
        for sample in samples:
            judged = [
                (attempt, result)
                for attempt in exported.attempts(sample)
                if (result := scored_result(attempt))
            ]
            if not judged:
                exported.left_out += 1
            for attempt, result in judged:
                shot += 1
                if result.verdict is Verdict.AC:
                    solved.add(id)
                entries.append(
                    original_entry(NAME, attempt)
                    or _entry(exported.problem(id), attempt, shot, len(solved))
                )
    log = {"problems": entries, "total_passed_problems": len(solved)}
    log_config = exported.tool_files.header.get("initial_config", _log_config(exported))
    yield json.dumps(
        log | ({"initial_config": log_config} if log_config else {}), indent=4
    ).encode()


def _log_config(exported: ExportSource) -> dict[str, Any]:
    run = exported.run
    model = run.config.model if run.config.source == "model" else run.name
    judge_configs = judge_configs_of(exported.store, run)
    provider, _, name = model.partition(":")
    return {
        "ignore_time_limits": any(config.ignore_time_limits for config in judge_configs),
        "model": name if provider in PROVIDERS else model,
        "provider": provider if provider in PROVIDERS else "openai",
        "categories": [],
        "shots": run.target.samples * run.target.attempts,
    }


def _entry(problem: ContestProblem, attempt: Attempt, shot: int, solved: int) -> dict[str, Any]:
    assert attempt.judgement
    result = attempt.judgement.result
    examples = example_names(problem, result)
    if len(examples) >= result.total:  # the log counts only hidden tests, if there are any
        examples = set()
    ran = [outcome for outcome in result.outcomes if outcome.test not in examples]
    failed = {
        number: outcome
        for number, outcome in enumerate(ran, 1)
        if outcome.verdict is not Verdict.AC
    }
    passed = result.verdict is Verdict.AC
    entry = {
        "title": problem.title,
        "category": problem.categories[0] if problem.categories else "Uncategorized",
        "solution": attempt.judgement.code,
        "passed_test_cases": len(ran) - len(failed),
        "total_test_cases": result.total - len(examples),
        "mean_time_taken": statistics.fmean([outcome.cpu_s for outcome in ran] or [0]),
        "mean_memory_used": statistics.fmean([outcome.memory_mb * 1024 for outcome in ran] or [0]),
        "failure_reasons": [_reason(outcome, result.failure) for outcome in failed.values()],
        "failed_test_cases": list(failed),
        "exceeded_time_count": sum(outcome.verdict is Verdict.TLE for outcome in ran),
        "exceeded_memory_count": sum(outcome.verdict is Verdict.MLE for outcome in ran),
        "total_problems_passed": solved,
        "passed": passed,
    }
    if result.verdict is Verdict.NOCODE:
        entry |= {"solution": _NO_SOLUTION, "failure_reasons": [_NO_CODE]}
    elif result.verdict is Verdict.CE:
        entry["failure_reasons"] = ["Compilation failed"]
    else:
        return entry | {"shots_info": {"shot": shot, "status": "passed" if passed else "failed"}}
    return entry | {"total_test_cases": 0, "shot": shot}


def _reason(outcome: Outcome, failure: Failure | None) -> str:
    stderr = failure.stderr if failure and failure.test == outcome.test else ""
    return _REASONS.get(outcome.verdict) or stderr or "Failed"


class _Shot(Struct):
    shot: int = 1


class _Entry(Struct):
    title: str
    solution: str
    passed: bool
    category: str = ""
    total_test_cases: Annotated[int, Meta(ge=0, le=1_000_000)] = 0
    passed_test_cases: int = 0
    mean_time_taken: float = 0.0
    mean_memory_used: float = 0.0
    failure_reasons: list[str] = []
    failed_test_cases: list[int] = []
    shots_info: _Shot | None = None
    shot: int = 1


class _Config(Struct):
    ignore_time_limits: bool = False
    model: str = ""
    provider: str = ""
    categories: list[str] | None = None
    shots: Annotated[int, Meta(ge=1, le=1_000_000)] = 1


class _Log(Struct):
    problems: list[dict[str, Any]]
    initial_config: dict[str, Any] = {}


def _read(path: Path) -> ImportedRun:
    log = only_row(path).parse(_Log)
    log_config = Row(log.initial_config, f"{path}, initial_config").parse(_Config)
    judge_config = JudgeConfig(all_tests=True, ignore_time_limits=log_config.ignore_time_limits)
    problems: list[Problem] = []
    samples: list[ImportedSample] = []
    title_counts: Counter[str] = Counter()
    latest: dict[str, tuple[int, ImportedSample]] = {}  # by title
    for place, fields in enumerate(log.problems, 1):
        entry = Row(fields, f"{path}, entry {place}").parse(_Entry)
        title, shot = entry.title.strip(), (entry.shots_info or entry).shot
        if title in latest and shot > latest[title][0]:
            id, number = latest[title][1].problem, latest[title][1].number + 1
        else:  # the shots start again, so this is another problem of that name
            title_counts[title] += 1
            id = f"{title}#{title_counts[title]}" if title_counts[title] > 1 else title
            number = 0
            categories = (entry.category,) if entry.category else ()
            problems.append(Problem(id=id, title=title, statement="", categories=categories))
        code = "" if entry.solution == _NO_SOLUTION else entry.solution
        reply = Reply(assistant(code), is_code=True, original=encode_original(NAME, fields))
        attempt = imported_attempt(1, reply, _result(entry, code), config=judge_config)
        samples.append(ImportedSample(id, number, [attempt]))
        latest[title] = shot, samples[-1]
    shots = max([log_config.shots, *(sample.number + 1 for sample in samples)])
    # Only these keys are kept: any other could be a copy of the configuration's API key.
    header = {
        name: value
        for name, value in log.initial_config.items()
        if name in _Config.__struct_fields__
    }
    return ImportedRun(
        config=RunConfig(
            benchmark="contest", model=log_config.model, language=_language(path, samples)
        ),
        target=RunTarget(samples=shots, until_solved=shots > 1),
        judge_config=judge_config,
        header={"initial_config": header},
        problems=problems,
        samples=samples,
    )


def _language(path: Path, samples: list[ImportedSample]) -> str:
    """Guess the language from the code, or else the file's name. The log does not record it."""
    patterns = {
        "cpp": r"#\s*include",
        "java": r"\bstatic\s+void\s+main\b",
        "python": r"\bprint\(|\bdef ",
    }
    votes = Counter(
        next((name for name, pattern in patterns.items() if re.search(pattern, code)), "")
        for code in (sample.attempts[0].reply.text for sample in samples)
    )
    del votes[""]
    named = re.search(r"_(cpp|python|java)_log", path.name)
    return votes.most_common(1)[0][0] if votes else named[1] if named else "cpp"


def _result(entry: _Entry, code: str) -> Result:
    total = entry.total_test_cases
    if not total and not entry.passed:
        return Result(
            Verdict.CE if code.strip() else Verdict.NOCODE, "\n".join(entry.failure_reasons)
        )
    reasons = dict.fromkeys(entry.failed_test_cases, "Failed")
    reasons |= zip(entry.failed_test_cases, entry.failure_reasons, strict=False)
    ran = min(total, entry.passed_test_cases + len(reasons))
    usage = entry.mean_time_taken, entry.mean_memory_used / 1024
    outcomes = tuple(
        Outcome(f"secret/{number}", _verdict(reasons.get(number)), *usage)
        for number in range(1, ran + 1)
    )
    if entry.passed:
        return Result(Verdict.AC, "", total, outcomes)
    number, reason = min(reasons.items(), default=(1, "Failed"))
    stderr = reason if _verdict(reason) is Verdict.RE else ""
    failure = Failure(f"secret/{number}", False, stderr=stderr)
    return Result(_verdict(reason), "", total, outcomes, failure)


def _verdict(reason: str | None) -> Verdict:
    known = {None: Verdict.AC, "Failed": Verdict.WA} | {
        text: verdict for verdict, text in _REASONS.items()
    }
    return known.get(reason, Verdict.RE)


LOG = Format(
    NAME,
    "CCB's log",
    "_log.json",
    ("contest",),
    _write,
    lambda row: row.has("problems") and not row.has("benchmark"),
    _read,
)
