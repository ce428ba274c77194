"""Proves that a call will never return, which saves waiting for its time limit."""

from __future__ import annotations

import sys
import types
from os import _exit
from typing import Any

from .reporting import Reporter


def end_if_endless(frame: types.FrameType | None, reporter: Reporter) -> None:
    """Trace the frame, and report TLE as soon as a loop returns to an earlier state."""
    import dis
    import pickle

    if frame is None or frame.f_code.co_filename != "prompt.py":
        return
    # With any of these, part of the state would lie outside the variables.
    hidden = {"FOR_ITER", "IMPORT_NAME", "PUSH_EXC_INFO", "SETUP_FINALLY", "YIELD_VALUE"}
    hidden |= {"MAKE_FUNCTION", "STORE_ATTR", "id", "input", "open", "eval", "exec", "__import__"}
    used = {instruction.opname for instruction in dis.get_instructions(frame.f_code)} | set(
        frame.f_code.co_names
    )
    shared = [name for name in frame.f_globals if name not in ("f", "__builtins__")]
    seen: set[bytes] = set()
    last = -1

    def trace(frame: types.FrameType, *_: object) -> Any:
        nonlocal last
        jumped_back, last = frame.f_lasti <= last, frame.f_lasti
        if jumped_back:
            try:
                state = pickle.dumps((last, dict(frame.f_locals)), 4)
            except Exception:
                return sys.settrace(None)
            if len(seen) > 1000 or len(state) > 10_000 or pickle.EMPTY_SET in state:
                return sys.settrace(None)
            if state in seen:
                message = "The call goes round a loop for ever."
                reporter.send("TLE", "call", full=message, safe=message)
                _exit(0)
            seen.add(state)
        return trace

    if used.isdisjoint(hidden) and not shared:
        frame.f_trace = trace
        sys.settrace(lambda *_: None)
