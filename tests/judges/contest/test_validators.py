"""Checking programs of each convention, sound and broken."""

import dataclasses

import pytest
from judging import judge, needs

from upsolve.data.problems import Validator
from upsolve.judges.contest import validators
from upsolve.judges.languages.toolchains import toolchain_for

KATTIS = """
import sys
given, answer = (open(path).read() for path in sys.argv[1:3])
right = int(input()) % int(sys.argv[4]) == int(answer)
open(sys.argv[3] + "judgemessage.txt", "w").write("for " + given)
sys.exit(42 if right else 43)
"""
TESTLIB = """
import sys
given, output, answer = (open(path).read() for path in sys.argv[1:])
sys.stderr.write("ok" if int(output) >= int(answer) else "wrong answer: too small")
sys.exit(int(output) < int(answer))
"""
DOUBLER = """
import sys
print(open(sys.argv[1]).read(), flush=True)
sys.exit(42 if sys.stdin.readline().split() == open(sys.argv[2]).read().split() else 43)
"""


@pytest.fixture
def check(context):
    def call(code, convention, *programs, **more):
        programs = [
            program if isinstance(program, dict) else {"check.py": program} for program in programs
        ]
        stored = [
            {name: context.cache.put(files[name].encode()) for name in files} for files in programs
        ]
        checker = Validator(convention, tuple(stored), **more)
        return judge(context, code, tests=[("3", "6")], checker=checker, time_limit_s=0.3)

    return call


def test_kattis_validators_get_their_arguments_and_must_all_accept(check):
    assert check("print(16)", "kattis", KATTIS, args=("10",)).verdict == "AC"
    result = check("print(17)", "kattis", KATTIS, args=("10",))
    assert (result.verdict, result.failure.note) == ("WA", "for 3")
    assert check("print(16)", "kattis", KATTIS, "exit(43)", args=("10",)).verdict == "WA"


def test_a_validator_with_build_and_run_scripts(check):
    files = {"build": "#!/bin/sh\necho 42 > code", "run": '#!/bin/sh\nexit $(cat "${0%/*}/code")'}
    assert check("print(1)", "kattis", files).verdict == "AC"


def test_testlib_gets_the_output_before_the_answer(check):
    assert check("print(7)", "testlib", TESTLIB).verdict == "AC"
    assert check("print(5)", "testlib", TESTLIB).verdict == "WA"


@pytest.mark.parametrize(
    ("status", "stderr"),
    [(2, ""), (7, ""), (0, "partially correct (40)"), (56, "partially correct (40)")],
)
def test_testlib_gives_nothing_for_a_bad_format_or_part_of_the_points(check, status, stderr):
    program = f"import sys; sys.stderr.write({stderr!r}); exit({status})"
    assert check("print(6)", "testlib", program).verdict == "WA"


def test_a_checker_that_passes_a_limit_is_not_believed(check, monkeypatch):
    monkeypatch.setattr(validators, "LIMITS", dataclasses.replace(validators.LIMITS, output_mb=0))
    assert check("print(6)", "kattis", "print('x'); exit(42)").verdict == "JE"


def test_a_checker_may_print_its_verdict_and_always_exit_with_0(check):
    program = "import sys; print('Accepted' if '6' in open(sys.argv[-1]).read() else 'Wrong')"
    assert check("print(6)", "icpc-eval", program).verdict == "AC"
    assert check("print(7)", "icpc-eval", program).verdict == "WA"


def test_an_answer_never_sees_what_its_checker_was_shown(context):
    code = "import os; print(sorted(os.listdir(os.path.dirname(__file__))))"
    program = b"import sys; exit(42 if input() == open(sys.argv[2]).read() else 43)"
    checker = Validator("kattis", ({"check.py": context.cache.put(program)},))
    tests = [("", "['main.py', 'main.py.compiled']")] * 2
    # With the checker's stack size, only its role keeps the answer out of the checker's box.
    memory_mb = validators.LIMITS.stack_mb
    assert judge(context, code, tests=tests, checker=checker, memory_mb=memory_mb).verdict == "AC"
    assert judge(context, "print(1)", tests=tests, checker=checker).verdict == "WA"


@pytest.mark.parametrize(
    ("convention", "program"),
    [
        ("kattis", "exit(0)"),
        ("kattis", "1 / 0"),
        ("kattis", "import time; time.sleep(60)"),
        ("kattis", {"check.cpp": "int main() { oops }"}),
        ("testlib", "import sys; sys.stderr.write('FAIL bad answer file'); exit(3)"),
        ("testlib", "1 / 0"),
        ("testlib", "import os; os.abort()"),
        ("icpc-eval", "print('Accepted')"),
        ("icpc-eval", "print('Wrong Answer')"),
        ("icpc-eval", "import os; os.abort()"),
        ("icpc-eval", "import time; time.sleep(60)"),
    ],
)
def test_a_broken_checker_is_a_fault(check, convention, program, monkeypatch):
    monkeypatch.setattr(validators, "LIMITS", dataclasses.replace(validators.LIMITS, idle_s=0.3))
    result = check("print(6)", convention, program)
    assert result.verdict == "JE"
    assert "checker" in result.message


def test_a_checker_that_prints_its_own_words_is_read_by_its_status(check):
    program = "import sys\nsame = open(sys.argv[-1]).read().strip() == '6'\n"
    program += "print('ok' if same else 'no'); exit(not same)"
    assert check("print(6)", "icpc-eval", program).verdict == "AC"
    assert check("print(7)", "icpc-eval", program).verdict == "WA"


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("print(2 * int(input()))", "AC"),
        ("print(2 * int(input()), flush=True); print('x' * 10**6)", "AC"),
        ("print(0, flush=True)\nwhile True: input()", "WA"),
        ("print(0, flush=True)\nwhile True: pass", "WA"),
        ("", "WA"),
        ("1 / 0", "RE"),
        ("print(2 * int(input()), flush=True); 1 / 0", "RE"),
        ("input(); input()", "TLE"),
        ("while True: pass", "TLE"),
    ],
)
def test_interactive_verdicts_follow_who_failed_first(check, code, verdict):
    assert check(code, "kattis", DOUBLER, interactive=True).verdict == verdict


def test_an_interactor_that_crashes_is_a_fault(check):
    assert check("input()", "kattis", "1 / 0", interactive=True).verdict == "JE"


def test_a_checker_reads_what_a_testlib_interactor_wrote(check):
    interactor = "import sys; print(3, flush=True); open(sys.argv[2], 'w').write(input())"
    for code, verdict in (("print(2 * int(input()))", "AC"), ("print(input())", "WA")):
        assert check(code, "testlib", interactor, TESTLIB, interactive=True).verdict == verdict


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"aid.py": "OK = 0\nif __name__ == '__main__': 1 / 0", "z.py": "import aid"}, "AC"),
        ({"c.py": "raise SystemExit('Exception in thread \"main\" java.lang.Error')"}, "JE"),
    ],
)
def test_a_checker_is_started_rightly_and_its_crash_is_its_own(context, files, verdict):
    program = {name: context.cache.put(text.encode()) for name, text in files.items()}
    checker = Validator(convention="testlib", programs=(program,))
    assert judge(context, "print(1)", checker=checker).verdict == verdict


@needs("javac")
def test_a_java_checker_may_have_several_files(context):
    files = {
        "Aid.java": b"public class Aid { static int accepted = 42; }",
        "Check.java": b"public class Check { public static void main(String[] a) {"
        b" System.exit(Aid.accepted); } }",
    }
    program = {name: context.cache.put(text) for name, text in files.items()}
    checker = Validator(convention="kattis", programs=(program,))
    toolchains = {"java": toolchain_for("java", {})}
    result = judge(context, "print(1)", checker=checker, checker_toolchains=toolchains)
    assert result.verdict == "AC", result
