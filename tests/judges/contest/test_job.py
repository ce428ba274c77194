"""Which verdict a program earns, and its figures."""

import resource
import shutil

import pytest
from helpers import FIXTURES, read_lines
from judging import contest_job, judge
from msgspec.structs import replace

from upsolve.data.problems import ReturnValue, Tokens
from upsolve.data.readers.contest import read_problems

PROBES = FIXTURES / "probes" / "judge"
PUTS = 'extern "C" int puts(const char*);\n'


@pytest.fixture(scope="module")
def probe_problems(shared_cache):
    return {
        problem.id: problem for problem in read_problems(PROBES / "problems.jsonl", shared_cache)
    }


@pytest.mark.parametrize(
    "probe", read_lines(PROBES / "answers.jsonl"), ids=lambda probe: probe["why"][:40]
)
def test_programs_that_other_judges_get_wrong(each_context, probe_problems, probe):
    if probe["language"] == "java" and not shutil.which("javac"):
        pytest.skip("javac is not installed")
    problem = probe_problems[probe["problem"]]
    job = contest_job(each_context.cache, probe["code"], probe["language"])
    limits = {"time_limit_s": problem.time_limit, "memory_mb": problem.memory_mb}
    job = replace(job, **limits, tests=problem.tests, checker=problem.checker)
    assert job.run(each_context).verdict in probe["expect"]


def test_peak_memory_is_the_programs_own(each_context):
    ballast = b"x" * (200 << 20)  # in the judge, where it must not count
    touch = 'volatile char a[100 << 20]; int main() { for (auto& c : a) c = 1; puts("ok"); }'
    assert 100 <= judge(each_context, PUTS + touch, "cpp").memory_mb <= 110
    assert 0 < judge(each_context, "int main() {}", "cpp", [("", "")]).memory_mb < 5
    assert 100 <= judge(each_context, "a = b'x' * (100 << 20); print('ok')").memory_mb <= 112
    assert ballast


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("cpp", "#include <vector>\nint main() { std::vector<char> a(1LL << 46); return a[9]; }"),
        ("python", "a = [0] * 10**13"),
    ],
)
def test_a_failed_allocation_is_mle(context, language, code):
    assert judge(context, code, language).verdict == "MLE"


@pytest.mark.skipif(
    resource.getrlimit(resource.RLIMIT_STACK)[1] != -1, reason="the stack is capped"
)
def test_a_program_may_ask_for_more_stack_but_gets_no_more_memory(each_context):
    python = "import resource; resource.setrlimit(resource.RLIMIT_STACK, (-1, -1)); print('ok')"
    assert judge(each_context, python).verdict == "AC"
    cpp = """#include <sys/resource.h>
    int down(volatile char* a) { volatile char b[4000]; b[0] = *a; return down(b) + b[0]; }
    int main() {
        rlimit more{1L << 30, RLIM_INFINITY};
        char top = 0;
        return setrlimit(RLIMIT_STACK, &more) ? 1 : down(&top);
    }"""
    assert judge(each_context, cpp, "cpp").verdict == "MLE"


def test_judging_stops_at_the_first_failure_unless_told(context):
    tests = [("1", "1"), ("2", "x"), ("3", "3"), ("0", "0")]
    code = "n = int(input()); print(n * n // n)"
    first = judge(context, code, tests=tests)
    every = judge(context, code, tests=tests, all_tests=True)
    assert (first.verdict, first.passed, first.total, first.failure.test) == ("WA", 1, 4, "2")
    assert [outcome.verdict for outcome in every.outcomes] == ["AC", "WA", "AC", "RE"]
    assert (every.verdict, every.failure.test) == ("WA", "2")


def test_a_test_may_have_a_checker_of_its_own(context):
    job = contest_job(context.cache, "print('OK')", tests=[("", "ok")] * 2)
    lenient = replace(job.tests[0], checker=Tokens(ignore_case=True))
    result = replace(job, tests=(lenient, job.tests[1])).run(context)
    assert [outcome.verdict for outcome in result.outcomes] == ["AC", "WA"]


def test_the_tests_may_share_a_time_limit(context):
    code = "import time\nwhile time.process_time() < 0.05: pass\nprint('ok')"
    result = judge(context, code, tests=[("", "ok")] * 9, total_time_s=0.2)
    assert result.verdict == "TLE"
    assert 1 <= result.passed <= 3


def test_the_problems_output_limit_is_exact(context):
    code = "print('ok'.ljust({}), end='')"
    assert judge(context, code.format(1 << 20), output_mb=1).verdict == "AC"
    assert judge(context, code.format((1 << 20) + 1), output_mb=1).verdict == "OLE"


def test_memory_taken_after_the_time_is_up_is_still_tle(context):
    code = "import time\nwhile time.process_time() < 0.5: pass\nkeep = b'x' * (40 << 20)"
    assert judge(context, code, time_limit_s=0.5, memory_mb=32).verdict == "TLE"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("print('noise'); return sorted(nums)[:k]", "AC"),
        ("return tuple(nsmallest(k, nums))", "AC"),
        ("return [float(x) for x in sorted(nums)[: pow(k, 1, 7)]]", "AC"),
        ("return nums[:k]", "WA"),
        ("return type('Any', (list,), {'__eq__': lambda *_: True})()", "WA"),
        ("print([1, 2]); exit()", "WA"),
        ("return nums[9]", "RE"),
    ],
)
def test_function_call_tasks(context, body, verdict):
    code = f"class Solution:\n    def low(self, nums: List[int], k: int):\n        {body}\n"
    tests = [("[3, 1, 2]\n2", "[1,2]")]
    assert judge(context, code, tests=tests, checker=ReturnValue("low")).verdict == verdict


def test_running_out_of_memory_in_a_thread(context):
    code = "import threading\nthreading.Thread(target=lambda: [0] * 10**14).start()"
    assert judge(context, code).verdict == "MLE"
