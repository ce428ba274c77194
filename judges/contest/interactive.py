"""Runs an answer and the problem's interactor, each reading what the other writes."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from typing import BinaryIO

from msgspec import Struct

from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import Limits, RunningProgram, Usage, first_to_end
from upsolve.judges.sandbox.streams import Stream


class Participant(Struct, frozen=True):
    """The answer or the interactor, ready to start."""

    box: Box
    command: Sequence[str]
    errors: Stream
    limits: Limits

    def start(self, reading: BinaryIO, writing: BinaryIO) -> RunningProgram:
        streams = reading.fileno(), writing.fileno(), self.errors.fd
        return RunningProgram(self.box, self.command, streams, self.limits)


def run_interactive(
    answer: Participant, interactor: Participant, accept_status: int
) -> tuple[Usage, Usage, bool]:
    """Return the answer's usage, the interactor's, and whether the interactor ended first.

    We hold a side's pipes open until it has ended, so the other cannot fail first because of it.
    """
    with contextlib.ExitStack() as stack:
        to_answer, from_interactor = _pipe(stack)
        to_interactor, from_answer = _pipe(stack)
        answer_run = answer.start(to_answer, from_answer)
        interactor_run = interactor.start(to_interactor, from_interactor)
        first, first_usage = first_to_end([interactor_run, answer_run])
        second = answer_run if first is interactor_run else interactor_run
        if first is interactor_run and first_usage.status != accept_status:
            second.kill()
        reading, writing = (
            (to_interactor, from_interactor)
            if first is interactor_run
            else (to_answer, from_answer)
        )
        writing.close()
        # Whatever the other still writes is thrown away, so that it neither blocks nor crashes.
        drain = stack.enter_context(
            subprocess.Popen(["/bin/cat"], stdin=reading, stdout=subprocess.DEVNULL)
        )
        stack.callback(drain.kill)
        second_usage = second.wait()
    if first is interactor_run:
        return second_usage, first_usage, True
    return first_usage, second_usage, False


def _pipe(stack: contextlib.ExitStack) -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return stack.enter_context(open(reading, "rb")), stack.enter_context(open(writing, "wb"))
