"""Carries out judge jobs in worker processes, one job at a time in each."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from upsolve.data.cache import Cache
from upsolve.data.errors import JudgeError, UpsolveError

if TYPE_CHECKING:
    from upsolve.judges.worker_context import Job

T = TypeVar("T")


class Pool:
    def __init__(
        self,
        cache: Cache,
        private: Sequence[str],
        workers: int,
        lock: Path | None = None,  # to share the cores with other pools
        environment: Mapping[str, str] | None = None,  # laid over ours, for the workers
    ) -> None:
        self._environment = environment or {}
        self.workers = workers
        self._worker_settings = cache, private
        self._threads = ThreadPoolExecutor(workers, "judge")
        self._of_thread = threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._starting = threading.Lock()
        self._closed = False
        self._lock_file = lock.open("a+b") if lock else tempfile.TemporaryFile()  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, job: "Job[T]") -> Future[T]:
        return self._threads.submit(self._run_with_one_retry, job)

    def close(self) -> None:
        with self._starting:
            self._closed = True
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            try:
                process.wait(1.5)
            except subprocess.TimeoutExpired:
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._processes:
            _kill_and_wait(self._processes.pop())
        self._lock_file.close()

    def _run_with_one_retry(self, job: "Job[T]") -> T:
        try:
            return self._send(job)
        except JudgeError:  # the worker or its sandbox may have been killed from outside
            return self._send(job)

    def _send(self, job: "Job[T]") -> T:
        process = getattr(self._of_thread, "process", None) or self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            answer: T | Exception = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self._of_thread.process = None
            _kill_and_wait(process)
            raise JudgeError(f"a judge worker died with status {process.returncode}") from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        if sys.platform != "linux":
            raise UpsolveError(
                "Judging needs Linux.", "Ask here with --no-judge, and resume there."
            )
        lock = self._lock_file.fileno()
        with self._starting:
            if self._closed:
                raise JudgeError("judging was stopped")
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "upsolve.judges.worker", str(lock)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[lock],
                env={**os.environ, **self._environment},
                start_new_session=True,  # Ctrl-C is for the engine to handle
            )
            self._processes.append(process)
        assert process.stdin
        pickle.dump(self._worker_settings, process.stdin)
        self._of_thread.process = process
        return process


def _kill_and_wait(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), process:
        process.kill()
