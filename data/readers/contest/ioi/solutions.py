"""An IOI task's own programs, and the verdicts that each should get."""

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.languages import language_of
from upsolve.data.problems import (
    ContestProblem,
    GroupExpectation,
    Solution,
)
from upsolve.data.readers.contest.programs import (
    ANY_VERDICT,
    CRASHES,
    FAILURES,
    json_row,
)
from upsolve.data.readers.tree import Tree
from upsolve.data.verdicts import Verdict

_FAILING = {
    "incorrect": (Verdict.WA,),
    "time_limit": (Verdict.TLE,),
    "memory_limit": CRASHES,
    "runtime_error": CRASHES,
    "time_limit_and_runtime_error": (Verdict.TLE, *CRASHES),
    "failed": FAILURES,
    "protocol_violation": FAILURES,
}


class _Expected(Struct, rename={"excepted": "except"}):
    verdict: str
    excepted: dict[str, str] = {}


def with_solutions(problem: ContestProblem, tree: Tree, cache: Cache) -> ContestProblem:
    stated: dict[str, _Expected] = {}
    if "solutions.json" in tree:
        row = json_row(tree, "solutions.json")
        for name, fields in row.fields.items():
            own = fields if isinstance(fields, dict) else {"verdict": fields}
            stated[f"solution/{name}"] = row.part(name, own).parse(_Expected)
    for name in tree:
        if name.startswith("solutions/") and name.count("/") == 2:
            stated[name] = _Expected(name.split("/")[1])
    solutions, notes = [], []
    for path, expected in stated.items():
        name, language = path.partition("/")[2], language_of(path)
        if path not in tree or not language:
            notes.append(f"skipped {name}: it is missing, or its language is not known")
        elif expected.verdict not in (*_FAILING, "model_solution", "correct", "partially_correct"):
            notes.append(f"skipped {name}: the verdict {expected.verdict!r} is not known")
        else:
            solution = Solution(name, language, cache.put(tree.text(path).encode()))
            solutions.append(_expecting(solution, expected, problem, "solutions.json" in tree))
    solutions.sort(key=lambda solution: not solution.accepted)
    return replace(problem, solutions=tuple(solutions), notes=(*problem.notes, *notes))


def _expecting(
    solution: Solution, expected: _Expected, problem: ContestProblem, has_exceptions: bool
) -> Solution:
    """An export has no `except`, so a `correct` program there may pass one subtask only."""
    verdict, full = expected.verdict, problem.max_score or 0.0
    is_whole = verdict == "model_solution" or (verdict == "correct" and has_exceptions)
    if is_whole and not expected.excepted:
        return replace(solution, score=(full, full) if full else None)
    groups = []
    for name in problem.scoring.subtasks if problem.scoring and expected.excepted else ():
        own = expected.excepted.get(name, "correct" if is_whole else "")
        if own in _FAILING:
            groups.append(GroupExpectation(name, required=_FAILING[own]))
        elif own == "correct":
            groups.append(GroupExpectation(name, permitted=(Verdict.AC,)))
    return replace(
        solution,
        required=_FAILING.get(verdict, (Verdict.AC,)),
        permitted=ANY_VERDICT,
        partial=verdict == "partially_correct",
        groups=tuple(groups),
    )
