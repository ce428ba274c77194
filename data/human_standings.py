"""A real contest's final table, as every standings format is read."""

from typing import Literal

from msgspec import Struct


class ContestTask(Struct, frozen=True):
    id: str
    label: str = ""
    name: str = ""
    max_points: float | None = None


class Team(Struct, frozen=True):
    id: str
    name: str
    rank: int
    solved: frozenset[str]  # the ids of tasks
    penalty: int = 0  # minutes
    points: float = 0.0


class HumanStandings(Struct, frozen=True):
    title: str
    # "decaying": a solved task's points fall with time and rejections, as in a Codeforces round.
    ranks_by: Literal["solved", "points", "decaying"]
    tasks: tuple[ContestTask, ...]
    teams: tuple[Team, ...]  # the best first
    warnings: tuple[str, ...] = ()

    def solvers(self, task: ContestTask) -> int:
        return sum(task.id in team.solved for team in self.teams)
