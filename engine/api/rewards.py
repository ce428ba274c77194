"""Reward functions for verl, TRL and slime. They share one judge in each process."""

import asyncio
import logging
import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.contest.training.rows import text_of
from upsolve.data.scoring import share_of
from upsolve.data.verdicts import Verdict
from upsolve.engine.api.standalone import Judge

_log = logging.getLogger("upsolve")


class _Settings(msgspec.Struct, frozen=True, omit_defaults=True):
    """Each is a keyword of the reward functions, or else UPSOLVE_REWARD_ and its name."""

    partial: bool = False
    language: str = "python"
    workers: int | None = None
    time_limit: float | None = None
    memory_mb: int | None = None
    time_factor: float | None = None
    sandbox: str | None = None
    python: str | None = None
    ray: str | None = None


class _Grader(NamedTuple):
    judge: Judge
    partial: bool
    language: str

    def score(self, reply: str, problem: Any) -> float:
        graded = self.judge.grade(problem, reply, language=self.language, all_tests=self.partial)
        return reward_of(graded, self.partial)

    async def score_async(self, reply: str, problem: Any) -> float:
        graded = await self.judge.grade_async(
            problem, reply, language=self.language, all_tests=self.partial
        )
        return reward_of(graded, self.partial)

    def threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(2 * self.judge.workers or 1, "upsolve-reward")


_judges: dict[_Settings, Judge] = {}
_locks: dict[int, threading.Lock] = {}  # by process, since a fork may inherit one that is held


def _grader(keywords: Mapping[str, Any]) -> _Grader:
    given = {}
    for name in _Settings.__struct_fields__:
        value = keywords.get(name)
        if value is None or isinstance(value, list):  # a list is a column of TRL's data
            value = os.environ.get(f"UPSOLVE_REWARD_{name.upper()}") or None
        if value is not None:
            given[name] = value
    try:
        settings = msgspec.convert(given, _Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UpsolveError(f"A setting of the reward is wrong: {error}.") from None
    key = msgspec.structs.replace(settings, partial=False, language="python")
    with _locks.setdefault(os.getpid(), threading.Lock()):
        if key not in _judges:
            _judges[key] = Judge(**msgspec.to_builtins(key))
    return _Grader(_judges[key], settings.partial, settings.language)


def reward_of(graded: Mapping[str, Any], partial: bool) -> float:
    """The reward for what `Judge.grade` returned. A fault has none."""
    verdict = Verdict(graded["verdict"])
    if verdict.is_fault:
        raise UpsolveError(f"There is no reward ({verdict}: {verdict.meaning}).", graded["message"])
    if verdict is Verdict.AC:
        return 1.0
    if partial and graded.get("max_score"):
        return share_of(graded["score"], graded["max_score"])
    # An answer can pass every unit test and still be rejected, as for tampering with them.
    earned = partial and graded["passed"] < graded["total"]
    return float(graded["passed"] / graded["total"]) if earned else 0.0


def compute_score(
    data_source: Any,
    solution_str: str,
    ground_truth: Any,
    extra_info: Any = None,
    partial: bool = False,
    **settings: Any,
) -> float:
    """verl's reward: 1.0 or 0.0, or with `partial` the share of tests or points. A fault raises."""
    return _grader({**settings, "partial": partial or None}).score(solution_str, ground_truth)


async def compute_score_async(
    data_source: Any,
    solution_str: str,
    ground_truth: Any,
    extra_info: Any = None,
    partial: bool = False,
    **settings: Any,
) -> float:
    """As `compute_score`, but not limited by the size of the event loop's thread pool."""
    grader = await asyncio.to_thread(_grader, {**settings, "partial": partial or None})
    return await grader.score_async(solution_str, ground_truth)


def compute_score_batch(
    data_sources: Any,
    solution_strs: Sequence[str],
    ground_truths: Sequence[Any],
    extra_infos: Any = None,
    **settings: Any,
) -> list[float]:
    """For verl's `batch` manager."""
    _check_lengths(solution_strs, ground_truths)
    grader = _grader(settings)
    with grader.threads() as threads:
        return list(threads.map(grader.score, solution_strs, ground_truths))


def trl_reward(
    completions: Sequence[Any], ground_truth: Sequence[Any], **columns: Any
) -> list[float | None]:
    """TRL's reward. A completion that cannot be judged gets None, and a warning is logged."""
    _check_lengths(completions, ground_truth)
    grader = _grader(columns)

    def score(completion: Any, problem: Any) -> float | None:
        messages = [completion] if isinstance(completion, dict) else completion
        reply = completion if isinstance(completion, str) else text_of(messages, "assistant")
        try:
            return grader.score(reply, problem)
        except UpsolveError as error:
            _log.warning("A completion gets no reward: %s", error)
            return None

    with grader.threads() as threads:
        return list(threads.map(score, completions, ground_truth))


async def slime_reward(args: Any, sample: Any, **settings: Any) -> float | list[float]:
    """slime's reward, for one sample or a list. Its `label` is the problem. A fault raises."""
    grader = await asyncio.to_thread(_grader, settings)
    if not isinstance(sample, list):
        return await grader.score_async(sample.response, sample.label)
    return await asyncio.gather(*(grader.score_async(one.response, one.label) for one in sample))


def _check_lengths(replies: Sequence[Any], problems: Sequence[Any]) -> None:
    if len(replies) != len(problems):
        raise UpsolveError(f"There are {len(replies)} replies, but {len(problems)} ground truths.")
