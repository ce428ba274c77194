"""What the three tasks share: the test sets' rows, answers made elsewhere, and the rules."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias

from msgspec import Struct

from upsolve.data.complexity import parse_class
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem, with_unique_ids
from upsolve.data.readers.answers import Answer, parse_answer
from upsolve.data.readers.rows import Row, read_rows
from upsolve.engine.benchmarks.base import Benchmark, P
from upsolve.engine.benchmarks.parts import AnswerFiles, Defaults

Axis: TypeAlias = Literal["time", "space"]
AXES: tuple[Axis, ...] = ("time", "space")

RULES = """\
Count by these rules:
- Take the worst case over every input of the right types on which the program does not crash,
  even inputs that break the statement's other constraints.
- Reading a line with input() costs no time and no memory, but whatever is done with the line
  afterwards counts. Holding the line is O(1) space; a list made from it is O(n).
- Printed output counts as memory.
- CPython's own optimisations apply, so allow for them.
"""


class Test(Struct):
    input: str
    output: str


class Tests(Struct):
    public_tests: list[Test] = []
    private_tests: list[Test] = []
    generated_tests: list[Test] = []


class Fields(Struct):
    """One class of one problem, with a human solution in that class."""

    solution_id: str
    problem_name: str
    description: str
    solution_code: str
    dataclass_code: str = ""
    inputs_example: str = ""
    tests: Tests | None = None
    time_complexity_inferred: str | None = None
    space_complexity_inferred: str | None = None
    time_curve_coefficient: float | None = None
    space_curve_coefficient: float | None = None
    problem_time_curve_coefficient_list: list[float | None] | None = None
    problem_space_curve_coefficient_list: list[float | None] | None = None

    def label(self, axis: Axis) -> str:
        label = self.time_complexity_inferred if axis == "time" else self.space_complexity_inferred
        return (label or "").strip()

    def coefficient(self, axis: Axis) -> float | None:
        own = self.time_curve_coefficient if axis == "time" else self.space_curve_coefficient
        return own if own is not None and math.isfinite(own) else None

    def human_coefficients(self, axis: Axis) -> tuple[float, ...]:
        listed = getattr(self, f"problem_{axis}_curve_coefficient_list") or ()
        return tuple(sorted(x for x in listed if x is not None and math.isfinite(x)))


class _Message(Struct):
    body: str | None = None


class _Origin(Struct):
    sample: int = 0


class _Saved(Struct):
    """A line of the original's eval_results, or a reply that names its row in the same way."""

    solution_id: str
    dialog: list[_Message] = []
    raw: _Origin | None = None
    reply: str | None = None
    infered_complexity: str | None = None  # spelled as the original does
    solution_code: str | None = None
    code_content: str | None = None
    task: str = ""
    axis: str = ""


class BigODefaults(Defaults["BigO[Any]"]):
    def data(self) -> str:
        axis = self.benchmark.option("axis") or "time"
        return f"hf:facebook/BigOBench:{axis}_complexity_test_set"

    def variant(self, problems: Sequence[Any]) -> dict[str, str | bool]:
        return {"axis": problems[0].axis} if problems else {}

    def paper(self) -> dict[str, object]:
        sampling = {"temperature": 0.8, "top_p": 0.95, "max_tokens": 16384}
        return {"samples": 20, "attempts": 1, **sampling}


class BigOAnswerFiles(AnswerFiles["BigO[Any]"]):
    def check_imported(self, problem: Problem) -> None:
        if not (problem.categories and parse_class(problem.categories[0])):
            raise UpsolveError("`categories` must start with the row's complexity class.")

    def read(self, path: Path) -> Iterator[Answer]:
        """Read answers in sample order, which all@k needs. The original saves them unordered."""
        numbered = [found for row in read_rows(path) if (found := self._answer(row))]
        return (answer for _, answer in sorted(numbered, key=lambda pair: pair[0]))

    def _answer(self, row: Row) -> tuple[int, Answer] | None:
        if row.has("problem") or not row.has("solution_id"):
            return 0, parse_answer(row)
        saved, axis = row.parse(_Saved), self.benchmark.option("axis")
        if saved.task not in ("", self.benchmark.task) or (axis and saved.axis not in ("", axis)):
            return None
        name, number = saved.solution_id, saved.raw.sample if saved.raw else 0
        if saved.raw or name.count("_") == 2:
            name = name.rpartition("_")[0] or name
        reply = (saved.dialog[-1].body or "") if saved.dialog else saved.reply
        texts = reply, saved.infered_complexity, saved.solution_code, saved.code_content
        if (text := next((text for text in texts if text is not None), None)) is None:
            raise UpsolveError(
                f"{row.where}: the answer has no `dialog`, `reply` or `solution_code`."
            )
        return number, Answer(name, text, reply is None, None, row.where, row.fields)


class BigO(Benchmark[P]):
    """Base of the three tasks. A problem is one row of the test set.

    Its title names the original's problem, and its category is the complexity class.
    """

    task: ClassVar[str]  # the original's name
    defaults_type = BigODefaults
    answer_files_type = BigOAnswerFiles

    @abstractmethod
    def problem(self, row: Fields, axis: Axis, where: str) -> P: ...

    def read(self, data: Path) -> Iterator[P]:
        return with_unique_ids(self._problems(data))

    def _problems(self, data: Path) -> Iterator[P]:
        wanted = self.option("axis")
        seen: set[Axis] = set()
        for found in read_rows(data, lambda row: row.has("solution_id", "description")):
            row = found.parse(Fields)
            axes = [axis for axis in AXES if row.label(axis)]
            if not axes:
                raise UpsolveError(
                    f"{found.where}: the row has neither `time_complexity_inferred` nor "
                    "`space_complexity_inferred`."
                )
            seen.update(axes)
            if not wanted and len(seen) > 1:
                raise UpsolveError(
                    f"{found.where}: the data has classes for both time and space.",
                    "Choose one with --axis.",
                )
            for axis in axes:
                if wanted not in ("", axis):
                    continue
                if parse_class(row.label(axis)) is None:
                    raise UpsolveError(
                        f"{found.where}: {row.label(axis)[:80]!r} is not a complexity class."
                    )
                yield self.problem(row, axis, found.where)
        if wanted and wanted not in seen:
            raise UpsolveError(
                f"{data} has no {wanted} classes.", "Leave out --axis, or give the other test set."
            )
