"""Runs an instrumented program as the main module, and writes its counts to descriptor 3."""

from __future__ import annotations

import _tracemalloc
import atexit
import builtins
import io
import itertools
import json
import marshal
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upsolve.judges.complexity.inside import hooks
else:
    import upsolve_hooks as hooks

_HOOKS = "callee", "binary", "update", "compare", "contains", "sliced", "spread", "edited"
_STEPS_PER_TICK = 12
_CHUNK = 128


class FreeLines:
    """Standard input whose lines exist beforehand, so that reading one takes no memory."""

    encoding = "utf-8"
    buffer: FreeLines

    def __init__(self, whole: Any, position: list[int]) -> None:
        self._whole, self._position = whole, position
        self._lines = list(io.BytesIO(whole) if isinstance(whole, bytes) else io.StringIO(whole))
        self._bare = whole.split("\n") if isinstance(whole, str) else []

    def readline(self, _: int = -1) -> Any:
        if self._position[0] >= len(self._lines):
            return self._whole[:0]
        self._position[0] += 1
        return self._lines[self._position[0] - 1]

    def input(self, prompt: object = "") -> Any:
        if sys.stdin is not self:
            return _real_input(prompt)
        sys.stdout.write(str(prompt))
        if not self.readline():
            raise EOFError("EOF when reading a line")
        return self._bare[self._position[0] - 1]

    def read(self, _: int = -1) -> Any:
        if self._position[0]:
            return self._whole[:0].join(self)
        self._position[0] = len(self._lines)
        return self._whole

    def readlines(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.__stdin__, name)


_real_input, _real_open = input, open


def _open(*args: Any, **kwargs: Any) -> Any:
    file = _real_open(*args, **kwargs)
    if isinstance(file, io.TextIOWrapper):
        file._CHUNK_SIZE = _CHUNK  # type: ignore[attr-defined]
    return file


def _prepare_streams(free_lines: bool) -> None:
    # Text waiting in a stream's buffer would look like memory that grows with the input.
    sys.stdout.reconfigure(write_through=True)  # type: ignore[union-attr]
    sys.stdin._CHUNK_SIZE = _CHUNK  # type: ignore[union-attr]
    builtins.open = _open
    if free_lines:
        whole, position = os.pread(0, os.fstat(0).st_size, 0), [0]
        lines = sys.stdin = FreeLines(whole.decode(errors="replace"), position)
        lines.buffer = FreeLines(whole, position)
        builtins.input = lines.input


def main() -> None:
    folder, max_ticks, free_lines = sys.path[0], int(sys.argv.pop()), sys.argv.pop() == "free"
    with open(f"{folder}/counted", "rb") as counted:
        code, sites, imports = marshal.loads(counted.read())
    for name in imports:  # loading a module has a peak of its own, which would hide a smaller one
        try:
            __import__(name)
        except Exception:
            continue
    report_fd, real_exit, depth = os.dup(3), os._exit, [0.0, 0.0]
    tick_budgets = [itertools.repeat(True, max_ticks) for _ in sites]

    def report(finished: bool) -> None:
        peak = _tracemalloc.get_traced_memory()[1]
        _tracemalloc.stop()
        vars(os)["_exit"] = real_exit  # or the interpreter's own exit would report again
        ticks = [max_ticks - budget.__length_hint__() for budget in tick_budgets]
        ticks[0] = 1  # the top level
        counts = [
            finished,
            ticks,
            tally.items,
            tally.steps,
            tally.flags,
            peak,
            depth[1],
            tally.longest,
        ]
        os.pwrite(report_fd, json.dumps(counts).encode(), 0)

    def abort() -> None:
        report(False)
        real_exit(0)

    def exit_now(status: int) -> None:
        report(True)
        real_exit(status)

    tally = hooks.Hooks(len(sites), max_ticks * _STEPS_PER_TICK, abort)
    ticks = [itertools.chain(budget, iter(abort, 0)).__next__ for budget in tick_budgets]
    vars(builtins).update({f"_upsolve_{name}": getattr(tally, name) for name in _HOOKS})
    vars(builtins).update(_upsolve_ticks=ticks, _upsolve_depth=depth)
    vars(os)["_exit"] = exit_now
    atexit.register(report, True)  # by then the program's threads have ended
    _prepare_streams(free_lines)
    program = vars(sys.modules["__main__"])
    del program["upsolve_runner"]
    exec(sys.argv.pop(), program)  # the prelude, if any
    _tracemalloc.start()
    exec(code, program)
