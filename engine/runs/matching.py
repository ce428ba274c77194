"""How stored problems, and those that a file only names, are matched with a data set's."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from upsolve.data.identity import problem_key
from upsolve.data.problems import Problem
from upsolve.data.runs import Entry
from upsolve.engine.benchmarks.base import Benchmark, P
from upsolve.store.problems import ProblemState

WITHOUT_DATA = "it was imported without its data"
STATEMENT_HASH = "statement_hash"  # in the `origin` of a problem that was imported from a table

Named = TypeVar("Named", Problem, Entry)


def placeholder(kind: type[P], heading: Problem) -> P:
    """A problem that can be listed and scored, but not judged."""
    fields: dict[str, Any] = _required_fields(kind) | asdict(heading)
    fields["unsupported"] = WITHOUT_DATA
    return kind(**fields)


@functools.cache
def _required_fields(kind: type[Problem]) -> dict[str, Any]:
    fields = msgspec.inspect.type_info(kind).fields  # type: ignore[attr-defined]
    return {field.name: _empty(field.type) for field in fields if field.required}


def _empty(kind: msgspec.inspect.Type) -> object:
    match kind:
        case msgspec.inspect.LiteralType(values=values):
            return values[0]
        case msgspec.inspect.StrType():
            return ""
        case msgspec.inspect.CollectionType():
            return ()
    return 0


def statement_keys(states: Mapping[str, ProblemState]) -> dict[str, str]:
    """By id, the keys of those stored problems that have a statement."""
    return {
        id: state.key
        for id, state in states.items()
        if state.key != problem_key(Problem(id=id, title="", statement=""))
    }


def statement_hash(problem: Problem) -> str:
    """The key of what the model was asked. Empty for an imported problem whose file has none."""
    if problem.statement:
        return problem_key(problem)
    return str(problem.origin.get(STATEMENT_HASH, ""))


def is_reworded(asked: Problem, current: Problem) -> bool:
    return statement_hash(asked) not in ("", problem_key(replace(current, id=asked.id)))


def has_same_tests(benchmark: Benchmark[Any], stored: Problem, current: Problem) -> bool:
    """Whether a stored problem has the tests and limits of one that has not been prepared."""
    current = msgspec.json.decode(msgspec.json.encode(current), type=type(stored))  # as if stored
    ignored = *Problem.__struct_fields__, *benchmark.preparation.measured_fields(current)
    names = (name for name in stored.__struct_fields__ if name not in ignored)
    return all(getattr(stored, name) == getattr(current, name) for name in names)


def match_problems(
    benchmark: Benchmark[Any], headings: Sequence[Problem | Entry], problems: Sequence[Named]
) -> dict[str, Named]:
    """By a file's ids, the problems that they mean. Some files know a problem only by its title."""
    plain_id = benchmark.answer_files.plain_id
    by_id = {plain_id(problem.id): problem for problem in problems}
    by_id |= {problem.id: problem for problem in problems}
    uses: Counter[str] = Counter()
    by_title = {}
    for problem in problems:
        uses[problem.title] += 1
        use = uses[problem.title]
        by_title[problem.title if use == 1 else f"{problem.title}#{use}"] = problem
    return {
        id: match
        for id in (heading.id for heading in headings)
        if (match := by_id.get(id) or by_id.get(plain_id(id)) or by_title.get(id))
    }
