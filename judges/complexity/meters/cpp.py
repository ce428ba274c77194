"""Counts a C++ program's work: every basic block, and the bytes that the C library handles."""

import bisect
import re
import shlex
import shutil
from array import array
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.cache import fingerprint, keep, kept
from upsolve.judges.complexity.meters.base import (
    INSIDE,
    STACK_MB,
    Allowance,
    Counter,
    Place,
    Reading,
    Unmeasurable,
    attempt,
)
from upsolve.judges.languages.building import Rejected, build
from upsolve.judges.languages.toolchains import Installed, Toolchain, locate
from upsolve.judges.sandbox.monitor import Limits, Running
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
_TUNING = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+GCC[ \t]+optimize.*", re.MULTILINE)
_BYTES_PER_STEP = 16
_HEAD_WORDS, _SITE_WORDS = 6, 5


class CppMeter:
    budget = 1_500_000.0
    longest = 8192

    def __init__(
        self, context: WorkerContext, toolchain: Toolchain, allowance: Allowance, code: str
    ) -> None:
        installed = locate(toolchain)
        self._source = toolchain.source
        self._box = context.box("profile", installed, stack_mb=STACK_MB)
        self._allowance = allowance
        self._box.load({"main": _compile(context, installed, code)})
        self._binary = f"{self._box.program}/main"
        self._starts: list[int] = []
        self._hashing: set[int] = set()  # functions, by their place among the starts
        self._own: list[int] = []  # the start and end of each of the program's own functions
        for line in self._ask("nm", "--defined-only", "-nS", self._binary):
            if found := re.fullmatch(r"([0-9a-f]+) ([0-9a-f]+) [tTW] (\S+)", line):
                start = int(found[1], 16)
                self._starts.append(start)
                if re.search("_Hash|8__detail", found[3]):
                    self._hashing.add(len(self._starts))
                if found[3] == "main" or (found[3][:2] == "_Z" and not _LIBRARY.match(found[3])):
                    self._own += [start, start + int(found[2], 16)]
        if not self._own:
            raise Unmeasurable("nm found none of the program's functions.", "Check binutils.")

    def _ask(self, tool: str, *arguments: str) -> list[str]:
        """These tools read a file that untrusted code shaped, so they run in the box too."""
        if not (path := shutil.which(tool, path="/usr/bin:/usr/local/bin")):
            raise Unmeasurable(f"{tool} was not found.", "Install binutils.")
        with Stream() as nothing, Stream() as output:
            streams = nothing.fd, output.fd, nothing.fd
            Running(self._box, [path, *arguments], streams, Limits(20, 10, 1024)).wait()
            return Path(output.path).read_text(errors="replace").splitlines()

    def measure(self, given: bytes, most_steps: float) -> Reading:
        settings = array("Q", [int(most_steps), *self._own]).tobytes()
        with attempt(self._allowance, self._box, [self._binary], given, settings) as found:
            reading, words = found[0], array("Q", found[1])
            finished, heap, stack, used, changing, ran_out = words[:_HEAD_WORDS]
            reading.finished, reading.ran_out = bool(finished), bool(ran_out)
            for at in range(_HEAD_WORDS, len(words), _SITE_WORDS):
                self._add(reading, words[at : at + _SITE_WORDS])
            reading.space = {
                Counter("malloc"): heap,
                Counter("stack"): stack,
                Counter("static", coarse=True): 4 * used,
                Counter("changed", coarse=True): 4 * changing,
            }
        return reading

    def _add(self, reading: Reading, words: Sequence[int]) -> None:
        site, own, runs, library, moved = words
        if own:
            reading.time[Counter("block", site)] = runs
            reading.time[Counter("library", site)] = library
            reading.time[Counter("bytes", site, coarse=True)] = moved
            reading.steps[site] = runs + library + moved / _BYTES_PER_STEP
        else:  # by function, since one branch of a library's is often rare and erratic
            number = bisect.bisect(self._starts, site)
            # A hash table grows by slightly more than two, which drifts like a log factor.
            function = Counter("function", number, coarse=number in self._hashing)
            reading.time[function] = reading.time.get(function, 0) + runs

    def place(self, site: int) -> Place | None:
        said = self._ask("addr2line", "-Cfe", self._binary, hex(site - 1))
        found = re.search(rf"{re.escape(self._source)}:(\d+)", said[-1]) if said else None
        return Place(int(found[1]), said[0].partition("(")[0][:100]) if found else None


def _compile(context: WorkerContext, installed: Installed, code: str) -> bytes:
    def step(flags: str, output: str, files: dict[str, bytes]) -> bytes:
        recipe = f"{{compiler}} {{flags}} {output} {{sources}}"
        toolchain = replace(installed.toolchain, flags=flags, build=recipe)
        if "-c" not in output.split():  # a judge's quick link strips the symbols that are read here
            toolchain = replace(toolchain, speedup="")
        made = build(context, replace(installed, toolchain=toolchain), files, list(files))
        if isinstance(made, Rejected):
            raise Unmeasurable(f"The program does not compile:\n{made.message}", "Mend it first.")
        return made.files["made"]

    runtime = (INSIDE / "counter.c").read_text()
    counter = context.cache.root / "counters" / fingerprint([runtime, installed.version])
    if not (compiled := kept(counter)):
        compiled = step(_COUNTER_FLAGS, "-c -o made", {"counter.cpp": runtime.encode()})
        keep(counter, compiled)
    given = shlex.split(installed.toolchain.flags)
    flags = shlex.join(it for it in given if it.startswith(("-std=", "-D", "-I")))
    source = {installed.toolchain.source: _TUNING.sub("", code).encode()}
    objects = {
        "main.o": step(f"{flags} {_FLAGS}", "-c -o made", source),
        "counter.o": compiled,
    }
    wrapped = ["free", *re.findall(r"^WRAP\([^,]+, (\w+)", runtime, re.MULTILINE)]
    return step("-static -Wl," + ",".join(f"--wrap={it}" for it in wrapped), "-o made", objects)
