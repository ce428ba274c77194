"""What all languages' meters share: one run's measurement, and the CPU budget for all runs."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from upsolve.data.text import storable
from upsolve.judges.languages.python import common_imports
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import Limits
from upsolve.judges.sandbox.streams import Stream

INSIDE = Path(__file__).parents[1] / "inside"
STACK_MB = 256


class Unmeasurable(Exception):
    """The program has no measurable class. The profile reports this; it is not a judge fault."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice


class OutOfTime(Unmeasurable):
    pass


def compile_error(message: str) -> Unmeasurable:
    missing = re.search(r"fatal error: (\S+): No such file|package (\S+) does not exist", message)
    if missing:
        return missing_library(missing[1] or missing[2])
    return Unmeasurable(f"The program does not compile:\n{message}", "Fix it first.")


def missing_library(name: str) -> Unmeasurable:
    return Unmeasurable(
        f"The program needs the library {name}, which is not installed.",
        "Install it, or paste what the program uses of it into the file.",
    )


class Counter(NamedTuple):
    """One counted quantity. Each is fitted alone, so that none can hide behind another."""

    kind: str
    site: int = 0
    coarse: bool = False  # too uneven to show a log factor


class SourceLocation(NamedTuple):
    line: int
    function: str


@dataclass(slots=True)
class Measurement:
    """The counts from one run of a program, from its first read of the input on."""

    finished: bool = True  # False if it was stopped for doing too much work
    crash: str = ""
    ran_out: bool = False  # it met the end of the input, which C++ does without crashing
    consumed: int = 0  # bytes of the input; exact only in a traced run
    # Of a traced run: by a token's offset, a number for the call stack that read it.
    readers: dict[int, int] = field(default_factory=dict)
    time: dict[Counter, float] = field(default_factory=dict)
    space: dict[Counter, float] = field(default_factory=dict)  # in bytes
    steps: dict[int, float] = field(default_factory=dict)  # the work at each site, weighted
    runs: dict[int, float] = field(default_factory=dict)  # of each of the program's own blocks
    unpriced: set[int] = field(default_factory=set)
    loops: dict[int, float] = field(default_factory=dict)  # the turns of each loop that ran
    idle_loops: set[int] = field(default_factory=set)  # the others of the functions that ran
    output: str = ""  # its head and tail
    output_bytes: int = 0

    @property
    def work(self) -> float:
        return sum(self.steps.values())

    @property
    def heap_bytes(self) -> float:
        return self.space.get(Counter("heap"), 0)

    @property
    def peak_bytes(self) -> float:
        return sum(self.space.values())


class Meter(Protocol):
    budget: float  # the steps after which a curve is long enough
    heavy: float  # the steps that take a quarter of a second or so
    longest: int  # the greatest length worth trying
    setup: Measurement  # what the program did before it first read its input

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        """Run once. A traced run gets its input a token at a time, and notes who reads each."""

    def location(self, site: int) -> SourceLocation | None: ...

    def stop(self) -> None:
        """End the process that waits for runs."""

    def close(self) -> None: ...


class CpuBudget:
    """The CPU time that all of a profile's runs share."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self.runs, self.used_s = 0, 0.0

    def limits(self) -> Limits:
        left_s = self._limit_s - self.used_s
        return Limits(cpu_s=left_s, idle_s=2, memory_mb=1024, stack_mb=STACK_MB)

    def charge(self, cpu_s: float) -> None:
        self.runs += 1
        self.used_s += cpu_s
        if self.used_s >= self._limit_s:
            raise OutOfTime(
                f"The profile's CPU limit of {self._limit_s:g} s ran out.",
                "Raise --cpu-limit, unless the program loops for ever.",
            )


def last_line(errors: Stream) -> str:
    return storable(errors.text().strip().rpartition("\n")[2][-200:])


def preloads(installed: Installed, code: str) -> list[str]:
    """Modules to import before the fork. Only upsolve's own Python is sure to have numpy."""
    numpy = installed.compiler == sys.executable and re.search(r"(import|from) numpy", code)
    return [*common_imports(code), *(["numpy"] if numpy else [])]
