"""Runs in the sandbox: calls an answer's function on JSON arguments, and prints its result.

Starter code uses names such as `List` without importing them, so a prelude defines them first.
"""

from __future__ import annotations

import json
import os
import sys
from types import CodeType
from typing import Any

# LiveCodeBench's imports, which its programs on standard input get too.
# A later module's names win, so `pow` and `open` end up as the built-in ones.
MODULES = """string re datetime collections heapq bisect copy math random statistics itertools
    functools operator io sys json builtins typing""".split()  # noqa: SIM905
PRELUDE = "".join(f"from {name} import *\n" for name in MODULES)
PRELUDE += f"""
import {", ".join(MODULES)}
sys.setrecursionlimit(50_000)
if hasattr(sys, "set_int_max_str_digits"):
    sys.set_int_max_str_digits(0)
"""


def call(code: CodeType, names: dict[str, Any], function: str, *flags: str) -> None:
    result = os.dup(1)
    os.dup2(2, 1)  # what the solution prints is not its answer
    arguments = [json.loads(line) for line in sys.stdin if line.strip()]
    if "integer_keys" in flags and arguments and has_integer_keys(arguments[0]):
        arguments[0] = {int(key): value for key, value in arguments[0].items()}
    exec(code, names)
    lenient = "lenient" in flags
    os.write(result, as_json(find(names, function, lenient)(*arguments), lenient).encode())


def has_integer_keys(value: Any) -> bool:
    return isinstance(value, dict) and all(key.lstrip("-").isdecimal() for key in value)


def find(names: dict[str, Any], function: str, lenient: bool) -> Any:
    """The function to call. With no name, it is the method of Solution that no other one uses."""
    if not function:
        members = vars(names["Solution"]).items()
        codes = {name: member.__code__ for name, member in members if hasattr(member, "__code__")}
        used = {name for own, code in codes.items() for name in code.co_names if name != own}
        function = next(name for name in codes if name not in used and not name.startswith("_"))
    if "Solution" in names and (not lenient or hasattr(names["Solution"], function)):
        return getattr(names["Solution"](), function)
    return names[function]


def as_json(value: Any, lenient: bool = False) -> str:
    """JSON if the value equals its JSON form, and otherwise text that matches no answer.

    If `lenient`, any JSON form will do: tuples become lists, and keys text, at every depth.
    """
    if isinstance(value, tuple):
        value = list(value)
    try:
        text = json.dumps(value, default=lambda array: array.tolist() if lenient else array.item())
        if lenient or json.loads(text) == value:
            return text
    except (AttributeError, TypeError, ValueError):
        pass
    return f"{value!a} (not plain lists, strings and numbers)"
