"""Rows of open-r1/codeforces, with their checkers and generated tests."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.problems import Checker, ContestProblem, Tokens, Validator
from upsolve.data.readers.contest.common import cases
from upsolve.data.readers.contest.statements import sections
from upsolve.data.readers.contest.training.problems import training_problem
from upsolve.data.readers.contest.training.suites import Suite
from upsolve.data.readers.rows import Row, read_rows

# Calls the row's checker as open-r1 does, and answers as testlib would. A checker that raises on
# an output, but accepts the expected one, has met a malformed output and is not at fault.
_ADAPTER = """\
import contextlib, io, os, runpy, sys

def accepts(test, expected, actual):
    for name, path in (("correct_output.txt", expected), ("solution_output.txt", actual)):
        with open(path, "rb") as source, open(name, "wb") as copy:
            copy.writelines(line.replace(b"\\r", b"") for line in source if line.strip(b"\\r\\n"))
    checker = os.path.join(os.path.dirname(os.path.abspath(__file__)), "checker.txt")
    sys.argv = [checker, test, "correct_output.txt", "solution_output.txt"]
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
        runpy.run_path(checker, run_name="__main__")
    return printed.getvalue().split()[-1:] in (["1"], ["100"], ["1.0"], ["100.0"])

test, actual, expected = sys.argv[1:]
try:
    accepted = accepts(test, expected, actual)
except Exception:
    if not accepts(test, expected, expected):
        raise
    accepted = False
sys.exit(0 if accepted else 1)
"""


class _Test(Struct):
    input: str
    output: str

    def pair(self) -> tuple[str, str]:
        return self.input.replace("\r", ""), self.output.replace("\r", "")


class _Fields(Struct):
    description: str | None
    id: str = ""
    title: str = ""
    input_format: str = ""
    output_format: str = ""
    interaction_format: str = ""
    note: str = ""
    time_limit: float = 0
    memory_limit: float = 0
    rating: int = 0
    tags: tuple[str, ...] = ()
    examples: tuple[_Test, ...] = ()
    official_tests: tuple[_Test, ...] = ()
    executable: bool = True
    generated_checker: str = ""
    input_mode: str = "stdio"


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    examples = tuple(map(_Test.pair, fields.examples))
    shown = {test_input.strip() for test_input, _ in examples}
    pairs = list(map(_Test.pair, fields.official_tests)) or list(examples)
    tests = (
        *cases(
            "example", (pair for pair in pairs if pair[0].strip() in shown), cache, example=True
        ),
        *cases("official", (pair for pair in pairs if pair[0].strip() not in shown), cache),
    )
    checker: Checker = Tokens(any_case_yes_no=True)
    if fields.generated_checker.strip():
        files = {"main.py": _ADAPTER, "checker.txt": fields.generated_checker}
        checker = Validator(
            "testlib", ({name: cache.put(files[name].encode()) for name in files},), adapted=True
        )
    problem = training_problem(
        sections(
            fields.description or "",
            input=fields.input_format,
            output=fields.output_format,
            interaction=fields.interaction_format,
            note=fields.note,
        ),
        Suite(tests, checker),
        id=fields.id,
        title=fields.title,
        time_limit=fields.time_limit,
        memory_limit=fields.memory_limit,
        categories=fields.tags,
        difficulty=str(fields.rating or ""),
        examples=examples,
        prelude=False,
        io_files=("input.txt", "output.txt") if fields.input_mode.lower() == "file" else None,
    )
    if fields.interaction_format.strip():
        return replace(problem, skipped="It is interactive, and the data set has no interactor.")
    if not fields.executable:
        return replace(problem, skipped="The data set marks it as not executable.")
    return problem


def with_generated_tests(problem: ContestProblem, data: Path, cache: Cache) -> ContestProblem:
    """Add the tests of its contest's file, if that lies with the data as it does on the Hub."""
    contest = problem.id.partition("/")[0]
    folder = data if data.is_dir() else data.parent
    name = f"test_cases_{contest.zfill(4)}.parquet"
    places = folder, folder / "generated_tests", folder.parent / "generated_tests"
    path = next((place / name for place in places if (place / name).is_file()), None)
    if not (contest.isdecimal() and path):
        return problem
    rows = (row for row in read_rows(path) if row.fields.get("problem_id") == problem.id)
    generated = cases("generated", (row.parse(_Test).pair() for row in rows), cache)
    return replace(problem, tests=problem.tests + generated)
