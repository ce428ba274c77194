"""Verdicts, figures and toolchains."""

import shutil

import pytest
from helpers import FIXTURES, read_lines
from judging import Turn, contest_job, judge, output_of
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.problems import ReturnValue
from upsolve.data.readers.contest import read_problems
from upsolve.judges.pool import Pool
from upsolve.judges.sandbox.running import Limit, Usage
from upsolve.judges.workshop import Workshop

PROBES = FIXTURES / "probes" / "judge"
PUTS = 'extern "C" int puts(const char*);\n'


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="module")
def probe_problems(shared_cache):
    return {it.id: it for it in read_problems(PROBES / "problems.jsonl", shared_cache)}


@pytest.mark.parametrize(
    "probe", read_lines(PROBES / "answers.jsonl"), ids=lambda it: it["why"][:40]
)
def test_programs_that_other_judges_get_wrong(each_workshop, probe_problems, probe):
    if probe["language"] == "java" and not shutil.which("javac"):
        pytest.skip("javac is not installed")
    problem = probe_problems[probe["problem"]]
    job = contest_job(each_workshop.cache, probe["code"], probe["language"])
    limits = {"time_limit_s": problem.time_limit, "memory_mb": problem.memory_mb}
    job = replace(job, **limits, tests=problem.tests, checker=problem.checker)
    assert job.run(each_workshop).verdict in probe["expect"]


def test_peak_memory_is_the_programs_own(each_workshop):
    ballast = b"x" * (200 << 20)  # in the judge, where it must not count
    touch = 'volatile char a[100 << 20]; int main() { for (auto& c : a) c = 1; puts("ok"); }'
    assert 100 <= judge(each_workshop, PUTS + touch, "cpp").memory_mb <= 110
    assert 0 < judge(each_workshop, "int main() {}", "cpp", [("", "")]).memory_mb < 5
    assert 100 <= judge(each_workshop, "a = b'x' * (100 << 20); print('ok')").memory_mb <= 112
    assert ballast


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("cpp", "#include <vector>\nint main() { std::vector<char> a(1LL << 46); return a[9]; }"),
        ("python", "a = [0] * 10**13"),
    ],
)
def test_a_failed_allocation_is_mle(workshop, language, code):
    assert judge(workshop, code, language).verdict == "MLE"


def test_it_stops_at_the_first_failure_unless_told(workshop):
    tests = [("1", "1"), ("2", "x"), ("3", "3"), ("0", "0")]
    code = "n = int(input()); print(n * n // n)"
    first = judge(workshop, code, tests=tests)
    every = judge(workshop, code, tests=tests, all_tests=True)
    assert (first.verdict, first.passed, first.total, first.failure.test) == ("WA", 1, 4, "2")
    assert [it.verdict for it in every.outcomes] == ["AC", "WA", "AC", "RE"]
    assert (every.verdict, every.failure.test) == ("WA", "2")


def test_a_result_just_over_the_limit_is_run_again_alone(workshop, monkeypatch):
    turns, cores = [], workshop.cores.turn
    monkeypatch.setattr(workshop.cores, "turn", lambda alone=False: turns.append(alone) or cores())
    burn = "import time\nwhile time.process_time() < {}: pass\nprint('ok')"
    for seconds, verdict, reruns in ((0.1, "AC", 0), (0.6, "TLE", 1), (9, "TLE", 0)):
        turns.clear()
        assert judge(workshop, burn.format(seconds), time_limit_s=0.5).verdict == verdict
        assert sum(turns) == reruns


def test_memory_taken_after_the_time_is_up_is_still_tle(workshop):
    code = "import time\nwhile time.process_time() < 1.02: pass\nkeep = b'x' * (40 << 20)"
    assert judge(workshop, code, time_limit_s=1, memory_mb=32).verdict == "TLE"


def test_with_no_margin_there_is_no_second_run(workshop):
    runs = []
    workshop.cores.within(
        3, lambda at: (runs.append(at) or Usage(-9, 3.01, 1, Limit.CPU), None), near=1
    )
    assert runs == [3]


def test_alone_means_that_no_other_worker_is_judging(shared_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(FIXTURES.parent / "support"))
    with Pool(shared_cache, (), 3) as pool:
        for future in [pool.submit(Turn(tmp_path / "log", n % 8 == 7)) for n in range(32)]:
            future.result()
    lines = (tmp_path / "log").read_text().split()
    assert lines.count("in-alone") == 4
    for at, line in enumerate(lines):
        if line == "in-alone":
            assert lines[at + 1] == "out-alone"
            assert lines[:at].count("in-shared") == lines[:at].count("out-shared")


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("print('noise'); return sorted(nums)[:k]", "AC"),
        ("return tuple(nsmallest(k, nums))", "AC"),
        ("return [float(it) for it in sorted(nums)[: pow(k, 1, 7)]]", "AC"),
        ("return nums[:k]", "WA"),
        ("return type('Any', (list,), {'__eq__': lambda *_: True})()", "WA"),
        ("print([1, 2]); exit()", "WA"),
        ("return nums[9]", "RE"),
    ],
)
def test_function_call_tasks(workshop, body, verdict):
    code = f"class Solution:\n    def low(self, nums: List[int], k: int):\n        {body}\n"
    tests = [("[3, 1, 2]\n2", "[1,2]")]
    assert judge(workshop, code, tests=tests, checker=ReturnValue("low")).verdict == verdict


@needs("javac")
def test_the_warm_java_compiler_keeps_nothing_of_the_last_program(workshop):
    main = (
        "public class Main { public static void main(String[] a) { System.out.println(Aid.S); } }"
    )
    assert judge(workshop, main + 'class Aid { static String S = "ok"; }', "java").verdict == "AC"
    result = judge(workshop, main, "java")
    assert result.verdict == "CE"
    assert result.message.startswith("Main.java:1: error: cannot find symbol")


@needs("clang++")
def test_another_compiler_and_standard(each_workshop):
    code = '#include <iostream>\nint main() { std::cout << __clang__ << " " << __cplusplus; }'
    toolchain = {"compiler": "clang++", "flags": "-std=c++17 -O2"}
    assert output_of(each_workshop, code, "cpp", toolchain=toolchain) == "1 201703"


@needs("pypy3")
def test_pypy(each_workshop):
    code = "import sys; print(sys.implementation.name)"
    assert output_of(each_workshop, code, toolchain={"compiler": "pypy3"}) == "pypy"
    assert judge(each_workshop, "print(", toolchain={"compiler": "pypy3"}).verdict == "CE"


@needs("rustc")
def test_rust_is_only_configuration(each_workshop):
    assert judge(each_workshop, 'fn main() { println!("ok"); }', "rust").verdict == "AC"
    assert judge(each_workshop, "fn main() { missing(); }", "rust").verdict == "CE"


def test_native_programs_run_where_the_launcher_cannot_be_built(tmp_path, monkeypatch):
    which = shutil.which
    compilers = "gcc", "g++", "clang", "clang++"
    monkeypatch.setattr(shutil, "which", lambda it: None if it in compilers else which(it))
    workshop = Workshop("auto", Cache(tmp_path))
    shell = {"compiler": "sh", "source": "main.sh", "run": "{compiler} {program}/main.sh"}
    try:
        assert judge(workshop, "echo ok", "shell", toolchain=shell).verdict == "AC"
    finally:
        workshop.close()
    assert not (tmp_path / "launchers").exists()
