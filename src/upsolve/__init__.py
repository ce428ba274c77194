"""Enter language models in programming contests and code benchmarks.

What is exported here is the public API. All the rest is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from upsolve.data.errors import UpsolveError

if TYPE_CHECKING:
    from upsolve.engine.api.standalone import Judge
    from upsolve.engine.api.functions import (
        Database,
        cancel,
        check,
        check_correctness,
        fetch,
        import_results,
        judge,
        merge,
        open_store,
        profile,
        rejudge,
        resume,
        run,
    )

__version__ = "0.2.0"
__all__ = [
    "Database",
    "Judge",
    "UpsolveError",
    "cancel",
    "check",
    "check_correctness",
    "fetch",
    "import_results",
    "judge",
    "merge",
    "open_store",
    "profile",
    "rejudge",
    "resume",
    "run",
]


def __getattr__(name: str) -> Any:
    # On first use, since judge workers and --help import this package too.
    if name == "rewards":
        return importlib.import_module("upsolve.rewards")
    if name == "Judge":  # a trainer needs neither the store nor the runner
        return importlib.import_module("upsolve.engine.api.standalone").Judge
    if name not in __all__:
        raise AttributeError(f"module 'upsolve' has no attribute {name!r}")
    return getattr(importlib.import_module("upsolve.engine.api.functions"), name)
