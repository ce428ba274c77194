"""The base class of the meters, which runs an instrumented program on many inputs.

The program waits at its first read of the input and forks there for each run, as with a fuzzer's
fork server, so neither its start nor its work before the input is repeated.

Its descriptor 3 is a socket. For each run it receives the line `MAX_STEPS TRACED`, and sends the
lines `setup REPORT`, `counts REPORT` and `status WAIT_STATUS`. A program that has threads cannot
fork, so it ends after its counts and is started again.
"""

import contextlib
import os
import select
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, ClassVar, TypeAlias

import msgspec

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.text import storable
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.complexity.meters.measurement import (
    CpuBudget,
    Measurement,
    SourceLocation,
    compile_error,
)
from upsolve.judges.complexity.meters.solutions import Method
from upsolve.judges.languages.building import CompileFailure, build
from upsolve.judges.languages.toolchains import Installed, locate
from upsolve.judges.sandbox import processes
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import Limit, RunningProgram, Usage
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

_MAX_REPORT_BYTES = 4 << 20
_POLL_S = 0.02
_Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0, le=1e30)]


class Site(msgspec.Struct, array_like=True):
    """The counts at one place in the program. Each meter has its own flags."""

    number: int
    executions: _Amount
    library: _Amount  # the work of the library calls that it makes
    extra: _Amount  # bytes or cells moved; in Python, the library's work as steps
    flags: int


class Report(msgspec.Struct):
    finished: bool
    hit_eof: bool
    bytes_read: int
    reads: list[tuple[int, int]]
    sites: list[Site]
    space: dict[str, _Amount]


class Meter(ABC):
    """Counts a program's work. A subclass instruments the program and interprets its reports."""

    step_budget: ClassVar[float]  # a sweep stops growing once one run takes so many steps
    heavy_steps: ClassVar[float]  # the steps that take about a quarter of a second
    max_length: ClassVar[int]  # of a list or string

    def __init__(
        self, context: WorkerContext, job: ProfileJob, method: Method | None, cpu_budget: CpuBudget
    ) -> None:
        self._context, self._cpu_budget = context, cpu_budget
        self._installed = locate(job.toolchain)
        self._box: Box
        self._command = self._load(job, method)
        self._streams = Stream(), Stream(), Stream()
        self._program: RunningProgram | None = None
        self._control: socket.socket
        self._charged_s = 0.0  # of the CPU time of the running process
        self.setup = Measurement()  # the program's work before it first read its input

    @abstractmethod
    def _load(self, job: ProfileJob, method: Method | None) -> list[str]:
        """Instrument the program, put it in a new `_box`, and return the command that runs it."""

    @abstractmethod
    def _add_counts(self, measurement: Measurement, report: Report) -> None: ...

    @abstractmethod
    def location(self, site: int) -> SourceLocation | None: ...

    def _compile(
        self, installed: Installed, files: Mapping[str, bytes], sources: Sequence[str] = ()
    ) -> Mapping[str, bytes]:
        program = build(self._context, installed, files, sources)
        if isinstance(program, CompileFailure):
            raise compile_error(program.message)
        return program.files

    def _cached_runtime(self, key: object, build_runtime: Callable[[], bytes]) -> bytes:
        """The compiled counting code, which is built on first need."""
        path = self._context.cache.root / "counters" / fingerprint(key)
        if not (runtime := read_entry(path)):
            write_entry(path, runtime := build_runtime())
        return runtime

    def stop(self) -> None:
        """End the process that waits for runs."""
        if program := self._program:
            self._program = None
            self._control.close()
            program.kill()
            program.wait()

    def close(self) -> None:
        self.stop()
        for stream in self._streams:
            os.close(stream.fd)

    def measure(self, stdin: bytes, max_steps: float, traced: bool = False) -> Measurement:
        """Run once. A traced run gets its input token by token, and records each call stack."""
        source, output, errors = self._streams
        for stream in self._streams:
            os.ftruncate(stream.fd, 0)
            os.lseek(stream.fd, 0, os.SEEK_SET)
        os.pwrite(source.fd, stdin, 0)
        with self._context.cores.turn():
            program = self._program = self._program or self._start()
            with contextlib.suppress(ConnectionError):
                self._control.send(b"%d %d\n" % (max_steps, traced))
            usage, lines = self._wait(program)
        self._charged_s = self._cpu_budget.charge(usage, self._charged_s)

        measurement = Measurement(output=output.text(), output_bytes=output.size)
        if usage.exceeded in (Limit.MEMORY, Limit.OUTPUT):
            measurement.finished = False
        elif not usage.ok:
            message = last_line(errors)
            measurement.crash = usage.ending + (f" ({message})" if message else "")
        if b"setup" in lines:
            self._fill(self.setup, lines[b"setup"])
        if not self._fill(measurement, lines.get(b"counts", b"")) and measurement.finished:
            measurement.crash = measurement.crash or "ended without reporting its counts"
        return measurement

    def _start(self) -> RunningProgram:
        self._box.clean()
        self._charged_s = 0.0
        self._control, child_end = socket.socketpair()
        self._control.setblocking(False)
        with child_end:
            streams = [*(stream.fd for stream in self._streams), child_end.fileno()]
            return RunningProgram(self._box, self._command, streams, self._cpu_budget.limits())

    def _wait(self, program: RunningProgram) -> tuple[Usage, dict[bytes, bytes]]:
        """Watch until the run or the process ends. Return its usage so far, and its lines."""
        channel, limits, received = self._box.server.channel, program.limits, b""
        watched, checked_at = [self._control, channel], time.monotonic()
        while True:
            ready = select.select(watched, [], [], _POLL_S)[0]
            if self._control in ready:
                chunk = self._receive()
                received += chunk
                if not chunk or len(received) > _MAX_REPORT_BYTES:
                    watched.remove(self._control)
            elif ready and (usage := program.receive()):
                self._program = None
                self._control.close()
                return usage, _by_first_word(received)
            status = _by_first_word(received[-40:]).get(b"status", b"")
            if status.isdigit() or time.monotonic() - checked_at >= _POLL_S:
                used = processes.read(self._box.server.pid, limits.tasks, limits.memory_mb)
                if status.isdigit():
                    return _usage(int(status), used), _by_first_word(received)
                program.check(used, _POLL_S, not used.busy)
                checked_at = time.monotonic()

    def _receive(self) -> bytes:
        try:
            return self._control.recv(1 << 20)
        except ConnectionError:  # it ended before it had read its request
            return b""

    def _fill(self, measurement: Measurement, line: bytes) -> bool:
        """Add a report's counts. Return whether it was well formed."""
        try:
            report = msgspec.json.decode(line, type=Report)
            self._add_counts(measurement, report)
        except (ValueError, LookupError):
            return False
        measurement.finished, measurement.hit_eof = report.finished, report.hit_eof
        measurement.bytes_read, measurement.call_stacks = report.bytes_read, dict(report.reads)
        return True


def last_line(errors: Stream) -> str:
    return storable(errors.text().strip().rpartition("\n")[2][-200:])


def _by_first_word(received: bytes) -> dict[bytes, bytes]:
    return dict(line.partition(b" ")[::2] for line in received.split(b"\n")[:-1])


def _usage(wait_status: int, used: processes.Snapshot) -> Usage:
    killed_by = wait_status & 0x3F
    return Usage(-killed_by or wait_status >> 8, used.cpu_s, used.memory_mb, None)
