"""Runs as they are read from files, and answers that no model is asked for."""

from typing import Any, NamedTuple

from msgspec import Struct

from upsolve.data.config import JudgeConfig, Price, RunConfig, RunTarget
from upsolve.data.messages import Message
from upsolve.data.problems import Problem
from upsolve.data.runs import Attempt, Reply, Turn
from upsolve.data.verdicts import Result

IMPORTED = '{"marks": "imported"}'  # the environment of a verdict that a file gave


class ProvidedAnswer(NamedTuple):
    problem: str
    reply: Reply
    label: str = ""


class ImportedSample(Struct, frozen=True):
    problem: str
    number: int
    attempts: list[Attempt]
    allowed: int = 1
    closed: bool = False
    fault: Result | None = None  # where no reply holds it
    # An agent's:
    max_turns: int = 0
    turns: list[Turn] = []
    unsent: list[Message] = []  # the results of its last reply


class ImportedRun(Struct, frozen=True, kw_only=True):
    config: RunConfig
    target: RunTarget = RunTarget()
    problems: list[Problem]  # no more than their names and tags
    samples: list[ImportedSample]
    judge_config: JudgeConfig | None = None  # that of its first verdict, if the file says
    price: Price | None = None
    data_size: int = 0
    data_hash: str = ""  # if the file records it
    tests_changed: bool = False
    header: dict[str, Any] = {}  # what another tool's file says of the run as a whole
    finished: frozenset[str] = frozenset()  # the problems that its tool would not take up again
    label: str = ""  # if it was renamed
    tags: tuple[str, ...] = ()
    provenance: str = ""  # a hash of the settings and judge options, if the file records them
