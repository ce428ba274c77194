"""Runs in the sandbox: calls solution.py's function on JSON arguments, and prints its result.

Starter code uses names such as `List` without importing them, so they are defined first.
"""

from __future__ import annotations

import json
import os
import sys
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


def main(function: str) -> None:
    result = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what the solution prints is not its answer
    arguments = [json.loads(line) for line in sys.stdin if line.strip()]
    module = sys.modules["solution"] = type(sys)("solution")
    names = vars(module)
    exec(PRELUDE, names)
    path = os.path.join(os.path.dirname(__file__), "solution.py")
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec", dont_inherit=True), names)
    target = getattr(names["Solution"](), function) if "Solution" in names else names[function]
    with result:
        result.write(as_json(target(*arguments)))


def as_json(value: Any) -> str:
    """JSON if the value equals its JSON form, and otherwise text that matches no answer."""
    if isinstance(value, tuple):
        value = list(value)
    try:
        text = json.dumps(value, default=lambda number: number.item())
        if json.loads(text) == value:
            return text
    except (AttributeError, TypeError, ValueError):
        pass
    return f"{value!r} (not plain lists, strings and numbers)"


if __name__ == "__main__":
    main(sys.argv[1])
