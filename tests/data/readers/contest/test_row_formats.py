"""Each format of rows gives the right statement, limits, tests and checker."""

import base64
import json
import os
import pickle
import zlib

import pyarrow
import pyarrow.parquet
import pytest
from helpers import RIGHT, read_lines, sum_row, write_lines
from samples import CODE_CONTESTS

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Lines, ReturnValue, Tokens
from upsolve.data.readers.answers import read_answers
from upsolve.data.readers.contest import livecodebench, read_problems

ICPC = {
    "id": 4,
    "title": "Sum",
    "description": "Add.",
    "input": "Two numbers.",
    "output": "One.",
    "note": None,
    "time_limit_ms": 1500,
    "examples": [["1 2\n", "3\n"]],
    "test_cases": [["2 2\n", "4\n"], ["0 0\n", "0\n"]],
}
CCB = {
    "title": "Sum",
    "time_limit": "1.50 s",
    "memory_limit": "512 MB",
    "problem_statement": "Time limit: 1.50 s\nAdd.\nInput\nTwo\nnumbers.\n"
    "Example\nInput:\n1 2\n\nOutput:\n3\nExplanation: easy.",
    "input": "Two numbers.",
    "output": "Not found",
    "constraints": "Small.",
    "example": {"input": "1 2", "output": "3"},
    "test_cases": [{"input": "2 2", "output": "4"}],
}
HIDDEN = json.dumps([{"input": "2 2", "output": "4", "testtype": "stdin"}])
LIVE = {
    "question_id": "abc1_a",
    "question_title": "Sum",
    "question_content": "Add.",
    "public_test_cases": json.dumps([{"input": "1 2", "output": "3", "testtype": "stdin"}]),
    "private_test_cases": HIDDEN,
    "metadata": "{}",
}
CODE = {
    "name": "1_A. Sum",
    "description": "Add.\n\nExamples\n\nInput\n\n1 2\n\n\nOutput\n\n3\n\nNote\n\nEasy.",
    "public_tests": {"input": ["1 2\n"], "output": ["3\n"]},
    "generated_tests": {"input": ["2 2\n"], "output": ["4\n"]},
    "solutions": {"language": [1, 3, 2, 2, 2], "solution": ["a", "b", "c", "d", "e"]},
    "incorrect_solutions": {"language": [4], "solution": ["f"]},
    "time_limit": {"seconds": 1, "nanos": 500_000_000},
    "memory_limit_bytes": 256_000_000,
}


@pytest.fixture
def read(tmp_path, cache):
    def read(row, **changes):
        (tmp_path / "rows").write_text(json.dumps(row | changes))
        [problem] = read_problems(tmp_path / "rows", cache)
        return problem

    return read


def inputs(problem, cache):
    return [(cache.read(test.input), test.example) for test in problem.tests]


def packed(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


def test_icpc_eval(read, cache):
    problem = read(ICPC)
    assert (problem.id, problem.time_limit, problem.memory_mb) == ("4", 1.5, 256)
    assert problem.statement == "Add.\n\n## Input\n\nTwo numbers.\n\n## Output\n\nOne."
    assert inputs(problem, cache) == [(b"1 2\n", True), (b"2 2\n", False), (b"0 0\n", False)]
    assert (problem.checker, problem.examples) == (Tokens(), (("1 2\n", "3\n"),))
    assert read(ICPC, tags=[" dp", ""]).categories == ("dp",)
    assert "interactive" in read(ICPC, type="interactive").unsupported


@pytest.mark.parametrize(
    ("code", "convention"), [("int main() {}", "icpc-eval"), ('#include "testlib.h"', "testlib")]
)
def test_special_judge(read, cache, code, convention):
    checker = read(ICPC, type="SPJ", spj_code=code).checker
    assert checker.convention == convention
    assert cache.read(checker.programs[0]["checker.cpp"]) == code.encode()


def test_ccb_says_each_thing_once(read, cache):
    problem = read(CCB)
    assert (problem.id, problem.time_limit, problem.memory_mb) == ("Sum", 1.5, 512)
    assert problem.statement == (
        "Add.\nInput\nTwo\nnumbers.\n\nExplanation: easy.\n\n## Constraints\n\nSmall."
    )
    assert inputs(problem, cache) == [(b"1 2\n", True), (b"2 2\n", False)]
    assert read(CCB, example={"input": "Not found", "output": "Not found"}).examples == ()


@pytest.mark.parametrize("hidden", [HIDDEN, json.loads(HIDDEN), packed(HIDDEN), packed(HIDDEN, 0)])
def test_livecodebench(read, cache, hidden):
    problem = read(LIVE, private_test_cases=hidden)
    assert inputs(problem, cache) == [(b"1 2", True), (b"2 2", False)]
    assert (problem.checker, problem.time_limit, problem.examples) == (Lines(), 6, ())


def test_livecodebench_function(read):
    problem = read(LIVE, metadata='{"func_name": "add"}', starter_code="class Solution:")
    assert (problem.checker, problem.starter_code) == (ReturnValue("add"), "class Solution:")


def test_a_pickle_is_never_run(read, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(UpsolveError, match="other than one string"):
        read(LIVE, private_test_cases=packed(MakesFolder()))
    assert not (tmp_path / "made").exists()


def test_unpacking_is_bounded(read, monkeypatch):
    monkeypatch.setattr(livecodebench, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(UpsolveError, match="limit of 100 bytes"):
        read(LIVE, private_test_cases=packed(" " * 1000))


def test_codecontests(read, cache):
    problem = read(CODE)
    assert (problem.time_limit, problem.memory_mb) == (1.5, 256)
    assert (problem.statement, len(problem.examples)) == ("Add.\n\nNote\n\nEasy.", 1)
    assert problem.checker == Tokens(ignore_case=True, absolute=1e-5)
    assert [(cache.read(solution.code), solution.accepted) for solution in problem.solutions] == [
        (b"b", True), (b"c", True), (b"d", True), (b"f", False),
    ]  # fmt: skip
    assert problem.notes == ("skipped 1 solution in Python 2",)
    assert read(CODE, input_file="input.txt").unsupported
    assert "no time limit" in read(CODE, time_limit=None).notes[0]


@pytest.mark.parametrize("row", [ICPC, CCB, LIVE, CODE])
def test_parquet_gives_the_same_problems(read, cache, tmp_path, row):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row, row]), tmp_path / "table")
    first, second = read_problems(tmp_path / "table", cache)
    assert (first, second.id) == (read(row), f"{first.id}#2")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ICPC | {"examples": [], "test_cases": []}, "no tests"),
        (ICPC | {"time_limit_ms": 0}, "time limit must be positive"),
        (ICPC | {"time_limit_ms": float("nan")}, "time limit must be positive"),
        (ICPC | {"memory_limit_mb": -1}, "memory limit must be positive"),
        (ICPC | {"type": "spj"}, "`spj_code` is empty"),
        (ICPC | {"test_cases": [["1"]]}, r"test_cases\[0\]"),
        (CCB | {"time_limit": "1 fortnight"}, "'1 fortnight'"),
        (LIVE | {"private_test_cases": "not base64"}, "cannot unpack"),
        (CODE | {"public_tests": {"input": ["1"], "output": []}}, "differ in length"),
        ({"task_id": 1}, "known format"),
    ],
)
def test_bad_rows_are_explained(read, row, message):
    with pytest.raises(UpsolveError, match=f"rows, line 1: .*{message}"):
        read(row)


def test_real_icpc_eval_rows(real_data, cache):
    problems = list(read_problems(real_data / "contest/problems.jsonl", cache))
    assert sum(len(problem.tests) for problem in problems) == 41 + 608
    assert [problem.id for problem in problems if problem.checker != Tokens()] == ["1", "11", "15"]


def test_real_ccb_rows_match_their_answers(real_data, cache):
    problems = list(read_problems(real_data / "cses/problems.jsonl", cache))
    assert sum(len(problem.tests) for problem in problems) == 16 + 249
    answers = read_answers(real_data / "cses/answers.jsonl")
    assert {answer.problem for answer in answers} == {problem.id for problem in problems}


def test_an_id_is_never_a_path(upsolve, tmp_path, monkeypatch):
    ids = ["../../escaped", str(tmp_path / "escaped"), "a\0b", "x" * 300]
    (work := tmp_path / "a" / "b").mkdir(parents=True)
    monkeypatch.chdir(work)
    data = write_lines(work / "data", map(sum_row, ids))
    given = write_lines(work / "answers", ({"problem": id, "code": RIGHT} for id in ids))
    ran = upsolve(
        "judge", "contest", "--data", data, "--answers", given, "--language", "python", "--json"
    )
    assert ran.json["verdicts"] == {"AC": 4}
    assert not list(tmp_path.rglob("escaped*"))


def test_a_codecontests_row_with_no_tests_is_skipped(upsolve, tmp_path):
    rows = [CODE_CONTESTS | {"name": "a", "public_tests": {}}, CODE_CONTESTS | {"name": "b"}]
    data = "--data", write_lines(tmp_path / "data", rows), "--language", "python"
    given = write_lines(tmp_path / "answers", ({"problem": id, "code": RIGHT} for id in "ab"))
    for command, *more in (("judge", "--answers", given), ("run", "--model", f"replay:{given}")):
        ran = upsolve(command, "contest", *data, *more, "--results", tmp_path / "out")
        assert "no tests" in ran.err
        assert [row["verdict"] for row in read_lines(tmp_path / "out")] == ["ENV", "AC"]
