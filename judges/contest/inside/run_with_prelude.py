"""Runs in the sandbox: runs a script as the main module, with a prelude's names defined.

The script is compiled apart from the prelude, so its line numbers and `__future__` imports hold.
"""

import builtins
import os
import sys


def main(script: str, prelude: str) -> None:
    path = os.path.join(os.path.dirname(__file__), script)
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", dont_inherit=True)
    module = sys.modules["__main__"] = type(sys)("__main__")
    vars(module).update(__file__=path, __builtins__=builtins)
    sys.argv[:] = [path]
    exec(prelude, vars(module))
    try:
        exec(code, vars(module))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # the script's own
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
