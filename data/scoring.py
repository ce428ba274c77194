"""How a jury turns the results of tests into points. Every package format is read into this."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct


class ScoredTest(Struct, frozen=True, tag="test", omit_defaults=True):
    """A test's place in a group. One test may be in several groups, at a different worth."""

    name: str
    worth: float


class TestGroup(Struct, frozen=True, tag="group", omit_defaults=True):
    """Tests and groups that run in order, and whose results fold into one."""

    __test__ = False

    name: str
    members: tuple["ScoredTest | TestGroup", ...]
    max_score: float
    # "all" gives `max_score` if every test is wholly right, and else nothing.
    aggregation: Literal["sum", "avg", "min", "max", "all"] = "sum"
    stops: bool = False  # at its first rejected member
    counts: bool = True  # whether its parent's result depends on it
    requires: tuple[str, ...] = ()  # the groups that must pass wholly for it to run
    reject_score: float = 0.0
    verdict_rule: Literal["worst_error", "first_error", "always_accept"] = "first_error"
    accept_if_any: bool = False
    grader_args: tuple[str, ...] | None = None  # set if the package's own grader folds it
    decimals: int = 9

    def groups(self) -> Iterator["TestGroup"]:
        """This group and all those inside it."""
        yield self
        for member in self.members:
            if isinstance(member, TestGroup):
                yield from member.groups()

    def test_names(self) -> set[str]:
        members = (member for group in self.groups() for member in group.members)
        return {member.name for member in members if isinstance(member, ScoredTest)}


class Scoring(Struct, frozen=True, omit_defaults=True):
    root: TestGroup
    subtasks: tuple[str, ...]  # the groups that a contestant is told about
    adds_up: bool = True  # the score is the sum of the subtasks' scores
    # What a score from a checker means. "bounded": part of the test's worth. "optional" and
    # "required": the test's score, whatever its worth. "forbidden": the checker is broken.
    checker_scores: Literal["bounded", "optional", "required", "forbidden"] = "bounded"
    grader: dict[str, str] = {}  # the digests of the files of a Kattis package's own grader


def points(score: float) -> str:
    """A score as juries write it: 30, or 12.35."""
    return f"{score:.2f}".rstrip("0").rstrip(".")


def aggregate(aggregation: str, scores: Sequence[float]) -> float:
    if not scores:
        return 0.0
    if aggregation in ("min", "max"):
        return min(scores) if aggregation == "min" else max(scores)
    return math.fsum(scores) / (len(scores) if aggregation == "avg" else 1)


def share_of(score: float, max_score: float) -> float:
    return min(max(score / max_score, 0.0), 1.0)
