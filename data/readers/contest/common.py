"""Limits, tests and checks that the readers of all contest formats share."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Case, ContestProblem, TimeRule
from upsolve.data.scoring import Scoring

DEFAULT_TIME_S = 2.0
DEFAULT_MEMORY_MB = 1024

SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "millisecond": 1e-3}
MEBIBYTES = {
    **dict.fromkeys(("", "m", "mb", "mib", "megabyte", "mebibyte"), 1.0),
    **dict.fromkeys(("g", "gb", "gib", "gigabyte"), 1024.0),
    **dict.fromkeys(("k", "kb", "kib", "kilobyte"), 1 / 1024),
}


def quantity(text: str | float, units: dict[str, float], where: str) -> float:
    """The size of a limit such as "1.5 s" or "512 MB"."""
    match = re.fullmatch(r"([-+]?\d*\.?\d+(?:e[-+]?\d+)?)\s*([a-z]*)", str(text).strip().lower())
    scale = match and (units.get(match[2]) or units.get(match[2].removesuffix("s")))
    if not (match and scale and 0 < float(match[1]) * scale < math.inf):
        raise UpsolveError(f"{where}: the limit {text!r} is not a positive number in a known unit.")
    return float(match[1]) * scale


def mebibytes(text: str | float, where: str) -> int:
    return math.ceil(quantity(text, MEBIBYTES, where))


def non_negative(text: str, what: str, where: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise UpsolveError(f"{where}: {what} must be a number from 0 up, not {text!r}.")


def io_files(input_file: str, output_file: str) -> tuple[str, str] | None:
    """The files that stand in for the standard streams, or None if neither is named."""
    names = PurePosixPath(input_file).name or "stdin", PurePosixPath(output_file).name or "stdout"
    return None if names == ("stdin", "stdout") else names


def default_note(resource: str, value: str) -> str:
    return f"no {resource} limit is stated, so it is {value}"


def cases(
    group: str, pairs: Iterable[tuple[str, str]], cache: Cache, *, example: bool = False
) -> tuple[Case, ...]:
    return tuple(
        Case(
            f"{group}/{number}", cache.put(test_input.encode()), cache.put(answer.encode()), example
        )
        for number, (test_input, answer) in enumerate(pairs, 1)
    )


def checked(problem: ContestProblem, where: str) -> ContestProblem:
    if not problem.id:
        raise UpsolveError(f"{where}: the problem has neither an id nor a title.")
    if not (problem.tests or problem.unsupported or problem.skipped):
        raise UpsolveError(f"{where}: problem {problem.id} has no tests.")
    time = problem.time_limit
    for seconds in (time.factor, time.step_s) if isinstance(time, TimeRule) else (time,):
        if not 0 < seconds < math.inf:
            raise UpsolveError(f"{where}: the time limit must be positive, not {seconds:g}.")
    if problem.memory_mb <= 0:
        raise UpsolveError(f"{where}: the memory limit must be positive, not {problem.memory_mb}.")
    return problem


def with_scoring(problem: ContestProblem, scoring: Scoring) -> ContestProblem:
    """A problem whose tests are all worth nothing stays pass-fail."""
    if not scoring.root.max_score:
        return problem
    return replace(problem, scoring=scoring, max_score=scoring.root.max_score)
