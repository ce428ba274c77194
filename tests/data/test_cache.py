"""Damage, the index, two processes at once, and pruning."""

import os
import shutil
import time

import pytest
from helpers import FIXTURES, RIGHT, spawn, sum_row, write_lines
from judging import contest_job
from samples import PLAIN

from upsolve.data.cache import Cache, download_is_intact, index, is_intact, keep, kept
from upsolve.data.cache.seals import seal_of
from upsolve.data.errors import JudgeError
from upsolve.data.problems import ContestProblem
from upsolve.data.readers.contest import read_problems
from upsolve.data.verdicts import Verdict


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("UPSOLVE_CACHE", str(tmp_path / "cache"))
    return Cache.default()


def files(folder):
    return [it for it in folder.rglob("*") if it.is_file()]


def flip(path):
    """Damage that keeps the size and the date."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        start = file.read(4096)
        file.seek(0)
        file.write(bytes(it ^ 1 for it in start))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def as_folder(path):
    os.unlink(path)
    os.mkdir(path)


DAMAGE = pytest.mark.parametrize(
    "damage", [flip, os.unlink, as_folder, lambda path: os.truncate(path, 0)]
)


@DAMAGE
def test_a_damaged_blob_is_never_read_and_is_put_back(cache, damage):
    digest = cache.put(b"11\n")
    for use in (cache.checked, cache.read):
        damage(cache.checked(digest))
        with pytest.raises(JudgeError, match="upsolve resume"):
            use(digest)
        assert cache.read(cache.put(b"11\n")) == b"11\n"


@DAMAGE
@pytest.mark.parametrize("part", [lambda path: path, seal_of])
def test_a_damaged_entry_or_seal_is_noticed(tmp_path, damage, part):
    keep(path := tmp_path / "entry", b"2.0")
    assert is_intact(path)
    damage(part(path))
    assert kept(path) is None and not is_intact(path)
    keep(path, b"3.0")
    assert kept(path) == b"3.0"


@pytest.mark.parametrize("damage", [flip, os.unlink])
def test_a_download_may_be_copied_but_not_changed(tmp_path, damage):
    (tmp_path / "a").mkdir()
    for name in "12":
        (tmp_path / "a" / name).write_text("{}")
    assert download_is_intact(tmp_path / "a")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert download_is_intact(copy)
    damage(copy / "1")
    assert not download_is_intact(copy)
    assert not (copy / "1").exists() and (copy / "2").exists()


def test_a_test_damaged_between_jobs_gives_no_verdict(workshop):
    job = contest_job(workshop.cache, "print(20241)", tests=[("", "20241")])
    assert job.run(workshop).verdict is Verdict.AC
    flip(workshop.cache.path(job.tests[0].answer))
    with pytest.raises(JudgeError, match="damaged"):
        job.run(workshop)


def test_a_wholly_damaged_cache_gives_the_same_verdicts(upsolve, cache, tmp_path):
    package = shutil.copytree(FIXTURES / "packages/guess", tmp_path / "guess")
    for program in package.glob("submissions/*/*.cpp"):
        program.unlink()
    command = "check", "contest", "--data", package, "--json", "--workers", 1
    first = upsolve(*command)
    entries = [it for it in files(cache.root) if not it.name.startswith(".")]
    assert {"blobs", "indexes", "launchers", "checkers"} <= {it.name for it in cache.root.iterdir()}
    for path in entries:
        flip(path)
    again = upsolve(*command)
    assert (again.status, again.json["verdicts"]) == (0, first.json["verdicts"])
    assert all(is_intact(it) or cache.holds(it.name) for it in entries)


def test_two_processes_fill_one_cache(cache, tmp_path):
    tests = [[f"{n} 1\n", f"{n + 1}\n"] for n in range(100)]
    data = write_lines(tmp_path / "data", [sum_row("a", test_cases=tests)])
    given = write_lines(tmp_path / "answers", [{"problem": "a", "code": RIGHT, "language": "py"}])
    command = "judge", "contest", "--data", data, "--answers", given, "--json", "--workers", 1
    for process in [spawn(*command, "--db", tmp_path / f"{it}.db") for it in "ab"]:
        out, err = process.communicate()
        assert '"verdicts": {"AC": 1}' in out, err
    assert not list(cache.root.rglob(".part-*"))


class Start:
    """Reads a folder of problems through the index, and tells whether it really read it."""

    def __init__(self, cache, folder):
        self.cache, self.folder, self.variant = cache, folder, "usual"

    def reads(self):
        calls = []

        def read():
            calls.append(1)
            return read_problems(self.folder, self.cache)

        database = self.folder / "upsolve.db"
        self.problems = index.indexed(
            self.cache, [self.folder], self.variant, ContestProblem, read, database
        )
        return bool(calls)

    def blob(self):
        return self.cache.path(self.problems[0].tests[0].answer)


@pytest.fixture
def start(cache, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "sum").mkdir()
    (tmp_path / "data/sum").symlink_to(tmp_path / "sum")
    for name, text in PLAIN.items():
        (tmp_path / "sum" / name).write_text(text)
    start = Start(cache, tmp_path / "data")
    assert start.reads()
    return start


CHANGES = {
    "a test, to the same size and date": lambda it: flip(it.folder / "sum/sample.out"),
    "a new file": lambda it: (it.folder / "sum/checker.cpp").touch(),
    "a lost file": lambda it: (it.folder / "sum/statement.md").unlink(),
    "a name": lambda it: (it.folder / "sum").rename(it.folder / "total"),
    "the variant": lambda it: setattr(it, "variant", "other"),
    "a damaged blob": lambda it: flip(it.blob()),
    "a lost blob": lambda it: os.unlink(it.blob()),
    "a damaged index": lambda it: [flip(path) for path in files(it.cache.root / "indexes")],
}


@pytest.mark.parametrize("change", CHANGES)
def test_data_is_read_again_after_a_change(start, change):
    assert not start.reads()
    CHANGES[change](start)
    assert start.reads()
    assert start.cache.holds(start.problems[0].tests[0].answer)
    assert not start.reads()
    assert start.problems == list(read_problems(start.folder, start.cache))


def test_data_is_read_again_by_new_code(start, monkeypatch):
    monkeypatch.setattr(index, "_code", lambda: "newer")
    assert start.reads()


def test_a_copied_cache_and_a_busy_database_keep_the_index(start, tmp_path):
    start.cache = Cache(shutil.copytree(start.cache.root, tmp_path / "copy"))
    (start.folder / "upsolve.db-wal").touch()
    assert not start.reads()


def test_pruning_keeps_what_was_used_lately_and_what_is_not_ours(upsolve, cache, start):
    unused = cache.put(b"x" * 5000)
    (cache.root / "notes.txt").write_text("mine")
    for path in files(cache.root):
        os.utime(path, (0, time.time() - 40 * 86400))
    assert not start.reads()
    shown = upsolve("cache", "--json").json
    assert shown["kinds"]["blobs"] == {"entries": 3, "bytes": 5006}
    assert "5.0 kB" in upsolve("cache").out

    assert "Would remove 1 entry" in upsolve("cache", "prune", "--max-size", "4kB", "--dry-run").out
    assert cache.holds(unused)
    assert (
        upsolve("cache", "prune", "--older-than", "30 days", "--json").json["freed_bytes"] == 5000
    )
    assert not cache.holds(unused) and not start.reads()

    assert upsolve("cache", "clear", "--kind", "indexes", "--json").json["bytes"] == 6
    assert upsolve("cache", "clear", "--json").json["bytes"] == 0
    assert files(cache.root) == [cache.root / "notes.txt"]


@pytest.mark.parametrize(
    "flags", [(), ("--max-size", "big"), ("--older-than", "-1d"), ("--max-size", 0, "--kind", "x")]
)
def test_unclear_pruning_removes_nothing(upsolve, cache, flags):
    digest = cache.put(b"kept")
    assert upsolve("cache", "prune", *flags).status == 2
    assert cache.holds(digest)
