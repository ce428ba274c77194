"""Edits of the data buy no stored reply again, and judge none on a statement that it never saw."""

import shutil

import pytest
from helpers import WRONG, fenced, sum_row, write_lines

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
    run()
    write_lines(data, [sum_row("a")])
    summary = run().json
    assert (summary["run"], len(server.requests)) == (1, 2)
    assert "1 problem that the data has since removed" in summary["notes"][0]
    write_lines(data, map(sum_row, "ac"))
    assert (run().json["problems"], len(server.requests)) == (3, 3)


def test_until_solved_reuses_every_sample_of_an_unchanged_problem(run, server, data):
    server.reply_with(fenced(WRONG))
    run("--samples", 4, "--until-solved")
    write_lines(data, [sum_row("a"), sum_row("b", description="Add, for problem <b>.")])
    ran = run("--samples", 5, "--until-solved")
    assert (ran.json["verdicts"], len(server.requests)) == ({"WA": 10}, 8 + 1 + 5)


@pytest.mark.parametrize("ids", ["a", "ab"])
def test_every_version_of_the_data_is_recognised_anywhere(run, server, data, ids):
    run()
    write_lines(data, [sum_row("a")])
    run()
    elsewhere = write_lines(data.with_name("q.jsonl"), map(sum_row, ids))
    assert (run("--data", elsewhere).json["missing"], len(server.requests)) == (0, 2)


def test_an_edit_is_recognised_at_every_path_that_the_data_had(run, server, data):
    run()
    run("--data", shutil.copy(data, data.with_name("q.jsonl")))
    write_lines(data, map(sum_row, "abc"))
    assert (run().json["run"], len(server.requests)) == (1, 3)


@pytest.mark.parametrize("edit", [[], [REWORDED]])
def test_shards_that_are_resumed_after_an_edit_still_merge(run, upsolve, data, edit):
    write_lines(data, map(sum_row, "abcdef"))
    shards = [data.with_name(f"{number}.db") for number in (1, 2)]
    for number, shard in enumerate(shards, 1):
        run("--shard", f"{number}/2", "--db", shard, "--no-judge")
    write_lines(data, [*map(sum_row, "acdef"), *edit])
    assert [upsolve("resume", "--db", shard).status for shard in shards] == [0, 0]
    merged = upsolve("merge", *shards, "--json").json
    assert merged["verdicts"] == {"AC": 6} and "has since removed" in merged["notes"][0]


@pytest.mark.parametrize("more", [("--problems", "a"), ("--no-judge",)])
def test_verdicts_from_earlier_tests_are_not_comparable(run, upsolve, follow, data, more):
    run()
    write_lines(data, [sum_row(id, title="Renamed") for id in "ab"])
    assert run(*more).json["comparable"]
    write_lines(data, [sum_row(id, test_cases=[["1 1\n", "3\n"]]) for id in "ab"])
    mixed = run(*more).json
    upsolve("export", 1, "--out", table := data.with_name("r.csv"))
    imported = upsolve("import", table, "--json").json
    assert (mixed["comparable"], imported["caveats"]) == (False, mixed["caveats"])
    for alike in (follow(mixed["notes"][-1]), upsolve("rejudge", 2, "--data", data, "--json")):
        assert (alike.json["comparable"], alike.json["verdicts"]) == (True, {"WA": 2})


@pytest.mark.parametrize("with_data", [False, True])
def test_an_imported_reply_is_not_judged_on_a_new_statement(run, upsolve, data, with_data):
    run()
    upsolve("export", 1, "--out", table := data.with_name("r.jsonl"))
    write_lines(data, [sum_row("a"), REWORDED])
    upsolve("import", table, *(["--data", data] if with_data else []))
    ran = upsolve("rejudge", 2, "--data", data, "--json")
    assert (ran.json["verdicts"], "has another statement" in ran.err) == ({"AC": 2}, True)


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
