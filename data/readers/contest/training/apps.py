"""APPS and TACO: their rows, and APPS's folders."""

from typing import Any

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem, ReturnValue
from upsolve.data.readers.contest.training.problems import references, training_problem
from upsolve.data.readers.contest.training.suites import read_suite
from upsolve.data.readers.contest.training.values import nested
from upsolve.data.readers.rows import MAX_ROW_CHARS, Row
from upsolve.data.readers.tree import Tree

_FILES = {
    "question": "question.txt",
    "input_output": "input_output.json",
    "solutions": "solutions.json",
    "starter_code": "starter_code.py",
}


class _Fields(Struct):
    question: str
    input_output: Any = None
    solutions: Any = None
    problem_id: str = ""
    id: str = ""
    name: str = ""
    starter_code: str = ""
    difficulty: str = ""
    date: str = ""
    tags: Any = None
    time_limit: str | float = ""
    memory_limit: str | float = ""


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    suite = read_suite(fields.input_output, "input_output", row.where, cache, fields.starter_code)
    tags = nested(fields.tags, "tags", row.where)
    return training_problem(
        fields.question,
        suite,
        id=fields.problem_id or fields.id,
        title=fields.name,
        time_limit=fields.time_limit,
        memory_limit=fields.memory_limit,
        categories=tuple(map(str, tags)) if isinstance(tags, list) else (),
        difficulty=fields.difficulty.lower(),
        date=fields.date,
        solutions=references(fields.solutions, row.where, cache),
        starter_code=fields.starter_code if isinstance(suite.checker, ReturnValue) else "",
    )


def recognises(tree: Tree) -> bool:
    others = "input_output.json", "solutions.json", "metadata.json"
    return "question.txt" in tree and any(name in tree for name in others)


def read_folder(tree: Tree, cache: Cache) -> ContestProblem:
    metadata = nested(_text(tree, "metadata.json"), "metadata.json", tree.where) or {}
    if not isinstance(metadata, dict):
        raise UpsolveError(f"{tree.where}: `metadata.json` is not a JSON object.")
    fields = {key: _text(tree, name) for key, name in _FILES.items()}
    fields["solutions"] = nested(fields["solutions"], "solutions.json", tree.where)
    return read(Row({**metadata, **fields, "problem_id": tree.name}, tree.where), cache)


def _text(tree: Tree, name: str) -> str:
    return tree.text(name, "strict", MAX_ROW_CHARS) if name in tree else ""
