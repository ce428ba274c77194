"""What all languages' meters share: one run's measurement, and the CPU budget for all runs."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from upsolve.data.text import storable
from upsolve.judges.languages.python import common_imports
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import Limit, Limits, RunningProgram, Usage
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

INSIDE = Path(__file__).parents[1] / "inside"
STACK_MB = 256
MAX_REPORT_BYTES = 4 << 20


class Unmeasurable(Exception):
    """The program has no measurable class. The profile reports this; it is not a judge fault."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice


class OutOfTime(Unmeasurable):
    pass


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
    """The counts from one run of a program."""

    finished: bool = True  # False if it was stopped for doing too much work
    crash: str = ""
    ran_out: bool = False  # it met the end of the input, which C++ does without crashing
    time: dict[Counter, float] = field(default_factory=dict)
    space: dict[Counter, float] = field(default_factory=dict)  # in bytes
    steps: dict[int, float] = field(default_factory=dict)  # the work at each site, weighted
    unpriced: set[int] = field(default_factory=set)
    loops: set[int] = field(default_factory=set)  # the loops and functions that ran
    output: str = ""  # its head and tail
    output_bytes: int = 0

    @property
    def work(self) -> float:
        return sum(self.steps.values())

    @property
    def peak_bytes(self) -> float:
        return sum(self.space.values())


class Meter(Protocol):
    budget: float  # the steps after which a curve is long enough
    longest: int  # the greatest length worth trying

    def measure(self, input_bytes: bytes, max_steps: float) -> Measurement: ...

    def location(self, site: int) -> SourceLocation | None: ...


class CpuBudget:
    """Runs programs until a profile's CPU time is used up."""

    def __init__(self, context: WorkerContext, limit_s: float) -> None:
        self._context, self._limit_s = context, limit_s
        self.runs, self.used_s = 0, 0.0

    def run(self, box: Box, command: Sequence[str], streams: Sequence[int]) -> Usage:
        box.clean()
        left_s = self._limit_s - self.used_s
        limits = Limits(cpu_s=left_s, idle_s=2, memory_mb=1024, stack_mb=STACK_MB)
        with self._context.cores.turn():
            usage = RunningProgram(box, command, streams, limits).wait()
        self.runs += 1
        self.used_s += usage.cpu_s + limits.idle_s * (usage.exceeded is Limit.IDLE)
        if self.used_s >= self._limit_s:
            raise OutOfTime(
                f"The profile's CPU limit of {self._limit_s:g} s ran out.",
                "Raise --cpu-limit, unless the program loops for ever.",
            )
        return usage


@contextmanager
def measured_run(
    cpu_budget: CpuBudget,
    box: Box,
    command: Sequence[str],
    input_bytes: bytes,
    settings: bytes = b"",
) -> Iterator[tuple[Measurement, bytes]]:
    """Run once, and yield a measurement to fill from the report. A bad report is a crash."""
    with Stream() as source, Stream() as output, Stream() as errors, Stream() as report:
        Path(source.path).write_bytes(input_bytes)
        Path(report.path).write_bytes(settings)
        usage = cpu_budget.run(box, command, (source.fd, output.fd, errors.fd, report.fd))
        measurement = Measurement(output=output.text(), output_bytes=output.size)
        if usage.exceeded in (Limit.MEMORY, Limit.OUTPUT):
            measurement.finished = False
        elif not usage.ok:
            message = last_line(errors)
            measurement.crash = usage.ending + (f" ({message})" if message else "")
        with open(report.path, "rb") as file:
            reported = file.read(MAX_REPORT_BYTES)
    try:
        yield measurement, reported
    except ValueError:
        if measurement.finished:
            measurement.crash = measurement.crash or "ended without reporting its counts"


def last_line(errors: Stream) -> str:
    return storable(errors.text().strip().rpartition("\n")[2][-200:])


def preloads(installed: Installed, code: str) -> list[str]:
    """Modules to import before the fork. Only upsolve's own Python is sure to have numpy."""
    numpy = installed.compiler == sys.executable and re.search(r"(import|from) numpy", code)
    return [*common_imports(code), *(["numpy"] if numpy else [])]
