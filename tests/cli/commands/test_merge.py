"""Shards, and their merging into one run."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
from helpers import RIGHT, WRONG, fenced, read_lines, sum_row, write_lines

from upsolve.data.errors import UpsolveError
from upsolve.data.profiles import Profile
from upsolve.data.shards import Shard, read_shard
from upsolve.store import Store
from upsolve.store.file_systems import on_network

IDS = "abcdefgh"


@pytest.fixture
def data(tmp_path):
    return write_lines(tmp_path / "eight.jsonl", map(sum_row, IDS))


@pytest.fixture
def enter(upsolve, data, tmp_path):
    """A model that gets a third of the problems right at once, and a third at its second try."""
    rows = [
        {"problem": id, "reply": fenced(code)}
        for n, id in enumerate(IDS)
        for code in [WRONG] * (n % 3) + [RIGHT]
    ]
    script = write_lines(tmp_path / "script.jsonl", rows)

    def call(name, *more):
        ran = upsolve(
            *("run", "contest", "--data", data, "--language", "python", "--attempts", 2),
            *("--model", f"replay:{script}", "--workers", 1, "--json"),
            *("--db", tmp_path / name, *more),
        )
        assert ran.status == 0, ran.err
        return tmp_path / name

    return call


def rows(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def counts(path):
    tables = "runs", "problems", "samples", "replies", "judgements"
    assert rows(path, "PRAGMA foreign_key_check") == []
    return [rows(path, f"SELECT count(*) FROM {table}")[0][0] for table in tables]


def outline(path):
    keys = "name", "problem", "sample", "attempts", "verdict", "passed", "total"
    return [[line[key] for key in keys] for line in read_lines(path)]


def test_the_split_is_pinned():
    found = [next(n for n in range(1, 5) if Shard(n, 4).holds(id)) for id in IDS]
    assert found == [3, 3, 3, 2, 3, 3, 2, 4]


@pytest.mark.parametrize("given", ["0/4", "5/4", "1/0", "2", "a/b", "", "-1/2", "1/2/3"])
def test_a_bad_shard_is_refused(upsolve, data, db, given):
    ran = upsolve("check", "contest", "--data", data, "--shard", given)
    assert (ran.status, "--shard cannot be" in ran.err, db.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("variables", "shard"),
    [
        ("ID=0 MIN=0 MAX=3 COUNT=4 STEP=1", Shard(1, 4)),
        ("ID=4 MIN=1 MAX=4 COUNT=4", Shard(4, 4)),
        ("ID=20 MIN=10 MAX=40 COUNT=4 STEP=10", Shard(2, 4)),
        ("ID=2 COUNT=4", Shard(3, 4)),
        ("ID=2 MAX=4 COUNT=4", Shard(2, 4)),
        ("ID=1 MIN=1 MAX=1 COUNT=1", Shard(1, 1)),
        ("ID=3 MIN=3 MAX=3 COUNT=1", None),
        ("ID=2 MIN=1 MAX=7 COUNT=3", None),
        ("ID=x COUNT=4", None),
        ("", None),
    ],
)
def test_slurm_arrays(monkeypatch, variables, shard):
    pairs = (variable.split("=") for variable in variables.split())
    monkeypatch.setattr("os.environ", {f"SLURM_ARRAY_TASK_{name}": value for name, value in pairs})
    if shard:
        assert read_shard("slurm") == shard
    else:
        with pytest.raises(UpsolveError, match="--shard slurm"):
            read_shard("slurm")


def test_four_shards_score_as_one_run(upsolve, enter, tmp_path, db):
    more = "--samples", 2
    one = enter("one.db", *more, "--results", tmp_path / "one.jsonl")
    shards = [enter(f"{n}.db", *more, "--shard", f"{n}/4") for n in (3, 1, 4, 2)]
    before = {file: file.read_bytes() for file in tmp_path.glob("?.db*")}
    part = upsolve("merge", *shards[:2], "--json")
    assert (part.status, part.json["missing_shards"]) == (1, ["2/4", "4/4"])
    assert "is missing shards 2/4, 4/4" in part.err
    for _ in range(2):
        assert upsolve("merge", *shards, "--results", tmp_path / "all.jsonl").status == 0
        assert counts(db) == counts(one)
    assert upsolve("score", "--json").json == upsolve("score", "--json", "--db", one).json
    assert outline(tmp_path / "all.jsonl") == outline(tmp_path / "one.jsonl")
    assert {file: file.read_bytes() for file in tmp_path.glob("?.db*")} == before
    enter(db, *more)
    assert counts(db) == counts(one)


def test_judged_answers_keep_their_order(upsolve, data, tmp_path):
    answers = [{"problem": id, "code": code} for code in (RIGHT, WRONG) for id in "hcafc"]
    path = write_lines(tmp_path / "answers.jsonl", answers)
    command = "judge", "contest", "--data", data, "--answers", path, "--language", "python"
    upsolve(*command, "--db", tmp_path / "one.db", "--results", tmp_path / "one.jsonl")
    for n in (1, 2):
        for name in (f"{n}.db", "both.db"):
            more = "--db", tmp_path / name, "--results", tmp_path / "both.jsonl"
            assert upsolve(*command, "--shard", f"{n}/2", *more).status == 0
    upsolve("merge", tmp_path / "2.db", tmp_path / "1.db", "--results", tmp_path / "all.jsonl")
    assert [line[1] for line in outline(tmp_path / "all.jsonl")] == [
        answer["problem"] for answer in answers
    ]
    for name in ("all.jsonl", "both.jsonl"):
        assert outline(tmp_path / name) == outline(tmp_path / "one.jsonl")


def test_an_empty_shard_is_a_shard(upsolve, enter):
    shards = [enter(f"{n}.db", "--limit", 1, "--shard", f"{n}/2") for n in (1, 2)]
    assert sorted(counts(shard)[1] for shard in shards) == [0, 1]
    assert [upsolve("resume", "--db", shard).status for shard in shards] == [0, 0]
    merged = upsolve("merge", *shards, "--json")
    assert (merged.status, merged.json["problems"]) == (0, 1)


def test_merging_again_takes_in_progress(upsolve, enter, db):
    shards = [enter(f"{n}.db", "--no-judge", "--shard", f"{n}/2") for n in (1, 2)]
    assert upsolve("merge", *shards, "--json").json["missing"] == 8
    for shard in shards:
        problems = counts(shard)[1]
        assert (
            upsolve("resume", "--db", shard, "--attempts", 3, "--json").json["solved"] == problems
        )
    with Store(shards[1]) as store:
        store.profiles.put(1, 1, Profile(reason="kept"))
    assert upsolve("merge", *shards, "--json").json["verdicts"] == {"AC": 8}
    assert counts(db)[1:] == [a + b for a, b in zip(*map(counts, shards), strict=True)][1:]
    query = "SELECT problem, profile FROM profiles JOIN samples ON id = sample"
    assert rows(db, query) == rows(shards[1], query) != []


def test_work_on_the_merged_run_survives_merging_again(upsolve, enter, db):
    shards = [enter(f"{n}.db", "--no-judge", "--shard", f"{n}/2") for n in (1, 2)]
    upsolve("merge", *shards)
    upsolve("resume", "--db", shards[0])
    resumed = upsolve("resume", "--attempts", 3, "--json").json
    newest = "SELECT verdicts, (SELECT at FROM judgements WHERE sample = s.id ORDER BY id DESC)"
    newest += " FROM samples s"
    before, judged = rows(db, newest), counts(db)[-1]
    assert upsolve("merge", *shards, "--json").json["scores"] == resumed["scores"]
    assert (rows(db, newest), counts(db)[-1]) == (before, judged + counts(shards[0])[-1])


def test_several_runs_in_each_database(upsolve, enter):
    for shard, names in (("1/2", "xy"), ("2/2", "yx")):
        shards = [enter(f"{shard[0]}.db", "--shard", shard, "--name", name) for name in names]
    runs = upsolve("merge", shards[0].with_name("1.db"), shards[0], "--json").json["runs"]
    assert [(run["name"], run["problems"]) for run in runs] == [("x", 8), ("y", 8)]


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (("--shard", "2/2", "--temperature", 1), "differ in temperature"),
        (("--shard", "2/3"), "a split into 3 shards"),
        (("--shard", "2/2", "--time-factor", 2), "--time-factor"),
        ("UPDATE messages SET parts = 1 WHERE role = 'assistant'", "asked twice"),
        ("PRAGMA application_id = 7", "2.db is not an upsolve database"),
        ("PRAGMA user_version = 99", "2.db was written by a newer upsolve"),
    ],
)
def test_strangers_are_refused(upsolve, enter, db, other, reason):
    first = enter("1.db", "--no-judge", "--shard", "1/2")
    second = enter("2.db", "--no-judge", *(("--shard", "1/2") if isinstance(other, str) else other))
    if isinstance(other, str):
        with closing(sqlite3.connect(second)) as changed, changed:
            changed.execute(other)
    ran = upsolve("merge", first, second)
    assert (ran.status, list(db.parent.iterdir())) == (2, [])
    assert reason in ran.err
    upsolve("merge", first)
    before = db.read_bytes()
    assert upsolve("merge", first, second).status == 2
    assert db.read_bytes() == before


def test_a_network_file_system_gets_no_write_ahead_log(upsolve, enter, tmp_path, monkeypatch):
    moved = enter("moved.db", "--no-judge")
    assert rows(moved, "PRAGMA journal_mode") == [("wal",)]
    mounts = [("/", "ext4"), (tmp_path, "autofs"), (tmp_path, "nfs4"), (tmp_path / "ssd", "xfs")]
    table = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    assert not on_network(tmp_path / "ssd" / "a.db")
    assert upsolve("resume", "--db", moved).status == 0
    assert upsolve("merge", moved, "--db", tmp_path / "whole.db").status == 0
    for path in (moved, enter("made.db"), tmp_path / "whole.db"):
        assert rows(path, "PRAGMA journal_mode") == [("delete",)]
        assert counts(path) == counts(moved)
