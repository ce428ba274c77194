"""What runs on a cluster's nodes. Jobs go to the same workers and sandbox as on one machine."""

import functools
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import ray
from msgspec import Struct

from upsolve import __version__
from upsolve.data.cache import Cache
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.problems import Digest
from upsolve.engine.benchmarks.libraries import installed_versions
from upsolve.judges.languages.toolchains import locate
from upsolve.judges.pool import Pool
from upsolve.judges.selftest import SelfTest
from upsolve.judges.worker_context import Job

JobAndBlobs: TypeAlias = tuple[Job[object], dict[Digest, int]]

GROUP_S = 0.1  # after this, a task begins no more of its jobs


class ClusterContext(Struct, frozen=True):
    """What the nodes know of the command that they work for."""

    token: str
    private: tuple[str, ...]
    version: str = __version__

    def folder(self) -> Path:
        """The folder for this node's sandboxes, and for the lock by which they share its cores."""
        return Path(tempfile.gettempdir(), f"upsolve-ray-{self.token}-{_node_id()[:8]}")

    def pool(self) -> Pool:
        folder = self.folder()
        folder.mkdir(mode=0o700, exist_ok=True)
        environment = {"TMPDIR": str(folder), "UPSOLVE_NODE": node_name()}
        if home := os.environ.get("UPSOLVE_JUDGE_HOME"):  # `--ray local` changes Ray's own HOME
            environment["HOME"] = home
        return Pool(Cache.default(), self.private, 1, folder / "cores", environment)


class JobResult(Struct, frozen=True):
    node: str
    result: object = None  # an exception, if the job failed
    lacks_blobs: bool = False  # so the job has not run


_pools: dict[ClusterContext, Pool] = {}  # Ray reuses this process, which keeps the sandboxes warm


def node_name() -> str:
    return os.environ.get("UPSOLVE_NODE") or f"{socket.gethostname()}/{_node_id()[:8]}"


def run_group(context: ClusterContext, jobs: list[JobAndBlobs]) -> tuple[list[JobResult], float]:
    """The Ray task. It runs jobs for up to GROUP_S, and returns their results and the time."""
    began, results = time.monotonic(), []
    for job, blobs in jobs:
        results.append(_run_job(context, job, blobs))
        if (seconds := time.monotonic() - began) > GROUP_S:
            break
    return results, seconds


def _run_job(context: ClusterContext, job: Job[object], blobs: dict[Digest, int]) -> JobResult:
    """Run a job, unless this node's cache lacks some of its blobs."""
    if _missing_blobs(blobs):
        return JobResult(_node_id(), lacks_blobs=True)
    if context not in _pools:
        _pools[context] = context.pool()
    try:
        return JobResult(_node_id(), _pools[context].submit(job).result())
    except (UpsolveError, JudgeError) as error:
        return JobResult(_node_id(), error)
    except BaseException:  # cancelled
        _pools.pop(context).close()
        raise


class NodeActor:
    """The Ray actor on each node, which receives blobs and runs the node's self-tests."""

    def __init__(self, context: ClusterContext) -> None:
        self._context = context

    def self_test(self, test: SelfTest) -> dict[str, str] | UpsolveError:
        try:
            if self._context.version != __version__:
                raise UpsolveError(f"It has upsolve {__version__}, not {self._context.version}.")
            _compare_libraries(test)
            with self._context.pool() as pool:
                return pool.submit(test).result()
        except (UpsolveError, JudgeError, OSError) as error:
            return UpsolveError(str(error))

    def missing_blobs(self, blobs: dict[Digest, int]) -> list[Digest]:
        return _missing_blobs(blobs)

    def put_blobs(self, contents: Sequence[bytes]) -> None:
        cache = Cache.default()
        for content in contents:
            cache.put(content)

    def clean_up(self) -> None:
        shutil.rmtree(self._context.folder(), ignore_errors=True)


@functools.cache
def _node_id() -> str:
    return ray.get_runtime_context().get_node_id()


def _missing_blobs(blobs: dict[Digest, int]) -> list[Digest]:
    cache = Cache.default()
    return [digest for digest in blobs if not cache.holds(digest)]


def _compare_libraries(test: SelfTest) -> None:
    if test.libraries:
        installed = {
            f"{name}=={version}"
            for name, version in installed_versions(locate(test.toolchain)).items()
        }
        if differing := sorted(installed ^ set(test.libraries.split())):
            raise UpsolveError(
                f"Its Python libraries differ from those of the command's machine, in "
                f"{', '.join(differing[:4])}.",
                "Give --python with an environment that every node has.",
            )
