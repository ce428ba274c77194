"""Shares the machine's cores among workers, so that load cannot decide a time limit."""

import contextlib
import dataclasses
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from upsolve.judges.sandbox.monitor import Limit, Usage

RERUN_FACTOR = 1.5  # a run that ends between the limit and this multiple of it is run again

_QUEUE_LOCK, _RUN_LOCK, _SLOT_QUEUE_LOCK, _FIRST_SLOT = 0, 1, 2, 3  # bytes of the lock file
_EXTRA_SLOTS = 1 << 16  # numbered above any core
_SLOT_POLL_S = 0.002

ResultT = TypeVar("ResultT")


@contextlib.contextmanager
def slot(lock_fd: int, slots: int) -> Iterator[None]:
    """Wait until fewer than `slots` jobs run, of all the processes that share the lock file.

    Slots are named after cores, so processes that are pinned to different ones do not compete.
    """
    if not slots:
        yield
        return
    names = [*sorted(os.sched_getaffinity(0)), *range(_EXTRA_SLOTS, _EXTRA_SLOTS + slots)][:slots]
    fcntl.lockf(lock_fd, fcntl.LOCK_EX, 1, _SLOT_QUEUE_LOCK)  # so that only the first in line polls
    try:
        while (taken := next((name for name in names if _take(lock_fd, name)), None)) is None:
            time.sleep(_SLOT_POLL_S)
    finally:
        fcntl.lockf(lock_fd, fcntl.LOCK_UN, 1, _SLOT_QUEUE_LOCK)
    try:
        yield
    finally:
        fcntl.lockf(lock_fd, fcntl.LOCK_UN, 1, _FIRST_SLOT + taken)


def _take(lock_fd: int, name: int) -> bool:
    try:
        fcntl.lockf(lock_fd, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _FIRST_SLOT + name)
    except (BlockingIOError, PermissionError):
        return False
    return True


class Cores:
    """Lets workers run programs side by side, or gives one of them the whole machine."""

    def __init__(self, lock_fd: int | None) -> None:
        self._lock_fd = lock_fd
        self._held = False

    def run_with_limit(
        self,
        limit_s: float,
        run: Callable[[float], tuple[Usage, ResultT]],
        rerun_factor: float = RERUN_FACTOR,
    ) -> tuple[Usage, ResultT]:
        """Run a program under a CPU limit. `run` takes the CPU time at which to kill it.

        Other work can inflate CPU time, so a near miss is run again with the cores to itself.
        """
        with self.turn():
            usage, result = run(limit_s * rerun_factor)
        if limit_s < usage.cpu_s <= limit_s * rerun_factor:
            with self.turn(alone=True):
                usage, result = run(limit_s * rerun_factor)
        if usage.cpu_s > limit_s:
            usage = dataclasses.replace(usage, exceeded=Limit.CPU)
        return usage, result

    @contextlib.contextmanager
    def turn(self, *, alone: bool = False) -> Iterator[None]:
        """Hold the run lock: shared with other workers, or exclusive if `alone`."""
        # A checker is built during a test's turn. Queueing again then would be a deadlock.
        if self._lock_fd is None or self._held:
            yield
            return
        # Holding the queue lock while waiting keeps shared turns from starving an exclusive one.
        fcntl.lockf(self._lock_fd, fcntl.LOCK_EX, 1, _QUEUE_LOCK)
        fcntl.lockf(self._lock_fd, fcntl.LOCK_EX if alone else fcntl.LOCK_SH, 1, _RUN_LOCK)
        fcntl.lockf(self._lock_fd, fcntl.LOCK_UN, 1, _QUEUE_LOCK)
        self._held = True
        try:
            yield
        finally:
            self._held = False
            fcntl.lockf(self._lock_fd, fcntl.LOCK_UN, 1, _RUN_LOCK)
