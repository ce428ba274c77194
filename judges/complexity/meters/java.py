"""Counts a Java program's work: its loops and calls, and those of the class library."""

import contextlib
import functools

import msgspec

from upsolve.judges.complexity.inside import INSIDE
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.complexity.meters.measurement import (
    STACK_MB,
    Counter,
    Measurement,
    SourceLocation,
    Unmeasurable,
)
from upsolve.judges.complexity.meters.meter import Meter, Report
from upsolve.judges.complexity.meters.solutions import Method, java_program
from upsolve.judges.sandbox.monitor import run_tool

_INTERNALS = " ".join(
    f"--add-exports java.base/jdk.internal.{package}=ALL-UNNAMED"
    for package in ("org.objectweb.asm", "access")
)
_PATCHING = (
    f"{{compiler}} -nowarn -XDstringConcat=inline {_INTERNALS} -d . {{sources}}",
    f"{{home}}/bin/java -XX:-UsePerfData {_INTERNALS} -cp . upsolve.Instrumenter",
)
# Only the C1 compiler is used: C2's intrinsics replace library methods, counters included.
# Identity hashes are a sequence, and a collection leaves no garbage, so counts are repeatable.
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


class JavaMeter(Meter):
    step_budget = 600_000.0
    heavy_steps = 20_000_000.0
    max_length = 8192

    def _load(self, job: ProfileJob, method: Method | None) -> list[str]:
        installed, source = self._installed, java_program(job.code) if method else job.code
        classes = self._compile(installed, {job.toolchain.source: source.encode()})
        runtime = {path.name: path.read_bytes() for path in sorted(INSIDE.glob("java/*.java"))}
        library = self._cached_runtime(
            [installed.home, installed.version, *runtime.values()],
            lambda: self._patch_library(runtime),
        )
        box = self._box = self._context.box("profile", installed, stack_mb=STACK_MB)
        box.load({**classes, "library.jar": library})
        return installed.command(_RUN, program=box.program) + ([method.name] if method else [])

    def _patch_library(self, sources: dict[str, bytes]) -> bytes:
        """Build the jar that adds counters to java.base."""
        installed, context = self._installed, self._context
        with contextlib.closing(context.new_box(installed)) as box, context.cores.turn():
            box.put(sources)
            for step in _PATCHING:
                if message := run_tool(box, installed.command(step, list(sources))):
                    raise Unmeasurable(
                        f"The counters cannot be built for {installed.version}:\n{message[:600]}",
                        "Use a JDK that has its own copy of ASM, such as JDK 17.",
                    )
            return box.read_file("library.jar") or b""

    @functools.cached_property
    def _sites(self) -> list[tuple[str, int, str, int]]:
        """Each site's kind, line and method, and the site at that method's entry."""
        listed = self._box.read_file("sites.json") or b""
        return msgspec.json.decode(listed, type=list[tuple[str, int, str, int]])

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        measurement = super().measure(stdin, max_steps, traced)
        # The heap's samples are too noisy to show a string that grows.
        measurement.space[Counter("line", coarse=True)] = max(map(len, stdin.split()), default=0)
        return measurement

    def _add_counts(self, measurement: Measurement, report: Report) -> None:
        for site in report.sites:
            kind, number = self._sites[site.number][0], site.number
            measurement.executions[number] = site.executions
            if kind in ("loop", "function"):
                measurement.time[Counter("loop", number)] = site.executions
            measurement.time[Counter("library", number, coarse=kind == "text")] = site.library
            measurement.time[Counter("cells", number, coarse=True)] = site.extra
            measurement.steps[number] = (
                site.executions + site.library * _LIBRARY_STEP + site.extra / _CELLS_PER_STEP
            )
        loops = {number: site[-1] for number, site in enumerate(self._sites) if site[0] == "loop"}
        measurement.record_loops(loops, measurement.executions)
        measurement.space = {
            Counter("sampled", coarse=True): report.space["heap"],
            Counter("stack"): report.space["depth"] * _FRAME_BYTES,
            Counter("array", coarse=True): report.space["longest"] * _CELL_BYTES,
        }

    def location(self, site: int) -> SourceLocation | None:
        return SourceLocation(*self._sites[site][1:3])
