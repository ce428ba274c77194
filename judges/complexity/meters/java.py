"""Counts a Java program's work: its loops and calls, and those of the class library."""

import contextlib
import functools

import msgspec

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.judges.complexity.meters.base import (
    INSIDE,
    STACK_MB,
    Counter,
    CpuBudget,
    Measurement,
    SourceLocation,
    Unmeasurable,
    compile_error,
)
from upsolve.judges.complexity.meters.fork_server import ForkServer, Report
from upsolve.judges.complexity.meters.solutions import Method, java_program
from upsolve.judges.languages.building import CompileFailure, build
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import run_tool
from upsolve.judges.worker_context import WorkerContext

_INTERNALS = " ".join(
    f"--add-exports java.base/jdk.internal.{package}=ALL-UNNAMED"
    for package in ("org.objectweb.asm", "access")
)
_PATCHING = (
    f"{{compiler}} -nowarn -XDstringConcat=inline {_INTERNALS} -d . {{sources}}",
    f"{{home}}/bin/java -XX:-UsePerfData {_INTERNALS} -cp . upsolve.Instrumenter",
)
# Only the first compiler is used, since the second replaces library methods and their counters.
# Identity hashes are a sequence, and a collection leaves no garbage, so that runs repeat.
_RUN = (
    "{home}/bin/java -Xmx768m -Xmn16m -Xss256m -XX:+UseSerialGC -XX:MarkSweepAlwaysCompactCount=1"
    " -XX:-UseTLAB -XX:TieredStopAtLevel=1 -XX:-UsePerfData -XX:ActiveProcessorCount=1 -Xshare:off"
    " -XX:+UnlockExperimentalVMOptions -XX:hashCode=3 -XX:+UnlockDiagnosticVMOptions"
    " -XX:-BytecodeVerificationRemote -XX:-PrintWarnings -Xlog:disable -Dfile.encoding=UTF-8"
    " -Duser.language=en -Duser.country=US -DONLINE_JUDGE=true"
    " --patch-module java.base={program}/library.jar --add-exports java.base/upsolve=ALL-UNNAMED"
    " -m java.base/upsolve.Runner {program}"
)
_FRAME_BYTES, _CELL_BYTES = 64, 4
_LIBRARY_STEP, _CELLS_PER_STEP = 0.25, 32


class JavaMeter(ForkServer):
    budget = 600_000.0
    heavy = 20_000_000.0
    longest = 8192

    def __init__(
        self,
        context: WorkerContext,
        installed: Installed,
        cpu_budget: CpuBudget,
        code: str,
        method: Method | None,
    ) -> None:
        source = java_program(code) if method else code
        program = build(context, installed, {installed.toolchain.source: source.encode()})
        if isinstance(program, CompileFailure):
            raise compile_error(program.message)
        box = context.box("profile", installed, stack_mb=STACK_MB)
        box.load({**program.files, "library.jar": _library(context, installed)})
        command = installed.command(_RUN, program=box.program) + ([method.name] if method else [])
        super().__init__(context, box, command, cpu_budget)

    @functools.cached_property
    def _sites(self) -> list[tuple[str, int, str, int]]:
        listed = self._box.read_file("sites.json") or b""
        return msgspec.json.decode(listed, type=list[tuple[str, int, str, int]])

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        measurement = super().measure(stdin, max_steps, traced)
        # The heap's noise would hide a string.
        measurement.space[Counter("line", coarse=True)] = max(map(len, stdin.split()), default=0)
        return measurement

    def _add_counts(self, measurement: Measurement, report: Report) -> None:
        for site in report.sites:
            kind, number = self._sites[site.number][0], site.number
            measurement.runs[number] = site.runs
            if kind in ("loop", "function"):
                measurement.time[Counter("loop", number)] = site.runs
            measurement.time[Counter("library", number, coarse=kind == "text")] = site.library
            measurement.time[Counter("cells", number, coarse=True)] = site.extra
            measurement.steps[number] = (
                site.runs + site.library * _LIBRARY_STEP + site.extra / _CELLS_PER_STEP
            )
        for number, (kind, _, _, entry) in enumerate(self._sites):
            if kind == "loop" and number in measurement.runs:
                measurement.loops[number] = measurement.runs[number]
            elif kind == "loop" and entry in measurement.runs:
                measurement.idle_loops.add(number)
        measurement.space = {
            Counter("sampled", coarse=True): report.space["heap"],
            Counter("stack"): report.space["depth"] * _FRAME_BYTES,
            Counter("array", coarse=True): report.space["longest"] * _CELL_BYTES,
        }

    def location(self, site: int) -> SourceLocation | None:
        return SourceLocation(*self._sites[site][1:3])


def _library(context: WorkerContext, installed: Installed) -> bytes:
    """The patch for java.base, which is built on first need."""
    sources = {path.name: path.read_bytes() for path in sorted((INSIDE / "java").glob("*.java"))}
    key = fingerprint([installed.home, installed.version, *sources.values()])
    entry = context.cache.root / "counters" / key
    if jar := read_entry(entry):
        return jar
    with contextlib.closing(context.new_box(installed)) as box, context.cores.turn():
        box.put(sources)
        for step in _PATCHING:
            if message := run_tool(box, installed.command(step, list(sources))):
                raise Unmeasurable(
                    f"The counters cannot be built for {installed.version}:\n{message[:600]}",
                    "They need a JDK that has its own copy of ASM, as 17 does.",
                )
        jar = box.read_file("library.jar") or b""
    write_entry(entry, jar)
    return jar
