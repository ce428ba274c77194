"""A command's runs and data, between being checked and being stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from upsolve.data.config import DataSource, ExecutionOptions, RunConfig, RunTarget
from upsolve.data.identity import data_hash, problem_key
from upsolve.data.imported import ProvidedAnswer
from upsolve.data.problems import Problem
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.models.base import Model
from upsolve.engine.models.budget import BudgetTracker
from upsolve.engine.runner.scope import Scope


class DataSet:
    def __init__(self, problems: Sequence[Problem], revision: str = "") -> None:
        self.problems, self.revision = problems, revision
        self.keys = {problem.id: problem_key(problem) for problem in problems}
        self.hash = data_hash(self.keys.values())
        self.positions = {problem.id: position for position, problem in enumerate(problems)}


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRequest:
    """What a command's options ask of one run."""

    benchmark: Benchmark[Any]  # with the run's config and its judge options
    target: RunTarget
    source: DataSource
    execution: ExecutionOptions

    @property
    def config(self) -> RunConfig:
        return self.benchmark.config


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolvedRun:
    """A request that has passed every check, and has not yet touched the store."""

    request: RunRequest
    label: str
    scope: Scope
    problems: Sequence[Problem]  # those of its scope, ready to be judged
    data: DataSet | None  # None if it can no longer be read
    run_id: int | None = None  # once it is known which stored run this is
    resumed: bool = False  # its problems are the stored run's, and not chosen from the data
    model: Model | None = None
    tracker: BudgetTracker | None = None
    answers: Sequence[ProvidedAnswer] = ()
