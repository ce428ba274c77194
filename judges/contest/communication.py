"""Runs a CMS communication task: a manager that talks through FIFOs to an answer's processes."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Sequence
from typing import NamedTuple

from upsolve.judges.contest.interactive import Participant
from upsolve.judges.contest.validators import outcome_in
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import Limit, RunningProgram, Usage, first_to_end
from upsolve.judges.sandbox.streams import Stream

_POLL_S = 0.05


class Ending(NamedTuple):
    answers: list[Usage]  # in the order of the processes
    manager: Usage
    failed: int | None  # the process whose failure decides the verdict, whatever the manager says


class _Channel:
    """The two FIFOs between the manager and one process.

    We open both ends of each, so that the manager may open them in any order, and so that neither
    side can fail first because the other has ended.
    """

    def __init__(self, stack: contextlib.ExitStack, folder: str, number: int) -> None:
        self._stack, self._lock = stack, threading.Lock()
        self.names = f"from{number}", f"to{number}"
        self.outgoing, self.incoming = (f"{folder}/{name}" for name in self.names)
        self._held: dict[str, int] = {}  # by FIFO, our end for writing
        self._readers: dict[str, int] = {}
        for path in (self.outgoing, self.incoming):
            os.mkfifo(path, 0o600)
            os.utime(path, ns=(0, 0))
            self._readers[path] = reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, reader)
            os.set_blocking(reader, True)
            self._held[path] = os.open(path, os.O_WRONLY)
            stack.callback(self._release, path)
        self._written_at = 0

    @property
    def streams(self) -> tuple[int, int]:
        return self._readers[self.incoming], self._held[self.outgoing]

    def answer_ended(self) -> None:
        self._release(self.outgoing)
        self._drain(self.incoming)

    def manager_ended(self) -> None:
        self._release(self.incoming)
        self._drain(self.outgoing)

    def pass_on_end_of_file(self) -> None:
        """Let each side see that the other has closed its end."""
        written_at = os.fstat(self._readers[self.incoming]).st_mtime_ns
        if written_at and written_at == self._written_at:  # so the manager has opened it
            self._release(self.incoming)
        self._written_at = written_at
        if self.outgoing not in self._held:  # the manager may still be waiting to open it
            with contextlib.suppress(OSError):
                path = f"/proc/self/fd/{self._readers[self.outgoing]}"
                os.close(os.open(path, os.O_WRONLY | os.O_NONBLOCK))

    def _release(self, path: str) -> None:
        with self._lock:
            if path in self._held:
                os.close(self._held.pop(path))

    def _drain(self, path: str) -> None:
        """Throw away what is still written, so that its writer neither blocks nor crashes."""
        drain = subprocess.Popen(["/bin/cat"], stdin=self._readers[path], stdout=subprocess.DEVNULL)
        self._stack.enter_context(drain)
        self._stack.callback(drain.kill)


def run_communication(
    answers: Sequence[Participant],
    manager: Participant,
    stdin: Stream,
    stdout: Stream,
    *,
    fifo_paths: bool,
) -> Ending:
    """With `fifo_paths`, each process is also given its two FIFOs as arguments."""
    with contextlib.ExitStack() as stack:
        folder = manager.box.host_work
        channels = [_Channel(stack, folder, number) for number in range(len(answers))]
        running = []
        for number, (answer, channel) in enumerate(zip(answers, channels, strict=True)):
            paths = _paths_for(answer.box, channel) if fifo_paths else []
            command = [*answer.command, *paths, *([str(number)] if len(answers) > 1 else [])]
            streams = *channel.streams, answer.errors.fd
            running.append(RunningProgram(answer.box, command, streams, answer.limits))
        fifos = [f"{manager.box.work}/{name}" for channel in channels for name in channel.names]
        streams = stdin.fd, stdout.fd, manager.errors.fd
        managing = RunningProgram(manager.box, [*manager.command, *fifos], streams, manager.limits)

        done = threading.Event()
        watcher = threading.Thread(target=_forward_end_of_file, args=(channels, done), daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(done.set)
        return _wait(running, managing, channels, stdout)


def _wait(
    answers: list[RunningProgram],
    manager: RunningProgram,
    channels: list[_Channel],
    printed: Stream,
) -> Ending:
    usages: dict[RunningProgram, Usage] = {}
    failed, is_decided = None, False
    while left := [program for program in (manager, *answers) if program not in usages]:
        program, usage = first_to_end(left)
        usages[program] = usage
        if program is manager:
            for channel in channels:
                channel.manager_ended()
            decides = not (usage.ok and 0 < (outcome_in(printed.text()) or 0) <= 1)
        else:
            channels[answers.index(program)].answer_ended()
            decides = not usage.ok
            failed = answers.index(program) if decides and not is_decided else failed
        if decides and not is_decided:
            is_decided = True
            # An idle answer may be waiting for a manager that hangs, so let the manager go on.
            spared = manager if usage.exceeded is Limit.IDLE else None
            for other in left:
                if other not in (program, spared):
                    other.kill()
    if failed is not None and usages[answers[failed]].exceeded is Limit.IDLE:
        failed = None if usages[manager].exceeded is Limit.IDLE else failed
    return Ending([usages[program] for program in answers], usages[manager], failed)


def _forward_end_of_file(channels: Sequence[_Channel], done: threading.Event) -> None:
    while not done.wait(_POLL_S):
        for channel in channels:
            channel.pass_on_end_of_file()


def _paths_for(box: Box, channel: _Channel) -> list[str]:
    if box.private_mounts:
        return ["/dev/stdin", "/dev/stdout"]
    os.link(channel.incoming, f"{box.host_work}/in")
    os.link(channel.outgoing, f"{box.host_work}/out")
    return [f"{box.work}/in", f"{box.work}/out"]
