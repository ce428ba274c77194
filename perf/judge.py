"""The judge's CPU time, against a cold compile and a new process for each test, unsandboxed.

Name rows to run only those: bits, cses, python, java or native.
"""

import random
import subprocess
import sys

from measure import (
    cpu_of,
    cpu_of_bare,
    empty_python,
    read_lines,
    real_data,
    report,
    scratch,
    upsolve,
    write_lines,
)

from upsolve.judges.languages.cpp import header_text
from upsolve.judges.languages.toolchains import toolchain_for

FLAGS = toolchain_for("cpp", {}).flags.split()
IMPORTS = "", "import math", "from collections import Counter", "import heapq, bisect"

CPP = """#include <bits/stdc++.h>
using namespace std;
int main() {
    int n; cin >> n;
    vector<long long> a(n);
    for (auto& x : a) cin >> x;
    sort(a.begin(), a.end());
    cout << a[n / 2] + SALT - SALT << endl;
}
"""
PYTHON = """import sys
IMPORT

def main():
    n = int(sys.stdin.readline())
    a = sorted(map(int, sys.stdin.readline().split()))
    print(a[n // 2] + SALT - SALT)

if __name__ == "__main__":
    main()
"""
JAVA = """import java.io.*;
import java.util.*;
public class Main {
    public static void main(String[] args) throws IOException {
        Scanner in = new Scanner(System.in);
        long[] a = new long[in.nextInt()];
        for (int i = 0; i < a.length; i++) a[i] = in.nextLong();
        Arrays.sort(a);
        System.out.println(a[a.length / 2] + SALT - SALT);
    }
}
"""
NATIVE = 'extern "C" int puts(const char*); int main() { puts("1"); return SALT - SALT; }'
BARE = """#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char** words) {
    for (int left = atoi(words[1]); left--; wait(0))
        if (!fork()) execv(words[2], words + 2);
}
"""


def median_tests(count):
    rng = random.Random(count)
    lists = [[rng.randrange(10**9) for _ in range(21)] for _ in range(count)]
    return [[f"21\n{' '.join(map(str, values))}\n", f"{sorted(values)[10]}\n"] for values in lists]


def variants(template, count):
    """Programs that differ, so that none is spared by being identical to another."""
    return [
        template.replace("SALT", str(n)).replace("IMPORT", IMPORTS[n % len(IMPORTS)])
        for n in range(count)
    ]


def baseline(folder, language, programs):
    """The CPU time without upsolve. `programs` pairs each source with its tests."""
    python = empty_python(folder)
    source, build, run = {
        "cpp": ("main.cpp", ["g++", *FLAGS, "-o", "main", "main.cpp"], ["./main"]),
        "python": ("main.py", None, [python, "main.py"]),
        "java": ("Main.java", ["javac", "Main.java"], ["java", "Main"]),
    }[language]

    steps = []
    for code, tests in programs:
        runs = [{"command": run, "input": stdin, "output": answer} for stdin, answer in tests]
        first, *rest = [{"command": build}, *runs] if build else runs
        steps += [first | {"files": {source: code}}, *rest]
    return cpu_of_bare(folder, steps)


def upsolve_cpu(folder, data, answers):
    """The CPU time once headers and archives are built. No verdict or binary is kept."""

    def judge(answers):
        path = write_lines(folder / "answers.jsonl", answers)
        command = "judge", "contest", "--data", data, "--answers", path, "--new"
        assert upsolve(*command)["verdicts"] == {"AC": len(answers)}

    one_per_header = {header_text(answer["code"].encode()): answer for answer in answers}
    for _ in range(2):  # a header is built at its first use, and hashed at its second
        judge(one_per_header.values())
    return cpu_of(lambda: judge(answers))


def upsolve_cpu_on(folder, language, codes, tests):
    row = {"id": 1, "title": "Median", "description": "", "test_cases": tests}
    answers = [{"problem": 1, "language": language, "code": code} for code in codes]
    return upsolve_cpu(folder, write_lines(folder / "problem.jsonl", [row]), answers)


def synthetic(folder, work, language, template, answers, tests):
    codes, tests = variants(template, answers), median_tests(tests)
    sample = [(code, tests) for code in codes[: len(IMPORTS)]]  # the rest differ only in a constant
    baseline_s = baseline(folder, language, sample) * answers / len(sample)
    report(work, upsolve_cpu_on(folder, language, codes, tests), baseline_s)


def cses(folder):
    if not (data := real_data()):
        return
    problems = data / "cses" / "problems.jsonl"
    tests = {
        row["title"]: [
            (test["input"] + "\n", test["output"]) for test in (row["example"], *row["test_cases"])
        ]
        for row in read_lines(problems)
    }
    answers = read_lines(data / "cses" / "answers.jsonl")
    answers = [
        answer for answer in answers if answer["language"] == "cpp" and answer["expect"] == ["AC"]
    ]
    baseline_s = baseline(
        folder, "cpp", [(answer["code"], tests[answer["problem"]]) for answer in answers]
    )
    report(
        f"the {len(answers)} accepted C++ answers to CSES",
        upsolve_cpu(folder, problems, answers),
        baseline_s,
    )


def native(folder):
    """Measure the cost of one test, as the difference that 10,000 more of them make."""
    codes, test = variants(NATIVE, 20), ["1\n", "1\n"]
    few, many = (upsolve_cpu_on(folder, "cpp", codes, [test] * count) for count in (10, 510))
    for name, source, compiler in (
        ("bare", BARE, ["gcc", "-xc"]),
        ("main", codes[0], ["g++", "-xc++", *FLAGS]),
    ):
        subprocess.run([*compiler, "-", "-o", folder / name], input=source, text=True, check=True)
    command = [folder / "bare", "10000", folder / "main"]
    bare = cpu_of(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
    report(
        "one test of a native program, all in, against fork and exec",
        (many - few) / 10,
        bare / 10,
        "ms",
    )


MEASURES = {
    "bits": lambda folder: synthetic(
        folder, "20 C++ answers with bits/stdc++.h, 10 tests each", "cpp", CPP, 20, 10
    ),
    "cses": cses,
    "python": lambda folder: synthetic(
        folder, "20 Python answers, 100 small tests each", "python", PYTHON, 20, 100
    ),
    "java": lambda folder: synthetic(
        folder, "20 Java answers, 10 tests each", "java", JAVA, 20, 10
    ),
    "native": native,
}

if __name__ == "__main__":
    with scratch() as folder:
        for name in sys.argv[1:] or MEASURES:
            MEASURES[name](folder)
