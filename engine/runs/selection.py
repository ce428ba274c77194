"""Which problems a command is about, among those of a data set or of stored runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from upsolve.data.command_options import CHOICES, OPTIONS, CommandOptions
from upsolve.data.dates import iso_date
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.runs import Entry, Run
from upsolve.data.suggestions import did_you_mean, suggest
from upsolve.data.text import clip, count
from upsolve.store import Store, command_for

P = TypeVar("P", bound=Problem | Entry)

_MOST_NAMED = 20


def select(
    problems: Sequence[P],
    command: CommandOptions,
    source: str,
    notices: list[str],
    *,
    is_stored: bool = False,
) -> list[P]:
    """A stored run may lack a problem that is to be excluded. A data set may not."""
    chosen, known = list(problems), {problem.id for problem in problems}
    if command.problems:
        ids = _ids(command.problems, known, source)
        chosen = [problem for problem in chosen if problem.id in ids]
    if command.exclude:
        ids = _ids(command.exclude, known, source, notices if is_stored else None)
        chosen = [problem for problem in chosen if problem.id not in ids]
    if command.categories:
        values = (name for problem in problems for name in problem.categories)
        wanted = _values(command.categories, values, "category", source)
        chosen = [
            problem for problem in chosen if wanted & set(map(str.casefold, problem.categories))
        ]
    if command.difficulties:
        names = [name.strip() for given in command.difficulties for name in given.split(",")]
        wanted = _values(names, (problem.difficulty for problem in problems), "difficulty", source)
        chosen = [problem for problem in chosen if problem.difficulty.casefold() in wanted]
    if chosen and (command.from_date or command.to_date):
        chosen = _within_dates(chosen, command, source, notices)
    chosen = chosen[: command.limit]
    if problems and not chosen:  # a shard may have none to begin with
        raise UpsolveError(f"No problem in {source} fits these options.", _contents(problems))
    return chosen


def choice_flags(command: CommandOptions) -> list[str]:
    """The words of a command line that choose the same problems."""
    words = []
    for name in CHOICES:
        given = getattr(command, name)
        for value in given if isinstance(given, tuple) else filter(None, [given]):
            words += [OPTIONS[name].flag, str(value)]
    return words


def show_chosen(store: Store, runs: Sequence[Run], command: CommandOptions) -> list[str]:
    """Have the store read only the chosen problems of these runs. Return what to tell the user."""
    notices: list[str] = []
    if choice_flags(command):
        entries = {run.id: store.problems.entries(run.id) for run in runs}
        every = [entry for of_run in entries.values() for entry in of_run]
        source = f"Run {runs[0].id}" if len(runs) == 1 else "This set of runs"
        chosen = set(select(list(dict.fromkeys(every)), command, source, notices, is_stored=True))
        shown = {run: [e.id for e in of_run if e in chosen] for run, of_run in entries.items()}
        if empty := [run for run, ids in shown.items() if not ids]:
            message = f"No problem in run {empty[0]} fits these options."
            raise UpsolveError(message, _contents(entries[empty[0]]))
        store.problems.show_only(shown)
    return notices


def unchosen_notices(
    store: Store, run: Run, chosen: frozenset[str], command: CommandOptions
) -> Iterator[str]:
    """A run's scores are over all that it holds, which may be more than a command chose."""
    if (flags := choice_flags(command)) and (more := store.problems.states(run.id).keys() - chosen):
        yield (
            f"Run {run.id} also holds {count(len(more), 'other problem')}, and its scores include"
            f" them. To score this choice alone: {command_for(store.path, 'score', run.id, *flags)}"
        )


def _ids(
    given: Iterable[str], known: set[str], source: str, notices: list[str] | None = None
) -> set[str]:
    """Ids are separated by commas, but a title may hold one too. With `notices`, none is wrong."""
    ids = set()
    for text in given:
        parts = text.split(",")
        while parts:
            joined = ((n, ",".join(parts[:n]).strip()) for n in range(min(len(parts), 8), 0, -1))
            size, name = next((pair for pair in joined if pair[1] in known), (1, parts[0].strip()))
            if name and name not in known:
                if notices is None:
                    raise UpsolveError(f"{source} has no problem {name!r}.", suggest(name, known))
                notices.append(f"{source} has no problem {name!r} to exclude.")
            ids.add(name)
            del parts[:size]
    return ids


def _values(given: Sequence[str], values: Iterable[str], kind: str, source: str) -> set[str]:
    known = {value.casefold(): value for value in values if value}
    for name in given:
        if name.casefold() not in known:
            near = did_you_mean(repr(name), map(repr, known.values()))
            listed = clip(", ".join(sorted(known.values())), 500) or "none"
            raise UpsolveError(
                f"{source} has no {kind} {name!r}.", f"{near} It has: {listed}.".strip()
            )
    return set(map(str.casefold, given))


def _within_dates(
    problems: list[P], command: CommandOptions, source: str, notices: list[str]
) -> list[P]:
    """A problem that is dated only by its month or year needs all of that to be in the range."""
    first, last = str(command.from_date or "0000"), str(command.to_date or "9999-99")
    if first > last:
        raise UpsolveError(f"--from-date {first} is after --to-date {last}.")
    within, unsure = [], []
    for problem in problems:
        if not (day := iso_date(problem.date)) and problem.date:
            raise UpsolveError(
                f"{source}: the date of problem {problem.id} is {problem.date!r}.",
                "To choose by date, write it with the year first, as 2024-08-31.",
            )
        earliest, latest = day + "0000-01-01"[len(day) :], day + "9999-12-31"[len(day) :]
        if day and first <= earliest and latest <= last:
            within.append(problem)
        elif first <= latest and earliest <= last:
            unsure.append(problem)
    if within and unsure:
        notices.append(
            f"Left out {count(len(unsure), 'problem')} with no date, or none exact enough, such as"
            f" {unsure[0].id}."
        )
    return within


def _contents(problems: Sequence[Problem | Entry]) -> str:
    days = sorted(filter(None, (iso_date(problem.date) for problem in problems)))
    levels = Counter(problem.difficulty for problem in problems if problem.difficulty)
    listed = clip(", ".join(f"{name} ({number:,})" for name, number in levels.most_common()), 300)
    dates = f"dates from {days[0]} to {days[-1]}" if days else "no dates"
    difficulties = f"the difficulties {listed}" if levels else "no difficulties"
    return f"It has {count(len(problems), 'problem')}, with {dates} and {difficulties}."


def unsupported_notices(problems: Sequence[Problem], named: bool) -> list[str]:
    """Name those that cannot be judged. Raise if they were `named`, or are all that there are."""
    refused = [problem for problem in problems if problem.unsupported]
    reasons = [
        f"Problem {problem.id} cannot be judged: {problem.unsupported}."
        for problem in refused[:_MOST_NAMED]
    ]
    if refused and (named or len(refused) == len(problems)):
        hint = "Choose the others with --problems." if len(refused) < len(problems) else ""
        raise UpsolveError("\n".join(reasons), hint)
    notices = [f"{reason} It is skipped." for reason in reasons]
    if more := [problem.id for problem in refused[_MOST_NAMED:]]:
        notices.append(f"Also skipped, as they cannot be judged: {clip(', '.join(more), 500)}.")
    return notices
