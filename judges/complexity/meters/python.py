"""Counts a Python program's work: loop turns and calls, and library calls at their price."""

from typing import Annotated

import msgspec

from upsolve.judges.complexity.meters.base import (
    INSIDE,
    STACK_MB,
    Allowance,
    Counter,
    Place,
    Reading,
    Unmeasurable,
    attempt,
    preloads,
)
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import run_tool
from upsolve.judges.worker_context import WorkerContext

_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e30)]
_Amounts = list[_Amount]
# Finished; for each site its ticks, items, steps and marks; the heap's peak, the call depth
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
        allowance: Allowance,
        code: str,
        free_lines: bool,
    ) -> None:
        if not installed.version.startswith("CPython"):
            raise Unmeasurable(f"{installed.version} cannot be profiled.", "Use CPython.")
        preload = ["json", "typing", "__future__", "math", *preloads(installed, code)]
        box = self._box = context.box("profile", installed, stack_mb=STACK_MB, preload=preload)
        names = "instrument", "prices", "hooks", "runner"
        files = {f"upsolve_{it}.py": (INSIDE / f"{it}.py").read_bytes() for it in names}
        box.load({**files, "main.py": code.encode()})
        if said := run_tool(box, [installed.compiler, f"{box.program}/upsolve_instrument.py"]):
            raise Unmeasurable(f"The program does not compile:\n{said}", "Mend it first.")
        made = box.files()
        self._sites = msgspec.json.decode(made["sites.json"], type=list[tuple[str, int, str, int]])
        box.load({**made, "main.py": _START})
        mode = "free" if free_lines else "counted"
        self._command = [installed.compiler, f"{box.program}/main.py", mode]
        self._allowance, self._free_lines = allowance, free_lines

    def measure(self, given: bytes, most_steps: float) -> Reading:
        command = [*self._command, str(int(most_steps / _STEPS_PER_TICK))]
        with attempt(self._allowance, self._box, command, given) as (reading, reported):
            report = _REPORT.decode(reported)
            reading.finished, turns, counts, costs, flags, peak, depth, longest = report
            rows = zip(self._sites, turns, counts, costs, flags, strict=True)
            for site, ((kind, _, _, weight), ticks, items, steps, marks) in enumerate(rows):
                if ticks or items:
                    reading.steps[site] = ticks * weight + steps
                if items:
                    reading.time[Counter("library", site, bool(marks & _TEXT))] = items
                # A branch runs no more often than its loop, and a rare one grows erratically.
                if ticks and kind == "loop":
                    reading.time[Counter("loop", site)] = ticks
                    reading.loops.add(site)
                if marks & _UNSURE:
                    reading.unpriced.add(site)
            reading.space = {Counter("heap"): peak, Counter("stack"): depth * _FRAME_BYTES}
            reading.space[Counter("longest")] = longest
            if not self._free_lines:  # on a short curve, the heap's noise would hide a string
                reading.space[Counter("line", coarse=True)] = max(map(len, given.split(b"\n")))
        return reading

    def place(self, site: int) -> Place | None:
        return Place(*self._sites[site][1:3])
