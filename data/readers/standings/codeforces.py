"""The reply of Codeforces' `contest.standings`."""

from bisect import bisect_left
from typing import Literal

from msgspec import Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.human_standings import ContestTask, HumanStandings, Team
from upsolve.data.readers.rows import Row

_RANKS_BY: dict[str, Literal["solved", "points", "decaying"]] = {
    "ICPC": "solved",
    "IOI": "points",
    "CF": "decaying",
}


class _Contest(Struct):
    type: Literal["CF", "ICPC", "IOI"]
    name: str = ""
    phase: str = "FINISHED"
    frozen: bool = False


class _Problem(Struct, rename="camel"):
    index: str
    contest_id: str = ""
    name: str = ""
    points: float | None = None

    @property
    def id(self) -> str:
        """Such as 1575A, which data sets spell 1575/A or 1575_A."""
        return self.contest_id + self.index


class _Member(Struct):
    handle: str = ""


class _Party(Struct, rename="camel"):
    participant_type: str = "CONTESTANT"
    team_name: str = ""
    members: list[_Member] = []

    @property
    def is_contestant(self) -> bool:
        return self.participant_type.strip().upper() == "CONTESTANT"


class _Result(Struct):
    points: float = 0.0


class _Row(Struct, rename="camel"):
    rank: int
    party: _Party
    problem_results: list[_Result]
    points: float = 0.0
    penalty: int = 0


class _Standings(Struct):
    contest: _Contest
    problems: list[_Problem]
    rows: list[_Row]


class _Reply(Struct):
    status: str
    comment: str = ""
    result: _Standings | None = None


def read(row: Row, title: str) -> HumanStandings:
    reply = row.parse(_Reply) if row.has("status") else _Reply("OK", result=row.parse(_Standings))
    if not reply.result:
        raise UpsolveError(
            f"{row.where}: Codeforces sent no standings: {reply.comment or reply.status}."
        )
    contest, problems = reply.result.contest, reply.result.problems
    # Unofficial participants are left out, and so take no place.
    ranks = sorted(entry.rank for entry in reply.result.rows if entry.party.is_contestant)
    teams = []
    for number, entry in enumerate(reply.result.rows, 1):
        if not entry.party.is_contestant:
            continue
        if len(entry.problem_results) != len(problems):
            raise UpsolveError(
                f"{row.where}: row {number} does not have a result for each problem."
            )
        solved = frozenset(
            problem.id
            for problem, result in zip(problems, entry.problem_results, strict=True)
            if (
                result.points >= (problem.points or 100)
                if contest.type == "IOI"
                else result.points > 0
            )
        )
        name = entry.party.team_name or ", ".join(member.handle for member in entry.party.members)
        teams.append(
            Team(
                str(number),
                name or f"row {number}",
                bisect_left(ranks, entry.rank) + 1,
                solved,
                entry.penalty,
                entry.points,
            )
        )
    warnings = []
    if (top := min((entry.rank for entry in reply.result.rows if entry.rank), default=1)) > 1:
        warnings.append(
            f"The standings start at rank {top}, so the teams above are missing. Ask Codeforces"
            " for them without `from`, `count` and `handles`."
        )
    if contest.frozen:
        warnings.append("The standings are frozen, so teams may have done better than they show.")
    if contest.phase.upper() != "FINISHED":
        warnings.append(f"The standings are not final: the contest's phase is {contest.phase}.")
    ranks_by = _RANKS_BY[contest.type]
    if ranks_by == "decaying" and not all(problem.points for problem in problems):
        ranks_by = "solved"
        warnings.append(
            "The round ranked by points that the file omits, so this counts problems solved."
        )
    tasks = (ContestTask(each.id, each.index, each.name, each.points) for each in problems)
    teams.sort(key=lambda team: team.rank)
    return HumanStandings(
        contest.name or title, ranks_by, tuple(tasks), tuple(teams), tuple(warnings)
    )
