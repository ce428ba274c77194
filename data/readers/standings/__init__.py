"""A real contest's standings: a CLICS event feed or scoreboard, or Codeforces' reply."""

from itertools import chain
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.human_standings import HumanStandings
from upsolve.data.readers.rows import read_rows
from upsolve.data.readers.standings import clics, codeforces


def read_standings(path: Path) -> HumanStandings:
    if path.is_dir():
        raise UpsolveError(f"{path} is a folder.", "Give its event feed or its scoreboard.json.")
    rows = read_rows(path)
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
    return standings
