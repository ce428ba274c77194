"""The judge as a library: no run, no model and no database."""

import asyncio
import logging
import math
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Self

from msgspec import to_builtins
from msgspec.structs import replace

from upsolve.data.cache import Cache, MemoryCache
from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.files import remove_stale_folders, scratch_folder
from upsolve.data.languages import language_name
from upsolve.data.messages import assistant
from upsolve.data.problems import ContestProblem, Problem, Tokens
from upsolve.data.readers.contest.training.problems import DEFAULT_MEMORY_MB, DEFAULT_TIME_S
from upsolve.data.readers.contest.training.values import dumps
from upsolve.data.runs import Judgement, Reply
from upsolve.data.suggestions import suggest
from upsolve.data.text import storable
from upsolve.data.trials import Trial
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.api.problems import Given, as_row, benchmark_of, contest_problem
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.registry import benchmark_name, benchmark_type
from upsolve.engine.config.options import Options
from upsolve.engine.judge.judge import Blobs, EngineJudge
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.contest.trial import TrialJob
from upsolve.judges.languages.toolchains import Overrides, Toolchain
from upsolve.judges.sandbox.monitor import BUILD_S

_TRIES = 3  # of an answer whose judging breaks
_KEPT_BYTES = 8 << 20  # from each end of what `run` printed
_MAX_MEMORY_MB = 1 << 20

_log = logging.getLogger("upsolve")


class _Task(NamedTuple):
    benchmark: Benchmark[Any]
    problem: Problem
    reply: Reply
    blobs: Blobs | None


class Judge:
    """Judges answers in the sandbox. Any thread, event loop or forked child may share one.

    `time_limit` (CPU seconds a test) and `memory_mb` hold where a problem states none. With
    `data`, a problem may be given by its id. `options` are those of `upsolve judge` that shape a
    verdict, such as `sandbox`, `time_factor`, `python` and `toolchains`.
    """

    def __init__(
        self,
        workers: int | None = None,
        *,
        time_limit: float = DEFAULT_TIME_S,
        memory_mb: int = DEFAULT_MEMORY_MB,
        data: str | os.PathLike[str] | None = None,
        benchmark: str | None = None,
        ray: str | None = None,
        languages: Overrides | None = None,  # as the tables of a --toolchains file
        **options: Any,
    ) -> None:
        checked = Options({**options, "workers": workers}, {})
        self._cache = Cache.default()
        config = checked.judge_config(JudgeConfig(), "cpp", self._cache)
        self._config = replace(config, toolchains=(languages or {}) | config.toolchains)
        self._time_limit, self._memory_mb = _checked_limits(time_limit, memory_mb)
        self._benchmark_name = benchmark and benchmark_name(benchmark)
        self._settings = checked.workers, ray or "", [os.fspath(data or "")]
        self._benchmarks: dict[tuple[str, bool], Benchmark[Any]] = {}
        self._by_process: dict[int, EngineJudge] = {}
        self._locks: dict[int, threading.Lock] = {}
        self._closed = False
        weakref.finalize(self, _close, self._by_process)
        try:
            remove_stale_folders()
            self._workers.self_test(self._benchmark("contest"), ["python"])
            self._data = {problem.id: problem for problem in self._read(data)} if data else {}
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop at once. Programs under way are killed."""
        self._closed = True
        _close(self._by_process)

    @property
    def workers(self) -> int:
        return self._workers.workers

    def grade(
        self,
        problem: Given,
        reply: str | None = None,
        *,
        code: str | None = None,
        language: str = "python",
        all_tests: bool = False,
        benchmark: str | None = None,
    ) -> dict[str, Any]:
        """Judge the program in a model's `reply`, or `code` as it is.

        The verdicts JE and ENV are faults, and say nothing of the answer. Arguments that cannot be
        judged raise UpsolveError.
        """
        task = self._task(problem, reply, code, language, all_tests, benchmark)
        for _ in range(_TRIES):
            if (judgement := self._workers.grade(*task)).result.verdict is not Verdict.JE:
                break
        return _graded(task.problem, judgement)

    async def grade_async(
        self,
        problem: Given,
        reply: str | None = None,
        *,
        code: str | None = None,
        language: str = "python",
        all_tests: bool = False,
        benchmark: str | None = None,
    ) -> dict[str, Any]:
        """As `grade`. Cancelling it kills the program."""
        arguments = problem, reply, code, language, all_tests, benchmark
        task = await asyncio.to_thread(self._task, *arguments)  # tests can be hundreds of MB
        for _ in range(_TRIES):
            judgement = await self._workers.grade_async(*task)
            if judgement.result.verdict is not Verdict.JE:
                break
        return _graded(task.problem, judgement)

    def run(
        self, code: str, input: str = "", language: str = "python", **more: Any
    ) -> dict[str, Any]:
        """Run a program once. `more` are the keywords of `trial_job`. A fault raises."""
        job = self.trial_job(code, input, language, **more)
        try:
            self._workers.self_test(self._benchmark("contest"), [language_name(language)])
            future = self._workers.submit(job)
            try:
                return _ran(future.result())
            finally:
                future.cancel()
        except (JudgeError, CancelledError) as error:
            raise UpsolveError(f"The judge broke: {str(error) or 'it was closed'}.") from error

    async def run_async(
        self, code: str, input: str = "", language: str = "python", **more: Any
    ) -> dict[str, Any]:
        """As `run`. Cancelling it kills the program."""
        job = self.trial_job(code, input, language, **more)
        try:
            return _ran(await self.trial(job, language))
        except JudgeError as error:
            raise UpsolveError(f"The judge broke: {error}.") from error

    async def trial(self, job: TrialJob, language: str) -> Trial:
        return await self._workers.run_async(
            self._benchmark("contest"), language_name(language), job
        )

    def trial_job(
        self,
        code: str,
        input: str | None,
        language: str,
        *,
        time_limit: float | None = None,
        memory_mb: int | None = None,
        compile_limit: float = BUILD_S,
        files: Mapping[str, bytes] = {},
        fetch_files: Sequence[str] = (),
    ) -> TrialJob:
        """`files` are put in the program's folder, and `fetch_files` brought back from there."""
        seconds, mebibytes = _checked_limits(
            self._time_limit if time_limit is None else time_limit,
            self._memory_mb if memory_mb is None else memory_mb,
        )
        toolchain = self._toolchain(language)
        _check_paths("files", [*files], toolchain.source)
        _check_paths("fetch_files", fetch_files)
        program = ContestJob(
            sandbox=self._config.sandbox,
            code=_text("code", code),
            toolchain=toolchain,
            tests=(),
            checker=Tokens(),
            time_limit_s=seconds,
            memory_mb=mebibytes,
            build_s=compile_limit,
            excerpt_bytes=_KEPT_BYTES,
        )
        stdin = _text("input", "" if input is None else input)
        return TrialJob(program=program, input=stdin, files=dict(files), fetch=tuple(fetch_files))

    @property
    def _workers(self) -> EngineJudge:
        """This process's workers. A forked child starts new ones: it inherits no threads."""
        with self._locks.setdefault(pid := os.getpid(), threading.Lock()):
            if self._closed:
                raise UpsolveError("The judge has been closed.")
            if pid not in self._by_process:
                workers, ray, private = self._settings
                self._by_process[pid] = EngineJudge(
                    workers, ray=ray, private=private, warn=_log.warning, shared=True
                )
            return self._by_process[pid]

    def _benchmark(self, name: str, all_tests: bool = False) -> Benchmark[Any]:
        if (name, all_tests) not in self._benchmarks:
            config = RunConfig(benchmark=name, language="python")
            judging = replace(self._config, all_tests=all_tests)
            self._benchmarks[name, all_tests] = benchmark_type(name)(config, judging, self._cache)
        return self._benchmarks[name, all_tests]

    def _toolchain(self, language: str) -> Toolchain:
        try:
            return self._benchmark("contest").toolchain(language_name(_text("language", language)))
        except UpsolveError as error:
            raise UpsolveError(f"language: {error.message}", error.hint) from None

    def _read(self, data: str | os.PathLike[str], name: str | None = None) -> list[Problem]:
        from upsolve.data.readers import remote

        location, path = os.fspath(data), Path(data).expanduser()
        benchmark = self._benchmark(name or self._benchmark_name or "contest")
        if remote.is_remote(location):
            path = remote.fetch(location, self._cache, files=benchmark.defaults.files()).path
        return self._workers.prepare(benchmark, list(benchmark.read(path)))

    def _task(
        self,
        given: Given,
        reply: str | None,
        code: str | None,
        language: str,
        all_tests: bool,
        name: str | None,
    ) -> _Task:
        if (reply is None) == (code is None):
            raise UpsolveError("Give either `reply` or `code`.")
        text = _text("reply", reply) if code is None else _text("code", code)
        self._toolchain(language)
        name, problem, blobs = self._problem(given, name and benchmark_name(name))
        if isinstance(problem, ContestProblem):
            if "time" in problem.default_limits:
                problem = replace(problem, time_limit=self._time_limit)
            if "memory" in problem.default_limits:
                problem = replace(problem, memory_mb=self._memory_mb)
        if why := problem.unsupported or problem.skipped:
            raise UpsolveError(f"The problem cannot be judged: {why.rstrip('.')}.")
        answer = Reply(assistant(text), is_code=code is not None, language=language_name(language))
        return _Task(self._benchmark(name, bool(all_tests)), problem, answer, blobs)

    def _problem(self, given: Given, name: str | None) -> tuple[str, Problem, Blobs | None]:
        name = name or self._benchmark_name
        if isinstance(given, os.PathLike):
            if len(problems := self._read(given, name)) != 1:
                raise UpsolveError(
                    f"problem: {given} holds {len(problems)} problems. Give just one."
                )
            return name or "contest", problems[0], None
        is_id = isinstance(given, str | int) and not str(given).lstrip().startswith(("{", "["))
        if is_id and self._data:
            if str(given) not in self._data:
                hint = suggest(str(given)[:200], self._data)
                raise UpsolveError(f"problem: the data has no id {given!r:.200}.", hint)
            return self._benchmark_name or "contest", self._data[str(given)], None
        if is_id and not str(given).lstrip("\ufeff \r\n").startswith(("{", "[", '"')):
            raise UpsolveError(
                f"problem: {given!r:.60} is neither a row nor its JSON.",
                "An id needs a judge that has `data`, and a package must be given as a Path.",
            )
        row = as_row(given)
        if (name := name or benchmark_of(row)) == "contest":
            cache = MemoryCache(self._cache.root)
            return name, contest_problem(row, cache), cache.blobs
        with scratch_folder() as folder:  # the other benchmarks read only files
            (folder / "problem").write_text(dumps(row.fields))
            return name, self._read(folder / "problem", name)[0], None


def _close(by_process: dict[int, EngineJudge]) -> None:
    if workers := by_process.pop(os.getpid(), None):
        workers.close()


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise UpsolveError(f"{name}: expected text, got {type(value).__name__}.")
    return storable(value)


def _checked_limits(seconds: float, mebibytes: int) -> tuple[float, int]:
    if not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise UpsolveError(f"time_limit: expected a positive number of seconds, got {seconds!r}.")
    if not (isinstance(mebibytes, int | float) and 0 < mebibytes <= _MAX_MEMORY_MB):
        raise UpsolveError(f"memory_mb: expected 1 to {_MAX_MEMORY_MB:,}, got {mebibytes!r}.")
    return float(seconds), math.ceil(mebibytes)


def _check_paths(field: str, names: Sequence[str], *taken: str) -> None:
    paths = list(map(PurePosixPath, names))
    files = {*paths, *map(PurePosixPath, taken)} if taken else set()
    for name, path in zip(names, paths, strict=True):
        if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            raise UpsolveError(f"{field}: {name!r:.200} is not a file inside the program's folder.")
        sizes = [len(part.encode(errors="replace")) for part in path.parts]
        if max(sizes) > 255 or sum(sizes) + len(sizes) > 1024 or storable(name) != name:
            raise UpsolveError(f"{field}: {name!r:.200} is too long, or is not text.")
        if not files.isdisjoint(path.parents):
            raise UpsolveError(f"{field}: {name!r:.200} lies inside another file.")


def _graded(problem: Problem, judgement: Judgement) -> dict[str, Any]:
    result = judgement.result
    tests = len(problem.tests) if isinstance(problem, ContestProblem) else 1
    return {
        "verdict": result.verdict.value,
        "passed": result.passed,
        "total": result.total or tests,
        "cpu_s": result.cpu_s,
        "memory_mb": result.memory_mb,
        "feedback": judgement.feedback,
        "message": result.message,
        "tests": [outcome.verdict.value for outcome in result.outcomes],
        **(_points(result, problem.max_score) if problem.max_score else {}),
    }


def _points(result: Result, max_score: float) -> dict[str, Any]:
    score = None if result.verdict.is_fault else result.score or 0.0
    return {"score": score, "max_score": max_score, "subtasks": to_builtins(result.subtasks)}


def _ran(trial: Trial) -> dict[str, Any]:
    if trial.compile_error is not None:
        texts = {"stdout": "", "stderr": trial.compile_error, "exit_status": None}
        return {**texts, "verdict": "CE", "cpu_s": 0.0, "memory_mb": 0.0, "files": {}}
    [execution] = trial.executions
    return {
        "stdout": execution.stdout,
        "stderr": execution.stderr,
        "exit_status": execution.exit_status,
        "verdict": execution.verdict.value,
        "cpu_s": execution.cpu_s,
        "memory_mb": execution.memory_mb,
        "files": trial.files,
    }
