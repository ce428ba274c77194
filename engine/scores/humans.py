"""Places runs among a real contest's teams.

A model has no clock to compare with theirs, so it gets the range of places that its result allows.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from upsolve.data.human_standings import ContestTask, HumanStandings, Team
from upsolve.data.runs import Entry, Run
from upsolve.data.scoring import points
from upsolve.data.text import clip, count
from upsolve.engine.scores.points import is_counted
from upsolve.engine.scores.ranking import Standing
from upsolve.engine.scores.standings import problem_standings
from upsolve.engine.scores.tables import Table, percent, run_notes
from upsolve.store import Store

_LEAST_SHARE = 0.3  # of a problem's points that a Codeforces round gives for solving it
_NEIGHBOURS, _MOST_TEAMS = 3, 500
_TOLERANCE = 1e-6
_SPELLINGS: tuple[Callable[[ContestTask], str], ...] = (
    lambda task: task.name,
    lambda task: task.id,
    lambda task: re.sub(r"-\d+$", "", task.id),  # PC^2 numbers its ids
    lambda task: task.label,
)


class HumanRank(NamedTuple):
    """Where a run would stand as one more team: first or last among those that did as well."""

    run: Run
    best: int
    worst: int
    teams: int
    solved: float
    total: float  # what the contest ranks by, at the most
    by_task: dict[str, Standing]
    warnings: list[str]

    @property
    def places(self) -> str:
        return str(self.best) if self.best == self.worst else f"{self.best}–{self.worst}"

    @property
    def fields(self) -> dict[str, int]:
        return {"best": self.best, "worst": self.worst, "teams": self.teams}


def match_tasks(humans: HumanStandings, entries: Sequence[Entry]) -> dict[str, ContestTask]:
    """By problem, its task in the contest: the one with its id or title, or else its letter."""
    matched: dict[str, ContestTask] = {}
    for spelling in _SPELLINGS:
        free = {
            _plain(spelling(task)): task for task in humans.tasks if task not in matched.values()
        }
        for entry in entries:
            untitled = re.sub(r"^\w\d?[.:)] +", "", entry.title)
            names = [
                name
                for name in map(_plain, (entry.id, entry.title, untitled))
                if name and name in free
            ]
            if names and entry.id not in matched:
                matched[entry.id] = free.pop(names[0])
    return matched


def human_rank(store: Store, run: Run, humans: HumanStandings) -> HumanRank:
    earned, unfinished = {}, 0
    for samples, standing in problem_standings(store, run):
        earned[samples[0].problem] = standing
        unfinished += not any(map(is_counted, samples))
    rank = place(humans, run, store.problems.entries(run.id), earned)
    if unfinished:
        rank.warnings.append(
            f"No sample is finished on {count(unfinished, 'problem')}, so its place may rise."
        )
    return rank


def place(
    humans: HumanStandings, run: Run, entries: Sequence[Entry], earned: Mapping[str, Standing]
) -> HumanRank:
    entries = [entry for entry in entries if entry.id in earned]
    tasks = match_tasks(humans, entries)
    warnings = list(_mismatches(humans, entries, tasks))
    counted = [entry for entry in entries if entry.id in tasks or not tasks]
    solved = float(sum(earned[entry.id].solved for entry in counted))
    most = least = solved
    if humans.ranks_by != "solved":
        most = 0.0
        for entry in counted:
            standing, task = earned[entry.id], tasks.get(entry.id)
            share = standing.points if humans.ranks_by == "points" else standing.solved
            most += float(share) * ((task and task.max_points) or entry.max_score or 100)
        least = most * _LEAST_SHARE if humans.ranks_by == "decaying" else most
    totals = [_total(humans, team) for team in humans.teams]
    return HumanRank(
        run=run,
        best=1 + sum(total > most + _TOLERANCE for total in totals),
        worst=1 + sum(total >= least - _TOLERANCE for total in totals),
        teams=len(totals),
        solved=solved,
        total=most,
        by_task={task.id: earned[problem] for problem, task in tasks.items()},
        warnings=warnings,
    )


def warnings_on(humans: HumanStandings, ranks: Sequence[HumanRank]) -> list[str]:
    return [*humans.warnings, *run_notes((rank.run.id, rank.warnings) for rank in ranks)]


def human_tables(
    humans: HumanStandings, ranks: Sequence[HumanRank], *, every_team: bool = False
) -> list[Table]:
    """The runs among the teams, and how many teams solved each problem."""
    by_points = humans.ranks_by != "solved"
    every_team = every_team and len(humans.teams) <= _MOST_TEAMS
    lines: list[tuple[float, int, list[object]]] = []
    for position, team in enumerate(humans.teams, 1):
        is_near = any(
            abs(position - end + 0.5) < _NEIGHBOURS
            for rank in ranks
            for end in (rank.best, rank.worst)
        )
        if every_team or is_near or position <= _NEIGHBOURS:
            last = points(team.points) if by_points else team.penalty
            lines.append((position, 0, [team.rank, team.name, len(team.solved), last]))
    for rank in ranks:
        name = f"▶ {rank.run.label} (run {rank.run.id})"
        row: list[object] = [
            rank.places,
            name,
            points(rank.solved),
            points(rank.total) if by_points else None,
        ]
        lines.append((rank.best - 0.5, -round(rank.total * 1000), row))
    why = (
        "its points would have depended on its speed"
        if humans.ranks_by == "decaying"
        else "it has no time to break ties"
    )
    notes = [f"A run is placed as one more team. It gets a range, since {why}."]
    notes += [] if every_team else ["Only the best teams, and those around each run, are listed."]
    among = Table(
        f"Among the {count(len(humans.teams), 'team')} of {humans.title}",
        [">place", "team", ">solved", ">points" if by_points else ">penalty"],
        [row for *_, row in sorted(lines, key=lambda line: line[:2])],
        [*notes, *(f"Warning: {warning}" for warning in warnings_on(humans, ranks))],
        keys=2,
    )
    solvers = Table(
        "Who solved each problem",
        ["problem", ">teams", ">share", *(f">run {rank.run.id}" for rank in ranks)],
        [
            [
                " ".join(dict.fromkeys(filter(None, (task.label, task.name or task.id)))),
                humans.solvers(task),
                percent(humans.solvers(task) / len(humans.teams)),
                *(_outcome(rank.by_task.get(task.id)) for rank in ranks),
            ]
            for task in humans.tasks
        ],
    )
    return [among, solvers]


def _outcome(standing: Standing | None) -> str | None:
    if standing is None:
        return None
    if 0 < standing.points < 1:
        return f"{float(standing.points):.0%}"
    return "solved" if standing.solved else "100%" if standing.points else "no"


def _total(humans: HumanStandings, team: Team) -> float:
    return len(team.solved) if humans.ranks_by == "solved" else team.points


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _mismatches(
    humans: HumanStandings, entries: Sequence[Entry], tasks: Mapping[str, ContestTask]
) -> Iterator[str]:
    if not tasks:
        yield (
            "None of its problems matches one of the contest's by id, letter or title. All were"
            " counted, so its place means nothing unless they are the same."
        )
        return
    if extra := [entry.id for entry in entries if entry.id not in tasks]:
        yield f"Not counted, as they are not in the contest: {clip(', '.join(extra), 200)}."
    if untried := [task.label or task.id for task in humans.tasks if task not in tasks.values()]:
        yield (
            f"It tried only {len(tasks)} of the contest's {len(humans.tasks)} problems. Nothing"
            f" matches {clip(', '.join(untried), 200)}."
        )
