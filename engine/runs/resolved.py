"""A command's runs and data, between being checked and being stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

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
        # By id, the statements that release 0.1.0 read differently. No stored problem holds them.
        self._released = {
            problem.id: text
            for problem in problems
            if (text := problem.released_statement) is not None
        }
        if self._released:
            problems = [replace(problem, released_statement=None) for problem in problems]
        self.problems, self.revision = problems, revision
        self.keys = {problem.id: problem_key(problem) for problem in problems}
        self.hash = data_hash(self.keys.values())
        self.positions = {problem.id: position for position, problem in enumerate(problems)}

    def as_released(self) -> "DataSet | None":
        """With the statements that release 0.1.0 sent, and its hash, if any of those differs."""
        if not self._released:
            return None
        data = DataSet(self.reworded(self.problems), self.revision)
        read_then = (
            replace(problem, statement=self._released.get(problem.id, problem.statement))
            for problem in self.problems
        )
        data.hash = data_hash(map(problem_key, read_then))
        return data

    def was_sent_as_released(self, keys: Mapping[str, str]) -> bool:
        """Whether a run with these keys of its problems was sent release 0.1.0's statements."""
        return any(
            keys.get(id) == problem_key(Problem(id=id, title="", statement=text))
            for id, text in self._released.items()
        )

    def reworded(self, problems: Sequence[Problem]) -> list[Problem]:
        """Some of its problems, with the statements that release 0.1.0 sent, where it had one."""
        return [
            replace(problem, statement=self._released.get(problem.id) or problem.statement)
            for problem in problems
        ]


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRequest:
    """What a command's options ask of one run."""

    benchmark: Benchmark[Any]  # with the run's config and its judge options
    target: RunTarget
    source: DataSource
    execution: ExecutionOptions
    tags: tuple[str, ...] = ()
    study: str = ""

    @property
    def config(self) -> RunConfig:
        return self.benchmark.config


@dataclass(frozen=True, slots=True, kw_only=True)
class ResolvedRun:
    """A request that has passed every check, and has not yet touched the store."""

    request: RunRequest
    name: str
    scope: Scope
    problems: Sequence[Problem]  # those of its scope, ready to be judged
    data: DataSet | None  # None if it can no longer be read
    run_id: int | None = None  # once it is known which stored run this is
    resumed: bool = False  # its problems are the stored run's, and not chosen from the data
    model: Model | None = None
    tracker: BudgetTracker | None = None
    answers: Sequence[ProvidedAnswer] = ()
