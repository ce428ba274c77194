"""Runs an answer and the problem's interactor, each reading what the other writes."""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from typing import BinaryIO

from msgspec import Struct

from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import Limits, Running, Usage, first_to_end
from upsolve.judges.sandbox.streams import Stream


class Side(Struct, frozen=True):
    box: Box
    command: Sequence[str]
    errors: Stream
    limits: Limits

    def start(self, reading: BinaryIO, writing: BinaryIO) -> Running:
        streams = reading.fileno(), writing.fileno(), self.errors.fd
        return Running(self.box, self.command, streams, self.limits)


def converse(answer: Side, judge: Side, approval: int) -> tuple[Usage, Usage, bool]:
    """How each ended, and whether the judge was the first to.

    We hold a side's pipes open until it has ended, so the other cannot fail first because of it.
    """
    with contextlib.ExitStack() as stack:
        to_answer, from_judge = _pipe(stack)
        to_judge, from_answer = _pipe(stack)
        answering = answer.start(to_answer, from_answer)
        judging = judge.start(to_judge, from_judge)
        first, first_usage = first_to_end([judging, answering])
        second = answering if first is judging else judging
        if first is judging and first_usage.status != approval:
            second.kill()
        reading, writing = (to_judge, from_judge) if first is judging else (to_answer, from_answer)
        writing.close()
        # Whatever the other still writes is thrown away, so that it neither blocks nor crashes.
        drain = stack.enter_context(
            subprocess.Popen(["/bin/cat"], stdin=reading, stdout=subprocess.DEVNULL)
        )
        stack.callback(drain.kill)
        second_usage = second.wait()
    if first is judging:
        return second_usage, first_usage, True
    return first_usage, second_usage, False


def _pipe(stack: contextlib.ExitStack) -> tuple[BinaryIO, BinaryIO]:
    reading, writing = os.pipe()
    return stack.enter_context(open(reading, "rb")), stack.enter_context(open(writing, "wb"))
