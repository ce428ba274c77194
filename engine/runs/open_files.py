"""Raises the process's limit on open files, since each connection holds one."""

import contextlib
import math
import os
import resource

from upsolve.data.errors import UpsolveError

_OTHER_FILES = 32


def raise_open_file_limit(needed: int) -> float:
    """Raise the limit as far as it goes, and return it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for limit in (hard, max(soft, needed)):  # macOS refuses its own hard limit
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            soft = limit
            break
    return math.inf if soft == resource.RLIM_INFINITY else soft


def require_open_files(concurrency: int, samples: int, workers: int) -> None:
    """Raise unless every request in flight can have a connection."""
    requests = min(concurrency, samples)
    others = _OTHER_FILES + 2 * min(workers, os.cpu_count() or 1)
    limit = raise_open_file_limit(requests + others)
    if requests and limit < requests + others:
        raise UpsolveError(
            f"--concurrency {concurrency} needs {requests + others} open files, but the open-file "
            f"limit here is {limit}.",
            f"Raise the hard limit (ulimit -n), or give --concurrency {max(1, limit - others)}.",
        )
