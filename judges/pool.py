"""Carries out judge jobs in worker processes, one job at a time in each."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, InvalidStateError
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from upsolve.data.cache import Cache
from upsolve.data.errors import JudgeError, UpsolveError

if TYPE_CHECKING:
    from upsolve.judges.worker_context import Job

T = TypeVar("T")

# A fork of the caller in the middle of a worker's start would keep that worker's pipes open.
_STARTING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_STARTING.acquire,
        after_in_parent=_STARTING.release,
        after_in_child=_STARTING._at_fork_reinit,  # type: ignore[attr-defined]
    )


class Pool:
    """Cancelling a job's future drops the job, and kills its program if it has begun."""

    def __init__(
        self,
        cache: Cache,
        private: Sequence[str],
        workers: int,
        lock: Path | None = None,  # to share the cores with other pools
        environment: Mapping[str, str] | None = None,  # added to the workers' environment
        slots: int = 0,  # the most jobs at once, of all the pools that share the lock
    ) -> None:
        self._environment = environment or {}
        self.workers = workers
        self._worker_settings = cache, private, slots
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Job[Any]] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads: list[threading.Thread] = []
        self._of_thread = threading.local()  # each thread has one worker process
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._closed = False
        self._lock_file = (
            open(lock, "a+b", opener=_open_private) if lock else tempfile.TemporaryFile()  # noqa: SIM115
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, job: "Job[T]") -> Future[T]:
        future: Future[T] = Future()
        with _STARTING:
            if self._closed:
                raise JudgeError("judging was stopped")
            self._jobs.put((future, job))
            if len(self._threads) < self.workers and not self._idle.acquire(blocking=False):
                # Not a ThreadPoolExecutor, which takes no job once the main thread has ended.
                thread = threading.Thread(target=self._work, name="judge", daemon=True)
                thread.start()
                self._threads.append(thread)
        return future

    def close(self) -> None:
        with _STARTING:
            self._closed = True
            processes = list(self._processes)
        for process in processes:
            process.terminate()
        for process in processes:
            try:
                process.wait(1.5)
            except subprocess.TimeoutExpired:
                process.kill()
        for _ in self._threads:
            self._jobs.put(None)
        for thread in set(self._threads) - {threading.current_thread()}:
            thread.join()
        for process in processes:
            self._discard(process)
        self._lock_file.close()

    def _work(self) -> None:
        while task := self._jobs.get():
            self._settle(*task)
            del task  # its tests may be large
            if len(self._threads) < self.workers:
                self._idle.release()

    def _settle(self, future: Future[T], job: "Job[T]") -> None:
        if self._closed:
            future.cancel()
        with contextlib.suppress(InvalidStateError):  # it has been cancelled
            try:
                try:
                    result = self._send(future, job)
                except JudgeError:  # the worker or its sandbox may have been killed from outside
                    result = self._send(future, job)
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(result)

    def _send(self, future: Future[T], job: "Job[T]") -> T:
        if future.cancelled():
            raise JudgeError("the job was dropped")
        process = self._live_worker()
        assert process.stdout
        future.add_done_callback(lambda done: process.terminate() if done.cancelled() else None)
        try:
            _write(process, job)
            answer: T | Exception = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._discard(process)
            raise JudgeError(f"a judge worker died with status {process.returncode}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _live_worker(self) -> subprocess.Popen[bytes]:
        """A worker that was killed while idle is replaced here, so it costs no job its retry."""
        process: subprocess.Popen[bytes] | None = getattr(self._of_thread, "process", None)
        if process and process.poll() is not None:
            self._discard(process)
            process = None
        return process or self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        if sys.platform != "linux":
            raise UpsolveError(
                "Judging needs Linux.",
                "Collect replies here with --no-judge, and resume the run on Linux.",
            )
        with _STARTING:
            if self._closed:
                raise JudgeError("judging was stopped")
            lock = self._lock_file.fileno()
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "upsolve.judges.worker", str(lock), str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[lock],
                env={**os.environ, **self._environment},
                start_new_session=True,  # Ctrl-C is for the engine to handle
            )
            self._processes.add(process)
        with contextlib.suppress(OSError):  # sending the job will fail too
            _write(process, self._worker_settings)
        self._of_thread.process = process
        return process

    def _discard(self, process: subprocess.Popen[bytes]) -> None:
        with _STARTING:
            self._processes.discard(process)
        with process:
            process.kill()


def _write(process: subprocess.Popen[bytes], value: object) -> None:
    """Write unbuffered: a fork of the caller would inherit a buffer, and flush it on exit."""
    assert process.stdin
    left = memoryview(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    while left:
        left = left[os.write(process.stdin.fileno(), left) :]


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)
