"""IOI tasks: exports for CMS, and TPS's source folders."""

import re

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem
from upsolve.data.readers.contest.common import (
    DEFAULT_MEMORY_MB,
    DEFAULT_TIME_S,
    SECONDS,
    io_files,
    mebibytes,
    quantity,
)
from upsolve.data.readers.contest.ioi.graders import read_checker, with_graders
from upsolve.data.readers.contest.ioi.solutions import with_solutions
from upsolve.data.readers.contest.ioi.subtasks import read_subtasks, with_tests
from upsolve.data.readers.contest.ioi.task import Task
from upsolve.data.readers.contest.programs import Unsupported, json_row, refuse_other_case
from upsolve.data.readers.contest.statements import (
    USUAL_NAMES,
    Beside,
    Statement,
    read_statement,
    statement_file,
    statement_named,
)
from upsolve.data.readers.rows import Row
from upsolve.data.readers.tree import Tree

_ENGLISH = ("en", "en_US", "en_GB", "en_ISC")  # CMS names a statement after its language
_NAMES_READ = (
    r"(tests|subtasks|graders?|checker)/.*",
    r"subtasks\.json|subtasks/.*\.json|tests/.*\.(in|out)",
)


def recognises(tree: Tree) -> bool:
    """A problem.json may also be a row of a data set, or another judge's settings."""
    has_layout = any(name.startswith(("tests/", "subtasks", "grader")) for name in tree)
    if "problem.json" not in tree or not has_layout:
        return False
    row = json_row(tree, "problem.json")
    kinds = ("batch", "communication", "outputonly", "twosteps")
    is_tps = str(row.fields.get("type")).lower() in kinds or "subtasks.json" in tree
    return row.has("task_type") or is_tps


def read(tree: Tree, cache: Cache, beside: Beside) -> ContestProblem:
    row = json_row(tree, "problem.json")
    task = row.parse(Task)
    statement = _statement(tree, task, beside).without_limits()
    time_s, memory_mb = _limits(task, row)
    problem = ContestProblem(
        id=re.sub(r"(?i)(?<=.)-cms$", "", tree.name),
        title=(task.name if task.is_export else task.title) or statement.title or tree.name,
        statement=statement.text,
        released_statement=statement.released_if_other,
        notes=statement.notes,
        time_limit=time_s,
        memory_mb=memory_mb,
        io_files=io_files(task.parameter("inputfile"), task.parameter("outputfile")),
        tests=(),
    )
    try:
        _refuse_kind(task)
        refuse_other_case(tree, *_NAMES_READ)
        subtasks = list(read_subtasks(tree))
        problem = with_tests(problem, tree, task, subtasks, cache)
        problem = replace(problem, checker=read_checker(tree, task, cache))
        problem = with_graders(problem, tree, task, cache)
    except Unsupported as reason:
        return replace(problem, unsupported=str(reason))
    if not problem.included and task.kind == "batch" and subtasks and not subtasks[0].score:
        shown = subtasks[0].tests  # with no grader, tests hold no secret lines
        examples = [
            (tree.text(f"tests/{name}.in"), tree.text(f"tests/{name}.out")) for name in shown
        ]
        tests = (replace(case, example=case.name in shown) for case in problem.tests)
        problem = replace(problem, tests=tuple(tests), examples=tuple(examples))
    return with_solutions(problem, tree, cache)


def _limits(task: Task, row: Row) -> tuple[float, int]:
    if task.kind in ("outputonly", "notice"):  # CMS reads none for these, so they may be absent
        return DEFAULT_TIME_S, DEFAULT_MEMORY_MB
    for key in ("time_limit", "memory_limit"):
        if getattr(task, key) == "":
            raise UpsolveError(f"{row.where}: missing key `{key}`.")
    memory = mebibytes(task.memory_limit, row.at("memory_limit"))
    memory_mb = -(-memory >> 20) if task.is_export else memory  # an export counts bytes
    return quantity(task.time_limit, SECONDS, row.at("time_limit")), memory_mb


def _statement(tree: Tree, task: Task, beside: Beside) -> Statement:
    if name := statement_named(tree, (*USUAL_NAMES, task.short_name or tree.name, *_ENGLISH)):
        statement = read_statement(tree, name)
        return statement if name == statement_file(tree) else statement._replace(released="")
    for folder in (tree.folder("statement"), tree.folder("statements")):
        if name := statement_named(folder, ("index", *_ENGLISH)) or statement_file(folder):
            return read_statement(folder, name)._replace(released="")
    return beside(tree.name, task.short_name or tree.name) or read_statement(tree, None)


def _refuse_kind(task: Task) -> None:
    if task.kind == "outputonly":
        raise Unsupported(
            "OutputOnly tasks are not supported, as a model's answer is always a program. Change"
            " its type to Batch to have a program write the outputs"
        )
    if task.kind == "twosteps":
        raise Unsupported(
            "TwoSteps tasks are not supported. Convert the task to a Communication task with two"
            " processes"
        )
    if task.kind not in ("batch", "communication"):
        raise Unsupported(
            f"{task.task_type or task.type} tasks are not supported. The known types are Batch"
            " and Communication"
        )
