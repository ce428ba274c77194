"""Derives a package's time limit from its jury's programs, as the jury would have."""

import logging
import math
import shutil
from concurrent.futures import as_completed
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.problems import ContestProblem, Solution, TimeRule
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import UNLIMITED_S
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.executor import Executor

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.contest import Contest

DEFAULT_TIME_LIMIT_S = 10.0  # DOMjudge's limit for a problem that gives nothing to derive one from
PYPY = "pypy3"

_log = logging.getLogger(__name__)


class DerivedLimit(msgspec.Struct, frozen=True):
    limit_s: float
    explanation: str
    on_cpython: tuple[str, ...] = ()  # the code of the Python programs that fail on PyPy


def on_pypy(job: ContestJob) -> ContestJob:
    """The job as a jury runs it, if it is in Python and PyPy is installed."""
    if job.toolchain.speedup != "fork" or not shutil.which(PYPY):
        return job
    return replace(job, toolchain=replace(job.toolchain, compiler=PYPY))


def derive_time_limit(
    contest: "Contest", problem: ContestProblem, rule: TimeRule, executor: Executor | None
) -> DerivedLimit | None:
    """Derive the limit once and cache it. None if it is not cached and there is no executor."""
    runnable = [
        solution
        for solution in problem.solutions
        if contest.can_run(solution.language) and problem.takes(solution.language)
    ]
    bounding = [solution for solution in runnable if _bounds_from_below(solution, rule)]
    compiled = [solution for solution in bounding if solution.language != "python"]
    remark = ""
    if len(compiled) < len(bounding) and not shutil.which(PYPY):
        has_others = any(solution.accepted for solution in compiled)
        bounding = compiled if has_others else bounding
        remark = " Juries time Python on PyPy, which is not installed, so its Python programs "
        remark += "were left out." if has_others else "ran on CPython, and it may be too long."
    jobs = {solution: _job(contest, problem, solution, 2 * UNLIMITED_S) for solution in bounding}
    if not jobs:
        return _default("none of its accepted programs can run here")
    timed_jobs = list(map(on_pypy, jobs.values()))
    path = (
        contest.cache.root / "time-limits" / fingerprint([timed_jobs, rule, DerivedLimit.__name__])
    )
    if known := read_entry(path):
        return msgspec.json.decode(known, type=DerivedLimit)
    if not executor:
        return None
    results = _timed(problem, dict(zip(jobs, timed_jobs, strict=True)), executor)
    again = {
        solution: job
        for solution, job in jobs.items()
        if on_pypy(job) != job and solution.accepted and not _counts(solution, results[solution])
    }
    results |= _timed(problem, again, executor)  # they may need a library that only CPython has
    counted = [solution for solution in jobs if _counts(solution, results[solution])]
    if not any(solution.accepted for solution in counted):
        return _default("none of its accepted programs is accepted here")
    slowest = max(counted, key=lambda solution: results[solution].cpu_s)
    cpu_s = results[slowest].cpu_s
    limit_s = max(1, math.ceil(cpu_s * rule.factor / rule.step_s)) * rule.step_s
    is_pypy = slowest not in again and on_pypy(jobs[slowest]) != jobs[slowest]
    python = " on PyPy" if is_pypy else " on CPython" if slowest.language == "python" else ""
    explanation = (
        f"the time limit is {limit_s:g} s: {slowest.name} took {cpu_s:.2f} s{python},"
        f" times {rule.factor:g}, rounded up.{remark}"
    )
    if rule.tle_margin:
        explanation += _too_quick(contest, problem, runnable, limit_s * rule.tle_margin, executor)
    derived = DerivedLimit(limit_s, explanation, tuple(job.code for job in again.values()))
    write_entry(path, msgspec.json.encode(derived))
    return derived


def _default(reason: str) -> DerivedLimit:
    return DerivedLimit(
        DEFAULT_TIME_LIMIT_S, f"the time limit is {DEFAULT_TIME_LIMIT_S:g} s, as {reason}."
    )


def _bounds_from_below(solution: Solution, rule: TimeRule) -> bool:
    """Whether the limit must fit this program. From format 2025-09, unless it may get TLE."""
    if rule.tle_margin is None:
        return solution.sets_time_limit
    return solution.timed and Verdict.TLE not in solution.permitted


def _counts(solution: Solution, result: Result) -> bool:
    if solution.accepted:
        return result.verdict in (Verdict.AC, Verdict.PARTIAL)
    verdicts = {outcome.verdict for outcome in result.outcomes}
    return bool(verdicts) and Verdict.TLE not in verdicts


def _job(
    contest: "Contest", problem: ContestProblem, solution: Solution, limit_s: float
) -> ContestJob:
    code = contest.cache.read(solution.code).decode(errors="replace")
    job = contest.tests_job(replace(problem, time_limit=1.0), code, solution.language)
    return replace(job, time_limit_s=limit_s, all_tests=Verdict.TLE not in solution.permitted)


def _timed(
    problem: ContestProblem, jobs: dict[Solution, ContestJob], executor: Executor
) -> dict[Solution, Result]:
    futures = {solution: executor.submit(job) for solution, job in jobs.items()}
    waiting = as_completed(set(futures.values()))
    for done in range(len(set(futures.values()))):
        _log.info(
            "Deriving the time limit of %s: %d of %d programs timed", problem.id, done, len(jobs)
        )
        next(waiting)
    return {solution: future.result() for solution, future in futures.items()}


def _too_quick(
    contest: "Contest",
    problem: ContestProblem,
    solutions: list[Solution],
    at_least_s: float,
    executor: Executor,
) -> str:
    """A warning if a program that must run out of time does not exceed the limit by its margin."""
    jobs = {
        solution: on_pypy(_job(contest, problem, solution, at_least_s))
        for solution in solutions
        if solution.required == (Verdict.TLE,) and solution.timed
    }
    for solution, result in _timed(problem, jobs, executor).items():
        if result.verdict is Verdict.AC:
            return (
                f" But {solution.name} must take over {at_least_s:g} s and takes"
                f" {result.cpu_s:.2f} s, so no limit fits the package's rules here."
            )
    return ""
