"""The table's columns: those of `Line`, and then one for each setting."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec import inspect as schema

from upsolve.data.command_options import OPTIONS
from upsolve.data.nesting import MAX_DEPTH, is_too_deep
from upsolve.data.option import Lifetime, Option
from upsolve.engine.benchmarks.registry import benchmark_specs


class Line(Struct, kw_only=True):
    """One row of the table.

    `attempt` is empty for a fault, an unasked sample, or an agent's turns after its last attempt.
    """

    benchmark: str
    variant: str = "{}"
    name: str = ""
    model: str = ""
    problem: str
    title: str = ""
    categories: str = "[]"
    difficulty: str = ""
    date: str = ""
    sample: int
    attempt: int | None = None
    verdict: str | None = None
    passed: int | None = None
    total: int | None = None
    cpu_s: float | None = None
    memory_mb: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    seconds: float = 0.0
    attempts_allowed: int = 1
    until_solved: bool = False
    closed: bool = False
    language: str = ""
    finish: str = ""
    final: str = ""
    is_code: bool = False
    prompt: str = ""
    reasoning: str = ""
    reply: str = ""
    code: str = ""
    feedback: str = ""
    result: str = ""  # JSON, with each test's outcome
    settings: str = ""  # JSON: what shaped the run's replies, less what has a column of its own
    judge_options: str = ""  # JSON: those that this verdict was made under
    server: str = ""
    price: str = ""  # JSON: for a million tokens, in and out
    shards: str = ""  # JSON: those that the run holds, if it was split
    statement_hash: str = ""
    tests_changed: bool = False
    turns: int = 0  # since the row before it
    tool_calls: int = 0
    turns_allowed: int = 0  # an agent's
    conversation: str = ""  # JSON: an agent's turns
    cached_tokens: int | None = None
    cost: float | None = None  # at the run's `price` if it has one
    score: float | None = None  # of this attempt, where the problem has points
    max_score: float | None = None
    run: int | None = None  # its number, in a table of several
    label: str = ""  # among the table's runs
    tags: str = "[]"
    data_hash: str = ""  # runs are ranked together only if they share it


KEY_COLUMNS = ("benchmark", "problem", "sample")
REPLY_COLUMNS = (
    "finish",
    "final",
    "input_tokens",
    "output_tokens",
    "seconds",
    "server",
    "cached_tokens",
    "cost",
)


def setting_columns(benchmarks: Iterable[str]) -> dict[str, Option]:
    """By column, the options that shape these benchmarks' replies, and that `Line` lacks.

    `feedback` already names what a model was told, so that option's column is `feedback_mode`.
    """
    specs = benchmark_specs()
    own = (option for name in benchmarks if name in specs for option in specs[name].declarations)
    options = [
        option for option in (*OPTIONS.values(), *own) if option.lifetime is Lifetime.IDENTITY
    ]
    columns = {option.name.replace("feedback", "feedback_mode"): option for option in options}
    return {name: option for name, option in columns.items() if name not in Line.__struct_fields__}


def cell_type(option: Option) -> type:
    """A list or an object is written as JSON."""
    declared = schema.type_info(option.type)
    plain = {schema.IntType: int, schema.FloatType: float, schema.BoolType: bool}
    kinds = (type(kind) for kind in getattr(declared, "types", [declared]))
    return next((plain[kind] for kind in kinds if kind in plain), str)


def decode_cell(column: str, text: str, kind: Any) -> Any:
    """Decode a cell that holds JSON. An empty one gives None, and a bad one raises ValueError."""
    too_deep = ValueError(f"`{column}` is nested too deeply: over {MAX_DEPTH} levels")
    try:
        value = msgspec.json.decode(text, type=kind) if text.strip() else None
        may_be_deep = text.count("[") + text.count("{") > MAX_DEPTH
        if may_be_deep and is_too_deep(msgspec.json.decode(text)):
            raise too_deep
    except RecursionError:
        raise too_deep from None
    except msgspec.DecodeError as error:
        raise ValueError(f"`{column}` cannot be read: {error}") from None
    return value
