"""Damage to the cache is noticed, and never becomes a verdict."""

import os
import shutil

import pytest
from damage import as_folder, files, flip
from helpers import FIXTURES, RIGHT, spawn, sum_row, write_lines
from judging import contest_job

from upsolve.data.cache import download_is_intact, is_intact, read_entry, write_entry
from upsolve.data.cache.seals import seal_path
from upsolve.data.errors import JudgeError
from upsolve.data.verdicts import Verdict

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
@pytest.mark.parametrize("part", [lambda path: path, seal_path])
def test_a_damaged_entry_or_seal_is_noticed(tmp_path, damage, part):
    write_entry(path := tmp_path / "entry", b"2.0")
    assert is_intact(path)
    damage(part(path))
    assert read_entry(path) is None and not is_intact(path)
    write_entry(path, b"3.0")
    assert read_entry(path) == b"3.0"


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


def test_a_test_damaged_between_jobs_gives_no_verdict(context):
    job = contest_job(context.cache, "print(20241)", tests=[("", "20241")])
    assert job.run(context).verdict is Verdict.AC
    flip(context.cache.path(job.tests[0].answer))
    with pytest.raises(JudgeError, match="damaged"):
        job.run(context)


def test_a_wholly_damaged_cache_gives_the_same_verdicts(upsolve, cache, tmp_path):
    package = shutil.copytree(FIXTURES / "packages/guess", tmp_path / "guess")
    for program in package.glob("submissions/*/*.cpp"):
        program.unlink()
    command = "check", "contest", "--data", package, "--json", "--workers", 1
    first = upsolve(*command)
    entries = [file for file in files(cache.root) if not file.name.startswith(".")]
    assert {"blobs", "indexes", "launchers", "checkers"} <= {
        folder.name for folder in cache.root.iterdir()
    }
    for path in entries:
        flip(path)
    again = upsolve(*command)
    assert (again.status, again.json["verdicts"]) == (0, first.json["verdicts"])
    assert all(is_intact(file) or cache.holds(file.name) for file in entries)


def test_two_processes_fill_one_cache(cache, tmp_path):
    tests = [[f"{n} 1\n", f"{n + 1}\n"] for n in range(100)]
    data = write_lines(tmp_path / "data", [sum_row("a", test_cases=tests)])
    given = write_lines(tmp_path / "answers", [{"problem": "a", "code": RIGHT, "language": "py"}])
    command = "judge", "contest", "--data", data, "--answers", given, "--json", "--workers", 1
    for process in [spawn(*command, "--db", tmp_path / f"{name}.db") for name in "ab"]:
        out, err = process.communicate()
        assert '"verdicts": {"AC": 1}' in out, err
    assert not list(cache.root.rglob(".part-*"))
