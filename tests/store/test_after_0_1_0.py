"""Release 0.1.0 itself writes databases and files, and this version goes on from them."""

import sqlite3
import threading
from contextlib import closing

import pytest
from helpers import RIGHT, WRONG, fenced, sum_row, wait_until, write_lines
from kept import assert_kept
from release import DATA, RUNS

from upsolve.store import Store, schema

SAMPLING = "--temperature", 0, "--top-p", 1, "--max-tokens", 99, "--system", "Be brief."
SAMPLING += "--stop", "END\\n", "--extra-body", '{"top_k": 3}', "--feedback", "examples"


def format_of(db):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.fixture
def contest(server, sums):
    server.reply_with(fenced(RIGHT))
    options = "--data", sums, "--language", "python", "--model", "m", "--base-url", server.url
    return "run", "contest", *options


@pytest.fixture
def halfway(release, server, contest, db):
    """A 0.1.0 process that has stored and judged three of six replies, and awaits the fourth."""
    go_on = threading.Event()

    def respond(_):
        if len(server.requests) == 4:
            go_on.wait(120)
        return fenced(RIGHT)

    def judged():
        with closing(sqlite3.connect(db)) as connection:
            return connection.execute("SELECT count(*) FROM judgements").fetchone() == (3,)

    server.respond = respond
    with release.start(*contest, "--samples", 2, "--concurrency", 1) as process:
        wait_until(lambda: len(server.requests) == 4 and judged())
        yield process, go_on
        go_on.set()
        process.kill()


def test_runs_of_every_kind_open_whole_and_buy_nothing_again(
    release, upsolve, server, tmp_path, db
):
    files = {name: write_lines(tmp_path / name, rows) for name, rows in DATA.items()}
    commands = []
    for benchmark, data, replies in RUNS:
        server.respond = lambda request, replies=replies: replies[request.attempt - 1]
        command = "run", benchmark, "--data", files[data], "--attempts", len(replies)
        command += "--model", "m", "--base-url", server.url, "--language", "python"
        commands.append(command + (("--completions",) if benchmark == "humaneval" else ()))
        if benchmark == "contest":
            commands.append((*command, *SAMPLING[:6], *SAMPLING[8:], "--time-factor", 2))
            release(*commands[-2])
        release(*commands[-1])
    answers = write_lines(tmp_path / "bot.jsonl", [{"problem": id, "code": WRONG} for id in "ab"])
    sums = "--data", files["sums"], "--language", "python"
    for command in (
        ("judge", "contest", *sums, "--answers", answers),
        ("run", "contest", *sums, "--model", f"replay:{answers}", "--attempts", 1, *SAMPLING),
        ("run", "cruxeval-input", "--data", files["crux"], "--model", "reference", "--cot"),
    ):
        release(*command)
        commands.append(command)
    checked = release("check", "humaneval", "--data", files["human"])["run"]
    release("export", 1, "--out", exported := tmp_path / "run.parquet")
    imported = release("import", exported)["run"]
    listed, asked = release("list"), len(server.requests)
    shown = {run: release("show", run) for run in (2, imported)}
    attempts = release("show", 1, "a")
    assert format_of(db) == 1

    assert_kept(listed, upsolve("list", "--json").json, ["list"])
    assert format_of(db) == schema.VERSION
    assert_kept(attempts, upsolve("show", 1, "a", "--json").json, ["attempts"])
    for run, then in shown.items():
        assert_kept(then, upsolve("show", run, "--json").json, ["show", run])
    for command, then in zip(commands, listed["runs"], strict=False):
        ran = upsolve(*command, "--json")
        assert_kept(then, ran.json, list(command))
        assert (ran.status, "judged again" in ran.err) == (0, False), command
    assert upsolve("check", "humaneval", "--data", files["human"], "--json").json["run"] == checked
    assert upsolve("import", exported, "--json").json["run"] == imported
    assert len(server.requests) == asked


def test_a_killed_run_is_finished(halfway, upsolve, server, contest):
    process, _ = halfway
    process.kill()
    process.wait()
    ran = upsolve("resume", "--json")
    assert (ran.status, ran.json["verdicts"], len(server.requests)) == (0, {"AC": 6}, 4 + 3)
    assert (upsolve(*contest, "--samples", 2).status, len(server.requests)) == (0, 7)


def test_a_live_run_is_viewed_but_not_migrated_or_written(halfway, upsolve, contest, db, tmp_path):
    process, go_on = halfway
    summary = upsolve("score", "--json").json
    assert (summary["state"], summary["verdicts"]) == ("live", {"AC": 3})
    for command in (contest, ["rejudge"], [*contest, "--name", "another"]):
        ran = upsolve(*command)
        assert (ran.status, "an older upsolve is working on run 1" in ran.err) == (2, True)
    merged = upsolve("merge", db, "--db", tmp_path / "merged.db", "--json")
    assert (merged.json["verdicts"], "still being worked on" in merged.err) == ({"AC": 3}, True)
    with Store(db) as viewer:
        assert format_of(db) == 1
        go_on.set()
        assert process.wait(120) == 0
        wait_until(lambda: viewer.replies.stats(1).replies == 6)


def test_shards_are_merged_and_left_as_they_are(release, upsolve, contest, sums, server, tmp_path):
    write_lines(sums, map(sum_row, "abcdef"))
    shards = [tmp_path / f"{number}.db" for number in (1, 2)]
    release(*contest, "--shard", "1/2", "--db", shards[0])
    upsolve(*contest, "--shard", "2/2", "--db", shards[1])
    ran = upsolve("merge", *shards, "--json")
    assert (ran.status, ran.json["verdicts"], format_of(shards[0])) == (0, {"AC": 6}, 1)
    assert (upsolve(*contest).status, len(server.requests)) == (0, 6)


def test_replies_that_it_could_not_store_are_taken_in(
    release, upsolve, server, contest, db, monkeypatch
):
    monkeypatch.setenv("UPSOLVE_PATIENCE_S", "0")
    locks = []

    def respond(_):
        if not locks:
            locks.append(sqlite3.connect(db, timeout=60, check_same_thread=False))
            locks[0].execute("BEGIN IMMEDIATE")
        return fenced(RIGHT)

    server.respond = respond
    assert "Kept 1 reply" in release.start(*contest, "--limit", 1).communicate()[1]
    locks[0].close()
    ran = upsolve("resume", "--json")
    assert (ran.json["verdicts"], len(server.requests)) == ({"AC": 1}, 1)
    assert "<a>" in upsolve("show", 1, "a", "--json").json["attempts"][0]["prompt"]


def test_a_tools_file_is_still_kept_up_to_date(
    release, upsolve, server, sums, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    command = "compat", "icpc-eval", "--data", sums, "--model", "m", "--base_url", server.url
    release(*command, "--auto_choose", "--max_attempts", 1)
    plan = release("show", 1)["plan"]
    assert_kept(plan, upsolve("show", 1, "--json").json["plan"], ["plan"])
    assert upsolve("resume", "--attempts", 2).status == 0
    assert (tmp_path / "eval_results_m.json").read_text().count('"attempt_number": 2') == 3
    upsolve(*command, "--auto_choose", "--max_attempts", 2)
    assert len(server.requests) == 6
