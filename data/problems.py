"""Problems, as every reader yields them. Bulky content is named by its digest in the cache."""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.scoring import Scoring
from upsolve.data.verdicts import Verdict

Digest: TypeAlias = str
Convention: TypeAlias = Literal["icpc-eval", "testlib", "kattis", "cms"]


class GroupExpectation(Struct, frozen=True, omit_defaults=True):
    """What one of a jury's programs should earn on one group of tests. Empty means anything."""

    group: str
    required: tuple[Verdict, ...] = ()
    permitted: tuple[Verdict, ...] = ()
    score: tuple[float, float] | None = None


class Solution(Struct, frozen=True, omit_defaults=True):
    """One of a data set's own programs, and what it should earn."""

    name: str
    language: str
    code: Digest
    required: tuple[Verdict, ...] = (Verdict.AC,)  # some test must get one of these
    permitted: tuple[Verdict, ...] = (Verdict.AC,)  # every test must get one of these
    timed: bool = True  # whether a derived time limit has to allow for it
    # The rest is for problems with points.
    score: tuple[float, float] | None = None  # the least and the most
    partial: bool = False  # it is accepted, with less than full marks
    jury_rejects: bool = False
    groups: tuple[GroupExpectation, ...] = ()

    @property
    def sets_time_limit(self) -> bool:
        return self.accepted and self.timed

    @property
    def accepted(self) -> bool:
        return self.permitted == (Verdict.AC,)

    @property
    def expected(self) -> str:
        """The expected verdicts as text. To a jury, MLE and OLE are kinds of RE."""
        if self.partial:
            return Verdict.PARTIAL
        verdicts = self.required or self.permitted
        named = [verdict for verdict in verdicts if verdict not in (Verdict.MLE, Verdict.OLE)]
        return "/".join(named or self.required)

    def fits(self, seen: set[Verdict]) -> bool:
        required = not self.required or not seen.isdisjoint(self.required)
        permitted = {
            *self.permitted,
            *([] if self.accepted and not self.score else [Verdict.PARTIAL]),
        }
        return bool(seen) and required and seen <= permitted


class Problem(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What all benchmarks' problems have in common."""

    id: str
    title: str
    statement: str  # without limits and examples, so that changing those keeps the run
    categories: tuple[str, ...] = ()
    difficulty: str = ""
    date: str = ""
    origin: dict[str, str | int] = {}  # fields of its row that only exports need
    solutions: tuple[Solution, ...] = ()
    notes: tuple[str, ...] = ()  # what the reader passed over, for `check` to report
    skipped: str = ""  # why it cannot run on this machine; its samples are ENV
    unsupported: str = ""  # why it cannot be judged; choosing such a problem is refused
    max_score: float | None = None  # full marks, if it has points
    # The statement as release 0.1.0 read it, where that differs. `DataSet` takes it out again.
    released_statement: str | None = None


P = TypeVar("P", bound=Problem)


def with_unique_ids(problems: Iterable[P]) -> Iterator[P]:
    """Give the second problem with some id the suffix `#2`, and so on."""
    uses: dict[str, int] = {}
    for problem in problems:
        name = own = problem.id.strip()
        while name in uses:
            uses[own] += 1
            name = f"{own}#{uses[own]}"
        uses[name] = 1
        yield replace(problem, id=name)


class Tokens(Struct, frozen=True, tag="Tokens", omit_defaults=True):
    """Compare words. With a tolerance, numbers match within either one."""

    ignore_case: bool = False
    exact_space: bool = False
    absolute: float | None = None
    relative: float | None = None
    any_case_yes_no: bool = False
    by_line: bool = False  # the words must also be on the same lines


class TolerantTokens(Struct, frozen=True, tag="TolerantTokens", omit_defaults=True):
    """Compare words as training sets need: reals within 1e-5, and integers exactly."""

    reals: bool = False  # whether some expected output has one, so a whole number may be one too
    lines: Literal["", "nonblank", "all"] = ""  # those that must also match, one for one


class Lines(Struct, frozen=True, tag="Lines"):
    """Compare trimmed lines, as text or else as rows of exact decimals."""


class ReturnValue(Struct, frozen=True, tag="ReturnValue", omit_defaults=True):
    """Call `function` with one JSON argument per input line, and compare what it returns."""

    function: str  # if empty, it is the one that the class Solution offers
    lenient: bool = False  # reals match within 1e-5, and tuples count as lists at every depth
    integer_keys: bool = False  # restore them in a first argument, as JSON made them text
    maybe_wrapped: bool = False  # the expected value in a list of one is right too


class Asserts(ReturnValue, frozen=True, tag="Asserts"):
    """Run each test's input as Python statements after the answer. None may raise."""

    is_method: bool = False  # of Solution, which the statements call as `candidate`


class Validator(Struct, frozen=True, tag="Validator", omit_defaults=True):
    """The data set's own checking programs, each as its files by name. All must accept."""

    convention: Convention
    programs: tuple[dict[str, Digest], ...]
    args: tuple[str, ...] = ()
    interactive: bool = False  # the first program talks to the answer
    passes: int = 1  # the most times that it may have the answer run on one test
    processes: int = 1  # of the answer, which a manager in CMS's convention talks to
    fifo_paths: bool = False  # each of those also gets its two FIFOs as arguments
    adapted: bool = False  # our own adapter calls it, so its convention needs no trying
    swapped: bool = False  # it takes the answer and the output in the other order
    percent: bool = False  # testlib's points are percentages of the test's worth
    then: Tokens | None = None  # compares what an interactor wrote with the answer


Checker: TypeAlias = Tokens | TolerantTokens | Lines | ReturnValue | Asserts | Validator


class Case(Struct, frozen=True, omit_defaults=True):
    """One test."""

    name: str
    input: Digest
    answer: Digest
    example: bool = False  # public, so feedback may quote it
    checker: Checker | None = None  # where it differs from the problem's


class IncludedCode(Struct, frozen=True, omit_defaults=True):
    """The jury's files that an answer in one language is built with, such as an IOI grader."""

    files: dict[str, Digest]
    answer: str = ""  # the file name that they expect the answer to have
    main: str = ""  # the one that starts the program, unless the answer does
    functions: tuple[str, ...] = ()  # those of the answer that it calls
    starter_code: str = ""


class TimeRule(Struct, frozen=True, omit_defaults=True):
    """The slowest accepted solution times `factor`, rounded up to a multiple of `step_s`."""

    factor: float
    step_s: float = 1.0
    # Since 2025-09: by what factor a program that is too slow must exceed the limit.
    tle_margin: float | None = None


class ContestProblem(Problem, frozen=True, kw_only=True, omit_defaults=True):
    time_limit: float | TimeRule  # CPU seconds a test, or how to derive them
    memory_mb: int
    output_mb: int = 64
    tests: tuple[Case, ...]  # examples first
    checker: Checker = Tokens()
    examples: tuple[tuple[str, str], ...] = ()  # input and output to show after the statement
    starter_code: str = ""
    prelude: bool | None = None  # None leaves it to `has_prelude`
    apps_style: bool = False  # Python may `return` at its top level, and use APPS's imports
    io_files: tuple[str, str] | None = None  # which stand in for standard input and output
    default_limits: tuple[Literal["time", "memory"], ...] = ()  # those that its row does not state
    scoring: Scoring | None = None
    included: dict[str, IncludedCode] = {}  # by language, or "default" for any other
    # What contestants get in place of a grader and tests that hold secrets.
    sample_graders: dict[str, IncludedCode] | None = None
    sample_tests: tuple[Case, ...] = ()

    def included_for(self, language: str) -> IncludedCode | None:
        return self.included.get(language) or self.included.get("default")

    def takes(self, language: str) -> bool:
        return not self.included or bool(self.included_for(language))

    @property
    def has_prelude(self) -> bool:
        """Whether a Python program starts with LiveCodeBench's imports and recursion limit.

        LiveCodeBench's own problems are told by their checkers, which is all that format 1 stored.
        Setting the field on them would change their hash, and so clear their verdicts.
        """
        if self.prelude is None:
            return isinstance(self.checker, Lines | ReturnValue)
        return self.prelude
