"""Finds the first wrong value, by EvalPlus's rules. No answer runs in this sandbox.

Standard input has the task, its inputs and the expected values. Descriptor 3 has the answer's.
"""

from __future__ import annotations

import hashlib
import json
import marshal
import math
import os
import reprlib
from typing import Any

from .calls import load_function, read_task
from .mbpp import AS_SETS, OTHER_READINGS
from .records import read_records

DIGEST = b"#"  # begins an expected record that is only the hash of a large value

ANY_ZERO = "HumanEval/32"  # it asks for a zero of a polynomial
_FLOAT_TYPES = (b"g", b"[", b"(")  # how marshal begins a float, a list and a tuple
_SHOWN = reprlib.Repr()
_SHOWN.maxlist = _SHOWN.maxtuple = _SHOWN.maxset = _SHOWN.maxdict = 60
_SHOWN.maxstring = _SHOWN.maxlong = _SHOWN.maxother = 1000


def digest_record(record: bytes | memoryview) -> bytes:
    return DIGEST + hashlib.sha256(record).digest()


def main() -> None:
    task, inputs = read_task(records := read_records(0))
    atol, number = task["atol"], 0
    values, found = read_records(3), {}
    for number, record in enumerate(records):
        arguments, given = inputs[number], next(values, None)
        is_large = record[:1] == DIGEST
        if not (atol or is_large) and record[:1] in _FLOAT_TYPES:
            atol = 1e-6 if _is_floats(marshal.loads(record)) else 0
        is_same = given is not None and record == (digest_record(given) if is_large else given)
        if is_same and task["id"] != ANY_ZERO:
            continue
        found = {"input": ", ".join(map(_SHOWN.repr, arguments))}
        if given is None:  # the answer got no further
            break
        if is_large:
            expected = load_function("", task["reference"], task["entry"])(*arguments)
            atol = atol or (1e-6 if _is_floats(expected) else 0)
        else:
            expected = marshal.loads(record)
        found["expected"] = _SHOWN.repr(expected)
        try:
            value = marshal.loads(given)
            found["output"] = _SHOWN.repr(value)
            if not _is_right(task["id"], arguments, value, expected, atol):
                break
        except Exception:  # such as a number where a list should be
            break
        found = {}
    os.write(1, json.dumps({"number": number, **found}).encode())
    os._exit(0)


def _is_right(task: str, arguments: list[Any], value: Any, expected: Any, atol: float) -> bool:
    if task == ANY_ZERO:
        terms = (factor * math.pow(value, power) for power, factor in enumerate(arguments[0]))
        return bool(abs(sum(terms)) <= atol)
    if set(value) == set(expected) if task in AS_SETS else value == expected:
        return True
    if task in OTHER_READINGS and value == OTHER_READINGS[task](*arguments):
        return True
    return bool(atol) and type(value) is type(expected) and _is_close(value, expected, atol)


def _is_floats(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return bool(value) and all(isinstance(entry, float) for entry in value)
    return isinstance(value, float)


def _is_close(value: Any, expected: Any, atol: float) -> bool:
    """As `numpy.allclose`, which the interpreter that judges need not have."""
    if isinstance(expected, (list, tuple)):
        pairs = zip(value, expected)  # noqa: B905
        return len(value) == len(expected) and all(_is_close(*pair, atol) for pair in pairs)
    if value == expected:
        return True
    return math.isfinite(abs(expected)) and bool(
        abs(value - expected) <= atol + 1e-7 * abs(expected)
    )
