"""Verdicts made under earlier judging rules stand, and are noted, until a rejudge."""

import json
import shutil

import pytest
from helpers import FIXTURES

NOTE = "verdicts from an earlier upsolve"


@pytest.fixture
def record(tmp_path, db, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "releases/0.1.0", tmp_path / "release"))
    shutil.copyfile("released.db", db)
    return json.loads((tmp_path / "release/record.json").read_text())


def note_of(upsolve, run):
    return "".join(note for note in upsolve("score", run, "--json").json["notes"] if NOTE in note)


def test_the_note_stays_until_every_reply_is_rejudged(record, upsolve, server):
    assert "upsolve rejudge 1" in note_of(upsolve, 1)
    assert upsolve(*record["runs"][0], "--base-url", server.url).status == 0
    assert note_of(upsolve, 1)
    assert upsolve("rejudge", 1, "--data", "sums.jsonl", "--limit", 1).status == 0
    assert note_of(upsolve, 1)
    assert upsolve("rejudge", 1, "--data", "sums.jsonl").status == 0
    assert not note_of(upsolve, 1) and note_of(upsolve, 2) and not server.requests


def test_imported_verdicts_get_no_such_note(record, upsolve):
    imported = [
        run
        for run in range(1, record["unfinished"] + 1)
        if upsolve("show", run, "--json").json["settings"]["source"] == "imported"
    ]
    assert imported and not any(note_of(upsolve, run) for run in imported)
