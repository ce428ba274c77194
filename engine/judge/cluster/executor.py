"""Runs judge jobs as Ray tasks. Ray places each on one of the nodes that passed the self-tests."""

import asyncio
import contextlib
import functools
import os
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias, TypeVar, cast

import msgspec
import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from upsolve.data.cache import Cache
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.problems import Digest
from upsolve.data.text import clip
from upsolve.engine.judge.cluster.groups import Groups
from upsolve.engine.judge.cluster.node import ClusterContext, NodeActor
from upsolve.judges.selftest import SelfTest
from upsolve.judges.worker_context import Job

T = TypeVar("T")
SelfTestResult: TypeAlias = dict[str, str] | UpsolveError

_NODE_WAIT_S = 120.0  # for a node to join, once none is left that can judge

_POLL_S, _RECHECK_S = 1.0, 0.2
_GATHER_S = 0.005  # jobs that come within this time can share a task
_MAX_TRIES = 8
_BATCH_BYTES = 16 << 20
_MAX_UPLOADS = 8
_DIGEST = re.compile(rb'"([0-9a-f]{64})"')


@dataclass(eq=False)
class Node:
    id: str
    name: str
    cores: int
    actor: Any
    self_tests: dict[SelfTest, asyncio.Task[SelfTestResult]] = field(default_factory=dict)
    upload_lock: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class NodeRequirement:
    """The self-tests that a node must pass before it takes jobs in one sandbox and toolchain."""

    tests: list[SelfTest]
    met_at: float = 0.0  # when a node was last found to pass
    met_by: dict[str, Node] = field(default_factory=dict)  # the nodes that passed then


class Cluster:
    def __init__(
        self,
        connection: contextlib.ExitStack,
        cache: Cache,
        private: Sequence[str],
        workers: int | None,
        warn: Callable[[str], None],
    ) -> None:
        self._connection, self._cache, self._warn = connection, cache, warn
        self._context = ClusterContext(secrets.token_hex(6), tuple(private))
        self._groups = Groups(self._context)
        self._actor_class = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=3)(NodeActor)
        self._nodes: dict[str, Node] = {}
        self._requirements: dict[SelfTest, NodeRequirement] = {}
        try:
            self._update_nodes(_alive_nodes())
            if not self._nodes:
                raise UpsolveError("No node of the Ray cluster has a CPU.", "Start workers first.")
        except BaseException:
            connection.close()
            raise
        self.workers = workers or self._groups.cores
        self._slots = asyncio.Semaphore(workers or 2 * self.workers)
        self._upload_slots = asyncio.Semaphore(_MAX_UPLOADS)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._lock, self._closed = threading.Lock(), False
        self._submitted: list[tuple[Job[Any], Future[Any]]] = []
        self._running: dict[Future[Any], asyncio.Task[None]] = {}
        self._thread = threading.Thread(target=self._run_loop, name="cluster", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, job: Job[T]) -> Future[T]:
        with self._lock:
            if self._closed:
                raise JudgeError("judging was stopped")
            future: Future[T] = Future()
            self._submitted.append((job, future))
            if len(self._submitted) == 1:
                self._loop.call_soon_threadsafe(self._loop.call_later, _GATHER_S, self._start_jobs)
            return future

    def close(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._closed = True
        self._loop.call_soon_threadsafe(self._closing.set)
        with self._connection:
            self._thread.join()
            for future in [*self._running, *(future for _, future in self._submitted)]:
                future.cancel()
            if cleanups := [node.actor.clean_up.remote() for node in self._nodes.values()]:
                ray.wait(cleanups, num_returns=len(cleanups), timeout=2)

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:  # cancels what is left
            runner.run(self._watch_nodes())

    def _start_jobs(self) -> None:
        with self._lock:
            if self._closed:
                return
            submitted, self._submitted = self._submitted, []
        for job, future in submitted:
            self._running[future] = self._loop.create_task(self._settle(job, future))
            future.add_done_callback(self._drop_if_cancelled)

    async def _settle(self, job: Job[T], future: Future[T]) -> None:
        with contextlib.suppress(InvalidStateError):  # it has been cancelled
            try:
                result = await self._run_job(job)
            except Exception as error:
                future.set_exception(error)
            else:
                future.set_result(result)

    def _drop_if_cancelled(self, future: Future[Any]) -> None:
        task = self._running.pop(future)
        if future.cancelled():
            with contextlib.suppress(RuntimeError):  # the loop has ended
                self._loop.call_soon_threadsafe(task.cancel)

    async def _watch_nodes(self) -> None:
        """Keep the list of nodes up to date until the executor closes."""
        closing = asyncio.create_task(self._closing.wait())
        while not (await asyncio.wait([closing], timeout=_POLL_S))[0]:
            with contextlib.suppress(RayError):
                self._update_nodes(await asyncio.to_thread(_alive_nodes))
                self._groups.fail_stranded(self._nodes)

    def _update_nodes(self, alive: dict[str, dict[str, Any]]) -> None:
        for lost in self._nodes.keys() - alive.keys():
            del self._nodes[lost]
        for id in alive.keys() - self._nodes.keys():
            affinity = NodeAffinitySchedulingStrategy(id, soft=False)
            actor = self._actor_class.options(scheduling_strategy=affinity).remote(self._context)
            name = f"{alive[id]['NodeManagerHostname']}/{id[:8]}"
            self._nodes[id] = Node(id, name, int(alive[id]["Resources"]["CPU"]), actor)
        self._groups.cores = sum(node.cores for node in self._nodes.values()) or 1

    async def _run_job(self, job: Job[T]) -> T:
        basic_test = SelfTest(job.sandbox, job.toolchain)
        requirement = self._requirements.setdefault(basic_test, NodeRequirement([]))
        if isinstance(job, SelfTest):
            if job not in requirement.tests:
                requirement.tests.append(job)
                requirement.met_by = {}
            return cast(T, await self._self_test_all(requirement, job))
        requirement.tests = requirement.tests or [basic_test]
        async with self._slots:
            return cast(T, await self._judge(requirement, job))

    async def _self_test_all(self, requirement: NodeRequirement, test: SelfTest) -> SelfTestResult:
        """Run a self-test on every node, so that those that fail are named before work begins."""
        nodes = list(self._nodes.values())
        tasks = [self._self_test_task(node, test) for node in nodes]
        outcomes = [await asyncio.shield(task) for task in tasks]
        eligible = await self._eligible_nodes(requirement)
        for node, outcome in zip(nodes, outcomes, strict=True):
            if isinstance(outcome, UpsolveError):
                self._warn(f"Node {node.name} takes no {test.toolchain.title} jobs. {outcome}")
        return eligible[0].self_tests[test].result()

    async def _judge(self, requirement: NodeRequirement, job: Job[object]) -> object:
        blobs = _blob_sizes(job, self._cache)
        failed: dict[str, Exception] = {}  # by node; the job is tried again on the others
        supplied: dict[str, Node] = {}  # the node that has just been sent the job's blobs
        cause, tries, has_crashed = "its tests did not stay in a node's cache", 0, False
        while tries < _MAX_TRIES:
            if not requirement.met_by or time.monotonic() - requirement.met_at > _RECHECK_S:
                await self._eligible_nodes(requirement)
            nodes = supplied or requirement.met_by
            if failed and not (nodes := {id: nodes[id] for id in nodes if id not in failed}):
                raise next(iter(failed.values()))
            tries, supplied = tries + 1, {}
            try:
                # A job that takes its task down must not use up the tries of others.
                response = await self._groups.run((job, blobs), tuple(nodes), alone=has_crashed)
                if response.lacks_blobs:
                    supplied = {response.node: nodes[response.node]}
                    await self._upload_blobs(nodes[response.node], blobs)
                    if len(nodes) > 1:  # a first upload does not count as a try
                        tries -= 1
                elif isinstance(response.result, UpsolveError | JudgeError):
                    failed[response.node], cause = response.result, str(response.result)
                else:
                    return response.result
            except (RayError, OSError) as error:
                cause, supplied, has_crashed = _last_line(error), {}, True
                await asyncio.sleep(min(0.1 * 2**tries, 10))  # Ray is slow to notice a lost node
        if len(failed) == _MAX_TRIES:
            raise next(iter(failed.values()))
        raise JudgeError(f"the cluster failed this job {_MAX_TRIES} times: {cause}")

    async def _upload_blobs(self, node: Node, blobs: dict[Digest, int]) -> None:
        async with node.upload_lock:  # so that two jobs of one problem do not both send its tests
            for batch in _batches(await node.actor.missing_blobs.remote(blobs), blobs):
                async with self._upload_slots:
                    await node.actor.put_blobs.remote(list(map(self._cache.read, batch)))

    async def _eligible_nodes(self, requirement: NodeRequirement) -> list[Node]:
        """The nodes that passed the self-tests. Waits for a new node only if there is no other."""
        while True:
            eligible, faults, waiting = [], [], False
            for node in self._nodes.values():
                tasks = [self._self_test_task(node, test) for test in requirement.tests]
                if not all(task.done() for task in tasks):
                    waiting = True
                elif failed := [task for task in tasks if isinstance(task.result(), Exception)]:
                    faults.append(f"{node.name}: {failed[0].result()}")
                else:
                    eligible.append(node)
            if eligible:
                requirement.met_at = time.monotonic()
                requirement.met_by = {node.id: node for node in eligible}
                return eligible
            title = requirement.tests[0].toolchain.title
            if not waiting and not requirement.met_at:
                raise UpsolveError(
                    "\n".join([f"No node of the Ray cluster can judge {title}.", *faults[:3]])
                )
            if not waiting and time.monotonic() - requirement.met_at > _NODE_WAIT_S:
                raise JudgeError(f"the Ray cluster has lost every node that can judge {title}")
            await asyncio.sleep(_RECHECK_S)

    def _self_test_task(self, node: Node, test: SelfTest) -> asyncio.Task[SelfTestResult]:
        async def self_test() -> SelfTestResult:
            try:
                return cast(SelfTestResult, await node.actor.self_test.remote(test))
            except RayError as error:
                return UpsolveError(f"upsolve does not start there: {_last_line(error)}")

        if test not in node.self_tests:
            node.self_tests[test] = asyncio.create_task(self_test())
        return node.self_tests[test]


def _blob_sizes(job: object, cache: Cache) -> dict[Digest, int]:
    """The size of each cached blob whose digest appears anywhere in the job."""
    sizes = {}
    for digest in map(bytes.decode, _DIGEST.findall(msgspec.json.encode(job))):
        with contextlib.suppress(FileNotFoundError):
            sizes[digest] = _size(cache.path(digest))
    return sizes


@functools.lru_cache(maxsize=1 << 16)
def _size(blob: str) -> int:
    return os.stat(blob).st_size


def _batches(digests: Iterable[Digest], sizes: dict[Digest, int]) -> Iterator[list[Digest]]:
    batch: list[Digest] = []
    size = 0
    for digest in digests:
        if batch and size + sizes[digest] > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(digest)
        size += sizes[digest]
    if batch:
        yield batch


def _alive_nodes() -> dict[str, dict[str, Any]]:
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return {
        node["NodeID"]: node
        for node in nodes
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    }


def _last_line(error: Exception) -> str:
    return clip(str(error).strip().rpartition("\n")[2], 200)
