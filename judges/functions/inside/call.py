"""Evaluates one call, and reports its value."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
from typing import Any

from .endless import end_if_endless
from .reporting import ANSWER, Reporter, compiled, run_task
from .values import plain


def run_call(task: dict[str, str], reporter: Reporter) -> None:
    names: dict[str, Any] = {}
    # Not `signal`, whose enums would cost a tenth of a small call.
    _signal.signal(_signal.SIGVTALRM, lambda _, frame: end_if_endless(frame, reporter))
    _signal.setitimer(_signal.ITIMER_VIRTUAL, 0.05)
    try:
        exec(compiled(task["preamble"], "prompt.py"), names)
        value = eval(compile(task["code"], ANSWER, "eval", dont_inherit=True), names)
        reporter.send("value", full=repr(plain(value)))
    except BaseException as error:
        reporter.failure("call", error)


def main() -> None:
    run_task(run_call)
