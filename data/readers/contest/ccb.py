"""Rows of the Competitive-Coding-Benchmark, which are pages of the CSES problem set."""

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.problems import ContestProblem
from upsolve.data.readers.contest.common import SECONDS, cases, mebibytes, quantity
from upsolve.data.readers.contest.statements import sections, split_limits, without_examples
from upsolve.data.readers.rows import Row

_ABSENT = "Not found"


class _Test(Struct):
    input: str
    output: str

    def pair(self) -> tuple[str, str]:
        # The data set trimmed its tests, and a program may rely on the last line's end.
        return self.input.removesuffix("\n") + "\n", self.output


class _Fields(Struct):
    title: str
    problem_statement: str
    time_limit: str | float
    memory_limit: str | float
    id: str = ""
    category: str = ""
    input: str = ""
    output: str = ""
    constraints: str = ""
    example: _Test | None = None
    test_cases: tuple[_Test, ...] = ()


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    example = fields.example
    shown = example and not {example.input, example.output} & {_ABSENT} and example.output
    examples = (example.pair(),) if example and shown else ()
    return ContestProblem(
        id=fields.id.strip() or fields.title.strip(),
        title=fields.title.strip(),
        statement=without_examples(_statement(fields), examples),
        categories=(fields.category.strip() or "Uncategorized",),
        time_limit=quantity(fields.time_limit, SECONDS, row.where),
        memory_mb=mebibytes(fields.memory_limit, row.where),
        tests=cases("sample", examples, cache, example=True)
        + cases("secret", map(_Test.pair, fields.test_cases), cache),
        examples=examples,
    )


def _statement(fields: _Fields) -> str:
    page, _ = split_limits(fields.problem_statement)
    parts = {"input": fields.input, "output": fields.output, "constraints": fields.constraints}
    missing = {
        name: text
        for name, text in parts.items()
        if text.strip() != _ABSENT and _normalized(text) not in _normalized(page)
    }
    return sections(page, **missing)


def _normalized(text: str) -> str:
    return "".join(text.lower().split())
