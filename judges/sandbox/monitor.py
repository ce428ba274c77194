"""Watches programs while they run, and stops each at its limits."""

import os
import re
import select
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from upsolve.data.verdicts import Outcome, Verdict
from upsolve.judges.sandbox import SandboxError, processes
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.isolation import DISK_MB
from upsolve.judges.sandbox.streams import Stream, excerpt

BUILD_S = 60.0

_POLL_MS = 20
_MAX_FILES = 10_000
_MIN_FILE_BYTES = 64 << 20
_WALL_TIME_FACTOR = 30  # multiple of the limits after which even a busy program is stopped
# How Python, Java and Rust report a refused write as they end. The file may be gone by then.
_WRITE_REFUSED = re.compile(
    r"^(OSError: \[Errno 2[78]\]|.*IOException: (File too large|No space left on device)$)"
    r"|Os \{ code: 2[78], kind",
    re.MULTILINE,
)


class Limit(Enum):
    CPU = "used too much CPU time"
    IDLE = "waited too long without running"
    MEMORY = "used too much memory"
    OUTPUT = "wrote too much output"
    DISK = "wrote too much to files"
    TASKS = "started too many processes or threads"


_VERDICTS = {
    Limit.CPU: Verdict.TLE,
    Limit.IDLE: Verdict.TLE,
    Limit.MEMORY: Verdict.MLE,
    Limit.OUTPUT: Verdict.OLE,
    Limit.DISK: Verdict.OLE,
    Limit.TASKS: Verdict.RE,
}


@dataclass(frozen=True, slots=True)
class Limits:
    cpu_s: float
    idle_s: float  # the wall-time limit counts only sleep, so that a busy machine cannot trip it
    memory_mb: int
    output_mb: int = 64
    tasks: int = 128
    stack_mb: int = 64


@dataclass(frozen=True, slots=True)
class Usage:
    status: int  # the exit status, or minus the signal
    cpu_s: float
    memory_mb: float
    exceeded: Limit | None
    idle_s: float = 0.0

    @property
    def verdict(self) -> Verdict | None:
        """The verdict for the limit that was exceeded, if any."""
        return _VERDICTS[self.exceeded] if self.exceeded else None

    def outcome(self, test: str, verdict: Verdict) -> Outcome:
        return Outcome(test, verdict, round(self.cpu_s, 4), round(self.memory_mb, 1))

    @property
    def ok(self) -> bool:
        return self.status == 0 and self.exceeded is None

    @property
    def ending(self) -> str:
        if self.exceeded:
            return self.exceeded.value
        if self.status >= 0:
            return f"ended with exit status {self.status}"
        return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"


class RunningProgram:
    """A program that has been started. `streams` become its descriptors 0, 1, 2 and so on."""

    def __init__(
        self, box: Box, command: Sequence[str], streams: Sequence[int], limits: Limits
    ) -> None:
        self.box, self.limits = box, limits
        self._streams = streams
        self._file_bytes = max(limits.output_mb << 20, _MIN_FILE_BYTES)
        self._exceeded: Limit | None = None
        self._killed = False
        self._idle_s = self._wall_s = self._memory_mb = 0.0
        box.start(command, streams, limits.stack_mb, self._file_bytes + 1)

    def wait(self) -> Usage:
        return first_to_end([self])[1]

    def kill(self) -> None:
        self._killed = True
        self.box.server.kill_program()

    def receive(self) -> Usage | None:
        """Take one message from the server. Return the usage if the program has ended."""
        try:
            message = self.box.server.channel.recv(128)
        except OSError:
            message = b""
        if not message:
            raise SandboxError("the sandbox's server died")
        if message == b"orphans":
            self.kill()
            return None
        wait_status, peak_kb, cpu_us = map(int, message.split())
        status = os.waitstatus_to_exitcode(wait_status)
        cpu_s, memory_mb = cpu_us / 1e6, max(peak_kb / 1024, self._memory_mb)
        exceeded = self._exceeded or self._exceeded_limit(cpu_s, memory_mb)
        if not exceeded:
            self.box.check_disk_space(lambda: excerpt(self._streams[2], 2000) if status else "")
            if status == -signal.SIGKILL:
                self.box.check_oom_kill()
        # Some runtimes ignore SIGXFSZ, and a refused write can end a program before the next poll.
        if not exceeded and (
            status == -signal.SIGXFSZ
            or (not self.box.is_left_empty() and self._has_filled_its_folder())
            or (status and _WRITE_REFUSED.search(excerpt(self._streams[2], 2000)))
        ):
            exceeded = Limit.DISK
        return Usage(status, cpu_s, memory_mb, exceeded, self._idle_s)

    def check(self, snapshot: processes.Snapshot, elapsed_s: float, idle: bool) -> None:
        """Account for one poll, and kill the program if it is over a limit."""
        self._wall_s += elapsed_s
        self._idle_s += elapsed_s * idle
        self._memory_mb = max(self._memory_mb, snapshot.memory_mb)
        if not self._killed:
            self._exceeded = self._exceeded_limit(snapshot.cpu_s, snapshot.memory_mb)
            if snapshot.tasks > self.limits.tasks:
                self._exceeded = Limit.TASKS
            elif self._has_filled_its_folder():
                self._exceeded = Limit.DISK
        if self._killed or self._exceeded:
            self.kill()

    def _has_filled_its_folder(self) -> bool:
        return self.box.disk_bytes(_MAX_FILES, self._file_bytes) >= DISK_MB << 20

    def _exceeded_limit(self, cpu_s: float, memory_mb: float) -> Limit | None:
        limits = self.limits
        output, errors = os.fstat(self._streams[1]), os.fstat(self._streams[2])
        if output.st_size > limits.output_mb << 20 or errors.st_size > self._file_bytes:
            return Limit.OUTPUT
        if memory_mb > limits.memory_mb:
            return Limit.MEMORY
        if cpu_s > limits.cpu_s:
            return Limit.CPU
        if self._idle_s > limits.idle_s or self._wall_s > _WALL_TIME_FACTOR * (
            limits.cpu_s + limits.idle_s
        ):
            return Limit.IDLE
        return None


def first_to_end(programs: Sequence[RunningProgram]) -> tuple[RunningProgram, Usage]:
    """Watch programs that may be waiting for each other, until one has ended."""
    poll = select.poll()
    by_channel = {program.box.server.channel.fileno(): program for program in programs}
    for channel in by_channel:
        poll.register(channel, select.POLLIN)
    polled_at = time.monotonic()
    while True:
        for channel, _ in poll.poll(_POLL_MS):
            if usage := by_channel[channel].receive():
                return by_channel[channel], usage
        # A long gap means that we were suspended, which says nothing about the program.
        now = time.monotonic()
        elapsed_s, polled_at = min(now - polled_at, 5 * _POLL_MS / 1000), now
        snapshots = [
            processes.read(program.box.server.pid, program.limits.tasks, program.limits.memory_mb)
            for program in programs
        ]
        idle = not any(snapshot.busy for snapshot in snapshots)
        for program, snapshot in zip(programs, snapshots, strict=True):
            program.check(snapshot, elapsed_s, idle)


def run_tool(box: Box, command: Sequence[str], cpu_s: float = BUILD_S) -> str | None:
    """Run a build step in the box's working folder. Return its output if it fails, else None."""
    limits = Limits(cpu_s=cpu_s, idle_s=20, memory_mb=2048, output_mb=DISK_MB)
    with Stream() as stdin, Stream() as output:
        usage = RunningProgram(box, command, (stdin.fd, output.fd, output.fd), limits).wait()
        if usage.ok:
            return None
        message = output.text(8000).replace(f"{box.work}/", "").strip()
        if not usage.exceeded and "Killed" in message:  # how gcc reports that cc1 was killed
            box.check_oom_kill()
        if usage.exceeded or not message:
            message += f"\nThe compiler {usage.ending}."
        return message.strip()
