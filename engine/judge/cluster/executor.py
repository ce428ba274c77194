"""Carries out judge jobs as Ray tasks. We say which nodes may take a job, and Ray chooses."""

import asyncio
import contextlib
import os
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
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
from upsolve.engine.judge.cluster.node import Answer, ClusterContext, NodeActor, carry_out
from upsolve.judges.selftest import SelfTest
from upsolve.judges.worker_context import Job

Made = TypeVar("Made")
Proof: TypeAlias = dict[str, str] | UpsolveError

PATIENCE_S = 120.0  # for a node to join, once none is left that can judge

_POLL_S = 1.0
_TRIES = 8
_PARCEL_BYTES = 16 << 20
_PARCELS_AT_ONCE = 8
_DIGEST = re.compile(rb'"([0-9a-f]{64})"')


@dataclass(eq=False)
class Node:
    id: str
    name: str
    cores: int
    depot: Any
    proofs: dict[SelfTest, asyncio.Task[Proof]] = field(default_factory=dict)
    receiving: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass
class NodeRequirement:
    """The self-tests that a node must pass before it takes jobs in one sandbox and toolchain."""

    tests: list[SelfTest]
    met_at: float = 0.0  # when a node last did


class Cluster:
    def __init__(
        self,
        connection: contextlib.ExitStack,
        cache: Cache,
        private: Sequence[str],
        workers: int | None,
        tell: Callable[[str], None],
    ) -> None:
        self._connection, self._cache, self._tell = connection, cache, tell
        self._site = ClusterContext(secrets.token_hex(6), tuple(private))
        self._task = ray.remote(num_cpus=1, max_retries=0)(carry_out)
        self._actor = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=3)(NodeActor)
        self._nodes: dict[str, Node] = {}
        self._needs: dict[SelfTest, NodeRequirement] = {}
        try:
            self._meet(_alive())
            if not self._nodes:
                raise UpsolveError("No node of the Ray cluster has a CPU.", "Start workers first.")
        except BaseException:
            connection.close()
            raise
        self.workers = workers or sum(node.cores for node in self._nodes.values())
        self._slots = asyncio.Semaphore(workers or 2 * self.workers)
        self._parcels = asyncio.Semaphore(_PARCELS_AT_ONCE)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._guard, self._closed = threading.Lock(), False
        self._thread = threading.Thread(target=self._serve, name="cluster", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, job: Job[Made]) -> Future[Made]:
        with self._guard:
            if self._closed:
                raise JudgeError("judging was stopped")
            return asyncio.run_coroutine_threadsafe(self._carry_out(job), self._loop)

    def close(self) -> None:
        with self._guard:
            if self._closed:
                return
            self._closed = True
        self._loop.call_soon_threadsafe(self._closing.set)
        with self._connection:
            self._thread.join()
            if tidied := [node.depot.tidy.remote() for node in self._nodes.values()]:
                ray.wait(tidied, num_returns=len(tidied), timeout=2)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:  # cancels what is left
            runner.run(self._watch())

    async def _watch(self) -> None:
        """Keep the list of nodes true until we close."""
        closing = asyncio.create_task(self._closing.wait())
        while not (await asyncio.wait([closing], timeout=_POLL_S))[0]:
            with contextlib.suppress(RayError):
                self._meet(await asyncio.to_thread(_alive))

    def _meet(self, alive: dict[str, dict[str, Any]]) -> None:
        for lost in self._nodes.keys() - alive.keys():
            del self._nodes[lost]
        for id in alive.keys() - self._nodes.keys():
            there = NodeAffinitySchedulingStrategy(id, soft=False)
            depot = self._actor.options(scheduling_strategy=there).remote(self._site)
            name = f"{alive[id]['NodeManagerHostname']}/{id[:8]}"
            self._nodes[id] = Node(id, name, int(alive[id]["Resources"]["CPU"]), depot)

    async def _carry_out(self, job: Job[Made]) -> Made:
        plain = SelfTest(job.sandbox, job.toolchain)
        need = self._needs.setdefault(plain, NodeRequirement([]))
        if isinstance(job, SelfTest):
            need.tests += [job] * (job not in need.tests)
            return cast(Made, await self._prove(need, job))
        need.tests = need.tests or [plain]
        async with self._slots:
            return cast(Made, await self._judge(need, job))

    async def _prove(self, need: NodeRequirement, test: SelfTest) -> Proof:
        """Every node is heard, so that those left out are named before work begins."""
        nodes = list(self._nodes.values())
        proofs = [await asyncio.shield(it) for it in [self._proof(it, test) for it in nodes]]
        fit = await self._fit(need)
        for node, proof in zip(nodes, proofs, strict=True):
            if isinstance(proof, UpsolveError):
                self._tell(f"Node {node.name} takes no {test.toolchain.title} jobs. {proof}")
        return fit[0].proofs[test].result()

    async def _judge(self, need: NodeRequirement, job: Job[object]) -> object:
        blobs = blobs_of(job, self._cache)
        failed: dict[str, Exception] = {}  # by node; another may have what that one lacks
        supplied: list[Node] = []
        trouble, tries = "its tests did not stay in a node's cache", 0
        while tries < _TRIES:
            nodes = supplied or [it for it in await self._fit(need) if it.id not in failed]
            if not nodes:
                raise next(iter(failed.values()))
            tries, supplied = tries + 1, []
            try:
                answer = await self._run(job, blobs, nodes)
                if answer.lacks_blobs:
                    supplied = [node for node in nodes if node.id == answer.node]
                    await self._supply(supplied[0], blobs)
                    tries -= len(nodes) > 1
                elif isinstance(answer.made, UpsolveError | JudgeError):
                    failed[answer.node], trouble = answer.made, str(answer.made)
                else:
                    return answer.made
            except (RayError, OSError) as error:
                trouble, supplied = _brief(error), []
                await asyncio.sleep(min(0.1 * 2**tries, 10))  # Ray takes a while to miss a node
        if len(failed) == _TRIES:
            raise next(iter(failed.values()))
        raise JudgeError(f"the cluster failed this job {_TRIES} times: {trouble}")

    async def _run(self, job: Job[object], blobs: dict[Digest, int], nodes: list[Node]) -> Answer:
        allowed = {"ray.io/node-id": f"in({','.join(node.id for node in nodes)})"}
        task = self._task.options(label_selector=allowed).remote(self._site, job, blobs)
        answer: asyncio.Future[Answer] = asyncio.wrap_future(task.future())
        try:
            while not (await asyncio.wait([answer], timeout=_POLL_S))[0]:
                if not any(node.id in self._nodes for node in nodes):  # it would wait for ever
                    raise ConnectionError("its nodes were lost")
            return answer.result()
        finally:
            if not answer.done():
                answer.add_done_callback(lambda it: it.cancelled() or it.exception())
                ray.cancel(task)

    async def _supply(self, node: Node, blobs: dict[Digest, int]) -> None:
        async with node.receiving:  # so that two jobs of one problem do not both send its tests
            for parcel in _parcels(await node.depot.lacking.remote(blobs), blobs):
                async with self._parcels:
                    await node.depot.keep.remote([self._cache.read(it) for it in parcel])

    async def _fit(self, need: NodeRequirement) -> list[Node]:
        """The nodes that have proved themselves. One that has just joined holds nobody up."""
        while True:
            fit, faults, waiting = [], [], False
            for node in self._nodes.values():
                proofs = [self._proof(node, test) for test in need.tests]
                if not all(proof.done() for proof in proofs):
                    waiting = True
                elif bad := [it.result() for it in proofs if isinstance(it.result(), Exception)]:
                    faults.append(f"{node.name}: {bad[0]}")
                else:
                    fit.append(node)
            if fit:
                need.met_at = time.monotonic()
                return fit
            title = need.tests[0].toolchain.title
            if not waiting and not need.met_at:
                raise UpsolveError(
                    "\n".join([f"No node of the Ray cluster can judge {title}.", *faults[:3]])
                )
            if not waiting and time.monotonic() - need.met_at > PATIENCE_S:
                raise JudgeError(f"the Ray cluster has lost every node that can judge {title}")
            await asyncio.sleep(_POLL_S / 5)

    def _proof(self, node: Node, test: SelfTest) -> asyncio.Task[Proof]:
        async def self_test() -> Proof:
            try:
                return cast(Proof, await node.depot.self_test.remote(test))
            except RayError as error:
                return UpsolveError(f"upsolve does not start there: {_brief(error)}")

        if test not in node.proofs:
            node.proofs[test] = asyncio.create_task(self_test())
        return node.proofs[test]


def blobs_of(job: object, cache: Cache) -> dict[Digest, int]:
    """With their sizes: every string anywhere in the job that names something in the cache."""
    sizes = {}
    for digest in map(bytes.decode, _DIGEST.findall(msgspec.json.encode(job))):
        with contextlib.suppress(FileNotFoundError):
            sizes[digest] = os.stat(cache.path(digest)).st_size
    return sizes


def _parcels(digests: Iterable[Digest], sizes: dict[Digest, int]) -> Iterator[list[Digest]]:
    parcel: list[Digest] = []
    size = 0
    for digest in digests:
        if parcel and size + sizes[digest] > _PARCEL_BYTES:
            yield parcel
            parcel, size = [], 0
        parcel.append(digest)
        size += sizes[digest]
    if parcel:
        yield parcel


def _alive() -> dict[str, dict[str, Any]]:
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    return {it["NodeID"]: it for it in nodes if it["Alive"] and it["Resources"].get("CPU", 0) >= 1}


def _brief(error: Exception) -> str:
    return clip(str(error).strip().rpartition("\n")[2], 200)
