"""Reads a task from standard input, and reports on descriptor 3."""

from __future__ import annotations

import ast  # noqa: F401 - `traceback` would import it in each fork that fails
import errno
import json
import linecache
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from json import dumps
from os import _exit, getpid, write

ANSWER = "answer.py"
HIDDEN_FRAMES = "<string>", "unittest", "upsolve_driver"  # whose frames a traceback leaves out


class CheatDetected(AssertionError):
    """The answer tried to pass by some means other than being right."""


# The class's name is part of feedback that released databases hold, and that a rejudge compares.
CheatDetected.__name__ = CheatDetected.__qualname__ = "Unearned"


class Reporter:
    def __init__(self, secret: str) -> None:
        self._secret, self._pid, self._fd = secret, getpid(), os.dup(3)
        os.close(3)

    def send(self, kind: str, test: str = "", **fields: str) -> None:
        if getpid() == self._pid:  # and not a child that the answer forked
            line = dumps({"secret": self._secret, "kind": kind, "test": test, **fields})
            write(self._fd, f"\n{line}\n".encode())

    def failure(self, test: str, error: BaseException, *, loading: bool = False) -> None:
        name = type(error).__name__
        frames = list(frames_of(error))
        outside = [
            frame for frame in frames if not any(part in file_of(frame) for part in HIDDEN_FRAMES)
        ]
        own = [frame for frame in frames if file_of(frame) == ANSWER]
        message = "".join(traceback.format_exception_only(type(error), error))[:4000]
        # A message may quote a test's data, unless it is about a name in the answer's own code.
        raised_in_answer = bool(own) and own[-1] is frames[-1]
        raised_in_answer = raised_in_answer and "raise" not in linecache.getline(
            ANSWER, own[-1].tb_lineno
        )
        name_error = raised_in_answer and isinstance(error, (NameError, ImportError))
        safe = loading or name_error or isinstance(error, CheatDetected)
        kind = "WA" if isinstance(error, AssertionError) or name == "SkipTest" else "RE"
        if isinstance(error, OSError) and error.errno in (errno.EFBIG, errno.ENOSPC):
            kind = "OLE"
        self.send(
            "MLE" if isinstance(error, MemoryError) else kind,
            test,
            full=format_frames(outside[-12:]) + message,
            safe=format_frames(own[-6:]) + (message if safe else name),
        )


def frames_of(error: BaseException) -> Iterator[types.TracebackType]:
    """An error's frames. `traceback` would read every frame's source, and few are shown."""
    frame = error.__traceback__
    while frame:
        yield frame
        frame = frame.tb_next


def file_of(frame: types.TracebackType) -> str:
    return frame.tb_frame.f_code.co_filename


def format_frames(frames: list[types.TracebackType]) -> str:
    return "".join(traceback.format_list([traceback.extract_tb(frame, 1)[0] for frame in frames]))


def compiled(source: str, name: str) -> types.CodeType:
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    return compile(source, name, "exec", dont_inherit=True)


def run_task(run: Callable[[dict[str, str], Reporter], None]) -> None:
    task = json.loads(os.pread(0, os.fstat(0).st_size, 0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    reporter = Reporter(task.pop("secret"))
    if "numpy.random" in sys.modules:  # a fork inherits its state
        sys.modules["numpy.random"].seed()
    run(task, reporter)
    reporter.send("end")
    _exit(0)  # without waiting for threads that the answer or its tests left
