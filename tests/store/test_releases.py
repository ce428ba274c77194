"""A database of any release opens whole, and scripts get from it all that they got then."""

import json
import shutil

import pytest
from helpers import FIXTURES, RIGHT, fenced
from interface import flags, judge_results, signatures
from kept import assert_kept

from upsolve import __version__

RELEASES = FIXTURES / "releases"
FOLDERS = sorted(RELEASES.iterdir())


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def record(request, tmp_path, db, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))
    shutil.copyfile("released.db", db)
    return json.loads((request.param / "record.json").read_text())


def test_this_version_has_left_its_database():
    assert (RELEASES / __version__ / "released.db").exists(), "run tests/support/release.py"


def test_every_run_reply_and_verdict_reads_as_it_did(record, upsolve):
    for words, then in record["said"]:
        assert_kept(then, upsolve(*words, "--json").json, words)


def test_its_runs_are_exported_and_reported(record, upsolve):
    runs = range(1, record["unfinished"] + 1)
    assert {upsolve("export", run, "--out", "run.jsonl").status for run in runs} == {0}
    assert upsolve("report", *runs, "--out", "report.html").status == 0
    assert "already imported" in upsolve("import", "exported.csv").err


def test_the_same_commands_still_buy_no_reply_again(record, upsolve, server):
    for run, command in enumerate(record["runs"], 1):
        before = upsolve("score", run, "--json").json["verdicts"]
        after = upsolve(*command, "--base-url", server.url, "--json").json
        assert (after["run"], after["verdicts"], server.requests) == (run, before, [])


def test_its_unfinished_run_is_finished(record, upsolve, server):
    server.reply_with(fenced(RIGHT))
    places = "--data", "sums.jsonl", "--base-url", server.url
    ran = upsolve("resume", record["unfinished"], *places, "--json")
    assert (ran.json["verdicts"], len(server.requests)) == ({"AC": 2}, 1)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_its_commands_flags_functions_and_routes_still_work(folder):
    then = json.loads((folder / "interface.json").read_text())
    assert_kept(then["flags"], flags(), ["flags"])
    functions = signatures()
    for name, parameters in then["python"].items():
        for key, now in functions[name].items():
            assert not now["required"] or parameters[key]["required"], (name, key)
        for key, was in parameters.items():
            assert was["position"] in (None, functions[name][key]["position"]), (name, key)
    if "results" in then:  # 0.1.0 had no judge outside a run
        assert_kept(then["results"], judge_results(), ["results"])
