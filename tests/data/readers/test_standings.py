"""What the specifications allow in standings, but real files seldom have."""

import os

import pytest
from helpers import write_lines

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.standings import read_standings


@pytest.fixture
def read(tmp_path):
    return lambda *rows: read_standings(write_lines(tmp_path / "standings.json", rows))


def feed(kind, **judgement):
    objects = {
        "contest": {"scoreboard_type": kind},
        "clarification-categories": {"id": "general"},
        "judgement-types": {"id": "AC", "solved": True},
        "problems": {"id": "a", "max_score": 100},
        "teams": {"id": "t"},
        "submissions": {"id": 1, "team_id": "t", "problem_id": "a", "contest_time": "0:05:00"},
        "judgements": {"id": 1, "submission_id": 1, **judgement},
    }
    return [{"type": name, "data": data} for name, data in objects.items()]


def codeforces(*ranks_and_roles, points=1):
    rows = [
        {"rank": rank, "party": {"participantType": role}, "points": points}
        | {"problemResults": [{"points": 1}]}
        for rank, role in ranks_and_roles
    ]
    problems = [{"index": "A", "contestId": 7.0}]
    return {"contest": {"type": "icpc"}, "problems": problems, "rows": rows}


def test_a_simplified_verdict_counts(read):
    standings = read(*feed("pass-fail", simplified_judgement_type_id="AC"))
    assert (standings.teams[0].solved, standings.warnings) == ({"a"}, ())


@pytest.mark.parametrize(("score", "solved"), [(30, set()), (100, {"a"})])
def test_by_points_only_full_marks_solve_a_problem(read, score, solved):
    [team] = read(*feed("score", judgement_type_id="AC", score=score)).teams
    assert (team.points, team.solved) == (score, solved)


def test_codeforces_ranks_are_among_contestants_and_a_later_page_is_noticed(read):
    standings = read(codeforces((1, "VIRTUAL"), (2, "CONTESTANT"), (2, "CONTESTANT")))
    assert ([team.rank for team in standings.teams], standings.warnings) == ([1, 1], ())
    assert "start at rank 101" in read(codeforces((101, "CONTESTANT"))).warnings[0]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"rank": 1, "team_id": "t", "score": {"num_solved": 3}}], "`problems` show 0"),
        (feed("runtime"), "line 1: `scoreboard_type`"),
        ([codeforces((1, "CONTESTANT"), points=float("nan"))], "not a finite number"),
    ],
)
def test_standings_that_would_mislead_are_refused(read, rows, cause):
    with pytest.raises(UpsolveError, match=cause):
        read(*rows)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    os.truncate(path := write_lines(tmp_path / "feed", feed("score")), 513 << 20)
    with pytest.raises(UpsolveError, match="larger than 512 MiB"):
        read_standings(path)
