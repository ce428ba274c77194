"""Judging on a Ray cluster. Importing this does not import Ray."""

import importlib.util
import os
from collections.abc import Callable, Sequence

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.suggestions import install_extra
from upsolve.judges.executor import Executor
from upsolve.judges.pool import Pool


def open_executor(
    ray: str,
    cache: Cache,
    private: Sequence[str],
    workers: int | None,
    warn: Callable[[str], None],
) -> Executor:
    """The cluster at `ray`, or else this machine's cores. `warn` hears of nodes left out."""
    if not ray:
        return Pool(cache, private, workers or cores())
    if importlib.util.find_spec("ray") is None:
        raise UpsolveError("--ray needs Ray, which is not installed.", install_extra("cluster"))
    from upsolve.engine.judge.cluster.connection import joined

    connection = joined(ray, cache, workers or cores())
    from upsolve.engine.judge.cluster.executor import Cluster

    return Cluster(connection, cache, private, workers, warn)


def cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return len(allowed) or os.cpu_count() or 1
