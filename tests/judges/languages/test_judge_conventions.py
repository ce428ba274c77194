"""Programs that lean on what real judges provide: a dialect, a macro, or imports."""

import pytest
from judging import judge, needs, output_of

from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.languages.toolchains import toolchain_for

GNU = """#include <cstdio>
#include <cstdlib>
#include <type_traits>
static_assert(std::is_integral<__int128>::value, "");
int main() {
#ifndef ONLINE_JUDGE
    return 1;
#endif
    printf("%d", (int)std::abs((__int128)-7));
}"""
DEEP = """from __future__ import annotations
@lru_cache(None)
def depth(n: Undefined):
    global calls
    calls += 1
    return n and 1 + depth(n - 1)
def plain(n):
    return n and 1 + plain(n - 1)
calls = 0
if __name__ == "__main__":
    open(0).read()
    # From 3.12 on, CPython caps recursion through C whatever the limit.
    reach = 20_000 if sys.version_info < (3, 12) else 100
    print(depth(reach) == reach, plain(45_000), pow(2, 5, 7), sys.getrecursionlimit())
    print(deque([1]).pop(), datetime.date(2000, 1, 1).year, len(str(10**5000)), len(sys.argv))
"""


def test_c_and_cpp_get_the_gnu_dialect_and_the_macro(context):
    assert output_of(context, GNU, "cpp") == "7"
    c = 'int printf(const char*, ...); int main() { typeof(1) a = ONLINE_JUDGE; printf("%d", a); }'
    assert output_of(context, c, "c") == "1"
    assert judge(context, GNU, "cpp", toolchain={"flags": "-std=c++23"}).verdict == "CE"


@pytest.mark.parametrize("python", ["{python}", pytest.param("pypy3", marks=needs("pypy3"))])
def test_the_prelude_gives_imports_and_deep_recursion(each_context, python):
    printed = output_of(
        each_context, DEEP, prelude=True, memory_mb=2048, toolchain={"compiler": python}
    )
    assert printed == "True 45000 4 50000\n1 2000 5001 1"


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    return 1 // 0\nf()",
        "import sys\nprint('ok')\nsys.exit(3)",
        "print('ok')\nexit()",
        "out = open(1, 'w')\nout.write('ok')",
        "import threading\nthreading.Thread(target=lambda: print('ok')).start()",
        "import pickle\nclass A: pass\npickle.dumps(A())\nprint('ok')",
        "a = [0] * 10**13",
    ],
)
def test_the_prelude_changes_neither_endings_nor_tracebacks(context, code):
    plain, prepared = judge(context, code), judge(context, code, prelude=True)
    assert (prepared.verdict, prepared.failure) == (plain.verdict, plain.failure)


def test_only_python_that_is_given_the_prelude_has_it(context):
    assert "NameError" in judge(context, "deque()").failure.stderr
    assert output_of(context, "import sys; print(sys.getrecursionlimit())") == "1000"
    assert judge(context, toolchain_for("c", {}).self_test, "c", prelude=True).verdict == "AC"


def test_the_profiler_has_the_prelude_too(context):
    job = ProfileJob(
        sandbox="auto",
        code="input()\nprint(sum(x for x in deque(map(int, input().split()))))",
        language="python",
        toolchain=toolchain_for("python", {}),
        examples=("3\n4 9 2\n",),
        prelude=True,
    )
    assert job.run(context).time == "O(n)"
