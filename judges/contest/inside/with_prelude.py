"""Runs in the sandbox: runs an answer, as a script or a function, with the prelude's names.

A Python that forks imports this once, and not for each test. The answer is compiled apart from the
prelude, so its line numbers and `__future__` imports hold.
"""

from __future__ import annotations

import _imp
import builtins
import marshal
import os
import sys
from types import CodeType
from typing import Any

from .call_function import PRELUDE, call

NAMES: dict[str, Any] = {}
# `random` registers a hook that reseeds it in every fork, a twentieth of a small test's cost. So it
# is imported with hooks disabled, and `prelude_for` reseeds it for the answers that use it.
register_at_fork, os.register_at_fork = os.register_at_fork, lambda **_: None
RANDOM = {"random", *__import__("random").__all__}
os.register_at_fork = register_at_fork
exec(PRELUDE, NAMES)
INTROSPECTION = {"dir", "eval", "exec", "globals", "locals", "vars", "modules", "__main__"}
INTROSPECTION |= {"__dict__", "__globals__", "f_globals", "get_type_hints", "dataclass"}


def load(built: str, path: str) -> CodeType:
    """The code that the build step left, or else that of the source."""
    is_built = os.access(built, os.R_OK)
    file = os.open(built if is_built else path, os.O_RDONLY)
    content = os.pread(file, os.lseek(file, 0, os.SEEK_END), 0)
    os.close(file)
    if not is_built:
        return compile(content, path, "exec", dont_inherit=True)
    code: CodeType = marshal.loads(content)
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def prelude_for(code: CodeType) -> dict[str, Any]:
    """Only the names that the code mentions: in a fork, each costs the copy of a page."""
    used: set[str] = set()
    pending = [code]
    while pending:
        code = pending.pop()
        used.update(code.co_names)
        pending += [constant for constant in code.co_consts if type(constant) is CodeType]
    sees_all = not INTROSPECTION.isdisjoint(used)
    if sees_all or not RANDOM.isdisjoint(used):
        NAMES["seed"]()
        os.register_at_fork(after_in_child=NAMES["seed"])
    return NAMES if sees_all else {name: NAMES[name] for name in used if name in NAMES}


def main(built: str, path: str, imports: str, recursion_limit: str, *function: str) -> None:
    """`function` is its name and the flags of `call`, or nothing for a script."""
    code, name = load(built, path), "solution" if function else "__main__"
    module = sys.modules[name] = type(sys)(name)
    names = module.__dict__
    names.update(prelude_for(code), __file__=path, __builtins__=builtins)
    sys.argv[:] = [path]
    sys.path.insert(0, path.rpartition("/")[0])
    if recursion_limit:
        sys.setrecursionlimit(int(recursion_limit))
    if imports:
        exec(imports, names)
    try:
        if function:
            call(code, names, *function)
        else:
            exec(code, names)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:  # skip the driver's frames
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
