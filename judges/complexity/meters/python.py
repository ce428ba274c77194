"""Counts a Python program's work: iterations and calls, and the estimated cost of library calls."""

import json
import re
import sys

import msgspec

from upsolve.judges.complexity.inside import INSIDE
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.complexity.meters.measurement import (
    STACK_MB,
    Counter,
    Measurement,
    SourceLocation,
    Unmeasurable,
    compile_error,
    missing_library,
)
from upsolve.judges.complexity.meters.meter import Meter, Report
from upsolve.judges.complexity.meters.solutions import Method
from upsolve.judges.contest.inside.call_function import MODULES, PRELUDE
from upsolve.judges.languages.python import common_imports
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import run_tool

_TEXT, _UNSURE, _GUESSED = 1, 2, 4  # a site's flags, as in ../inside/hooks.py
_FRAME_BYTES = 120
_RUNTIME = "instrument", "prices", "hooks", "streams", "solution", "runner"


class PythonMeter(Meter):
    step_budget = 500_000.0
    heavy_steps = 4_000_000.0
    max_length = 2048

    def _load(self, job: ProfileJob, method: Method | None) -> list[str]:
        installed, code = self._installed, job.code
        if not installed.version.startswith("CPython"):
            raise Unmeasurable(f"{installed.version} cannot be profiled.", "Use CPython.")
        self._preload_lines = job.rules == "bigobench"
        prelude = job.prelude or method is not None
        runtime = {f"upsolve_{name}": (INSIDE / f"{name}.py").read_bytes() for name in _RUNTIME}
        box = self._box = self._context.box(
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
            "preload_lines": self._preload_lines,
            "method": method and [method.name, method.nodes],
        }
        return [*start, json.dumps(settings)]

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        measurement = super().measure(stdin, max_steps, traced)
        if missing := re.search(r"No module named '([\w.]+)'", measurement.crash):
            raise missing_library(missing[1])
        if not self._preload_lines:  # on a short curve, the heap's noise would hide a string
            measurement.space[Counter("line", coarse=True)] = max(map(len, stdin.split(b"\n")))
        return measurement

    def _add_counts(self, measurement: Measurement, report: Report) -> None:
        for site in report.sites:
            kind, _, _, weight, _ = self._sites[site.number]
            measurement.steps[site.number] = site.executions * weight + site.extra
            if site.library:
                work = "guessed" if site.flags & _GUESSED else "library"
                counter = Counter(work, site.number, bool(site.flags & _TEXT))
                measurement.time[counter] = site.library
            if site.executions:
                measurement.executions[site.number] = site.executions
            # A branch runs no more often than its loop, and a rare one grows erratically.
            if site.executions and kind != "branch":
                measurement.time[Counter("loop", site.number)] = site.executions
            if site.flags & _UNSURE:
                measurement.unpriced.add(site.number)
        loops = {number: site[-1] for number, site in enumerate(self._sites) if site[0] == "loop"}
        measurement.record_loops(loops, measurement.executions)
        measurement.space = {
            Counter("heap"): report.space["heap"],
            Counter("stack"): report.space["depth"] * _FRAME_BYTES,
            Counter("longest"): report.space["longest"],
        }

    def location(self, site: int) -> SourceLocation | None:
        return SourceLocation(*self._sites[site][1:3])


def preloads(installed: Installed, code: str) -> list[str]:
    """Modules to import before the fork. Only upsolve's own Python is sure to have numpy."""
    numpy = installed.compiler == sys.executable and re.search(r"(import|from) numpy", code)
    return [*common_imports(code), *(["numpy"] if numpy else [])]


def _calling(module: str) -> bytes:
    return f"import {module}; {module}.main()".encode()
