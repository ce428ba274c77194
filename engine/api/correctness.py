"""Runs one Python program in the sandbox, and says whether it succeeded."""

import atexit
import functools
import math
import os

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.text import storable
from upsolve.data.verdicts import Verdict
from upsolve.engine.judge.judge import EngineJudge
from upsolve.judges.functions.jobs import Call
from upsolve.judges.languages.toolchains import toolchain_for


def check_correctness(code: str, timeout: float = 3, *, sandbox: str = "auto") -> bool:
    """True if `code` runs to its end, with no exception, within `timeout` seconds.

    Threads may call it side by side.
    """
    if not 0 < timeout < math.inf:
        raise UpsolveError(f"The timeout cannot be {timeout}.", "Give a number of seconds.")
    job = Call(
        sandbox=sandbox,
        toolchain=toolchain_for("python", {}),
        code=storable(code),
        call="None",
        expected="None",
        time_limit_s=float(timeout),
    )
    return _judge(os.getpid(), Cache.default()).submit(job).result().verdict is Verdict.AC


@functools.cache
def _judge(pid: int, cache: Cache) -> EngineJudge:
    """Return a shared judge, since callers check thousands of programs. A fork gets its own."""
    judge = EngineJudge()
    atexit.register(lambda: judge.close() if os.getpid() == pid else None)
    return judge
