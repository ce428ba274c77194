"""Runs as other files tell of them."""

from msgspec import Struct

from upsolve.data.problems import Problem
from upsolve.data.runs import Attempt, Plan, RunConfig
from upsolve.data.verdicts import Result

IMPORTED = '{"marks": "imported"}'  # stands for the judge of a verdict that a file gave


class ImportedSample(Struct, frozen=True):
    """A sample, with all that was said in it."""

    problem: str
    number: int
    attempts: list[Attempt]
    allowed: int = 1
    closed: bool = False
    fault: Result | None = None  # where no reply holds it


class ImportedRun(Struct, frozen=True, kw_only=True):
    settings: RunConfig
    plan: Plan = Plan()
    problems: list[Problem]  # no more than their names and tags
    samples: list[ImportedSample]
    finished: frozenset[str] = frozenset()  # the problems that its tool would not take up again
