"""Rows of ICPC-Eval."""

import math
import re

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Checker, ContestProblem, Tokens, Validator
from upsolve.data.readers.contest.common import cases, with_scoring
from upsolve.data.readers.contest.statements import sections
from upsolve.data.readers.rows import Row
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup


class _TestGroup(Struct):
    name: str
    points: float
    tests: tuple[int, ...]  # places in `test_cases`, from 1


class _Fields(Struct):
    description: str
    id: str = ""
    title: str = ""
    year: str = ""
    tags: tuple[str, ...] = ()
    type: str = ""
    time_limit_ms: float = 1000
    memory_limit_mb: int = 256
    input: str = ""
    output: str = ""
    note: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    test_cases: tuple[tuple[str, str], ...] = ()
    spj_code: str = ""
    source: str = ""
    problem_label: str = ""
    qoj_url: str = ""
    test_groups: tuple[_TestGroup, ...] = ()  # our own addition, for subtasks


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    kind = fields.type.strip().lower() or "traditional"
    known = kind in ("traditional", "spj")
    problem = ContestProblem(
        id=fields.id.strip() or fields.title.strip(),
        title=fields.title.strip() or fields.id.strip(),
        statement=sections(
            fields.description, input=fields.input, output=fields.output, note=fields.note
        ),
        categories=tuple(filter(None, map(str.strip, fields.tags))),
        date=fields.year,
        origin={
            "source": fields.source,
            "problem_label": fields.problem_label,
            "url": fields.qoj_url,
            "problem_len": len(fields.description),
        },
        unsupported="" if known else f"{kind} problems are not supported",
        time_limit=fields.time_limit_ms / 1000,
        memory_mb=fields.memory_limit_mb,
        tests=cases("sample", fields.examples, cache, example=True)
        + cases("secret", fields.test_cases, cache),
        checker=_special_judge(fields.spj_code, row, cache) if kind == "spj" else Tokens(),
        examples=fields.examples,
    )
    return with_scoring(problem, _scoring(fields, row.where)) if fields.test_groups else problem


def _scoring(fields: _Fields, where: str) -> Scoring:
    """As at the IOI, a subtask gives its points times the lowest outcome of its tests."""
    examples = (ScoredTest(f"sample/{n}", 0.0) for n, _ in enumerate(fields.examples, 1))
    groups = [TestGroup("sample", tuple(examples), 0.0, counts=False)]
    numbers = set(range(1, len(fields.test_cases) + 1))
    for group in fields.test_groups:
        if not (group.tests and numbers.issuperset(group.tests) and 0 <= group.points < math.inf):
            raise UpsolveError(
                f"{where}: the test group {group.name!r} needs points from 0 up, and tests from 1"
                f" to {len(numbers)}."
            )
        tests = tuple(ScoredTest(f"secret/{n}", group.points) for n in group.tests)
        groups.append(TestGroup(f"secret/{group.name}", tests, group.points, "min", stops=True))
    names = tuple(group.name for group in groups[1:])
    if len(set(names)) < len(names):
        raise UpsolveError(f"{where}: two test groups have the same name.")
    full = round(math.fsum(group.max_score for group in groups), 9)
    return Scoring(TestGroup("", tuple(groups), full), names)


def _special_judge(code: str, row: Row, cache: Cache) -> Checker:
    if not code.strip():
        raise UpsolveError(f"{row.where}: `type` is spj, but `spj_code` is empty.")
    testlib = re.search(r'^[ \t]*#\s*include\s*[<"].*testlib\.h', code, re.MULTILINE)
    program = {"checker.cpp": cache.put(code.encode())}
    return Validator("testlib" if testlib else "icpc-eval", (program,))
