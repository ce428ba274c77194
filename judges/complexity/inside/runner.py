"""Runs an instrumented program as the main module. ../meters/meter.py has the protocol."""

from __future__ import annotations

import _thread
import _tracemalloc
import atexit
import builtins
import gc
import itertools
import json
import marshal
import os
import random
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upsolve.judges.complexity.inside import hooks, solution, streams
else:
    import upsolve_hooks as hooks
    import upsolve_solution as solution
    import upsolve_streams as streams

_HOOKS = "callee binary update compare contains sliced spread edited indexed"
_STEPS_PER_TICK = 12
_exit = os._exit


class Runner:
    def __init__(self, weights: list[int], preload_lines: bool) -> None:
        self._control = open(os.dup(3), "r+b", buffering=0)  # noqa: SIM115
        self._weights = [max(weight // 2, _STEPS_PER_TICK) for weight in weights]
        self._ticks: list[Any] = []
        self._depth = [0.0, 0.0]  # of calls: now, and at most
        self._hooks = hooks.Hooks(len(weights), self._abort)
        self._input = streams.Input(self._start_runs, preload_lines)
        self._reset(sys.maxsize)
        names = {f"_upsolve_{name}": getattr(self._hooks, name) for name in _HOOKS.split()}
        vars(builtins).update(names, _upsolve_ticks=self._ticks, _upsolve_depth=self._depth)
        vars(os)["_exit"] = self._exit_now
        atexit.register(self._report)  # by then the program's threads have ended

    def _reset(self, max_steps: int) -> None:
        self._max_ticks = [max_steps // weight for weight in self._weights]
        self._budgets = [itertools.repeat(True, ticks) for ticks in self._max_ticks]
        stop = iter(self._abort, 0)
        self._ticks[:] = (itertools.chain(budget, stop).__next__ for budget in self._budgets)
        self._depth[1] = self._depth[0]
        self._hooks.reset(max_steps)

    def _start_runs(self) -> None:
        """Wait for each request, and go on in a fork."""
        self._report("setup")
        gc.freeze()
        while True:
            if not (request := self._control.read(64)):
                _exit(0)
            if _thread._count() or not (child := os.fork()):
                break
            self._control.write(b"\nstatus %d\n" % os.waitpid(child, 0)[1])
        max_steps, traced = map(int, request.split())
        self._reset(max_steps)
        self._input.traced, position = bool(traced), [0]
        for lines in self._input.preloaded:
            lines.load(os.pread(0, os.fstat(0).st_size, 0), position)
        random.seed(0)
        vars(os)["_exit"] = self._exit_now
        _tracemalloc.start()

    def _report(self, title: str = "counts", finished: bool = True) -> None:
        peak = _tracemalloc.get_traced_memory()[1]
        _tracemalloc.stop()
        vars(os)["_exit"] = _exit  # or the interpreter's own exit would report again
        ticks = [
            most - self._budgets[site].__length_hint__()
            for site, most in enumerate(self._max_ticks)
        ]
        ticks[0] = 1  # the top level
        tally = self._hooks
        rows = zip(itertools.count(), ticks, tally.items, tally.steps, tally.flags)
        report = {
            "finished": finished,
            "hit_eof": self._input.hit_eof,
            "bytes_read": int(self._input.bytes_read),
            "reads": self._input.reads,
            "sites": [row for row in rows if row[1] or row[2]],
            "space": {"heap": peak, "depth": self._depth[1], "longest": tally.longest},
        }
        self._control.write(f"\n{title} {json.dumps(report)}\n".encode())

    def _abort(self) -> None:
        self._report(finished=False)
        _exit(0)

    def _exit_now(self, status: int) -> None:
        self._report()
        _exit(status)


def _stand_in_for_numba() -> None:
    """Compiled functions could not be counted, so numba's decorators do nothing."""

    class Anything:
        def __call__(self, *args: Any, **_: Any) -> Any:
            return args[0] if args and hasattr(args[0], "__code__") else self

        def __getattr__(self, name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return range if name == "prange" else self

        def __getitem__(self, _: Any) -> Any:
            return self

    sys.modules["numba"] = Anything()  # type: ignore[assignment]


def main() -> None:
    settings = json.loads(sys.argv.pop())
    with open(f"{sys.path[0]}/counted", "rb") as counted:
        code, sites, imports = marshal.loads(counted.read())
    _stand_in_for_numba()
    for name in imports:  # loading a module has a peak of its own, which would hide a smaller one
        try:
            __import__(name)
        except Exception:
            continue
    Runner([site[3] for site in sites], settings["preload_lines"])
    program = vars(sys.modules["__main__"])
    del program["upsolve_runner"]
    exec(settings["prelude"], program)
    if settings["method"]:
        program.update(ListNode=solution.ListNode, TreeNode=solution.TreeNode)
    random.seed(0)
    if settings["preload_lines"]:  # BigO(Bench) also ranks by memory allocated before a read
        _tracemalloc.start()
    exec(code, program)
    if settings["method"]:
        solution.call(program, *settings["method"])
