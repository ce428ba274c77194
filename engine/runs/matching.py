"""Problems that a file only names, and how they are matched with a data set's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict

from upsolve.data.identity import problem_key
from upsolve.data.problems import Problem
from upsolve.data.runs import Entry
from upsolve.engine.benchmarks.base import Benchmark, P
from upsolve.store.problems import ProblemState

WITHOUT_DATA = "it was imported without its data"

Named = TypeVar("Named", Problem, Entry)


def placeholder(kind: type[P], heading: Problem) -> P:
    """A problem that can be listed and scored, but not judged."""
    fields: dict[str, Any] = asdict(heading) | {"unsupported": WITHOUT_DATA}
    for field in msgspec.inspect.type_info(kind).fields:  # type: ignore[attr-defined]
        if field.required and field.name not in fields:
            fields[field.name] = _empty(field.type)
    return kind(**fields)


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
