"""Edits of the data buy no stored reply again, and judge none on a statement that it never saw."""

import shutil

import pytest
from helpers import sum_row, write_lines

REWORDED = sum_row(
    "b", description="Subtract, for problem <b>.", examples=[], test_cases=[["5 6\n", "-1\n"]]
)


@pytest.mark.parametrize("command", ["resume", "rejudge"])
def test_an_old_reply_is_not_judged_on_a_new_statement(run, upsolve, server, data, command):
    key = run().json["key"]
    write_lines(data, [sum_row("a"), REWORDED])
    ran = upsolve(command, 1, "--json")
    assert (ran.json["verdicts"], ran.json["key"]) == ({"AC": 2}, key)
    assert "has another statement for 1 problem of run 1, such as b" in ran.err
    write_lines(data, map(sum_row, "ab"))
    undone = run().json
    assert (undone["run"], undone["verdicts"], undone["notes"]) == (1, {"AC": 2}, [])
    assert len(server.requests) == 2


def test_a_new_statement_makes_a_run_that_buys_only_that_problem(run, server, data):
    run()
    write_lines(data, [sum_row("a"), REWORDED])
    ran = run("--samples", 2)
    assert (ran.json["run"], ran.json["verdicts"]) == (2, {"AC": 2, "WA": 2})
    assert "reuses 1 reply of run 1" in ran.err and len(server.requests) == 2 + 3
    write_lines(data, map(sum_row, "ab"))
    undone = run("--samples", 2).json
    assert (undone["run"], undone["verdicts"], len(server.requests)) == (1, {"AC": 4}, 2 + 3 + 1)


def test_a_run_made_with_new_shares_no_reply(run, server):
    run("--samples", 2)
    run("--new")
    assert (run("--samples", 2).json["run"], len(server.requests)) == (2, 8)


def test_deleting_a_row_buys_nothing_and_is_noted(run, server, data):
    key = run().json["key"]
    write_lines(data, [sum_row("a")])
    summary = run().json
    assert (summary["run"], summary["key"], len(server.requests)) == (1, key, 2)
    assert "1 problem that the data has since removed" in summary["notes"][0]
    write_lines(data, map(sum_row, "ac"))
    assert (run().json["problems"], len(server.requests)) == (3, 3)


@pytest.fixture
def lose_data(data, tmp_path, monkeypatch):
    monkeypatch.setenv("UPSOLVE_CACHE", str(tmp_path / "cache"))

    def lose():
        shutil.rmtree(tmp_path / "cache")
        return data.rename(tmp_path / "moved.jsonl")

    return lose


@pytest.mark.parametrize(
    "command", [["rejudge"], ["resume", "--time-factor", 2], ["resume", "--samples", 2]]
)
def test_judging_without_data_or_cache_is_refused_untouched(lose_data, run, upsolve, db, command):
    run()
    moved, before = lose_data(), db.read_bytes()
    ran = upsolve(*command)
    assert (ran.status, "Give --data" in ran.err, db.read_bytes()) == (2, True, before)
    assert set(upsolve(*command, "--data", moved, "--json").json["verdicts"]) == {"AC"}


def test_a_lost_testlib_is_asked_for(lose_data, run, upsolve, tmp_path):
    (testlib := tmp_path / "testlib.h").write_text("// a stand-in")
    run("--testlib", testlib)
    ran = upsolve("rejudge", "--data", lose_data())
    assert (ran.status, "Give --testlib" in ran.err) == (2, True)


def test_a_finished_run_needs_neither_data_nor_cache(lose_data, run, upsolve):
    run()
    lose_data()
    ran = upsolve("resume", "--json")
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 2})
