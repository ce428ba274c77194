"""Which of a data set's problems a command is about."""

from collections.abc import Sequence
from typing import TypeVar

from upsolve.data.config import CommandOptions
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.suggestions import suggest
from upsolve.data.text import clip

P = TypeVar("P", bound=Problem)

_MOST_NAMED = 20


def select(problems: Sequence[P], command: CommandOptions, source: str) -> list[P]:
    chosen = list(problems)
    if command.problems:
        known = {problem.id for problem in chosen}
        ids = {id for given in command.problems for id in _split_ids(given, known, source)}
        chosen = [problem for problem in chosen if problem.id in ids]
    if command.categories:
        names = {name.casefold(): name for problem in problems for name in problem.categories}
        for category in command.categories:
            if category.casefold() not in names:
                raise UpsolveError(
                    f"{source} has no category {category!r}.", suggest(category, names.values())
                )
        wanted = {category.casefold() for category in command.categories}
        chosen = [
            problem for problem in chosen if wanted & set(map(str.casefold, problem.categories))
        ]
    chosen = chosen[: command.limit]
    if problems and not chosen:  # a shard may have none to begin with
        raise UpsolveError(f"No problem in {source} fits these options.")
    return chosen


def supported(problems: Sequence[P], named: bool, notices: list[str]) -> list[P]:
    """Leave out, by name, those that cannot be judged. Raise if they were `named`, or are all."""
    refused = [problem for problem in problems if problem.unsupported]
    reasons = [
        f"Problem {problem.id} cannot be judged: {problem.unsupported}." for problem in refused
    ]
    if refused and (named or len(refused) == len(problems)):
        hint = "Choose the others with --problems." if len(refused) < len(problems) else ""
        raise UpsolveError("\n".join(reasons[:_MOST_NAMED]), hint)
    notices += [f"{reason} It is left out." for reason in reasons[:_MOST_NAMED]]
    if more := [problem.id for problem in refused[_MOST_NAMED:]]:
        notices.append(f"Also left out, as they cannot be judged: {clip(', '.join(more), 500)}.")
    return [problem for problem in problems if not problem.unsupported]


def _split_ids(given: str, known: set[str], source: str) -> list[str]:
    """Ids are separated by commas, but a title may hold one too."""
    parts, ids = given.split(","), []
    while parts:
        joined = ((n, ",".join(parts[:n]).strip()) for n in range(min(len(parts), 8), 0, -1))
        size, name = next((pair for pair in joined if pair[1] in known), (1, parts[0].strip()))
        if name and name not in known:
            raise UpsolveError(f"{source} has no problem {name!r}.", suggest(name, known))
        ids.append(name)
        del parts[:size]
    return ids


def refuse_unsupported(problems: Sequence[Problem]) -> None:
    supported(problems, True, [])
