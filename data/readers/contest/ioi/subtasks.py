"""An IOI task's tests, and the subtasks that give points for them."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import (
    Case,
    ContestProblem,
)
from upsolve.data.readers.contest.common import with_scoring
from upsolve.data.readers.contest.ioi.task import Task
from upsolve.data.readers.contest.programs import (
    Unsupported,
    json_row,
)
from upsolve.data.readers.tree import Tree, natural_order
from upsolve.data.scoring import ScoredTest, Scoring, TestGroup


class _SubtaskFile(Struct):
    score: float
    testcases: list[str] = []
    index: int = 0


class _SubtasksFile(Struct):
    subtasks: dict[str, _SubtaskFile]


class Subtask(NamedTuple):
    name: str
    score: float
    tests: list[str]


def read_subtasks(tree: Tree) -> Iterator[Subtask]:
    for name in sorted(tree.folder("subtasks"), key=natural_order):
        if name.endswith(".json"):
            subtask = json_row(tree, f"subtasks/{name}").parse(_SubtaskFile)
            yield Subtask(name.removesuffix(".json"), subtask.score, subtask.testcases)
    if "subtasks.json" not in tree:
        return
    row = json_row(tree, "subtasks.json")
    stated = row.parse(_SubtasksFile).subtasks
    if stated and "tests/mapping" not in tree:
        raise Unsupported("it has no tests/mapping. Generate its tests with `tps gen`")
    tests: dict[str, list[str]] = {name: [] for name in stated}
    for number, line in enumerate(tree.text("tests/mapping").splitlines() if stated else (), 1):
        match line.split():
            case [subtask_name, test] if subtask_name in tests:
                tests[subtask_name].append(test)
            case [_, *_]:
                raise UpsolveError(
                    f"{tree.where}/tests/mapping, line {number}: expected a subtask of"
                    " subtasks.json and a test."
                )
    for name in sorted(stated, key=lambda name: stated[name].index):
        yield Subtask(name, stated[name].score, tests[name])


def with_tests(
    problem: ContestProblem, tree: Tree, task: Task, subtasks: list[Subtask], cache: Cache
) -> ContestProblem:
    tree.refuse_links(r"tests(/.*)?")
    present = [name[:-3] for name in tree.folder("tests") if name.endswith(".in")]
    if not present:
        raise Unsupported("it has no tests/NAME.in files. Generate its tests with `tps gen`")
    listed = dict.fromkeys(name for subtask in subtasks for name in subtask.tests)
    if missing := sorted(listed.keys() - present):
        raise UpsolveError(
            f"{tree.where}: a subtask lists tests/{missing[0]}.in, which is missing."
        )
    for subtask in subtasks:
        if not 0 <= subtask.score < float("inf") or (subtask.score and not subtask.tests):
            raise UpsolveError(
                f"{tree.where}: subtask {subtask.name} needs tests and a score from 0 up."
            )
    others = sorted(set(present) - listed.keys(), key=natural_order)
    tests = []
    for name in listed or others:
        answer = f"tests/{name}.out"
        if answer not in tree and task.kind == "batch":
            raise UpsolveError(f"{tree.where}/tests/{name}.in has no `.out` file beside it.")
        expected = tree.put_test(answer, cache) if answer in tree else cache.put(b"")
        tests.append(Case(name, tree.put_test(f"tests/{name}.in", cache), expected))
    decimals = task.score_precision
    groups = [
        TestGroup(
            name, tuple(ScoredTest(test, score) for test in names), round(score, decimals), "min",
            stops=True, decimals=decimals,
        )
        for name, score, names in subtasks
    ]  # fmt: skip
    if not listed:
        shares = tuple(ScoredTest(name, 100 / len(others)) for name in others)
        groups = [TestGroup("tests", shares, 100.0, decimals=decimals)]
    elif others:
        note = f"{len(others)} tests are in no subtask and are not run, such as {others[0]}"
        problem = replace(problem, notes=(*problem.notes, note))
    root = TestGroup("", tuple(groups), round(sum(group.max_score for group in groups), decimals))
    scoring = Scoring(root, tuple(group.name for group in groups))
    return with_scoring(replace(problem, tests=tuple(tests)), scoring)
