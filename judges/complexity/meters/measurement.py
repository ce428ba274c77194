"""The counts from one run of a program, and the CPU budget for all the runs of a profile."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from upsolve.judges.sandbox.monitor import Limit, Limits, Usage

STACK_MB = 256


class Unmeasurable(Exception):
    """The program has no measurable class. The profile reports this; it is not a judge fault."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice


class OutOfTime(Unmeasurable):
    """The profile's CPU budget is spent."""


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
    """One counted quantity. Each is fitted separately, so a large one cannot hide a steeper one."""

    kind: str
    site: int = 0  # the number of an instrumented place in the program
    coarse: bool = False  # too uneven to show a log factor


class SourceLocation(NamedTuple):
    line: int
    function: str


@dataclass(slots=True)
class Measurement:
    """The counts from one run of a program, from its first read of the input on."""

    finished: bool = True  # False if it was stopped for doing too much work
    crash: str = ""
    hit_eof: bool = False  # C++ reads past the end of the input without crashing
    bytes_read: int = 0  # exact only in a traced run
    # In a traced run: for each token's offset, a hash of the call stack that read the token.
    call_stacks: dict[int, int] = field(default_factory=dict)
    time: dict[Counter, float] = field(default_factory=dict)
    space: dict[Counter, float] = field(default_factory=dict)  # in bytes
    steps: dict[int, float] = field(default_factory=dict)  # the work at each site, weighted
    executions: dict[int, float] = field(default_factory=dict)  # of the program's own sites
    unpriced: set[int] = field(default_factory=set)  # library calls whose cost is not known
    loops: dict[int, float] = field(default_factory=dict)  # the iterations of each loop that ran
    unreached_loops: set[int] = field(
        default_factory=set
    )  # loops that did not, in functions that did
    output: str = ""  # its head and tail
    output_bytes: int = 0

    def record_loops(self, function_of_loop: Mapping[int, int], called: Container[int]) -> None:
        """Fill in `loops` and `unreached_loops`, given the functions that were `called`."""
        for loop, function in function_of_loop.items():
            if iterations := self.executions.get(loop):
                self.loops[loop] = iterations
            elif function in called:
                self.unreached_loops.add(loop)

    @property
    def work(self) -> float:
        return sum(self.steps.values())

    @property
    def heap_bytes(self) -> float:
        return self.space.get(Counter("heap"), 0)

    @property
    def peak_bytes(self) -> float:
        return sum(self.space.values())


class CpuBudget:
    """The CPU time that all of a profile's runs share."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self.runs, self.used_s = 0, 0.0

    def limits(self) -> Limits:
        left_s = self._limit_s - self.used_s
        return Limits(cpu_s=left_s, idle_s=2, memory_mb=1024, stack_mb=STACK_MB)

    def charge(self, usage: Usage, already_s: float = 0.0) -> float:
        """Count one run, and return its process's total, of which `already_s` has been charged."""
        total_s = usage.cpu_s + (usage.idle_s if usage.exceeded is Limit.IDLE else 0)
        self.runs += 1
        self.used_s += max(0, total_s - already_s)
        if self.used_s >= self._limit_s:
            raise OutOfTime(
                f"The profile's CPU limit of {self._limit_s:g} s ran out.",
                "Raise --cpu-limit, unless the program loops for ever.",
            )
        return total_s
