"""What a contest feeds back, and whom it blames."""

import json

import pytest
from helpers import fenced, read_lines, sum_row, write_lines

from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.store import Store

PYTHON = """\
n = int(input())
a = list(map(int, input().split()))
count = 0
for i in range(n):
    for j in range(i):
        count += a[i] == a[j]
print(count)
"""
CPP = """\
#include <cstdio>
volatile int a[200000];
int main() {
    int n, x, count = 0;
    scanf("%d", &n);
    for (int i = 0; i < n; i++) { scanf("%d", &x); a[i] = x; }
    for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) count += a[i] == a[j];
    printf("%d\\n", count);
}
"""
CANNOT_GROW = PYTHON.replace("count = 0", "count = 0\nassert len(a) == n in (4, 3, 150000)")


@pytest.fixture
def told(upsolve, server, tmp_path):
    """What the model hears of a program that is too slow on the hidden test."""

    def call(code, language, *more):
        large = f"150000\n{' '.join(map(str, range(777000, 927000)))}\n"
        problem = sum_row(
            "pairs",
            time_limit_ms=200,
            examples=[["4\n3 1 3 2\n", "1\n"], ["3\n7 7 5\n", "1\n"]],
            test_cases=[[large, "0\n"]],
        )
        data = write_lines(tmp_path / "pairs.jsonl", [problem])
        server.reply_with(fenced(code, language), "I give up.")
        model = "--model", "m", "--base-url", server.url, "--language", language
        assert upsolve("run", "contest", "--data", data, *model, "--attempts", 2, *more).status == 0
        feedback = server.requests[1].messages[-1]
        assert "time limit exceeded" in feedback
        assert "777000" not in feedback
        assert "150000" not in feedback
        return feedback

    return call


@pytest.mark.parametrize(("code", "language"), [(PYTHON, "python"), (CPP, "cpp")])
def test_a_tle_tells_the_class_and_the_line(told, db, code, language):
    feedback = told(code, language, "--feedback", "complexity")
    assert "measured as O(n^2), where n is" in feedback
    assert "for j in range(i)" in feedback or "count += a[i] == a[j]" in feedback
    with Store(db) as store:
        assert store.profiles.get(1, 1).time == "O(n^2)"


def test_an_unknown_class_is_not_mentioned(told):
    assert "complexity" not in told(CANNOT_GROW, "python", "--feedback", "complexity")


def test_nothing_is_profiled_unless_asked(told, db):
    assert "complexity" not in told(PYTHON, "python")
    with Store(db) as store:
        assert store.profiles.get(1, 1) is None


def test_a_function_task_does_not_blame_an_answer_in_another_language(upsolve, tmp_path):
    row = {
        "question_id": "1",
        "question_content": "Return it.",
        "public_test_cases": json.dumps([{"input": "1", "output": "1", "testtype": "functional"}]),
        "metadata": json.dumps({"func_name": "same"}),
    }
    answers = [
        {"problem": "1", "language": "cpp", "code": "struct Solution { int same(int); };"},
        {"problem": "1", "code": "def same(n): return n"},
    ]
    data, given = (
        write_lines(tmp_path / "d.jsonl", [row]),
        write_lines(tmp_path / "a.jsonl", answers),
    )
    files = "--data", data, "--answers", given, "--results", tmp_path / "out"
    upsolve("judge", "contest", *files, "--language", "cpp")
    assert [line["verdict"] for line in read_lines(tmp_path / "out")] == ["ENV", "AC"]


def test_feedback_quotes_a_checker_in_the_released_words():
    """Stored feedback is compared as text, so new words would make a rejudge flag old samples."""
    contest = benchmark_for(RunConfig(benchmark="contest"), JudgeConfig())
    result = Result(Verdict.WA, failure=Failure("sample/1", True, note="not a tree"))
    assert "\nThe checker said:\n" in contest.feedback(None, result, "cpp")
