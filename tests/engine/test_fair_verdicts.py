"""Verdicts and feedback at the edges: who is to blame, and what may be told."""

import json
import shutil

import pytest
from helpers import read_lines, write_lines
from judging import judge

from upsolve.data.problems import Validator
from upsolve.judges.functions.jobs import UnitTests
from upsolve.judges.languages.toolchains import toolchain_for

TESTS = """import unittest
class TestCases(unittest.TestCase):
    def test(self):
        self.assertAlmostEqual(size("hidden"), 6)
"""


def by_unit_tests(workshop, code):
    return UnitTests(
        sandbox="auto",
        toolchain=toolchain_for("python", {}),
        preamble="def size(word): pass",
        code=code,
        tests=TESTS,
        entry="size",
        names=("test",),
        preload=(),
        time_limit_s=10,
        idle_limit_s=10,
    ).run(workshop)


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        (
            "import functools\n@functools.cache\ndef size(w): return w and size(w[1:]) + 1 or 0",
            "AC",
        ),
        ("class N(int):\n    def __sub__(s, o): return int(s) - o\ndef size(w): return N(6)", "AC"),
        ("class N:\n    def __sub__(s, o): return 0\ndef size(w): return N()", "WA"),
        ("class size:\n    def __init__(s, w): pass\n    def __eq__(s, o): return True", "WA"),
    ],
)
def test_only_a_rigged_result_is_refused(workshop, code, verdict):
    assert by_unit_tests(workshop, code).verdict == verdict


@pytest.mark.parametrize("body", ["return eval(word)", "raise NameError(word)"])
def test_a_name_error_does_not_quote_the_tests(workshop, body):
    message = by_unit_tests(workshop, f"def size(word): {body}").message
    assert "NameError" in message and "hidden" not in message


def test_a_name_error_quotes_the_answers_own_name(workshop):
    assert "'lenn' is not defined" in by_unit_tests(workshop, "def size(w): return lenn(w)").message


def test_running_out_of_memory_in_a_thread(workshop):
    code = "import threading\nthreading.Thread(target=lambda: [0] * 10**14).start()"
    assert judge(workshop, code).verdict == "MLE"


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"aid.py": "OK = 0\nif __name__ == '__main__': 1 / 0", "z.py": "import aid"}, "AC"),
        ({"c.py": "raise SystemExit('Exception in thread \"main\" java.lang.Error')"}, "JE"),
    ],
)
def test_a_checker_is_started_rightly_and_its_crash_is_its_own(workshop, files, verdict):
    program = {name: workshop.cache.put(text.encode()) for name, text in files.items()}
    checker = Validator(convention="testlib", programs=(program,))
    assert judge(workshop, "print(1)", checker=checker).verdict == verdict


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
    assert [it["verdict"] for it in read_lines(tmp_path / "out")] == ["ENV", "AC"]


@pytest.mark.skipif(not shutil.which("javac"), reason="javac is not installed")
def test_a_java_checker_may_have_several_files(workshop):
    files = {
        "Aid.java": b"public class Aid { static int accepted = 42; }",
        "Check.java": b"public class Check { public static void main(String[] a) {"
        b" System.exit(Aid.accepted); } }",
    }
    program = {name: workshop.cache.put(text) for name, text in files.items()}
    checker = Validator(convention="kattis", programs=(program,))
    toolchains = {"java": toolchain_for("java", {})}
    result = judge(workshop, "print(1)", checker=checker, checker_toolchains=toolchains)
    assert result.verdict == "AC", result
