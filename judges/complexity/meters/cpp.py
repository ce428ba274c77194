"""Counts a C++ program's work: every basic block, and the bytes that the C library handles."""

import bisect
import re
import shlex
import shutil
from array import array
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.judges.complexity.meters.base import (
    INSIDE,
    STACK_MB,
    Counter,
    CpuBudget,
    Measurement,
    SourceLocation,
    Unmeasurable,
    measured_run,
)
from upsolve.judges.languages.building import CompileFailure, build
from upsolve.judges.languages.toolchains import Installed, Toolchain, locate
from upsolve.judges.sandbox.monitor import Limits, RunningProgram
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

# Unoptimised, so that the source is measured as written. An index out of range stops the run, as
# it would in Python: otherwise an input that is too large for an array would go unnoticed.
_FLAGS = (
    "-O0 -g1 -fno-pie -fno-builtin -fsanitize-coverage=trace-pc"
    " -fsanitize=bounds -fsanitize-undefined-trap-on-error -D_GLIBCXX_ASSERTIONS"
)
_COUNTER_FLAGS = "-O2 -fno-builtin -fno-stack-protector -fno-pie"
_LIBRARY = re.compile(r"_ZZ?N?[KRO]*(S[tabsiod]|9__gnu_cxx|10__gnu_pbds)|_Z[nd][wal]|_GLOBAL__")
_OPTIMIZE_PRAGMA = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+GCC[ \t]+optimize.*", re.MULTILINE)
_BYTES_PER_STEP = 16
_HEAD_WORDS, _SITE_WORDS = 6, 5


class CppMeter:
    budget = 1_500_000.0
    longest = 8192

    def __init__(
        self, context: WorkerContext, toolchain: Toolchain, cpu_budget: CpuBudget, code: str
    ) -> None:
        installed = locate(toolchain)
        self._source = toolchain.source
        self._box = context.box("profile", installed, stack_mb=STACK_MB)
        self._cpu_budget = cpu_budget
        self._box.load({"main": _compile(context, installed, code)})
        self._binary = f"{self._box.program}/main"
        self._starts: list[int] = []
        self._hashing: set[int] = set()  # functions, by their place among the starts
        self._own: list[int] = []  # the start and end of each of the program's own functions
        for line in self._run_binutil("nm", "--defined-only", "-nS", self._binary):
            if match := re.fullmatch(r"([0-9a-f]+) ([0-9a-f]+) [tTW] (\S+)", line):
                start = int(match[1], 16)
                self._starts.append(start)
                if re.search("_Hash|8__detail", match[3]):
                    self._hashing.add(len(self._starts))
                if match[3] == "main" or (match[3][:2] == "_Z" and not _LIBRARY.match(match[3])):
                    self._own += [start, start + int(match[2], 16)]
        if not self._own:
            raise Unmeasurable("nm found none of the program's functions.", "Check binutils.")

    def _run_binutil(self, tool: str, *arguments: str) -> list[str]:
        """Run nm or addr2line in the sandbox, since the binary comes from untrusted code."""
        if not (path := shutil.which(tool, path="/usr/bin:/usr/local/bin")):
            raise Unmeasurable(f"{tool} was not found.", "Install binutils.")
        with Stream() as stdin, Stream() as output:
            streams = stdin.fd, output.fd, stdin.fd
            RunningProgram(self._box, [path, *arguments], streams, Limits(20, 10, 1024)).wait()
            return Path(output.path).read_text(errors="replace").splitlines()

    def measure(self, stdin: bytes, max_steps: float) -> Measurement:
        settings = array("Q", [int(max_steps), *self._own]).tobytes()
        with measured_run(self._cpu_budget, self._box, [self._binary], stdin, settings) as run:
            measurement, words = run[0], array("Q", run[1])
            finished, heap, stack, used, changing, ran_out = words[:_HEAD_WORDS]
            measurement.finished, measurement.ran_out = bool(finished), bool(ran_out)
            for start in range(_HEAD_WORDS, len(words), _SITE_WORDS):
                self._add(measurement, words[start : start + _SITE_WORDS])
            measurement.space = {
                Counter("malloc"): heap,
                Counter("stack"): stack,
                Counter("static", coarse=True): 4 * used,
                Counter("changed", coarse=True): 4 * changing,
            }
        return measurement

    def _add(self, measurement: Measurement, words: Sequence[int]) -> None:
        site, own, runs, library, moved = words
        if own:
            measurement.time[Counter("block", site)] = runs
            measurement.time[Counter("library", site)] = library
            measurement.time[Counter("bytes", site, coarse=True)] = moved
            measurement.steps[site] = runs + library + moved / _BYTES_PER_STEP
        else:  # by function, since one branch of a library's is often rare and erratic
            number = bisect.bisect(self._starts, site)
            # A hash table grows by slightly more than two, which drifts like a log factor.
            function = Counter("function", number, coarse=number in self._hashing)
            measurement.time[function] = measurement.time.get(function, 0) + runs

    def location(self, site: int) -> SourceLocation | None:
        output = self._run_binutil("addr2line", "-Cfe", self._binary, hex(site - 1))
        match = re.search(rf"{re.escape(self._source)}:(\d+)", output[-1]) if output else None
        return SourceLocation(int(match[1]), output[0].partition("(")[0][:100]) if match else None


def _compile(context: WorkerContext, installed: Installed, code: str) -> bytes:
    def step(flags: str, output: str, files: dict[str, bytes]) -> bytes:
        recipe = f"{{compiler}} {{flags}} {output} {{sources}}"
        toolchain = replace(installed.toolchain, flags=flags, build=recipe)
        if "-c" not in output.split():  # a judge's quick link strips the symbols that are read here
            toolchain = replace(toolchain, speedup="")
        program = build(context, replace(installed, toolchain=toolchain), files, list(files))
        if isinstance(program, CompileFailure):
            raise Unmeasurable(f"The program does not compile:\n{program.message}", "Fix it first.")
        return program.files["output"]

    runtime = (INSIDE / "counter.c").read_text()
    counter = context.cache.root / "counters" / fingerprint([runtime, installed.version])
    if not (compiled := read_entry(counter)):
        compiled = step(_COUNTER_FLAGS, "-c -o output", {"counter.cpp": runtime.encode()})
        write_entry(counter, compiled)
    user_flags = shlex.split(installed.toolchain.flags)
    flags = shlex.join(flag for flag in user_flags if flag.startswith(("-std=", "-D", "-U", "-I")))
    source = {installed.toolchain.source: _OPTIMIZE_PRAGMA.sub("", code).encode()}
    objects = {
        "main.o": step(f"{flags} {_FLAGS}", "-c -o output", source),
        "counter.o": compiled,
    }
    wrapped = ["free", *re.findall(r"^WRAP\([^,]+, (\w+)", runtime, re.MULTILINE)]
    return step(
        "-static -Wl," + ",".join(f"--wrap={name}" for name in wrapped), "-o output", objects
    )
