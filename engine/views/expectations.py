"""Whether a jury's program earned what its package expects of it."""

from typing import Any

from upsolve.data.problems import ContestProblem, GroupExpectation, Problem, Solution
from upsolve.data.scoring import points
from upsolve.data.verdicts import Result, Verdict

_TOLERANCE = 1e-6


def expectation(
    problem: Problem, name: str, verdict: Verdict | None, result: Result | None
) -> dict[str, Any]:
    """The keys that `check` adds to a line of its results."""
    solution = next((each for each in problem.solutions if each.name == name), None)
    seen = set()
    if result and verdict:
        seen = {verdict, *(outcome.verdict for outcome in result.outcomes)}
    line = {
        "solution": name,
        "expected": solution and solution.expected,
        "agrees": bool(solution and solution.fits(seen)),
        "seen": sorted(seen),
    }
    if not (solution and result and isinstance(problem, ContestProblem) and problem.max_score):
        return line
    stated = (
        (problem.max_score,) * 2 if solution.accepted and not solution.score else solution.score
    )
    unmet = [rule.group for rule in solution.groups if not _meets(rule, problem, result)]
    line["agrees"] = line["agrees"] and not unmet and _scores_as_expected(solution, stated, result)
    return line | {"expected_score": stated and list(stated), "unexpected_subtasks": unmet}


def expected_points(line: dict[str, Any]) -> str | None:
    """What a line of `check` expects, as text."""
    if stated := line.get("expected_score"):
        return " to ".join(dict.fromkeys(map(points, stated)))
    is_partial = line["expected"] == Verdict.PARTIAL and "max_score" in line
    return f"below {points(line['max_score'])}" if is_partial else None


def _scores_as_expected(
    solution: Solution, stated: tuple[float, ...] | None, result: Result
) -> bool:
    if solution.partial and (
        result.verdict is Verdict.AC or not (result.score or result.jury_accepts)
    ):
        return False
    if solution.jury_rejects and result.jury_accepts:
        return False
    return _is_within(result.score or 0, stated)


def _meets(rule: GroupExpectation, problem: ContestProblem, result: Result) -> bool:
    assert problem.scoring
    group = next(group for group in problem.scoring.root.groups() if group.name == rule.group)
    names = group.test_names()
    seen = {outcome.verdict for outcome in result.outcomes if outcome.test in names}
    seen = {Verdict.AC if verdict is Verdict.PARTIAL else verdict for verdict in seen}
    scores = {"secret": result.score or 0} | {each.group: each.score for each in result.subtasks}
    return (
        (not rule.required or not seen.isdisjoint(rule.required))
        and (not rule.permitted or seen <= set(rule.permitted))
        and _is_within(scores.get(rule.group, 0), rule.score)
    )


def _is_within(score: float, bounds: tuple[float, ...] | None) -> bool:
    return not bounds or bounds[0] - _TOLERANCE <= score <= bounds[1] + _TOLERANCE
