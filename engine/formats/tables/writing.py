"""Writes runs as a table."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, get_args

import msgspec
from msgspec.structs import asdict, replace

from upsolve.data.config import Price
from upsolve.data.labels import labels_of
from upsolve.data.option import Option
from upsolve.data.problems import Problem
from upsolve.data.runs import NEVER_SUBMITTED, Attempt, Run, Sample
from upsolve.data.verdicts import Result
from upsolve.engine.config.prices import cost_of
from upsolve.engine.formats.spreadsheets import csv_line
from upsolve.engine.formats.tables import agent_rows
from upsolve.engine.formats.tables.columns import REPLY_COLUMNS, Line, cell_type, setting_columns
from upsolve.engine.formats.writing import ExportSource, json_lines
from upsolve.engine.runs.matching import statement_hash

_NOT_IN_SETTINGS = ("benchmark", "variant", "source", "imported", "model", "name")


def table_rows(sources: Sequence[ExportSource]) -> Iterator[dict[str, Any]]:
    """Every row has the same keys, and only plain values."""
    runs = [source.run for source in sources]
    labels, columns = labels_of([run.subject for run in runs]), _settings(sources)
    for source, run in zip(sources, runs, strict=True):
        number = run.id if len(runs) > 1 else None
        of_run = replace(_run_columns(run), run=number, label=labels[run.id])
        settings = {name: _setting(source, option) for name, option in columns.items()}
        yield from (asdict(line) | settings for line in _lines(source, of_run))


def write_jsonl(*sources: ExportSource) -> Iterable[bytes]:
    return json_lines(table_rows(sources))


def write_csv(*sources: ExportSource) -> Iterator[bytes]:
    yield csv_line([*Line.__struct_fields__, *_settings(sources)])
    yield from (csv_line(row.values()) for row in table_rows(sources))


def write_parquet(*sources: ExportSource) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    types = {
        field.name: (get_args(field.type) or [field.type])[0]
        for field in msgspec.structs.fields(Line)
    } | {name: cell_type(option) for name, option in _settings(sources).items()}
    kinds = {str: "string", int: "int64", float: "double", bool: "bool"}
    schema = pyarrow.schema((name, kinds[kind]) for name, kind in types.items())
    file, rows = io.BytesIO(), table_rows(sources)
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(rows, 2048)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    yield file.getvalue()


def _settings(sources: Iterable[ExportSource]) -> dict[str, Option]:
    return setting_columns(source.run.config.benchmark for source in sources)


def _setting(source: ExportSource, option: Option) -> object:
    """A setting's cell. None if it was not set, or belongs to another benchmark."""
    config = source.run.config
    if option.name not in config.__struct_fields__:
        is_own = option.name in setting_columns([config.benchmark])
        return config.variant.get(option.name, option.default) if is_own else None
    value = getattr(config, option.name)
    return _json(value or None) if isinstance(value, dict | tuple) else value


def _lines(exported: ExportSource, of_run: Line) -> Iterator[Line]:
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
        **{name: getattr(reply, name) for name in REPLY_COLUMNS},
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
        name=run.name,
        tags=json.dumps(run.tags, ensure_ascii=False),
        model=config.model if config.source in ("model", "imported") else "",
        until_solved=run.target.until_solved,
        language=config.language,
        settings=_json({name: settings[name] for name in settings if name not in _NOT_IN_SETTINGS}),
        price=_json(run.execution.price),
        shards=_json(run.target.shards or None),
        tests_changed=run.data.tests_changed,
        data_hash=run.data_hash,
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
