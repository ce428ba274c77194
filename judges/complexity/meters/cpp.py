"""Counts a C++ program's work: every basic block, and the bytes that the C library handles."""

import bisect
import os
import re
import shlex
import shutil
from pathlib import Path

from msgspec.structs import replace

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
from upsolve.judges.complexity.meters.solutions import Method, cpp_program
from upsolve.judges.sandbox.monitor import Limits, RunningProgram
from upsolve.judges.sandbox.streams import Stream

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
_OLD_STANDARD = "-std=gnu++14"  # later standards define names such as `size`, `data` and `byte`
_BYTES_PER_STEP = 16


class CppMeter(Meter):
    step_budget = 1_500_000.0
    heavy_steps = 50_000_000.0
    max_length = 8192

    def _load(self, job: ProfileJob, method: Method | None) -> list[str]:
        files = self._build(cpp_program(job.code, method) if method else job.code)
        box = self._box = self._context.box("profile", self._installed, stack_mb=STACK_MB)
        box.load(files)
        self._binary = f"{box.program}/main"
        self._starts: list[int] = []  # the address of each function
        self._hashing: set[int] = set()  # hash tables' functions, numbered as by `_function_at`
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
        self._loops = {loop: self._function_at(loop) for loop in self._find_loops(own)}
        return [self._binary, *(str(address) for span in own.values() for address in span)]

    def _build(self, code: str) -> dict[str, bytes]:
        """The program's object file, and the program linked with counter.c."""
        toolchain, runtime = self._installed.toolchain, (INSIDE / "counter.c").read_text()
        counter = self._cached_runtime(
            [runtime, self._installed.version],
            lambda: self._run_compiler(_COUNTER_FLAGS, {"counter.cpp": runtime.encode()}),
        )
        kept = ("-std=", "-D", "-U", "-I")
        flags = shlex.join(flag for flag in shlex.split(toolchain.flags) if flag.startswith(kept))
        source = {toolchain.source: _OPTIMIZE_PRAGMA.sub("", code).encode()}
        try:
            main = self._run_compiler(f"{flags} {_FLAGS}", source)
        except Unmeasurable as error:
            if "ambiguous" not in error.reason:
                raise
            main = self._run_compiler(f"{flags} {_OLD_STANDARD} {_FLAGS}", source)
        wrapped = re.findall(r"(?:^WRAP\([^,]+, |__wrap_)(\w+)", runtime, re.MULTILINE)
        linking = "-static -Wl," + ",".join(f"--wrap={name}" for name in dict.fromkeys(wrapped))
        linked = self._run_compiler(linking, {"main.o": main, "counter.o": counter}, link=True)
        return {"main": linked, "main.o": main}

    def _run_compiler(self, flags: str, files: dict[str, bytes], link: bool = False) -> bytes:
        recipe = "{compiler} {flags} -o output {sources}" + ("" if link else " -c")
        toolchain = replace(self._installed.toolchain, flags=flags, build=recipe)
        # The judge's quick link strips the symbols that `nm` needs, and the old standard is too
        # rare to be worth a precompiled header.
        if link or _OLD_STANDARD in flags:
            toolchain = replace(toolchain, speedup="")
        installed = replace(self._installed, toolchain=toolchain)
        return self._compile(installed, files, list(files))["output"]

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
            if site.flags:  # the program's own code
                measurement.executions[site.number] = time[Counter("block", site.number)] = (
                    site.executions
                )
                time[Counter("library", site.number)] = site.library
                time[Counter("bytes", site.number, coarse=True)] = site.extra
                steps = site.executions + site.library + site.extra / _BYTES_PER_STEP
                measurement.steps[site.number] = steps
            else:  # library code is counted by function, since its single branches are erratic
                number = self._function_at(site.number)
                # A hash table grows by slightly more than two, which drifts like a log factor.
                function = Counter("function", number, coarse=number in self._hashing)
                time[function] = time.get(function, 0) + site.executions
        measurement.record_loops(self._loops, set(map(self._function_at, measurement.executions)))
        measurement.space = {
            Counter(kind, coarse=kind in ("static", "changed")): amount
            for kind, amount in report.space.items()
        }

    def _function_at(self, address: int) -> int:
        return bisect.bisect(self._starts, address)

    def location(self, site: int) -> SourceLocation | None:
        output = self._run_binutil("addr2line", "-Cfe", self._binary, hex(site - 1))
        source = re.escape(self._installed.toolchain.source)
        match = re.search(rf"{source}:(\d+)", output[-1]) if output else None
        return SourceLocation(int(match[1]), output[0].partition("(")[0][:100]) if match else None
