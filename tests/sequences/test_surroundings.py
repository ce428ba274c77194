"""The database moves, a benchmark is absent, or a command must run no code."""

import shutil

import pytest
from helpers import FIXTURES, RIGHT, fenced, write_lines
from manual import example
from stored import stored

from upsolve.judges.pool import Pool
from upsolve.store import Store


def test_a_run_of_an_unknown_benchmark_is_listed_with_the_rest(run, upsolve, db, tmp_path):
    run()
    with Store(db) as store:
        stored(store, {"a": ["AC"], "b": ["WA"]}, "later", settings={"benchmark": "unknown"})
    known, unknown = upsolve("list", "--json").json["runs"]
    assert (known["scores"]["pass@1"], unknown["scores"]["pass@1"]) == (1, 0.5)
    assert "unknown is not installed" in unknown["notes"][0]
    for command in (
        ["list"],
        ["score", 1, 2],
        ["show", 2],
        ["show", 2, "A"],
        ["compare", 1, 2],
        ["report", 1, 2, "--out", tmp_path / "report.html"],
        ["export", 2, "--out", tmp_path / "run.csv"],
    ):
        assert upsolve(*command).status == 0, command
    ran = upsolve("rejudge", 2)
    assert (ran.status, "unknown is not installed" in ran.err) == (2, True)


def test_a_plug_in_has_its_options_and_its_runs_outlive_it(upsolve, server, install, tmp_path):
    entry_points = {"riddles": "riddles:Riddles", "broken": "riddles:Row", "absent": "nowhere:SPEC"}
    uninstall = install(
        "upsolve.benchmarks", entry_points, riddles=example("plug-ins.md", "python", 1)
    )
    data = write_lines(tmp_path / "data", [{"id": 1, "question": "Six sevens?", "answer": 42}])
    (saved := tmp_path / "run.toml").write_text(
        f'benchmark = "riddles"\ndata = "{data}"\nhints = true\nattempts = 2\n'
    )
    server.reply_with("41", "42")
    assert upsolve("run", saved, "--model", "m", "--base-url", server.url).status == 0
    assert server.requests[1].messages[-1] == "Too low. Try again."
    assert upsolve("run", "broken", "--data", data).status == 2
    uninstall()
    [listed] = upsolve("list", "--json").json["runs"]
    assert (listed["variant"], listed["scores"]["refine@2"]) == ({"hints": True}, 1)


@pytest.mark.parametrize("how", ["renamed", "deleted", "replaced"])
@pytest.mark.parametrize("at", [40, 120])
def test_a_database_that_moves_keeps_every_reply(run, server, db, tmp_path, follow, how, at):
    elsewhere = tmp_path / "elsewhere.db"

    def respond(_):
        if len(server.requests) == at:
            db.unlink() if how == "deleted" else db.rename(elsewhere)
            if how == "replaced":
                db.touch()
        return fenced(RIGHT)

    server.respond = respond
    ran = run("--samples", 60, "--concurrency", 1)
    assert (ran.status, "was moved or deleted during the run" in ran.err) == (1, True)
    assert how == "deleted" or f"All of its replies are in {elsewhere}" in ran.err
    assert (follow(ran.err).json["verdicts"], len(server.requests)) == ({"AC": 120}, 120)


@pytest.mark.parametrize("flag", ["--dry-run", "--no-judge"])
def test_asking_alone_runs_none_of_the_data_sets_code(upsolve, server, tmp_path, monkeypatch, flag):
    monkeypatch.setenv("UPSOLVE_CACHE", str(tmp_path / "cache"))
    package = shutil.copytree(FIXTURES / "packages" / "share", tmp_path / "share")
    (package / "problem.yaml").write_text("name: Share\nvalidator_flags: float_tolerance 1e-4\n")
    for path in package.glob("submissions/*/*.cpp"):
        path.unlink()
    command = "run", "contest", "--data", package, "--language", "python"
    command += "--model", "m", "--base-url", server.url, "--json", flag
    with monkeypatch.context() as patch:
        patch.setattr(Pool, "submit", lambda *_: pytest.fail("a job was run"))
        ran = upsolve(*command)
    assert (ran.status, "Run `upsolve check` first" in ran.err) == (0, True)
    upsolve("check", "contest", "--data", package, "--language", "python")
    ran = upsolve(*command, "--dry-run")
    assert ("Time limit: 1 s" in ran.json["prompt"], "check" in ran.err) == (True, False)
