"""Choosing problems, for a run and for its scores."""

import shlex

import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, write_lines
from tools import live_row

ROWS = [
    live_row("a", "2024-07-31T23:59:00", "easy"),
    live_row("b", "2024-08-01T00:00:00", "Medium"),
    live_row("c", "2024-08-31T19:30:00", "hard"),
    live_row("d", "2024-09-01T00:00:00", "hard"),
]


@pytest.fixture
def run(upsolve, server, tmp_path):
    def call(*more, rows=ROWS, model="m"):
        data = write_lines(tmp_path / "data.jsonl", rows)
        asked = "--model", model, "--base-url", server.url, "--json"
        return upsolve("run", "livecodebench", "--data", data, *asked, *more)

    server.respond = lambda request: fenced(WRONG if "<c>" in request.messages[0] else RIGHT)
    return call


@pytest.mark.parametrize(
    ("choice", "ids"),
    [
        ("--exclude a,c", "bd"),
        ("--difficulty medium,EASY", "ab"),
        ("--difficulty hard --difficulty easy --exclude d", "ac"),
        ("--from-date 2024-08-01 --to-date 2024-08-31", "bc"),
        ("--from-date 2024-08-02 --limit 1", "c"),
    ],
)
def test_the_chosen_problems_are_asked(run, tmp_path, choice, ids):
    run(*choice.split(), "--results", tmp_path / "out")
    assert "".join(line["problem"] for line in read_lines(tmp_path / "out")) == ids


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("--difficulty insane", "It has: easy, hard, medium."),
        ("--from-date 2025-01-01", "dates from 2024-07-31 to 2024-09-01"),
        ("--difficulty easy --from-date 2024-08-01", "hard (2)"),
        ("--exclude z", "It has: a, b, c, d."),
        ("--to-date 31/8/2024", "Write a day as 2024-08-31"),
        ("--to-date 2024-02-30", "--to-date cannot be"),
        ("--from-date 2024-09-01 --to-date 2024-08-01", "is after --to-date"),
    ],
)
def test_a_choice_of_nothing_says_what_there_is(run, server, choice, message):
    ran = run(*choice.split())
    assert (ran.status, server.requests) == (2, [])
    assert message in ran.err


def test_a_vague_date_counts_only_if_all_of_it_is_in_range(run):
    rows = [live_row("month", "2024-08"), live_row("year", "2024"), live_row("none", "")]
    ran = run("--from-date", "2024-08-01", rows=[*rows, live_row("old", "2023")])
    assert ran.json["problems"] == 1
    assert "Left out 2 problems with no date, or none exact enough" in ran.err


def test_a_saved_run_takes_dates_as_toml_writes_them(upsolve, tmp_path):
    write_lines(tmp_path / "data.jsonl", ROWS)
    (saved := tmp_path / "run.toml").write_text(
        'benchmark = "livecodebench"\ndata = "data.jsonl"\nmodel = "openai:m"\n'
        'from_date = 2024-08-01\nto-date = "2024-09-01"\ndifficulty = "hard"\nexclude = ["d"]'
    )
    assert upsolve("run", saved, "--dry-run", "--json").json["problems"] == 1


def test_a_part_of_a_run_scores_as_a_run_on_that_part(run, upsolve, server, tmp_path):
    run()
    again = run("--difficulty", "hard")
    assert (again.json["problems"], len(server.requests)) == (4, 4)
    advice = again.err.partition("To score this choice alone: upsolve ")[2].splitlines()[0]
    part, alone = upsolve(*shlex.split(advice), "--json").json, run("--problems", "c,d", "--new")
    for key in ("problems", "scores", "verdicts", "tokens", "samples"):
        assert part[key] == alone.json[key], key
    assert "Scores are over a choice of 2 of the run's 4 problems." in part["notes"]
    upsolve("export", 1, "--exclude", "a,b,c", "--out", tmp_path / "part.jsonl")
    assert [row["problem"] for row in read_lines(tmp_path / "part.jsonl")] == ["d"]
    for words in (["show", 1], ["watch", 1], ["report", 1, 2, "--out", tmp_path / "page.html"]):
        assert upsolve(*words, "--to-date", "2024-08-31").status == 0
    assert upsolve("score", 1, "--json").json["problems"] == 4


def test_runs_on_different_choices_are_compared_on_what_they_share(run, upsolve):
    run("--exclude", "a")
    run("--exclude", "d", model="other")
    [pair] = upsolve("compare", 1, 2, "--json").json["comparisons"]
    assert pair["problems"] == 2
    assert "Left out: 1 problem that only run 2 has." in pair["warnings"]
    [pair] = upsolve("compare", 1, 2, "--exclude", "a,b", "--json").json["comparisons"]
    assert pair["problems"] == 1
    assert upsolve("resume", 1, "--exclude", "a").status == 0
    assert "have 2 problems in common" in upsolve("score", 1, 2, "--format", "markdown").out
    assert "Over only 3 of the 4 problems." in upsolve("score", 1, 2, "--format", "latex").out


def test_a_table_by_setting_marks_a_column_on_fewer_problems(run, upsolve):
    run("--extra-body", '{"topK": 1}', "--problems", "a")
    run("--extra-body", '{"topK": 2}', "--problems", "a,b")
    table = upsolve("score", 1, 2, "--pivot", "topK", "--format", "markdown").out
    assert "a: Over only 1 of the 2 problems." in table


def test_a_date_with_the_year_first_is_read_and_any_other_is_refused(run):
    rows = [live_row("a", "2024/8/13"), live_row("b", "2024.07.13")]
    assert run("--from-date", "2024-08-02", rows=rows).json["problems"] == 1
    ran = run("--from-date", "2024-08-02", rows=[*rows, live_row("c", "01/09/2024")])
    assert (ran.status, "the date of problem c is '01/09/2024'" in ran.err) == (2, True)
