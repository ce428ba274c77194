"""Calls a function on each input, and writes what it returns. No expected value is here.

Standard input has the task and its inputs, descriptor 3 takes the values, and standard output an
error or the times.
"""

from __future__ import annotations

import json
import linecache
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any

from .mbpp import CONVERSIONS, NOT_NONE
from .records import encoded, read_records, write_record

_ANSWER = "answer.py"


def read_task(records: Iterator[memoryview]) -> tuple[dict[str, Any], list[list[Any]]]:
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    task, inputs = (json.loads(bytes(next(records))) for _ in range(2))
    convert = CONVERSIONS.get(task["id"])
    return task, list(map(convert, inputs)) if convert else inputs


def load_function(preamble: str, code: str, entry: str) -> Any:
    linecache.cache[_ANSWER] = len(code), None, code.splitlines(keepends=True), _ANSWER
    names = vars(sys.modules.setdefault("answer", type(sys)("answer")))
    compiled = compile(code, _ANSWER, "exec", dont_inherit=True)
    exec(preamble, names)
    exec(compiled, names)
    if entry not in names:
        raise NameError(f"name {entry!r} is not defined")
    return names[entry]


def main() -> None:
    task, inputs = read_task(read_records(0))
    report, null = os.dup(1), os.open(os.devnull, os.O_RDWR)
    for fd in 0, 1, 2:
        os.dup2(null, fd)
    slow_s, loading, outcome = {}, True, {}
    limits_s, least_s, not_none = task["limits_s"], task["least_s"], task["id"] in NOT_NONE
    try:
        function, loading = load_function(task["preamble"], task["code"], task["entry"]), False
        for number, arguments in enumerate(inputs):
            # The signal ends the process, so no answer can catch it.
            signal.setitimer(signal.ITIMER_PROF, limits_s.get(str(number), least_s))
            began = time.perf_counter()
            value = function(*arguments)
            if (spent_s := time.perf_counter() - began) > 0.05:
                slow_s[number] = spent_s
                signal.setitimer(signal.ITIMER_PROF, 0)  # writing a large value is not its time
            if not_none and (task["is_reference"] or not isinstance(value, bool)):
                value = value is not None
            write_record(3, encoded(value, may_hold_arrays="numpy" in sys.modules))
    except BaseException as error:
        outcome = _failure(error, loading)
    signal.setitimer(signal.ITIMER_PROF, 0)
    os.write(report, json.dumps({"slow_s": slow_s, **outcome}).encode())
    os._exit(0)


def _failure(error: BaseException, loading: bool) -> dict[str, str]:
    """An error's message can quote an input, so `safe` has it only if no call was under way."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _ANSWER
    ]
    trace = "".join(traceback.format_list(frames[-6:]))
    message = "".join(traceback.format_exception_only(type(error), error))[:4000]
    verdict = "MLE" if isinstance(error, MemoryError) else "RE"
    if loading and not frames and isinstance(error, (SyntaxError, ValueError)):
        verdict = "CE"
    safe = trace + (message if loading else type(error).__name__)
    return {"verdict": verdict, "full": trace + message, "safe": safe}
