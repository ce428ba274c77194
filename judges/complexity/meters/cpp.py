"""Counts a C++ program's work: every basic block, and the bytes that the C library handles."""

import bisect
import os
import re
import shlex
import shutil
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
    compile_error,
)
from upsolve.judges.complexity.meters.fork_server import ForkServer, Report
from upsolve.judges.complexity.meters.solutions import Method, cpp_program
from upsolve.judges.languages.building import CompileFailure, build
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import Limits, RunningProgram
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

# Unoptimised, so that the source is measured as written. An index out of range stops the run, as
# it would in Python: otherwise an input that is too large for an array would go unnoticed.
_FLAGS = (
    "-O0 -g1 -fno-pie -fno-builtin -ffunction-sections -fsanitize-coverage=trace-pc"
    " -fsanitize=bounds -fsanitize-undefined-trap-on-error -D_GLIBCXX_ASSERTIONS"
)
_COUNTER_FLAGS = "-O2 -fno-builtin -fno-stack-protector -fno-pie"
_LIBRARY = re.compile(
    r"_ZZ?N?[KRO]*(S[tabsiod]|9__gnu_cxx|10__gnu_pbds|7upsolve)|_Z[nd][wal]|_GLOBAL__"
)
_OPTIMIZE_PRAGMA = re.compile(
    r"^[ \t]*#[ \t]*pragma[ \t]+(GCC|G\+\+)[ \t]+(optimize|target).*", re.MULTILINE
)
# In objdump's listing, for x86-64 and AArch64: a function's first line, or a conditional jump.
_LISTED = re.compile(
    r"0+ <(?P<function>\S+)>:"
    r"|\s*(?P<at>[0-9a-f]+):\s+(j(?!mp)\w+|b\.\w+|[ct]bn?z)\s.*?(?P<target>[0-9a-f]+) <"
)
# A block begins with the call whose return address is its site.
_CALL_BYTES = 5 if os.uname().machine == "x86_64" else 4
_BOUNDS_CHECK = re.compile(r"signal [45] |Assertion '.*size\(\)' failed")
_OLD_STANDARD = "-std=gnu++14"  # later ones claim names such as `size`, `data` and `byte`
_BYTES_PER_STEP = 16


class CppMeter(ForkServer):
    budget = 1_500_000.0
    heavy = 50_000_000.0
    longest = 8192

    def __init__(
        self,
        context: WorkerContext,
        installed: Installed,
        cpu_budget: CpuBudget,
        code: str,
        method: Method | None,
    ) -> None:
        self._source = installed.toolchain.source
        files = _compile(context, installed, cpp_program(code, method) if method else code)
        box = self._box = context.box("profile", installed, stack_mb=STACK_MB)
        box.load(files)
        self._binary = f"{box.program}/main"
        self._starts: list[int] = []
        self._hashing: set[int] = set()  # functions, by their place among the starts
        own: dict[str, tuple[int, int]] = {}  # the start and end of the program's own functions
        for line in self._run_binutil("nm", "--defined-only", "-nS", self._binary):
            if match := re.fullmatch(r"([0-9a-f]+) ([0-9a-f]+) [tTW] (\S+)", line):
                start = int(match[1], 16)
                self._starts.append(start)
                if re.search("_Hash|8__detail", match[3]):
                    self._hashing.add(len(self._starts))
                if match[3] == "main" or (match[3][:2] == "_Z" and not _LIBRARY.match(match[3])):
                    own[match[3]] = start, start + int(match[2], 16)
        if not own:
            raise Unmeasurable("nm found none of the program's functions.", "Check binutils.")
        self._loops = self._find_loops(own)
        bounds = [str(address) for span in own.values() for address in span]
        super().__init__(context, box, [self._binary, *bounds], cpu_budget)

    def _find_loops(self, own: dict[str, tuple[int, int]]) -> list[int]:
        """Where each loop's body begins. Unoptimised, only loops jump backwards on a condition."""
        sections = (f"--section=.text.{name}" for name in own)
        listing = self._run_binutil(
            "objdump", "-d", "--no-show-raw-insn", *sections, f"{self._box.program}/main.o"
        )
        loops, start = set(), 0
        for match in filter(None, map(_LISTED.match, listing)):
            if match["function"]:
                start = own.get(match["function"], (0, 0))[0]
            elif start and int(match["target"], 16) < int(match["at"], 16):
                loops.add(start + int(match["target"], 16) + _CALL_BYTES)
        return sorted(loops)

    def _run_binutil(self, tool: str, *arguments: str) -> list[str]:
        """Run one of binutils in the sandbox, since the binary comes from untrusted code."""
        if not (path := shutil.which(tool, path="/usr/bin:/usr/local/bin")):
            raise Unmeasurable(f"{tool} was not found.", "Install binutils.")
        with Stream() as stdin, Stream() as output:
            streams = stdin.fd, output.fd, stdin.fd
            RunningProgram(self._box, [path, *arguments], streams, Limits(20, 10, 1024)).wait()
            return Path(output.path).read_text(errors="replace").splitlines()

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        measurement = super().measure(stdin, max_steps, traced)
        if _BOUNDS_CHECK.search(measurement.crash):
            measurement.crash = "used an index out of range"
        return measurement

    def _add_counts(self, measurement: Measurement, report: Report) -> None:
        time = measurement.time
        for site in report.sites:
            if site.flags:  # the program's own
                measurement.runs[site.number] = time[Counter("block", site.number)] = site.runs
                time[Counter("library", site.number)] = site.library
                time[Counter("bytes", site.number, coarse=True)] = site.extra
                steps = site.runs + site.library + site.extra / _BYTES_PER_STEP
                measurement.steps[site.number] = steps
            else:  # by function, since one branch of a library's is often rare and erratic
                number = self._function_at(site.number)
                # A hash table grows by slightly more than two, which drifts like a log factor.
                function = Counter("function", number, coarse=number in self._hashing)
                time[function] = time.get(function, 0) + site.runs
        entered = set(map(self._function_at, measurement.runs))
        for loop in self._loops:
            if turns := measurement.runs.get(loop):
                measurement.loops[loop] = turns
            elif self._function_at(loop) in entered:
                measurement.idle_loops.add(loop)
        measurement.space = {
            Counter(kind, coarse=kind in ("static", "changed")): amount
            for kind, amount in report.space.items()
        }

    def _function_at(self, address: int) -> int:
        return bisect.bisect(self._starts, address)

    def location(self, site: int) -> SourceLocation | None:
        output = self._run_binutil("addr2line", "-Cfe", self._binary, hex(site - 1))
        match = re.search(rf"{re.escape(self._source)}:(\d+)", output[-1]) if output else None
        return SourceLocation(int(match[1]), output[0].partition("(")[0][:100]) if match else None


def _compile(context: WorkerContext, installed: Installed, code: str) -> dict[str, bytes]:
    def step(flags: str, output: str, files: dict[str, bytes]) -> bytes:
        recipe = f"{{compiler}} {{flags}} {output} {{sources}}"
        toolchain = replace(installed.toolchain, flags=flags, build=recipe)
        # A judge's quick link strips the symbols that are read here, and a retry is too rare to
        # be worth a precompiled header.
        if "-c" not in output.split() or _OLD_STANDARD in flags:
            toolchain = replace(toolchain, speedup="")
        program = build(context, replace(installed, toolchain=toolchain), files, list(files))
        if isinstance(program, CompileFailure):
            raise compile_error(program.message)
        return program.files["output"]

    runtime = (INSIDE / "counter.c").read_text()
    counter = context.cache.root / "counters" / fingerprint([runtime, installed.version])
    if not (compiled := read_entry(counter)):
        compiled = step(_COUNTER_FLAGS, "-c -o output", {"counter.cpp": runtime.encode()})
        write_entry(counter, compiled)
    user_flags = shlex.split(installed.toolchain.flags)
    flags = shlex.join(flag for flag in user_flags if flag.startswith(("-std=", "-D", "-U", "-I")))
    source = {installed.toolchain.source: _OPTIMIZE_PRAGMA.sub("", code).encode()}
    try:
        main = step(f"{flags} {_FLAGS}", "-c -o output", source)
    except Unmeasurable as error:
        if "ambiguous" not in error.reason:
            raise
        main = step(f"{flags} {_OLD_STANDARD} {_FLAGS}", "-c -o output", source)
    objects = {"main.o": main, "counter.o": compiled}
    wrapped = re.findall(r"(?:^WRAP\([^,]+, |__wrap_)(\w+)", runtime, re.MULTILINE)
    linking = "-static -Wl," + ",".join(f"--wrap={name}" for name in dict.fromkeys(wrapped))
    return {"main": step(linking, "-o output", objects), "main.o": main}
