"""Counts a Python program's work: loop turns and calls, and library calls at their price."""

from typing import Annotated

import msgspec

from upsolve.judges.complexity.meters.base import (
    INSIDE,
    STACK_MB,
    Counter,
    CpuBudget,
    Measurement,
    SourceLocation,
    Unmeasurable,
    measured_run,
    preloads,
)
from upsolve.judges.contest.inside.call_function import MODULES, PRELUDE
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import run_tool
from upsolve.judges.worker_context import WorkerContext

_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
_Amounts = list[_Amount]
# Finished; for each site its ticks, items, steps and flags; the heap's peak, the call depth
# and the longest list that was appended to.
_REPORT = msgspec.json.Decoder(
    tuple[bool, _Amounts, _Amounts, _Amounts, list[int], _Amount, _Amount, _Amount]
)
_TEXT, _UNSURE = 1, 2
_FRAME_BYTES = 120
_STEPS_PER_TICK = 12
_START = b"import upsolve_runner; upsolve_runner.main()"


class PythonMeter:
    budget = 500_000.0
    longest = 2048

    def __init__(
        self,
        context: WorkerContext,
        installed: Installed,
        cpu_budget: CpuBudget,
        code: str,
        free_lines: bool,
        prelude: bool = False,
    ) -> None:
        if not installed.version.startswith("CPython"):
            raise Unmeasurable(f"{installed.version} cannot be profiled.", "Use CPython.")
        preload = ["json", "typing", "__future__", "math", *preloads(installed, code)]
        preload += MODULES if prelude else []
        box = self._box = context.box("profile", installed, stack_mb=STACK_MB, preload=preload)
        names = "instrument", "prices", "hooks", "runner"
        files = {f"upsolve_{name}.py": (INSIDE / f"{name}.py").read_bytes() for name in names}
        box.load({**files, "main.py": code.encode()})
        if message := run_tool(box, [installed.compiler, f"{box.program}/upsolve_instrument.py"]):
            raise Unmeasurable(f"The program does not compile:\n{message}", "Fix it first.")
        outputs = box.files()
        self._sites = msgspec.json.decode(
            outputs["sites.json"], type=list[tuple[str, int, str, int]]
        )
        box.load({**outputs, "main.py": _START})
        mode = "free" if free_lines else "counted"
        self._command = [
            installed.compiler,
            f"{box.program}/main.py",
            PRELUDE if prelude else "",
            mode,
        ]
        self._cpu_budget, self._free_lines = cpu_budget, free_lines

    def measure(self, stdin: bytes, max_steps: float) -> Measurement:
        command = [*self._command, str(int(max_steps / _STEPS_PER_TICK))]
        with measured_run(self._cpu_budget, self._box, command, stdin) as (measurement, reported):
            report = _REPORT.decode(reported)
            measurement.finished, site_ticks, counts, costs, site_flags, peak, depth, longest = (
                report
            )
            rows = zip(self._sites, site_ticks, counts, costs, site_flags, strict=True)
            for site, ((kind, _, _, weight), ticks, items, steps, flags) in enumerate(rows):
                if ticks or items:
                    measurement.steps[site] = ticks * weight + steps
                if items:
                    measurement.time[Counter("library", site, bool(flags & _TEXT))] = items
                # A branch runs no more often than its loop, and a rare one grows erratically.
                if ticks and kind == "loop":
                    measurement.time[Counter("loop", site)] = ticks
                    measurement.loops.add(site)
                if flags & _UNSURE:
                    measurement.unpriced.add(site)
            measurement.space = {Counter("heap"): peak, Counter("stack"): depth * _FRAME_BYTES}
            measurement.space[Counter("longest")] = longest
            if not self._free_lines:  # on a short curve, the heap's noise would hide a string
                measurement.space[Counter("line", coarse=True)] = max(map(len, stdin.split(b"\n")))
        return measurement

    def location(self, site: int) -> SourceLocation | None:
        return SourceLocation(*self._sites[site][1:3])
