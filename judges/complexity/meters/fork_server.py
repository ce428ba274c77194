"""Runs an instrumented program many times, from one process that waits at its first read.

As with a fuzzer's fork server, neither the start nor the work before the input is repeated.
Descriptor 3 is a socket. It brings a line `MAX_STEPS TRACED` for each run, and takes back the lines
`setup REPORT`, `counts REPORT` and `status WAIT_STATUS`. A program that cannot fork, because it has
threads, simply ends after its counts, and is started again.
"""

import contextlib
import os
import select
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, TypeAlias

import msgspec

from upsolve.judges.complexity.meters.base import CpuBudget, Measurement, last_line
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
    runs: _Amount
    library: _Amount  # the work of the library calls that it makes
    extra: _Amount  # bytes or cells moved; in Python, the library's work as steps
    flags: int


class Report(msgspec.Struct):
    finished: bool
    ran_out: bool
    consumed: int
    reads: list[tuple[int, int]]
    sites: list[Site]
    space: dict[str, _Amount]


class ForkServer(ABC):
    """A meter, less what is particular to a language."""

    def __init__(
        self, context: WorkerContext, box: Box, command: Sequence[str], cpu_budget: CpuBudget
    ) -> None:
        self._cores, self._box, self._command = context.cores, box, command
        self._cpu_budget = cpu_budget
        self._streams = Stream(), Stream(), Stream()
        self._program: RunningProgram | None = None
        self._control: socket.socket
        self._charged_s = 0.0  # of the CPU time of the running process
        self.setup = Measurement()

    @abstractmethod
    def _add_counts(self, measurement: Measurement, report: Report) -> None: ...

    def stop(self) -> None:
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
        source, output, errors = self._streams
        for stream in self._streams:
            os.ftruncate(stream.fd, 0)
            os.lseek(stream.fd, 0, os.SEEK_SET)
        os.pwrite(source.fd, stdin, 0)
        with self._cores.turn():
            program = self._program = self._program or self._start()
            with contextlib.suppress(ConnectionError):
                self._control.send(b"%d %d\n" % (max_steps, traced))
            usage, lines = self._wait(program)
        spent_s = usage.cpu_s + usage.idle_s * (usage.exceeded is Limit.IDLE)
        self._charged_s, spent_s = spent_s, max(0, spent_s - self._charged_s)
        self._cpu_budget.charge(spent_s)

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
        measurement.finished, measurement.ran_out = report.finished, report.ran_out
        measurement.consumed, measurement.readers = report.consumed, dict(report.reads)
        return True


def _by_first_word(received: bytes) -> dict[bytes, bytes]:
    return dict(line.partition(b" ")[::2] for line in received.split(b"\n")[:-1])


def _usage(wait_status: int, used: processes.Snapshot) -> Usage:
    killed_by = wait_status & 0x3F
    return Usage(-killed_by or wait_status >> 8, used.cpu_s, used.memory_mb, None)
