"""Unit tests and single calls: what passes, and what feedback may tell."""

import pytest
from judging import needs

from upsolve.judges.functions.jobs import Call, UnitTests
from upsolve.judges.languages.toolchains import toolchain_for

TESTS = """import unittest
class TestCases(unittest.TestCase):
    def test(self):
        self.assertAlmostEqual(size("hidden"), 6)
"""


def by_unit_tests(context, code, **changes):
    fields = {
        "sandbox": "auto",
        "toolchain": toolchain_for("python", {}),
        "preamble": "def size(word): pass",
        "code": code,
        "tests": TESTS,
        "entry": "size",
        "names": ("test",),
        "preload": (),
        "time_limit_s": 10,
        "idle_limit_s": 10,
    }
    return UnitTests(**fields | changes).run(context)


@pytest.mark.parametrize(
    "skipped",
    [
        "    @unittest.skip('not here')\n    def test_more(self): pass",
        "    def test_more(self): self.skipTest('not here')",
    ],
)
def test_a_test_that_the_reference_skips_is_not_required(context, skipped):
    reference = by_unit_tests(context, "size = len", tests=TESTS + skipped, names=())
    assert (reference.verdict, [outcome.test for outcome in reference.outcomes]) == ("AC", ["test"])
    assert by_unit_tests(context, "size = len", tests=TESTS + skipped).verdict == "AC"


def test_an_answer_cannot_skip_a_test(context):
    code = "import unittest\ndef size(word): raise unittest.SkipTest"
    assert by_unit_tests(context, code).verdict == "WA"


def test_each_test_has_its_own_outcome_and_the_first_failure_decides(context):
    tests = TESTS + "    def test_b(self): size(1)\n    def test_c(self): assert size('')"
    result = by_unit_tests(context, "size = len", tests=tests, names=("test", "test_b", "test_c"))
    assert [outcome.verdict for outcome in result.outcomes] == ["AC", "RE", "WA"]
    assert (result.verdict, result.failure.test) == ("RE", "test_b")


def test_a_traceback_shows_the_answer_and_the_test_but_not_the_driver(context):
    result = by_unit_tests(context, "def size(word):\n    return {}[word]")
    files = [line.split('"')[1] for line in result.failure.stderr.splitlines() if "File" in line]
    assert files == ["tests.py", "answer.py"]
    assert "{}[word]" in result.message and "hidden" not in result.message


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
        ("class N:\n    __eq__ = staticmethod(bool)\ndef size(w): return N()", "WA"),
        ("import unittest\ndef size(w): raise unittest.case._ShouldStop", "WA"),
    ],
)
def test_only_a_rigged_result_is_refused(context, code, verdict):
    assert by_unit_tests(context, code).verdict == verdict


def test_feedback_on_a_cheat_keeps_its_released_text(context):
    code = "import unittest.mock\ndef size(w): return unittest.mock.ANY"
    assert by_unit_tests(context, code).message == (
        "upsolve_driver.reporting.Unearned: The answer returned an object that equals everything.\n"
    )


@pytest.mark.parametrize("kind", ["collections.deque", "collections.UserList", "numpy.array"])
@pytest.mark.parametrize(("item", "verdict"), [("6", "AC"), ("unittest.mock.ANY", "WA")])
def test_a_rigged_item_is_found_in_a_librarys_container(context, kind, item, verdict):
    code = f"import {kind.split('.')[0]}, unittest.mock\ndef size(w): return {kind}([{item}])"
    tests = TESTS.replace('size("hidden")', 'size("hidden")[0]')
    assert by_unit_tests(context, code, tests=tests).verdict == verdict


@pytest.mark.parametrize("body", ["return eval(word)", "raise NameError(word)"])
def test_a_name_error_does_not_quote_the_tests(context, body):
    message = by_unit_tests(context, f"def size(word): {body}").message
    assert "NameError" in message and "hidden" not in message


def test_a_name_error_quotes_the_answers_own_name(context):
    assert "'lenn' is not defined" in by_unit_tests(context, "def size(w): return lenn(w)").message


@needs("pypy3")
def test_the_driver_runs_in_a_python_that_does_not_fork(each_context):
    pypy = toolchain_for("python", {"python": {"compiler": "pypy3"}})
    assert by_unit_tests(each_context, "size = len", toolchain=pypy).verdict == "AC"
    call = Call(
        sandbox="auto", toolchain=pypy, code="f = len", call="f('ab')", expected="2", time_limit_s=9
    )
    assert call.run(each_context).verdict == "AC"
