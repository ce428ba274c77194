"""Small problems, programs and ways to drive the command."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"
LONG = os.environ.get("UPSOLVE_CAMPAIGN") == "long"  # as in `make campaign`
COMMAND = [sys.executable, "-m", "upsolve"]

RIGHT = "print(sum(map(int, input().split())))"
WRONG = "print(input().split()[0])"
WRONG_ON_HIDDEN = "print(sum(map(int, input().split())) % 1000)"
BROKEN = "print(sum("


def fenced(code, language="python"):
    return f"Here it is.\n\n```{language}\n{code}\n```\n"


def sum_row(id, **changes):
    return {
        "id": id,
        "title": f"Sum {id}",
        "description": f"Add two numbers, for problem <{id}>.",
        "time_limit_ms": 1000,
        "memory_limit_mb": 256,
        "examples": [["1 2\n", "3\n"]],
        "test_cases": [["5 6\n", "11\n"], ["314159 271828\n", "585987\n"]],
    } | changes


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def spawn(*arguments, **more):
    """The command in a process of its own, for tests of signals and of what it imports."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes | more)
