"""Rows of DeepMind's CodeContests."""

import math
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.problems import ContestProblem, Solution, Tokens
from upsolve.data.readers.contest.common import (
    DEFAULT_MEMORY_MB,
    DEFAULT_TIME_S,
    cases,
    default_note,
)
from upsolve.data.readers.contest.statements import split_limits, without_examples
from upsolve.data.readers.rows import Row
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict

MAX_SOLUTIONS = 3  # of the right ones, and of the wrong ones; a row can have thousands

_PYTHON_2 = 1
_LANGUAGES = {2: ("cpp", "cpp"), 3: ("python", "py"), 4: ("java", "java")}
_DIFFICULTIES = {1: "easy", 2: "medium", 3: "hard", 4: "harder", 5: "hardest"}
_FAILURES = (Verdict.WA, Verdict.TLE, Verdict.MLE, Verdict.OLE, Verdict.RE, Verdict.CE)


class _Tests(Struct, frozen=True):
    input: tuple[str, ...] = ()
    output: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.input) != len(self.output):
            raise ValueError("`input` and `output` differ in length")

    def pairs(self) -> tuple[tuple[str, str], ...]:
        return tuple(zip(self.input, self.output, strict=True))


class _Programs(Struct, frozen=True):
    language: tuple[int, ...] = ()
    solution: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.language) != len(self.solution):
            raise ValueError("`language` and `solution` differ in length")


class _Duration(Struct, frozen=True):
    seconds: float = 0
    nanos: float = 0


class _Fields(Struct):
    name: str
    description: str
    id: str = ""
    public_tests: _Tests = _Tests()
    private_tests: _Tests = _Tests()
    generated_tests: _Tests = _Tests()
    solutions: _Programs = _Programs()
    incorrect_solutions: _Programs = _Programs()
    time_limit: _Duration = _Duration()
    memory_limit_bytes: int = 0
    difficulty: int = 0
    cf_rating: int = 0
    cf_tags: tuple[str, ...] = ()
    input_file: str = ""
    output_file: str = ""


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    seconds = fields.time_limit.seconds + fields.time_limit.nanos / 1e9
    public = fields.public_tests.pairs()
    page, _ = split_limits(fields.description)
    statement = without_examples(page, public)
    tests = (
        *cases("public", public, cache, example=True),
        *cases("private", fields.private_tests.pairs(), cache),
        *cases("generated", fields.generated_tests.pairs(), cache),
    )
    return ContestProblem(
        id=fields.id.strip() or fields.name.strip(),
        title=fields.name.strip(),
        statement=statement,
        categories=tuple(filter(None, fields.cf_tags)),
        difficulty=str(fields.cf_rating or _DIFFICULTIES.get(fields.difficulty, "")),
        solutions=(
            *islice(_solutions(fields.solutions, cache, correct=True), MAX_SOLUTIONS),
            *islice(_solutions(fields.incorrect_solutions, cache, correct=False), MAX_SOLUTIONS),
        ),
        notes=tuple(_notes(fields)),
        skipped="" if tests else "The data set has no tests for it.",
        unsupported=_unsupported(fields),
        time_limit=seconds or DEFAULT_TIME_S,
        memory_mb=_memory_mb(fields.memory_limit_bytes) or DEFAULT_MEMORY_MB,
        tests=tests,
        checker=Tokens(ignore_case=True, absolute=1e-5),
        examples=public if statement != page else (),  # else the statement still shows them
    )


def _memory_mb(size: int) -> int:
    # The data set wrote a judge's "256 megabytes" as 256,000,000.
    return size // 10**6 if size % 10**6 == 0 else math.ceil(size / 2**20)


def _solutions(programs: _Programs, cache: Cache, *, correct: bool) -> Iterator[Solution]:
    for number, (key, code) in enumerate(zip(programs.language, programs.solution, strict=True), 1):
        if key in _LANGUAGES:
            language, suffix = _LANGUAGES[key]
            digest = cache.put(code.encode())
            if correct:
                yield Solution(f"solutions/{number}.{suffix}", language, digest)
            else:
                name = f"incorrect_solutions/{number}.{suffix}"
                yield Solution(name, language, digest, _FAILURES, (Verdict.AC, *_FAILURES))


def _notes(fields: _Fields) -> Iterator[str]:
    if fields.time_limit == _Duration():
        yield default_note("time", f"{DEFAULT_TIME_S:g} s")
    if not fields.memory_limit_bytes:
        yield default_note("memory", f"{DEFAULT_MEMORY_MB} MB")
    if python2 := (fields.solutions.language + fields.incorrect_solutions.language).count(
        _PYTHON_2
    ):
        yield f"skipped {count(python2, 'solution')} in Python 2"


def _unsupported(fields: _Fields) -> str:
    if fields.input_file or fields.output_file:
        return "problems that read or write named files are not supported"
    if "interactive" in fields.cf_tags:
        return "it is interactive, and the data set has no interactor"
    return ""
