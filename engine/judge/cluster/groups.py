"""Sends jobs to Ray. Quick ones share a task, since a task costs more than such a job."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

import ray

from upsolve.engine.judge.cluster.node import (
    GROUP_S,
    ClusterContext,
    JobAndBlobs,
    JobResult,
    run_group,
)

NodeIds: TypeAlias = tuple[str, ...]

_MAX_JOBS = 64
_ROUND_TRIP_S = 0.01


@dataclass(eq=False)
class Task:
    ref: Any
    nodes: NodeIds  # it may run on any of these
    futures: list[asyncio.Future[JobResult]]


class Groups:
    """For use from one event loop. A task is cancelled once nobody waits for any of its jobs."""

    def __init__(self, context: ClusterContext) -> None:
        self._context = context
        self._function = functools.lru_cache(maxsize=1024)(_function_for)
        self._waiting: dict[NodeIds, dict[asyncio.Future[JobResult], JobAndBlobs]]
        self._waiting = defaultdict(dict)
        self._tasks: dict[asyncio.Future[JobResult], Task] = {}
        self._job_s = GROUP_S  # the time that recent jobs took
        self.cores = 1

    async def run(self, job: JobAndBlobs, nodes: NodeIds, *, alone: bool) -> JobResult:
        future: asyncio.Future[JobResult] = asyncio.get_running_loop().create_future()
        try:
            if alone:
                self._send({future: job}, nodes)
            else:
                self._enqueue(future, job, nodes)
            return await future
        finally:
            task = self._tasks.pop(future, None)
            if task and future.cancelled() and not any(map(self._tasks.get, task.futures)):
                ray.cancel(task.ref)

    def fail_stranded(self, alive: Collection[str]) -> None:
        """Fail the tasks that have none of their nodes left, which would wait for ever."""
        for task in set(self._tasks.values()):
            if not any(node in alive for node in task.nodes):
                ray.cancel(task.ref)
                _fail(task.futures, ConnectionError("its nodes were lost"))

    def _enqueue(self, future: asyncio.Future[JobResult], job: JobAndBlobs, nodes: NodeIds) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._send_waiting)
        self._waiting[nodes][future] = job

    def _send_waiting(self) -> None:
        waiting, self._waiting = self._waiting, defaultdict(dict)
        for nodes, jobs in waiting.items():
            wanted = [entry for entry in jobs.items() if not entry[0].done()]
            size = self._group_size(len(self._tasks) + len(wanted))
            for start in range(0, len(wanted), size):
                self._send(dict(wanted[start : start + size]), nodes)

    def _group_size(self, in_flight: int) -> int:
        """A group runs on one core, so it may leave others idle only for about a round trip."""
        seconds = min(GROUP_S, max(_ROUND_TRIP_S, self._job_s * in_flight / self.cores))
        return max(1, min(_MAX_JOBS, int(seconds / self._job_s)))

    def _send(self, jobs: dict[asyncio.Future[JobResult], JobAndBlobs], nodes: NodeIds) -> None:
        try:
            ref = self._function(nodes).remote(self._context, list(jobs.values()))
        except Exception as error:
            _fail(jobs, error)
            return
        task = Task(ref, nodes, list(jobs))
        self._tasks |= dict.fromkeys(jobs, task)
        response = asyncio.wrap_future(ref.future())
        response.add_done_callback(functools.partial(self._receive, jobs, nodes))

    def _receive(
        self,
        jobs: dict[asyncio.Future[JobResult], JobAndBlobs],
        nodes: NodeIds,
        response: asyncio.Future[tuple[list[JobResult], float]],
    ) -> None:
        if error := response.exception():
            _fail(jobs, error)
            return
        results, seconds = response.result()
        if ran := sum(not result.lacks_blobs for result in results):
            self._job_s = max(seconds / ran, self._job_s / 2)
        for place, (future, job) in enumerate(jobs.items()):
            self._tasks.pop(future, None)
            if future.done():
                continue
            if place < len(results):
                future.set_result(results[place])
            else:
                self._enqueue(future, job, nodes)


def _function_for(nodes: NodeIds) -> Any:
    allowed = {"ray.io/node-id": f"in({','.join(nodes)})"}
    return ray.remote(num_cpus=1, max_retries=0, label_selector=allowed)(run_group)


def _fail(futures: Collection[asyncio.Future[JobResult]], error: BaseException) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)
