"""Real contests' standings, and runs among their teams."""

import json
from types import SimpleNamespace

import pytest
from helpers import RIGHT, WRONG, write_lines

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.standings import read_standings
from upsolve.engine.scores.humans import match_tasks


@pytest.mark.parametrize(("contest", "teams"), [("euc2025", 53), ("pacnw2022", 54)])
def test_a_feed_ranks_as_its_scoreboard_does(real_data, contest, teams):
    feed, board = (
        read_standings(real_data / "standings" / contest / name)
        for name in ("event-feed.ndjson", "scoreboard.json")
    )
    ours, theirs = (
        {team.id: (team.rank, team.solved, team.penalty) for team in standings.teams}
        for standings in (feed, board)
    )
    assert (ours, len(ours)) == (theirs, teams)
    assert feed.warnings + board.warnings == ()


def feed(*submissions, more=()):
    """Four teams, on the problems A, B and Z."""
    kinds = [{"id": "AC", "solved": True}, {"id": "WA", "penalty": True}, {"id": "CE"}]
    events = [
        {"type": "contest", "data": {"duration": "5:00:00", "penalty_time": "0:10:00"}},
        {"type": "judgement-types", "id": None, "data": kinds},
        {"type": "problems", "data": [{"id": f"p{label}", "label": label} for label in "ABZ"]},
        {"type": "teams", "data": [{"id": id, "name": f"<b>{id}"} for id in range(1, 5)]},
    ]
    for id, (team, label, time, verdict) in enumerate(submissions):
        sent = {"id": id, "team_id": team, "problem_id": f"p{label}", "contest_time": time}
        judged = {"id": id, "submission_id": id, "judgement_type_id": verdict}
        events += [{"type": "submissions", "data": sent}, {"type": "judgements", "data": judged}]
    return [*events, *more]


def test_penalties_rejudges_deletions_and_late_submissions(tmp_path):
    events = feed(
        *((1, "A", "0:01:00", "WA"), (1, "A", "0:02:00", "CE"), (1, "A", "0:03:59.9", "AC")),
        *((2, "A", "0:01:00", "AC"), (2, "B", "5:00:00", "AC"), (3, "A", "0:13:00", "AC")),
        more=[
            {
                "type": "judgements",
                "data": {"id": "x", "submission_id": 3, "judgement_type_id": "WA"},
            },
            {"type": "teams", "id": "event9", "op": "delete", "data": {"id": 4}},
        ],
    )
    standings = read_standings(write_lines(tmp_path / "feed", events))
    assert [(team.id, team.rank, team.penalty) for team in standings.teams] == [
        *(("1", 1, 13), ("3", 2, 13), ("2", 3, 0))
    ]


def codeforces(kind, *rows):
    entries = [
        {
            "rank": rank,
            "points": sum(earned),
            "party": {"participantType": role, "members": [{"handle": f"u{rank}"}]},
            "problemResults": [{"points": points} for points in earned],
        }
        for rank, (role, *earned) in enumerate(rows, 1)
    ]
    problems = [{"index": index, "points": 1000} for index in "ABC"]
    result = {"contest": {"type": kind, "frozen": True}, "problems": problems, "rows": entries}
    return {"status": "OK", "result": result}


def test_a_run_gets_its_range_of_places_and_warnings(upsolve, sums, tmp_path):
    answers = [{"problem": id, "code": WRONG if id == "b" else RIGHT} for id in "abc"]
    given = "--answers", write_lines(tmp_path / "answers.jsonl", answers), "--language", "python"
    upsolve("judge", "contest", "--data", sums, *given)
    solves = [(team, label, "1:00:00", "AC") for team, label in ("1A", "1B", "2Z", "3A")]
    path = write_lines(tmp_path / "feed.ndjson", feed(*solves, (4, "A", "4:30:00", None)))
    ran = upsolve("score", "--standings", path, "--json")
    assert ran.json["human_rank"] == {"best": 2, "worst": 4, "teams": 4}
    for warning in ("no verdict for 1 submission", "contest: c.", "only 2 of the contest's 3"):
        assert warning in ran.err
    assert upsolve("watch", "--standings", path, "--json").json["human_rank"]["worst"] == 4
    assert "2–4" in upsolve("score", "--standings", path).out
    upsolve("report", "--standings", path, "--out", page := tmp_path / "report.html")
    assert "&lt;b&gt;3" in page.read_text()

    rows = [("CONTESTANT", 900, 900, 900), ("PRACTICE", 1000, 1000, 1000)]
    rows += [("CONTESTANT", 700, 0, 0), ("CONTESTANT", 400, 0, 0)]
    for kind, worst in (("CF", 3), ("IOI", 2), ("ICPC", 2)):
        path.write_text(json.dumps(codeforces(kind, *rows), indent=2))
        ran = upsolve("score", "--standings", path, "--json")
        assert ran.json["human_rank"] == {"best": 2, "worst": worst, "teams": 3}
        assert "frozen" in ran.err


def test_a_codeforces_problem_is_known_by_its_round_and_letter(tmp_path):
    reply = codeforces("ICPC", ("CONTESTANT", 1, 0, 0))
    for problem in reply["result"]["problems"]:
        problem["contestId"] = 1575
    standings = read_standings(write_lines(tmp_path / "standings.json", [reply]))
    entries = [SimpleNamespace(id=id, title=id) for id in ("1575/A", "1576_B", "C")]
    matched = match_tasks(standings, entries)
    assert {id: task.label for id, task in matched.items()} == {"1575/A": "A", "C": "C"}
    assert standings.solvers(matched["1575/A"]) == 1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"status": "FAILED", "comment": "no such contest"}], "no such contest"),
        ([{"title": "Sum"}], "line 1: these are not standings"),
        (feed((1, "A", "noon", "AC")), "line 5: 'noon' is not a time"),
        (feed((1, "A", "0:01:00", "OK")), "line 6: the feed does not define"),
    ],
)
def test_bad_standings_name_the_line_and_the_cause(tmp_path, rows, cause):
    with pytest.raises(UpsolveError, match=cause):
        read_standings(write_lines(tmp_path / "standings.json", rows))
