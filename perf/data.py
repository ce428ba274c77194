"""Reading a large data set, starting on it again, and `upsolve --help`.

    python perf/data.py [--gigabytes 3] [--row-mb 100] [--forms lines array parquet]

One form is on disk at a time, with the cache that it fills. Both are deleted afterwards.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
from typing import NamedTuple

import msgspec
from measure import UPSOLVE, cpu_of, report, scratch, write_lines

TESTS = 20  # in a row
TARGET_MB = 1000
# The least that any reader does: parse each row, and hash its tests.
BASELINE = """\
import hashlib, json, sys
for line in open(sys.argv[1]):
    for test_input, _ in json.loads(line)["test_cases"]:
        hashlib.sha256(test_input.encode()).digest()
"""


class Cost(NamedTuple):
    cpu_s: float
    memory_mb: float
    read_mb: float


def rows(number, row_mb):
    rng = random.Random(0)
    lines = "".join(f"{rng.randrange(10**9)} {rng.randrange(10**9)}\n" for _ in range(50_000))
    size = int(row_mb * 1e6 / TESTS * 0.95)  # JSON writes a newline as two characters
    body = (lines * (size // len(lines) + 1))[:size]
    for row in range(number):
        tests = [[f"{row} {test}\n{body}", f"{row}\n"] for test in range(TESTS)]
        yield {"id": f"p{row}", "description": "Print the first number. 🎈", "test_cases": tests}


def write(form, path, number, row_mb):
    if form == "parquet":
        import pyarrow.parquet

        schema = pyarrow.Table.from_pylist(list(rows(1, 0.001))).schema
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for row in rows(number, row_mb):
                writer.write_table(pyarrow.Table.from_pylist([row]))
        return
    start, between, end = (b"", b"\n", b"\n") if form == "lines" else (b"[", b", ", b"]")
    with path.open("wb") as file:
        for count, row in enumerate(rows(number, row_mb)):
            file.write(between if count else start)
            file.write(msgspec.json.encode(row))
        file.write(end)


def cost(*command):
    """Run a command and measure it.

    A child's peak memory starts from this process's, so another process writes the data.
    """
    child = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    stderr = child.stderr.read()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    with open(f"/proc/{child.pid}/io") as counts:
        read = int(counts.readline().split()[1])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(stderr[-2000:].decode())
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, read / 1e6)


def measure_form(form, number, row_mb):
    with scratch() as folder:
        data = folder / f"problems.{form}"
        writer = multiprocessing.Process(target=write, args=(form, data, number, row_mb))
        writer.start()
        writer.join()
        if writer.exitcode or shutil.disk_usage(folder).free < number * row_mb * 1.1e6:
            sys.exit(f"{folder} has no room for the data and its cache.")
        script = write_lines(folder / "replies.jsonl", [{"problem": "p0", "code": "print(0)"}])
        flags = "--model", f"replay:{script}", "--limit", 1, "--no-judge", "--headless"
        first, second = (cost(*UPSOLVE, "run", "contest", "--data", data, *flags) for _ in "12")
        size_mb = data.stat().st_size / 1e6
        report(f"{form}: peak memory, against the target", first.memory_mb, TARGET_MB, "MB")
        if form == "lines":
            baseline = cost(sys.executable, "-c", BASELINE, data)
            report(
                f"{form}: first start, against json.loads and SHA-256", first.cpu_s, baseline.cpu_s
            )
        report(f"{form}: second start, against the first", second.cpu_s, first.cpu_s)
        report(f"{form}: all it reads then, against the file", second.read_mb, size_mb, "MB")


def measure_help():
    def best_cpu_s(*command):
        return min(
            cpu_of(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
            for _ in range(5)
        )

    baseline = best_cpu_s(sys.executable, "-c", "import openai")
    report("upsolve --help, against import openai", best_cpu_s(*UPSOLVE, "--help"), baseline)


def main():
    forms = ["lines", "array", "parquet"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--row-mb", type=float, default=100)
    parser.add_argument("--forms", nargs="*", choices=forms, default=forms)
    args = parser.parse_args()
    measure_help()
    for form in args.forms:
        measure_form(form, max(1, round(args.gigabytes * 1000 / args.row_mb)), args.row_mb)


if __name__ == "__main__":
    main()
