"""A real contest's standings: a CLICS event feed or scoreboard, or Codeforces' reply."""

import math
from itertools import chain
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.human_standings import HumanStandings
from upsolve.data.readers.rows import read_rows
from upsolve.data.readers.standings import clics, codeforces

MAX_BYTES = 512 << 20


def read_standings(path: Path) -> HumanStandings:
    if path.is_dir():
        raise UpsolveError(f"{path} is a folder.", "Give its event feed or its scoreboard.json.")
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UpsolveError(f"{path} is larger than {MAX_BYTES >> 20:,} MiB.")
    rows = read_rows(path, max_chars=MAX_BYTES)
    first = next(rows)
    if first.has("status") or first.has("contest", "problems", "rows"):
        standings = codeforces.read(first, path.name)
    elif first.has("rows") or first.has("team_id"):
        standings = clics.read_scoreboard(first, rows, path.name)
    elif first.has("type"):
        standings = clics.read_feed(chain([first], rows), path.name)
    else:
        raise UpsolveError(
            f"{first.where}: these are not standings in a known format.",
            "Give a CLICS event feed or scoreboard.json, or Codeforces' contest.standings.",
        )
    if not standings.teams:
        raise UpsolveError(f"{path} holds no teams.")
    points = chain(
        (team.points for team in standings.teams),
        (task.max_points or 0 for task in standings.tasks),
    )
    if not all(map(math.isfinite, points)):
        raise UpsolveError(f"{path}: a team's or a problem's points are not a finite number.")
    return standings
