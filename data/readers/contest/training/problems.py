"""What the readers of all training rows share: ids, limits and references."""

import hashlib
import math
import re
from collections.abc import Iterable
from typing import Any, Literal

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem, Solution, TolerantTokens
from upsolve.data.readers.contest.common import MEBIBYTES, SECONDS
from upsolve.data.readers.contest.training.suites import Suite
from upsolve.data.readers.contest.training.values import nested
from upsolve.data.text import storable

DEFAULT_TIME_S = 6.0
DEFAULT_MEMORY_MB = 1024
NO_TESTS = "The data set has no tests for it."

_MIN_MEMORY_MB = 16  # TACO gives CodeChef's limit on source code, 50000 bytes, as one on memory
_UNITS = {"time": SECONDS, "memory": MEBIBYTES | {"byte": 1e-6}}
_FENCED = re.compile(r"\A\s*```\w*[ \t]*\r?\n(.*?)```\s*\Z", re.DOTALL)


def training_problem(
    statement: str,
    suite: Suite,
    *,
    id: str = "",
    title: str = "",
    time_limit: str | float = "",
    memory_limit: str | float = "",
    notes: tuple[str, ...] = (),
    **fields: Any,
) -> ContestProblem:
    """A row with no id is named by its statement, so that shuffling and cleaning keep its id."""
    statement = statement.strip()
    named_by = statement or "".join(case.input + case.answer for case in suite.tests)
    id = id.strip() or hashlib.sha256(named_by.encode()).hexdigest()[:12]
    seconds, mebibytes = _limit(time_limit, "time"), _limit(memory_limit, "memory")
    defaults: list[Literal["time", "memory"]] = []
    if not seconds:
        defaults.append("time")
    if mebibytes < _MIN_MEMORY_MB:
        defaults.append("memory")
    for resource, stated in (("time", time_limit), ("memory", memory_limit)):
        if stated and resource in defaults:
            notes += (f"its {resource} limit, {stated!r}, is not usable, so the default is used",)
    return ContestProblem(
        id=id,
        title=title.strip() or id,
        statement=statement,
        notes=notes,
        skipped="" if suite.tests else NO_TESTS,
        time_limit=seconds or DEFAULT_TIME_S,
        memory_mb=DEFAULT_MEMORY_MB if "memory" in defaults else math.ceil(mebibytes),
        default_limits=tuple(defaults),
        tests=suite.tests,
        checker=suite.checker,
        **{
            "prelude": True,
            "apps_style": isinstance(suite.checker, TolerantTokens)
            or getattr(suite.checker, "lenient", False),
            **fields,
        },
    )


def _limit(stated: str | float, resource: str) -> float:
    """The size of a limit in prose, or 0. Of a range, such as "1 - 2 seconds", the end counts."""
    text, units = str(stated).strip().lower(), _UNITS[resource]
    if duration := re.fullmatch(r"\{'seconds': (\d+), 'nanos': (\d+)\}", text):
        return int(duration[1]) + int(duration[2]) / 1e9
    if not (match := re.fullmatch(r"(?:[\d.]+\s*-\s*)?(\d*\.?\d+)\s*([a-z]*)", text)):
        return 0
    return float(match[1]) * (units.get(match[2]) or units.get(match[2].removesuffix("s"), 0))


def references(given: Any, where: str, cache: Cache) -> tuple[Solution, ...]:
    """Python programs, from a list, its JSON text or the text of one program."""
    if isinstance(given, str) and re.match(r'\s*\[\s*["\]]', given):
        given = nested(given, "solutions", where)
    programs: Iterable[Any] = given if isinstance(given, list) else [given]
    solutions = []
    for number, code in enumerate(programs, 1):
        if not isinstance(code, str | None):
            raise UpsolveError(f"{where}: solution {number} is not text.")
        if code and code.strip():
            content = storable(_FENCED.sub(r"\1", code)).encode()
            solutions.append(Solution(f"solutions/{number}.py", "python", cache.put(content)))
    return tuple(solutions)
