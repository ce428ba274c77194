"""What carries out jobs: this machine's pool of workers, or a cluster."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from upsolve.judges.worker_context import Job

T = TypeVar("T")


class Executor(Protocol):
    workers: int

    def submit(self, job: "Job[T]") -> Future[T]:
        """The future fails with UpsolveError for a fault in the set-up, else with JudgeError."""

    def close(self) -> None:
        """Stop at once. Jobs under way are abandoned, and their programs killed."""
