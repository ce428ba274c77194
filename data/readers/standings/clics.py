"""The ICPC's contest API: an event feed, which is ranked here, or a scoreboard."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.human_standings import ContestTask, HumanStandings, Team
from upsolve.data.readers.rows import Row
from upsolve.data.text import count

S = TypeVar("S", bound=Struct)

MAX_EVENTS = 2_000_000

_SINGLE = ("contest", "state")
_USED = (*_SINGLE, "problems", "teams", "groups", "judgement-types", "submissions", "judgements")
_UNUSED = (
    *("accounts", "awards", "clarifications", "commentary", "languages", "organizations"),
    *("persons", "runs", "team-members", "map-info", "start-status", "pause"),
    "clarification-categories",
)
_FROZEN = "The standings are frozen, so teams may have done better than they show."


class _Event(Struct):
    type: str
    id: str | None = None
    op: str = ""
    data: Any = None


class _Contest(Struct):
    name: str = ""
    duration: str = ""
    penalty_time: str | float = "20"
    scoreboard_type: str = "pass-fail"
    main_scoreboard_group_id: str = ""


class _State(Struct):
    frozen: str = ""
    thawed: str = ""
    finalized: str = ""

    @property
    def warnings(self) -> list[str]:
        """A jury may finalize without thawing. Missing verdicts are counted apart from this."""
        return [_FROZEN] if self.frozen and not (self.thawed or self.finalized) else []


class _Problem(Struct):
    id: str
    label: str = ""
    name: str = ""
    ordinal: int = 0
    max_score: float | None = None


class _Team(Struct):
    """A group of teams has the same fields."""

    id: str
    name: str = ""
    display_name: str = ""
    group_ids: list[str] = []
    hidden: bool = False


class _JudgementType(Struct):
    id: str
    solved: bool = False
    penalty: bool = False


class _Submission(Struct):
    id: str
    problem_id: str
    contest_time: str
    team_id: str = ""


class _Judgement(Struct):
    submission_id: str
    judgement_type_id: str = ""
    simplified_judgement_type_id: str = ""  # all that a public feed may have
    current: bool = True
    score: float | None = None

    @property
    def verdict(self) -> str:
        return self.judgement_type_id or self.simplified_judgement_type_id


class _Try(NamedTuple):
    minutes: float
    problem: str
    kind: _JudgementType
    score: float


class _Feed:
    """The objects that are left at the end of a feed, each kind in the order of its last event."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._objects: dict[str, dict[str, Row]] = {kind: {} for kind in _USED}
        self.unknown: dict[str, str] = {}  # where each type of event that is not known first came
        for number, row in enumerate(rows, 1):
            if number > MAX_EVENTS:
                raise UpsolveError(f"{row.where}: the feed has more than {MAX_EVENTS:,} events.")
            event = row.parse(_Event)
            kind = re.sub(r"^contests$", "contest", event.type.strip().lower())
            if kind in self._objects:
                self._apply(kind, event, row.where)
            elif kind not in _UNUSED:
                self.unknown.setdefault(event.type, row.where)

    def _apply(self, kind: str, event: _Event, where: str) -> None:
        objects = self._objects[kind]
        if isinstance(event.data, list) or (event.data is None and event.id is None):
            objects.clear()
        for data in event.data if isinstance(event.data, list) else [event.data]:
            if not isinstance(data, dict | None):
                raise UpsolveError(f"{where}: an event's `data` is an object, a list or null.")
            id = "" if kind in _SINGLE else str((data or {}).get("id", event.id))
            objects.pop(id, None)
            if data is not None and event.op.lower() != "delete":
                objects[id] = Row(data, where)

    def rows(self, kind: str) -> Iterable[Row]:
        return self._objects[kind].values()

    def all(self, kind: str, struct: type[S]) -> list[S]:
        return [row.parse(struct) for row in self.rows(kind)]


def read_feed(rows: Iterable[Row], title: str) -> HumanStandings:
    feed = _Feed(rows)
    contest = next(iter(feed.all("contest", _Contest)), _Contest())
    where = next((row.where for row in feed.rows("contest")), title)
    hidden = {group.id for group in feed.all("groups", _Team) if group.hidden}
    main_group = contest.main_scoreboard_group_id
    teams = {
        team.id: team
        for team in feed.all("teams", _Team)
        if not team.hidden
        and hidden.isdisjoint(team.group_ids)
        and (not main_group or main_group in team.group_ids)
    }
    problems = sorted(feed.all("problems", _Problem), key=lambda problem: problem.ordinal)
    end = _minutes(contest.duration, where) if contest.duration else math.inf
    tries, unjudged = _tries(feed, set(teams), {problem.id for problem in problems}, end)
    kind, penalty = contest.scoreboard_type.lower(), _minutes(contest.penalty_time, where)
    if kind not in ("pass-fail", "score", ""):
        raise UpsolveError(f"{where}: `scoreboard_type` must be pass-fail or score, not {kind!r}.")
    by_points = kind == "score"
    full = {problem.id: problem.max_score or 0.0 for problem in problems if by_points}
    totals = {id: _totals(tries[id], int(penalty), full) for id in teams}
    keys = {
        id: (-points,) if by_points else (-len(solved), minutes, last)
        for id, (solved, minutes, last, points) in totals.items()
    }
    ordered = sorted(keys.values())
    ranked = []
    for id in sorted(teams, key=keys.__getitem__):
        solved, minutes, _, points = totals[id]
        name, rank = (
            teams[id].display_name or teams[id].name or id,
            bisect_left(ordered, keys[id]) + 1,
        )
        ranked.append(Team(id, name, rank, solved, minutes, points))
    warnings = next(iter(feed.all("state", _State)), _State()).warnings
    if unjudged:  # a public feed can be final and still lack the last hour's verdicts
        warnings.append(
            f"The standings are frozen or incomplete: the feed has no verdict for"
            f" {count(unjudged, 'submission')}, so teams may have done better than they show."
        )
    warnings += [
        f"{where}: events of the type {kind!r} are not known, and were ignored."
        for kind, where in list(feed.unknown.items())[:3]
    ]
    tasks = (ContestTask(each.id, each.label, each.name, each.max_score) for each in problems)
    ranks_by: Any = "points" if by_points else "solved"
    return HumanStandings(
        contest.name or title, ranks_by, tuple(tasks), tuple(ranked), tuple(warnings)
    )


def _tries(
    feed: _Feed, teams: set[str], problems: set[str], end: float
) -> tuple[dict[str, list[_Try]], int]:
    """Each team's judged submissions, and the number of the others."""
    kinds = {kind.id: kind for kind in feed.all("judgement-types", _JudgementType)}
    judged = {}
    for row in feed.rows("judgements"):
        if (judgement := row.parse(_Judgement)).current and judgement.verdict:
            if judgement.verdict not in kinds:
                raise UpsolveError(
                    f"{row.where}: the feed does not define the verdict {judgement.verdict!r}."
                )
            judged[judgement.submission_id] = judgement
    tries, unjudged = defaultdict(list), 0
    for row in feed.rows("submissions"):
        submission = row.parse(_Submission)
        minutes = _minutes(submission.contest_time, row.where)
        if not (
            submission.team_id in teams and submission.problem_id in problems and 0 <= minutes < end
        ):
            continue
        if last := judged.get(submission.id):
            kind = kinds[last.verdict]
            tries[submission.team_id].append(
                _Try(minutes, submission.problem_id, kind, last.score or 0)
            )
        else:
            unjudged += 1
    return tries, unjudged


def _totals(
    tries: list[_Try], penalty: int, full: dict[str, float]
) -> tuple[frozenset[str], int, int, float]:
    """The problems solved, the total minutes, the minute of the last solve, and the points.

    A problem that has `full` marks is solved only with those, whatever the verdict.
    """
    solved: dict[str, int] = {}
    rejections: dict[str, int] = defaultdict(int)
    best: dict[str, float] = defaultdict(float)
    for minutes, problem, kind, score in sorted(tries, key=lambda each: each.minutes):
        best[problem] = max(score, best[problem])
        if problem not in solved and kind.solved and score >= full.get(problem, 0):
            solved[problem] = math.floor(minutes)
        elif problem not in solved:
            rejections[problem] += kind.penalty
    total = sum(minute + penalty * rejections[problem] for problem, minute in solved.items())
    return frozenset(solved), total, max(solved.values(), default=0), math.fsum(best.values())


class _Score(Struct):
    num_solved: int | None = None
    total_time: str | float = 0.0
    score: float | None = None


class _Cell(Struct):
    problem_id: str
    solved: bool | None = None
    score: float = 0.0
    num_pending: int = 0


class _ScoreboardRow(Struct):
    rank: int
    team_id: str
    score: _Score
    problems: list[_Cell] = []


class _Scoreboard(Struct):
    rows: list[_ScoreboardRow]
    state: _State | None = None


def read_scoreboard(first: Row, others: Iterable[Row], title: str) -> HumanStandings:
    """An early form is the bare array of rows."""
    if first.has("rows"):
        board = first.parse(_Scoreboard)
    else:
        board = _Scoreboard([row.parse(_ScoreboardRow) for row in (first, *others)])
    for row in board.rows:
        solved = sum(bool(cell.solved) for cell in row.problems)
        if row.score.num_solved not in (None, solved) and not row.score.score:
            raise UpsolveError(
                f"{first.where}: team {row.team_id} has `num_solved` {row.score.num_solved}, but"
                f" its `problems` show {solved} solved.",
                "Give a scoreboard that lists each team's problems, or the event feed.",
            )
    teams = [
        Team(
            row.team_id,
            f"team {row.team_id}",
            row.rank,
            frozenset(cell.problem_id for cell in row.problems if cell.solved),
            int(_minutes(row.score.total_time, first.where)),
            row.score.score or 0.0,
        )
        for row in sorted(board.rows, key=lambda row: row.rank)
    ]
    cells = [cell for row in board.rows for cell in row.problems]
    warnings = board.state.warnings if board.state else []
    if pending := sum(cell.num_pending for cell in cells):
        warnings = [
            f"The standings are frozen or not final: {count(pending, 'submission')} pending, so"
            " teams may have done better than they show."
        ]
    if any(cell.score and cell.solved is None for cell in cells):
        warnings.append(
            "The scoreboard has points but no full marks, so its problems count as solved by no"
            " team. The event feed has both."
        )
    tasks = map(ContestTask, dict.fromkeys(cell.problem_id for cell in cells))
    ranks_by: Any = "points" if any(row.score.score for row in board.rows) else "solved"
    return HumanStandings(title, ranks_by, tuple(tasks), tuple(teams), tuple(warnings))


def _minutes(time: str | float, where: str) -> float:
    """A duration such as 1:02:03.456, or a number of minutes."""
    if match := re.fullmatch(r"([-+]?)(\d{1,9}):(\d\d):(\d\d(?:\.\d+)?)", str(time).strip()):
        minutes = int(match[2]) * 60 + int(match[3]) + float(match[4]) / 60
        return -minutes if match[1] == "-" else minutes
    if re.fullmatch(r"\d{1,9}(\.\d+)?", str(time).strip()):
        return float(time)
    raise UpsolveError(f"{where}: {time!r} is not a time like 1:02:03, or a number of minutes.")
