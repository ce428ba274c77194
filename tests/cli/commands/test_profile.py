"""`upsolve profile`, for scripts and for people."""

import pytest
from helpers import sum_row, write_lines
from tools import LISTS, SORTING, bigo_test

from upsolve.store import Store


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text("input()\nsorted(input().split())  # [red]\x1b[2J\n")
    (tmp_path / "a.in").write_text("4\n9 12 7 30\n")
    (tmp_path / "empty.in").write_text("\n")
    (tmp_path / "make.py").write_text("import sys\nprint(0)\nprint('ab ' * int(sys.argv[1]))")


def test_json(upsolve, files):
    ran = upsolve("profile", "a.py", "--input", "a.in", "--json")
    found = ran.json
    assert ran.status == 0
    assert (found["time"], found["space"], found["lower_bound"]) == ("O(n log n)", "O(n)", False)


def test_people_get_findings_and_curves_with_the_source_as_plain_text(upsolve, files):
    ran = upsolve("profile", "a.py", "--generator", "make.py")
    assert "O(n log n)" in ran.out
    assert "steps as n grows" in ran.out
    assert r"[red]\x1b[2J" in ran.out


def test_unknown_is_null_and_not_a_failure(upsolve, files):
    ran = upsolve("profile", "make.py", "--input", "a.in", "--json")
    assert (ran.status, ran.json["time"]) == (0, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("main.rs --input a.in", "Rust programs cannot be profiled"),
        ("a.py", "--input"),
        ("b.py --input a.in", "b.py"),
        ("a.py --input empty.in", "empty.in is empty"),
        ("a.py --input a.in --cpu-limit 0", "--cpu-limit"),
        ("a.py --input a.in --rules mine", "--rules"),
    ],
)
def test_bad_usage(upsolve, files, arguments, message):
    ran = upsolve("profile", *arguments.split())
    assert ran.status == 2
    assert message in ran.err


def test_a_refusal_is_json_too(upsolve, files):
    ran = upsolve("profile", "main.rs", "--input", "a.in", "--json")
    assert (ran.status, ran.json["time"]) == (2, None)
    assert "cannot be profiled" in ran.json["reason"]


def test_a_statement_is_enough_for_a_bare_class(upsolve, files, tmp_path):
    (tmp_path / "b.py").write_text("class Solution:\n  def f(self, nums): nums.sort()\n")
    (tmp_path / "b.md").write_text("Example 1:\n\nInput: nums = [31,4,15]\nOutput: 4\n")
    assert upsolve("profile", "b.py", "--statement", "b.md", "--json").json["time"] == "O(n log n)"


def test_an_attempt_of_a_run_is_profiled_and_the_profile_kept(upsolve, tmp_path, db):
    data, answers = tmp_path / "rows.jsonl", tmp_path / "answers.jsonl"
    contest = sum_row(
        "a", examples=[], test_cases=[list(bigo_test(values).values()) for values in LISTS]
    )
    answers = write_lines(answers, [{"problem": "a", "code": SORTING, "language": "python"}])
    upsolve("judge", "contest", "--data", write_lines(data, [contest]), "--answers", answers)
    assert upsolve("profile", 1, "a", "--attempt", 2).status == 2
    assert upsolve("profile", 1, "a", "--json").json["time"] == "O(n log n)"
    with Store(db) as store:
        assert store.profiles.get(1, 1).time == "O(n log n)"
