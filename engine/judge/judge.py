"""Decides verdicts: it has a benchmark extract an answer and make a job, and runs that job."""

import asyncio
import concurrent.futures
import contextlib
import functools
import json
import platform
import threading
import weakref
from collections import Counter, OrderedDict
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

from upsolve import __version__
from upsolve.data.cache import Cache, fingerprint
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.problems import Digest, Problem
from upsolve.data.readers.remote import is_remote
from upsolve.data.runs import JUDGING_REVISION, Judgement, Reply
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.judge.cluster import open_executor
from upsolve.judges.selftest import JobWithProvenance, SelfTest
from upsolve.judges.with_blobs import JobWithBlobs

if TYPE_CHECKING:
    from upsolve.judges.worker_context import Job

T = TypeVar("T")
Environment: TypeAlias = dict[str, str]
# Work that yields each future that it waits for, so that `grade` and `grade_async` can share it.
Steps: TypeAlias = Generator[Future[Any], None, T]
Blobs: TypeAlias = dict[Digest, bytes]  # a problem's tests, where they are not in the cache

_MEMO_SIZE = 4096
_SHARED_MEMO_SIZE = 256  # a trainer's identical answers come close together
SHORT_REPLY_CHARS = 4000  # reading a longer one could hold up an event loop
CUT_OFF = "Your reply was cut off at the token limit, so keep the next one shorter."


class EngineJudge:
    """Owns the workers. Any thread or event loop may call it, and it uses no database.

    Workers start when they are first needed. `private` paths are hidden from judged programs, and
    `warn` is called for each node of a Ray cluster that cannot be used. A `shared` judge takes
    turns on the machine's cores with other processes' shared judges.
    """

    def __init__(
        self,
        workers: int | None = None,
        *,
        ray: str = "",
        private: Iterable[str] = (),
        warn: Callable[[str], None] = lambda _: None,
        shared: bool = False,
    ) -> None:
        hidden = sorted({path for path in private if path and not is_remote(path)})
        self._executor = open_executor(ray, Cache.default(), hidden, workers, warn, shared)
        self._memo_size = _SHARED_MEMO_SIZE if shared else _MEMO_SIZE
        self._waiting: Counter[Future[Any]] = Counter()
        self._readers = concurrent.futures.ThreadPoolExecutor(2, "upsolve-extract")
        self._lock = threading.RLock()
        self._memo: OrderedDict[str | SelfTest, Future[Any]] = OrderedDict()
        self._own_environments: weakref.WeakKeyDictionary[Benchmark[Any], Environment]
        self._own_environments = weakref.WeakKeyDictionary()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop at once. Jobs under way are abandoned, and their programs killed."""
        self._executor.close()

    @property
    def workers(self) -> int:
        return self._executor.workers

    def submit(self, job: "Job[T]") -> Future[T]:
        """Run any job, such as a profile. Its result is not remembered."""
        return self._executor.submit(job)

    def prepare(self, benchmark: Benchmark[Any], problems: Sequence[Problem]) -> list[Problem]:
        return benchmark.preparation.prepare(problems, self._executor)

    def self_test(self, benchmark: Benchmark[Any], languages: Iterable[str]) -> None:
        """Raise now if a language cannot be judged here."""
        if benchmark.runs_code:
            for future in [self._self_test(benchmark, language) for language in sorted(languages)]:
                future.result()

    def grade(
        self, benchmark: Benchmark[Any], problem: Problem, reply: Reply, blobs: Blobs | None = None
    ) -> Judgement:
        with contextlib.closing(self._grade(benchmark, problem, reply, blobs, False)) as steps:
            try:
                while True:
                    with contextlib.suppress(concurrent.futures.CancelledError):
                        next(steps).exception()  # waits; the generator reads the result
            except StopIteration as done:
                judgement: Judgement = done.value
                return judgement

    async def grade_async(
        self, benchmark: Benchmark[Any], problem: Problem, reply: Reply, blobs: Blobs | None = None
    ) -> Judgement:
        return await _awaited(self._grade(benchmark, problem, reply, blobs, True))

    async def find_answer_async(
        self, benchmark: Benchmark[Any], problem: Problem, reply: Reply
    ) -> str | None:
        language = reply.language or benchmark.language(problem)
        return await _awaited(self._answer(benchmark, problem, reply, language, True))

    async def run_async(self, benchmark: Benchmark[Any], language: str, job: "Job[T]") -> T:
        """Run a job in a language that is known to work here. Its result is not remembered."""
        await _completion(self_test := self._self_test(benchmark, language))
        self_test.result()
        return await asyncio.wrap_future(self.submit(job))

    def forget_results(self) -> None:
        """Have every program run again, even if it has been judged before."""
        with self._lock:
            self._memo.clear()

    def _grade(
        self,
        benchmark: Benchmark[Any],
        problem: Problem,
        reply: Reply,
        blobs: Blobs | None,
        in_loop: bool,
    ) -> Steps[Judgement]:
        language = reply.language or benchmark.language(problem)
        code, environment, feedback = None, "", ""
        try:
            code = yield from self._answer(benchmark, problem, reply, language, in_loop)
            if reply.final or not code or code.isspace():
                why = (
                    "The reply was cut off."
                    if reply.truncated
                    else "No answer was found in the reply."
                )
                result = Result(Verdict.NOCODE, reply.final or why)
            else:
                result, environment = yield from self._result(
                    benchmark, problem, code, language, blobs
                )
            if result.verdict is not Verdict.AC and not result.verdict.is_fault and not reply.final:
                feedback = benchmark.feedback(problem, result, language)
                feedback = f"{CUT_OFF}\n{feedback}" if reply.truncated else feedback
        except (JudgeError, OSError, concurrent.futures.CancelledError) as error:
            result = Result(Verdict.JE, str(error) or "judging was stopped")
        except UpsolveError as error:
            result = Result(Verdict.ENV, str(error))
        return Judgement(
            code=code or "",
            language=language,
            result=result,
            feedback=feedback,
            environment=environment,
            config=None if result.verdict.is_fault else benchmark.judge_config,
            revision=None if result.verdict.is_fault else JUDGING_REVISION,
        )

    def _answer(
        self,
        benchmark: Benchmark[Any],
        problem: Problem,
        reply: Reply,
        language: str,
        in_loop: bool,
    ) -> Steps[str | None]:
        """A long reply is read in a thread, so that the caller's event loop goes on."""
        text = reply.text
        if reply.is_code:
            return text
        if not in_loop or len(text) <= SHORT_REPLY_CHARS:
            return benchmark.find_answer(problem, text, language)
        yield (future := self._readers.submit(benchmark.find_answer, problem, text, language))
        return future.result()

    def _result(
        self,
        benchmark: Benchmark[Any],
        problem: Problem,
        code: str,
        language: str,
        blobs: Blobs | None,
    ) -> Steps[tuple[Result, str]]:
        """An answer's result, and a description of the judge that gave it."""
        environment = {"upsolve": __version__, "compiler": f"Python {platform.python_version()}"}
        if benchmark.runs_code:  # so that a broken compiler is a fault, and not a compile error
            yield (self_test := self._self_test(benchmark, language))
            environment = self_test.result()
        job = benchmark.job(problem, code, language)
        if isinstance(job, Result):
            result = job
        else:
            key = fingerprint([type(job).__name__, job])
            carried = JobWithBlobs(job, blobs) if blobs else job
            result, environment = yield from self._shared(key, JobWithProvenance(carried))
        config = benchmark.judge_config
        limits = {
            "time_factor": config.time_factor,
            "ignore_time_limits": config.ignore_time_limits,
        }
        described = json.dumps(environment | limits | self._own_environment(benchmark))
        return benchmark.adjust_result(problem, result), described

    def _shared(self, key: str, job: "Job[T]") -> Steps[T]:
        """Wait for a job. It is cancelled once every caller that waits for it has given up."""
        with self._lock:
            future = self._once(key, job)
            self._waiting[future] += 1
        try:
            yield future
            return future.result()
        finally:
            with self._lock:
                self._waiting[future] -= 1
                if not self._waiting[future]:
                    del self._waiting[future]
                    future.cancel()

    def _self_test(self, benchmark: Benchmark[Any], language: str) -> Future[Environment]:
        libraries = self._own_environment(benchmark).get("libraries", "")
        test = SelfTest(benchmark.judge_config.sandbox, benchmark.toolchain(language), libraries)
        return self._once(test, test)

    def _own_environment(self, benchmark: Benchmark[Any]) -> Environment:
        with self._lock:
            if benchmark not in self._own_environments:
                self._own_environments[benchmark] = benchmark.preparation.environment()
            return self._own_environments[benchmark]

    def _once(self, key: str | SelfTest, job: "Job[T]") -> Future[T]:
        """Identical jobs share one future, unless it ended in a fault."""
        with self._lock:
            future = self._memo.get(key)
            if future is None or _is_fault(future):
                self._memo[key] = future = self._executor.submit(job)
            self._memo.move_to_end(key)
            if len(self._memo) > self._memo_size:
                self._memo.popitem(last=False)
            return future


def _is_fault(future: Future[Any]) -> bool:
    """Whether a job failed for a reason that may pass, such as a full disk or a lost worker."""
    if not future.done():
        return False
    if future.cancelled() or future.exception():
        return True
    match future.result():
        case (Result(verdict=verdict), _):
            return verdict.is_fault
    return False


async def _awaited(steps: Steps[T]) -> T:
    try:
        while True:
            await _completion(next(steps))
    except StopIteration as done:
        result: T = done.value
        return result
    finally:
        steps.close()


async def _completion(future: Future[Any]) -> None:
    """Wait for a future that others share, and so must not be cancelled with this task."""
    if future.done():
        return
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    future.add_done_callback(functools.partial(_set_soon, loop, done))
    await done.wait()


def _set_soon(loop: asyncio.AbstractEventLoop, event: asyncio.Event, _: object) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has ended
        loop.call_soon_threadsafe(event.set)
