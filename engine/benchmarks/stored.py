"""The benchmark of a stored run, which may not be installed here."""

from typing import Any, NoReturn

from upsolve.data.cache import Cache
from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.registry import benchmark_type


class MissingBenchmark(Benchmark[Problem]):
    """Stands in for a benchmark that is not installed, so that its runs can still be looked at."""

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise UpsolveError(
            f"The benchmark {self.config.benchmark} is not installed here, or cannot be loaded.",
            "Install the package that provides it, or give --plugin FILE.py.",
        )

    read = job = profile_job = feedback = refuse

    def extract(self, problem: Problem, reply: str, language: str) -> None:
        return None


def benchmark_for(config: RunConfig, judge_config: JudgeConfig) -> Benchmark[Any]:
    try:
        kind = benchmark_type(config.benchmark)
    except UpsolveError:
        kind = MissingBenchmark
    return kind(config, judge_config, Cache.default())
