"""The class that a program is given, or the reason why it has none."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from judging import needs

from upsolve.data.complexity import parse_class
from upsolve.data.profiles import Profile
from upsolve.judges.complexity.curves.fitting import time_growths
from upsolve.judges.complexity.curves.sweeps import Sweep
from upsolve.judges.complexity.inputs.sources import from_dataclass
from upsolve.judges.complexity.job import Generator, ProfileJob
from upsolve.judges.complexity.meters.measurement import Counter, CpuBudget, Measurement
from upsolve.judges.languages.toolchains import locate, toolchain_for

FIXTURES = Path(__file__).parents[2] / "fixtures/complexity"
PYTHON = toolchain_for("python", {})
LIST = "4\n9 12 7 30\n"
READ = "n = int(input())\na = list(map(int, input().split()))\n"
# One quick family, for tests that are not about growing the input.
NUMBERS = Generator(
    "import sys; n = int(sys.argv[1]); print(n); print(*range(999, 999 + n))", PYTHON
)


def profile(context, code, *examples, language="python", **more):
    toolchain = toolchain_for(language, {})
    job = ProfileJob(
        sandbox="auto", code=code, language=language, toolchain=toolchain, examples=examples, **more
    )
    return job.run(context)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    "name",
    [
        "py-stair-bsearch",
        "py-is-prime",
        "py-min-gap",
        "py-apple-division",
        "py-count-method",
        "cpp-erase-front",
        "cpp-static-nearest",
        "cpp-bfs-distance",
    ],
)
def test_corpus(context, name):
    [row] = [row for row in rows(FIXTURES / "corpus.jsonl") if row["id"] == name]
    result = profile(context, row["code"], *row["examples"], language=row["language"])
    assert (result.time, result.space, result.lower_bound) == (row["time"], row["space"], False)


@pytest.mark.parametrize(
    ("code", "time"),
    [
        (READ + "while a: del a[0]", "O(n^2)"),
        (READ + "for x in a: repr(a)", "O(n^2)"),
        (READ + "from itertools import *\nfor i in range(n): next(islice(a, i, n))", "O(n^2)"),
        (READ + "while a: first, *a = a", "O(n^2)"),
        (READ + "for x in a[:]: a[:0] = [x]", "O(n^2)"),
        (READ + "print(sum(([x] for x in a), []))", "O(n^2)"),
        (READ + "print(max(a, key=a.count))", "O(n^2)"),
        (READ + "import collections\nq = collections.deque(a)\nfor i in range(n): q[i]", "O(n^2)"),
        (READ + "key = tuple(a)\nseen = {key: 1}\nfor x in a: seen[key]", "O(n^2)"),
        (READ + "b = []\nfor x in a:\n  b.append(-x)\n  b.sort()", "O(n^2)"),
        (READ + "import numba\n@numba.njit(cache=True)\ndef f(): sorted(a)\nf()", "O(n log n)"),
        (READ + "from typing import Counter\nfor x in a: Counter(a)", "O(n^2)"),
        (READ + "if n: return\nsorted(a)", "O(n)"),
        (READ + "s = ''\nfor x in a: s = s + 'x'", "O(n)"),
        (READ + "import heapq\nwhile a: heapq.heappop(a)", "O(n log n)"),
        (
            "import sys\nif __name__ == '__main__':\n"
            "  sorted(sys.stdin.buffer.read().split())\n  exit()",
            "O(n log n)",
        ),
        ("import os\nsorted(open(0).read().split())\nos._exit(0)", "O(n log n)"),
        (
            READ + "import threading\nthreading.Thread(target=lambda: a.sort()).start()",
            "O(n log n)",
        ),
        (
            READ + "class A(list):\n  def __init__(self):\n    'doc'\n    super().__init__()\n"
            "    k = 1\n    assert eval('k') and A.__init__.__doc__ == 'doc'\nA()",
            "O(n)",
        ),
    ],
)
def test_library_calls_are_priced_and_behaviour_is_kept(context, code, time):
    result = profile(context, code, generator=NUMBERS)
    assert (result.time, result.reason) == (time, "")


def test_each_sandbox_gives_the_same_profile_every_time(each_context):
    code = READ + "def pairs():\n    return sum(a.count(x) for x in a)\npairs()"
    first, second = (profile(each_context, code, generator=NUMBERS) for _ in range(2))
    assert (first.time, first.dominant.line, first.dominant.function) == ("O(n^2)", 4, "pairs")
    assert first.curves[0].steps == second.curves[0].steps
    assert msgspec.json.decode(msgspec.json.encode(first), type=Profile) == first


def test_the_coefficient_ranks_programs_of_one_class(context):
    once, thrice = (
        profile(context, READ + "for x in a: n += x * x\n" * loops, generator=NUMBERS)
        for loops in (1, 3)
    )
    assert once.time == thrice.time == "O(n)"
    assert 1.5 < thrice.time_coefficient / once.time_coefficient < 3


def test_an_unpriced_call_makes_a_lower_bound(context):
    result = profile(context, "import re\nre.search('[a-z]*[0-9]', input())", "abcabdca\n")
    assert result.lower_bound
    assert "line 2" in result.reason


@pytest.mark.parametrize(
    ("code", "more", "reason"),
    [
        ("print(", {}, "does not compile"),
        ("1 / 0", {}, "ZeroDivisionError"),
        ("print(42)", {}, "the same with no input"),
        (READ + "import no_such_library", {}, "needs the library no_such_library"),
        (READ + "assert sum(a) == 58", {}, "crash the program"),
        (
            READ + "import posix\nposix.write(3, b'counts [\\n')\nposix._exit(0)",
            {},
            "without reporting",
        ),
        (READ, {"cpu_limit_s": 0.01}, "CPU limit"),
        (READ, {"generator": Generator("raise KeyError", PYTHON)}, "The generator"),
    ],
)
def test_unknown_comes_with_its_reason(context, code, more, reason):
    result = profile(context, code, LIST, **more)
    assert (result.time, result.space) == (None, None)
    assert reason in result.reason
    assert result.advice


def test_bigobench_rules_free_input_lines_and_charge_output(context):
    test = context.cache.put(b"abcde\n")
    held, printed = (
        profile(context, code, tests=(test,), rules="bigobench")
        for code in ("print(input()[0])", "print(input())")
    )
    assert (held.time, held.space, printed.space) == ("O(1)", "O(1)", "O(n)")


def test_a_dataclass_grows_what_cannot_be_inferred(context):
    row = (
        "from dataclasses import dataclass\n@dataclass\nclass Input:\n  a: list\n"
        "  @classmethod\n  def from_str(cls, text): return cls([*map(int, text.split(';'))])\n"
        "  def __repr__(self): return ';'.join(map(str, self.a))"
    )
    code = "a = sorted(map(int, input().split(';')))\nassert len(a) > 1 and a[-1] < 10**5"
    result = profile(context, code + "\nassert a[0] > 0", "31;4;15\n", dataclass_code=row)
    assert result.time == "O(n log n)"


@pytest.mark.parametrize("name", ["cpp-matrix-square", "cpp-hash-visits", "cpp-until-zero"])
def test_misleading_cpp_programs(context, name):
    """A 3 by 3 table looks like triples, rehashing like a log, and a local array like no memory."""
    [row] = [row for row in rows(FIXTURES / "heldout.jsonl") if row["id"] == name]
    result = profile(context, row["code"], *row["examples"], language="cpp")
    assert (result.time, result.space) == (row["time"], row["space"])


@pytest.mark.parametrize(
    "name",
    [
        "py-query-count",  # a count that fits by chance
        "py-bare-lists",
        "py-two-words",
        "py-digit-string",
        "py-naive-match",
        "py-binary-digits",
        "py-fstring-reverse",
        "py-open-stream",
        "cpp-power-three",  # three numbers that look like a counted list
        "cpp-to-binary",
        "cpp-permutations",
        "cpp-fenwick-queries",
    ],
)
def test_one_small_example_is_enough(context, name):
    [row] = [row for row in rows(FIXTURES / "probes.jsonl") if row["id"] == name]
    result = profile(context, row["code"], *row["examples"], language=row["language"])
    assert parse_class(result.time).same_as(parse_class(row["time"]))
    assert parse_class(result.space).same_as(parse_class(row["space"]))


@pytest.mark.parametrize(
    "name",
    [
        "feeding/cpp-file-ifstream-sort",
        "feeding/cpp-class-only",
        "feeding/cpp-capacity-rows",
        "feeding/py-file-open-distinct",
        "feeding/py-cases-two-strings",
        "feeding/py-small-k-branch",
        "feeding/py-named-ancestors",
        "feeding/py-version-two",
        "idioms/cpp-breed-counts",  # freopen, and values that must stay the example's
        "idioms/py-rotate-square",
        "idioms/py-search",
        pytest.param("idioms/java-file-sort", marks=needs("javac")),
        pytest.param("idioms/java-merge-intervals", marks=needs("javac")),
    ],
)
def test_the_program_is_fed_as_it_expects(context, name):
    fixture, _, name = name.partition("/")
    [row] = [row for row in rows(FIXTURES / f"{fixture}.jsonl") if row["id"] == name]
    result = profile(context, row["code"], *row["examples"], language=row["language"])
    assert (result.time, result.space, result.reason) == (row["time"], row["space"], "")


def test_work_before_the_input_is_done_once_and_set_aside(context):
    result = profile(context, "for i in range(10**6): pass\n" + READ, generator=NUMBERS)
    assert (result.time, result.reason) == ("O(n)", "")
    assert max(result.curves[0].steps) < 10**5


@needs("javac")
def test_java_counts_are_the_same_every_time(context):
    code = """import java.util.*;
    class Main { public static void main(String[] arguments) {
        List<Integer> values = new ArrayList<>();
        for (int n = new Scanner(System.in).nextInt(); n > 0; n--) values.add(n);
        Collections.shuffle(values, new Random());
        values.sort(null);
        System.exit(0);
    } }"""
    first, second = (profile(context, code, language="java", generator=NUMBERS) for _ in range(2))
    assert first.time == "O(n log n)"
    assert first.curves[0].steps == second.curves[0].steps


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (
            READ + "if sum(a) == 58:\n  for x in a: a.count(x)",
            "An example reaches the loop on line 4",
        ),
        (READ + "if sum(a) == -7:\n  for x in a: a.count(x)", "1 never ran on a large input"),
        (READ + "for x in range(1 + 9 * (sum(a) == 58)): pass", "runs longer on an example"),
    ],
)
def test_code_that_grown_inputs_miss_makes_a_lower_bound(context, code, reason):
    result = profile(context, code, LIST)
    assert (result.time, result.lower_bound) == ("O(n)", True)
    assert reason in result.reason


@pytest.mark.parametrize(
    ("code", "example", "time", "lower_bound"),
    [
        ("print(input()[2])", "abc\n", "O(1)", True),
        ("for _ in range(3): print(input().split()[1])", "1 2\n2 5\n7 7\n", "O(1)", True),
        ("n = int(input())\nwhile n > 999: n -= 1000", "7\n", "O(n)", False),
        ("n = int(input())\nwhile n: n //= 100", "7\n", "O(log n)", False),
        ("def f(a, b):\n  for x in a:\n    for y in b: pass", '"abc"\n"bcd"\n', "O(n*m)", False),
        (READ + "for x in a:\n  while x: x //= 2", "4\n2 1 4 4\n", "O(n)", False),
        (READ + "for x in a:\n  for level in range(20): pass", LIST, "O(n log n)", False),
    ],
)
def test_what_grows_follows_from_the_program(context, code, example, time, lower_bound):
    result = profile(context, code, example)
    assert (result.time, result.lower_bound) == (time, lower_bound)


def test_line_ends_and_no_break_spaces_change_nothing(context):
    code = "n, k = map(int, input().split())\rprint(sum(map(int, input().split())))"
    statement = "It contains n and k (1 <= k <= 10^9).\rInput\r3 2\r10 70 20\rOutput\r100"
    result = profile(context, code, statement=statement.replace(" ", "\xa0"))
    assert result.shape == "n, m; n integers"
    assert result.dominant.source.startswith("print(sum")


def test_a_true_constant_is_no_lower_bound(context):
    result = profile(context, "a, b = map(int, input().split())\nprint(a + b)", "3 4\n")
    assert (result.time, result.lower_bound) == ("O(1)", False)


def test_a_limit_beyond_the_largest_size_is_warned_of(context):
    result = profile(context, READ + "for x in range(min(n, 5000)): pass", generator=NUMBERS)
    assert result.warnings == ("Line 3 has a limit of 5000, but sizes went only to 2048.",)


def test_a_count_that_falls_at_the_end_has_no_negative_degree():
    counts = [1, 1, 1, 1, 9000, 3000]
    runs = [Measurement(time={Counter("loop"): count}) for count in counts]
    sweep = Sweep("random", ["n"], [2, 4, 8, 16, 32, 64], runs, [1] * 6)
    assert time_growths(sweep)[Counter("loop")].power == 0


def test_a_published_dataclass_grows_its_example(context, real_data):
    row = rows(real_data / "bigobench/time.jsonl")[0]
    code, example = row["dataclass_code"], row["inputs_example"]
    source = from_dataclass(context, CpuBudget(30), locate(PYTHON), code, example)
    count, *values = source.make("random", {"n": 64}).split()
    assert int(count) == len(values) == 64


def test_the_job_is_light_to_import():
    probe = "import sys, upsolve.judges.complexity.job; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


@pytest.mark.parametrize(("axis", "name"), [("time", "1039_15"), ("space", "2436_787")])
def test_published_rows(context, real_data, axis, name):
    [row] = [
        row for row in rows(real_data / f"bigobench/{axis}.jsonl") if row["solution_id"] == name
    ]
    tests = [test["input"] for group in row["tests"].values() for test in group]
    result = profile(context, row["solution_code"], *tests, rules="bigobench")
    assert parse_class(getattr(result, axis)).same_as(
        parse_class(row[f"{axis}_complexity_inferred"])
    )
