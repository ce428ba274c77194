"""Judging on a Ray cluster. Importing this does not import Ray."""

import contextlib
import math
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from upsolve.data.cache import Cache
from upsolve.data.extras import require_extra
from upsolve.judges.executor import Executor
from upsolve.judges.pool import Pool


def open_executor(
    ray: str,
    cache: Cache,
    private: Sequence[str],
    workers: int | None,
    warn: Callable[[str], None],
    shared: bool = False,
) -> Executor:
    """The cluster at `ray`, or else this machine's cores. `warn` is told of unusable nodes.

    If `shared`, it takes turns on the cores with this user's other shared executors.
    """
    if not ray and shared and sys.platform == "linux":
        folder = "/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir()
        lock, workers = Path(folder, f"upsolve-cores-{os.getuid()}"), workers or cores()
        return Pool(cache, private, workers, lock, slots=max(workers, cores()))
    if not ray:
        return Pool(cache, private, workers or cores())
    require_extra("cluster", "--ray")
    from upsolve.engine.judge.cluster.connection import joined

    connection = joined(ray, cache, workers or cores())
    from upsolve.engine.judge.cluster.executor import Cluster

    return Cluster(connection, cache, private, workers, warn)


def cores() -> int:
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    count = len(allowed) or os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container sees more than its quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(count, math.ceil(quota / period))
    return count
