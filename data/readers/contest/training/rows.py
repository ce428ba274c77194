"""Rows of rllm and DeepCoder, verl, NeMo Gym, verifiable-coding-problems and MapCoder."""

import re
from typing import Any

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem
from upsolve.data.readers.contest.training.problems import references, training_problem
from upsolve.data.readers.contest.training.suites import function_name, read_suite
from upsolve.data.readers.contest.training.values import nested
from upsolve.data.readers.leniency import respelt
from upsolve.data.readers.rows import Row
from upsolve.data.text import storable

_LIMITS = re.compile(r"^Time Limit: (.*)\nMemory Limit: (.*)\s*\Z", re.MULTILINE)
_CODE_BLOCK = re.compile(r"```python\n(.*?)```", re.DOTALL)


class _Rllm(Struct):
    problem: str = ""
    question: str = ""
    tests: Any = None
    ground_truth: Any = None
    id: str = ""
    uid: str = ""
    solutions: Any = None
    starter_code: str = ""
    metadata: Any = None


def read_rllm(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Rllm)
    statement = fields.problem or fields.question
    limits = _LIMITS.search(statement)
    key = "tests" if row.has("tests") else "ground_truth"
    function = function_name(fields.metadata, row.where)
    return training_problem(
        _LIMITS.sub("", statement),
        read_suite(getattr(fields, key), key, row.where, cache, fields.starter_code, function),
        id=fields.id or fields.uid,
        time_limit=limits[1].replace("None", "") if limits else "",
        memory_limit=limits[2] if limits else "",
        solutions=references(fields.solutions, row.where, cache),
        starter_code=fields.starter_code,
    )


class _RewardModel(Struct):
    ground_truth: Any


class _Extra(Struct, frozen=True):
    reference: Any = None
    solutions: Any = None


class _Verl(Struct):
    prompt: Any
    reward_model: _RewardModel
    id: str = ""
    data_source: str = ""
    extra_info: _Extra = _Extra()


def is_not_code(row: Row) -> bool:
    """PRIME's files mix mathematics with code."""
    ability = _ability(row)
    return bool(ability) and row.has("reward_model") and not re.search("(?i)cod|program", ability)


def _ability(row: Row) -> str:
    return str(respelt(row.fields, "ability").get("ability") or "")


def read_verl(row: Row, cache: Cache) -> ContestProblem:
    if is_not_code(row):
        raise UpsolveError(f"{row.where}: its `ability` is {_ability(row)}, and not code.")
    fields = row.parse(_Verl)
    statement, extra = _user_text(fields.prompt, row.where), fields.extra_info
    starter = "".join(_CODE_BLOCK.findall(statement)[-1:])
    return training_problem(
        statement,
        read_suite(
            fields.reward_model.ground_truth, "ground_truth", row.where, cache, starter
        ).by_line(),
        id=fields.id,  # not `extra_info.index`, which PRIME sets to 0 in every row
        categories=(fields.data_source,) if fields.data_source else (),
        solutions=references(extra.solutions or extra.reference, row.where, cache),
    )


class _Request(Struct):
    input: Any


class _Verifier(Struct, frozen=True):
    unit_tests: Any = None
    problem_id: str = ""


class _NemoGym(Struct):
    responses_create_params: _Request
    verifier_metadata: _Verifier = _Verifier()
    hash_id: str = ""
    source: str = ""


def read_nemo_gym(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_NemoGym)
    return training_problem(
        _user_text(fields.responses_create_params.input, row.where),
        read_suite(fields.verifier_metadata.unit_tests, "unit_tests", row.where, cache).by_line(
            "all"
        ),
        id=fields.hash_id or fields.verifier_metadata.problem_id,
        time_limit=10,
        categories=(fields.source,) if fields.source else (),
    )


class _Verifiable(Struct):
    verification_info: Any
    problem_id: str = ""
    prompt: Any = ""
    problem: str = ""
    problem_statement: str = ""
    gold_standard_solution: str = ""
    source: str = ""


def read_verifiable(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Verifiable)
    info = respelt(nested(fields.verification_info, "verification_info", row.where), "language")
    language = info.get("language") if isinstance(info, dict) else None
    in_python = str(language or "python").lower().startswith("python")
    return training_problem(
        fields.problem or fields.problem_statement or _user_text(fields.prompt, row.where),
        read_suite(info, "verification_info", row.where, cache),
        id=fields.problem_id,
        categories=(fields.source,) if fields.source else (),
        solutions=references(fields.gold_standard_solution, row.where, cache) if in_python else (),
        notes=() if in_python else (f"skipped its solution in {language}",),
    )


class _MapCoder(Struct):
    description: str
    test_list: Any
    id: str = ""
    difficulty: str = ""


def read_mapcoder(row: Row, cache: Cache) -> ContestProblem:
    """MapCoder's copy of APPS, in which even a function's arguments are lines of input."""
    fields = row.parse(_MapCoder)
    suite = read_suite(fields.test_list, "test_list", row.where, cache)
    return training_problem(fields.description, suite, id=fields.id, difficulty=fields.difficulty)


class _Bare(Struct):
    id: str = ""
    starter_code: str = ""
    solutions: Any = None
    time_limit: str | float = ""
    memory_limit: str | float = ""


def read_bare(row: Row, cache: Cache) -> ContestProblem:
    """Tests with no statement, as a trainer keeps them for its reward."""
    fields = row.parse(_Bare)
    return training_problem(
        "",
        read_suite(row.fields, "problem", row.where, cache, fields.starter_code).by_line(),
        id=fields.id,
        time_limit=fields.time_limit,
        memory_limit=fields.memory_limit,
        solutions=references(fields.solutions, row.where, cache),
    )


def _user_text(prompt: Any, where: str) -> str:
    if isinstance(prompt, str):
        return storable(prompt)
    if not (isinstance(prompt, list) and all(isinstance(message, dict) for message in prompt)):
        raise UpsolveError(f"{where}: the prompt is neither text nor a list of messages.")
    return storable(text_of(prompt, "user"))


def text_of(messages: list[dict[str, Any]], role: str) -> str:
    """What one side of a chat said."""
    texts = []
    for message in messages:
        message = respelt(message, "role", "content")
        if str(message.get("role", role)).strip().lower() == role:
            content = message.get("content") or ""
            parts = content if isinstance(content, list) else [content]
            texts += [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n\n".join(str(text) for text in texts if text)
