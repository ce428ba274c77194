"""Counts a Python program's work: loop turns and calls, and library calls at their price."""

import json
import re

import msgspec

from upsolve.judges.complexity.meters.base import (
    INSIDE,
    STACK_MB,
    Counter,
    CpuBudget,
    Measurement,
    SourceLocation,
    Unmeasurable,
    compile_error,
    missing_library,
    preloads,
)
from upsolve.judges.complexity.meters.fork_server import ForkServer, Report
from upsolve.judges.complexity.meters.solutions import Method
from upsolve.judges.contest.inside.call_function import MODULES, PRELUDE
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import run_tool
from upsolve.judges.worker_context import WorkerContext

_TEXT, _UNSURE, _GUESSED = 1, 2, 4
_FRAME_BYTES = 120
_RUNTIME = "instrument", "prices", "hooks", "streams", "solution", "runner"


class PythonMeter(ForkServer):
    budget = 500_000.0
    heavy = 4_000_000.0
    longest = 2048

    def __init__(
        self,
        context: WorkerContext,
        installed: Installed,
        cpu_budget: CpuBudget,
        code: str,
        method: Method | None,
        free_lines: bool,
        prelude: bool,
    ) -> None:
        if not installed.version.startswith("CPython"):
            raise Unmeasurable(f"{installed.version} cannot be profiled.", "Use CPython.")
        prelude = prelude or method is not None
        runtime = {f"upsolve_{name}": (INSIDE / f"{name}.py").read_bytes() for name in _RUNTIME}
        box = context.box(
            "profile",
            installed,
            stack_mb=STACK_MB,
            preload=[*runtime, *preloads(installed, code), *(MODULES if prelude else [])],
            files={f"{name}.py": source for name, source in runtime.items()},
        )
        start = [installed.compiler, f"{box.program}/start.py"]
        box.load({"main.py": code.encode(), "start.py": _calling("upsolve_instrument")})
        if message := run_tool(box, start):
            raise compile_error(message)
        outputs = box.files()
        self._sites = msgspec.json.decode(
            outputs["sites.json"], type=list[tuple[str, int, str, int, int]]
        )
        box.load({**outputs, "start.py": _calling("upsolve_runner")})
        settings = {
            "prelude": PRELUDE if prelude else "",
            "free_lines": free_lines,
            "method": method and [method.name, method.nodes],
        }
        self._free_lines = free_lines
        super().__init__(context, box, [*start, json.dumps(settings)], cpu_budget)

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        measurement = super().measure(stdin, max_steps, traced)
        if missing := re.search(r"No module named '([\w.]+)'", measurement.crash):
            raise missing_library(missing[1])
        if not self._free_lines:  # on a short curve, the heap's noise would hide a string
            measurement.space[Counter("line", coarse=True)] = max(map(len, stdin.split(b"\n")))
        return measurement

    def _add_counts(self, measurement: Measurement, report: Report) -> None:
        for site in report.sites:
            kind, _, _, weight, _ = self._sites[site.number]
            measurement.steps[site.number] = site.runs * weight + site.extra
            if site.library:
                work = "guessed" if site.flags & _GUESSED else "library"
                counter = Counter(work, site.number, bool(site.flags & _TEXT))
                measurement.time[counter] = site.library
            if site.runs:
                measurement.runs[site.number] = site.runs
            # A branch runs no more often than its loop, and a rare one grows erratically.
            if site.runs and kind != "branch":
                measurement.time[Counter("loop", site.number)] = site.runs
            if site.flags & _UNSURE:
                measurement.unpriced.add(site.number)
        for number, (kind, _, _, _, entry) in enumerate(self._sites):
            if kind == "loop" and number in measurement.runs:
                measurement.loops[number] = measurement.runs[number]
            elif kind == "loop" and entry in measurement.runs:
                measurement.idle_loops.add(number)
        measurement.space = {
            Counter("heap"): report.space["heap"],
            Counter("stack"): report.space["depth"] * _FRAME_BYTES,
            Counter("longest"): report.space["longest"],
        }

    def location(self, site: int) -> SourceLocation | None:
        return SourceLocation(*self._sites[site][1:3])


def _calling(module: str) -> bytes:
    return f"import {module}; {module}.main()".encode()
