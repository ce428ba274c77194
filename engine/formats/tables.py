"""upsolve's own table, with a row for each attempt: as JSON Lines, CSV or Parquet."""

import io
import json
import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from upsolve.data.cache import fingerprint
from upsolve.data.config import (
    JudgeConfig,
    Price,
    RunConfig,
    RunTarget,
    Variant,
)
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import IMPORTED, ImportedRun, ImportedSample
from upsolve.data.messages import assistant
from upsolve.data.option import Lifetime
from upsolve.data.problems import Problem
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import NEVER_SUBMITTED, Attempt, Judgement, Reply, Run, Sample
from upsolve.data.shards import Shard
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.registry import benchmark_name, spec_of
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.config.options import variant_of
from upsolve.engine.config.prices import cost_of
from upsolve.engine.formats import agent_rows
from upsolve.engine.formats.records import ExportSource, Format, json_lines
from upsolve.engine.formats.spreadsheets import csv_line, read_csv
from upsolve.engine.runs.matching import STATEMENT_HASH, statement_hash


class Line(Struct, kw_only=True):
    """One row of the table. One with no `attempt` is for a fault, a sample with no attempt, or an
    agent's turns after its last.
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


KEY_COLUMNS = ("benchmark", "problem", "sample")
_REPLY = (
    "finish",
    "final",
    "input_tokens",
    "output_tokens",
    "seconds",
    "server",
    "cached_tokens",
    "cost",
)
_NOT_IN_SETTINGS = ("benchmark", "variant", "source", "imported", "model", "name")


def _lines(exported: ExportSource) -> Iterator[Line]:
    of_run = _run_columns(exported.run)
    for sample in exported.samples():
        head = _with_sample(of_run, exported.problem(sample.problem), sample)
        attempts = exported.attempts(sample) if sample.verdicts else []
        lines = [_with_attempt(head, exported, sample, attempt) for attempt in attempts]
        last = head
        if sample.fault:
            reason = exported.store.judgements.fault_reason(sample)
            last = _with_result(head, Result(sample.fault, reason))
        elif not attempts and sample.verdict:
            last = _with_result(head, Result(sample.verdict, NEVER_SUBMITTED))
        has_last = bool(sample.fault or not attempts)
        if sample.max_turns:
            rows = list(agent_rows.turns_by_row(exported.store, sample))
            has_last |= rows[-1] != agent_rows.RowTurns()
            *lines, last = (
                replace(line, **row.columns) for line, row in zip([*lines, last], rows, strict=True)
            )
        for line in [*lines, last] if has_last else lines:
            yield _at_price(line, exported.run.execution.price)


def _at_price(line: Line, price: Price | None) -> Line:
    if not price:
        return line
    if line.input_tokens is None or line.output_tokens is None:
        return replace(line, cost=None)
    return replace(line, cost=cost_of(price, line.input_tokens, line.output_tokens))


def _with_attempt(line: Line, exported: ExportSource, sample: Sample, attempt: Attempt) -> Line:
    reply, judgement = attempt.reply, attempt.judgement
    return replace(
        _with_result(line, judgement.result) if judgement else line,
        **{name: getattr(reply, name) for name in _REPLY},
        attempt=attempt.number,
        turns=1,
        language=(judgement or reply).language or line.language,
        prompt=attempt.prompt,
        reply=reply.text,
        reasoning=reply.reasoning,
        judge_options=_json(judgement and judgement.config),
        is_code=reply.is_code,
        code=exported.code(sample, attempt),
        feedback=judgement.feedback if judgement else "",
    )


def _json(value: object) -> str:
    return "" if value is None else msgspec.json.encode(value, order="deterministic").decode()


def _run_columns(run: Run) -> Line:
    config, settings = run.config, msgspec.to_builtins(run.config)
    return Line(
        benchmark=config.benchmark,
        variant=json.dumps(config.variant, sort_keys=True),
        name=run.label,
        model=config.model if config.source in ("model", "imported") else "",
        until_solved=run.target.until_solved,
        language=config.language,
        settings=_json({name: settings[name] for name in settings if name not in _NOT_IN_SETTINGS}),
        price=_json(run.execution.price),
        shards=_json(run.target.shards or None),
        tests_changed=run.data.tests_changed,
        problem="",
        sample=0,
    )


def _with_sample(line: Line, problem: Problem, sample: Sample) -> Line:
    return replace(
        line,
        problem=problem.id,
        title=problem.title,
        categories=json.dumps(problem.categories, ensure_ascii=False),
        difficulty=problem.difficulty,
        date=problem.date,
        statement_hash=statement_hash(problem),
        max_score=problem.max_score,
        sample=sample.number,
        attempts_allowed=sample.allowed,
        turns_allowed=sample.max_turns,
        closed=sample.closed,
    )


def _with_result(line: Line, result: Result) -> Line:
    return replace(
        line,
        verdict=result.verdict.value,
        score=None if line.max_score is None or result.verdict.is_fault else result.score or 0.0,
        passed=result.passed,
        total=result.total,
        cpu_s=float(result.cpu_s),
        memory_mb=float(result.memory_mb),
        result=msgspec.json.encode(result).decode(),
    )


def _imported_run(rows: Iterable[Row], path: Path) -> ImportedRun:
    problems: dict[str, Problem] = {}
    samples: dict[tuple[str, int], ImportedSample] = {}
    judge_options: dict[str, None] = {}  # in order of first use
    first = None
    for row in rows:
        line = row.parse(Line)
        try:
            if first is None:
                first, config = line, _config(line)
                price = _decoded(line.price, Price)
                shards = _decoded(line.shards, tuple[Shard, ...])
                benchmark = benchmark_for(config, JudgeConfig())
            if _run_of(line) != _run_of(first):
                raise ValueError("the row belongs to another run than the first row does")
            if line.problem not in problems:
                problems[line.problem] = _problem(line)
                benchmark.answer_files.check_imported(problems[line.problem])
            judge_options.setdefault(line.judge_options)
            key = line.problem, line.sample
            sample = samples.get(key) or ImportedSample(*key, [])
            if config.agent:
                sample = agent_rows.with_turns(sample, line.conversation, line.turns_allowed)
            samples[key] = _extended(sample, line)
        except (ValueError, UpsolveError) as error:
            raise UpsolveError(f"{row.where}: {str(error).rstrip('.')}.") from error
    if first is None:
        raise UpsolveError(f"{path} is empty: it holds no rows.")
    try:
        for sample in samples.values() if config.agent else ():
            agent_rows.check_attempts(sample)
    except ValueError as error:
        raise UpsolveError(f"{path}: {error}.") from error
    target = RunTarget(
        turns=max(sample.max_turns for sample in samples.values()) or RunTarget().turns,
        samples=max(number for _, number in samples) + 1,
        attempts=max(sample.allowed for sample in samples.values()),
        until_solved=first.until_solved,
        shards=shards or (),
    )
    recorded = list(filter(None, judge_options))
    return ImportedRun(
        config=config,
        target=target,
        problems=list(problems.values()),
        samples=list(samples.values()),
        judge_config=_decoded(recorded[0], JudgeConfig) if recorded else None,
        price=price,
        tests_changed=first.tests_changed,
        provenance=fingerprint([first.settings, recorded]) if first.settings else "",
    )


def _run_of(line: Line) -> tuple[str, str, str]:
    return line.benchmark, line.name, line.settings


def _decoded(text: str, kind: Any) -> Any:
    return msgspec.json.decode(text, type=kind) if text else None


def _config(line: Line) -> RunConfig:
    name, variant = benchmark_name(line.benchmark), _decoded(line.variant, Variant) or {}
    own = [option for option in spec_of(name).declarations if option.lifetime is Lifetime.IDENTITY]
    columns = {
        "benchmark": name,
        "variant": variant_of(own, variant),
        "model": line.model,
        "name": line.name,
    }
    settings = _decoded(line.settings, dict[str, Any]) or {}
    return msgspec.convert({"language": line.language} | settings | columns, RunConfig)


def _problem(line: Line) -> Problem:
    categories = msgspec.json.decode(line.categories or "[]", type=tuple[str, ...])
    return Problem(
        id=line.problem,
        title=line.title or line.problem,
        statement="",
        categories=categories,
        difficulty=line.difficulty,
        date=line.date,
        max_score=line.max_score,
        origin={STATEMENT_HASH: line.statement_hash} if line.statement_hash else {},
    )


def _extended(sample: ImportedSample, line: Line) -> ImportedSample:
    result = msgspec.json.decode(line.result, type=Result) if line.result else None
    if line.verdict:  # the column is what people read, and perhaps correct
        verdict = Verdict(line.verdict.strip().upper())
        result = replace(result, verdict=verdict) if result else Result(verdict)
    if line.max_score is not None and not 0 < line.max_score < math.inf:
        raise ValueError(f"`max_score` cannot be {line.max_score}")
    if result and line.score is not None and line.score != (result.score or 0):
        result = replace(result, score=line.score, subtasks=())
    if not 0 <= (line.cost or 0) < math.inf:
        raise ValueError(f"`cost` cannot be {line.cost}")
    if line.sample < 0 or line.attempts_allowed < 1:
        raise ValueError("`sample` counts from 0, and `attempts_allowed` from 1")
    sample = replace(sample, allowed=line.attempts_allowed, closed=line.closed)
    if line.attempt is None:
        if result and sample.max_turns and result.verdict is Verdict.NOCODE:
            return sample  # that follows from its turns
        if result and not result.verdict.is_fault:
            raise ValueError(f"a row with the verdict {result.verdict} needs its `attempt`")
        return replace(sample, fault=result)
    if line.attempt != len(sample.attempts) + 1:
        raise ValueError(f"expected attempt {len(sample.attempts) + 1}, not {line.attempt}")
    reply = Reply(
        assistant(line.reply, line.reasoning),
        is_code=line.is_code,
        language=line.language,
        **{name: getattr(line, name) for name in _REPLY},
    )
    judgement = None
    if result:
        judgement = Judgement(
            code=line.code,
            language=line.language,
            result=result,
            feedback=line.feedback,
            environment=IMPORTED,
            config=_decoded(line.judge_options, JudgeConfig),
        )
    sample.attempts.append(Attempt(line.attempt, line.prompt, reply, judgement))
    return sample


def _write_csv(exported: ExportSource) -> Iterator[bytes]:
    return map(csv_line, chain([Line.__struct_fields__], map(astuple, _lines(exported))))


def _write_parquet(exported: ExportSource) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    kinds = {str: "string", int: "int64", float: "double", bool: "bool"}
    schema = pyarrow.schema(
        (field.name, kinds[(get_args(field.type) or [field.type])[0]])
        for field in msgspec.structs.fields(Line)
    )
    file, lines = io.BytesIO(), map(asdict, _lines(exported))
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(lines, 2048)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    yield file.getvalue()


JSONL: Format = Format(
    "jsonl",
    "JSON Lines, a row for each attempt",
    ".jsonl",
    (),
    lambda exported: json_lines(map(asdict, _lines(exported))),
    lambda row: row.has(*KEY_COLUMNS),
    lambda path: _imported_run(read_rows(path), path),
)
PARQUET = JSONL._replace(
    name="parquet", title="Parquet, a row for each attempt", suffix=".parquet", write=_write_parquet
)
CSV = JSONL._replace(
    name="csv",
    title="CSV, a row for each attempt",
    suffix=".csv",
    write=_write_csv,
    read=lambda path: _imported_run(read_csv(path, KEY_COLUMNS), path),
)
