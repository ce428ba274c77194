"""upsolve's own table, with a row for each attempt: as JSON Lines, CSV or Parquet."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from upsolve.data.errors import UpsolveError
from upsolve.data.imported import IMPORTED, ImportedRun, ImportedSample
from upsolve.data.problems import Problem
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import Attempt, JudgeConfig, Judgement, Plan, Reply, RunConfig, Sample
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks import benchmark_name, variant_of
from upsolve.engine.benchmarks.base import benchmark_for
from upsolve.engine.formats.records import ExportSource, Format, json_lines
from upsolve.engine.formats.spreadsheets import csv_line, read_csv


class Line(Struct, kw_only=True):
    """A sample that has a fault, or no reply yet, gets a row with no `attempt`."""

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


_REPLY = ("reasoning", "finish", "final", "input_tokens", "output_tokens", "seconds")


def _lines(ledger: ExportSource) -> Iterator[Line]:
    for sample in ledger.samples():
        head = _head(ledger, sample)
        for attempt in ledger.attempts(sample):
            reply, judgement = attempt.reply, attempt.judgement
            yield replace(
                _with_result(head, judgement.result) if judgement else head,
                **{name: getattr(reply, name) for name in _REPLY},
                attempt=attempt.number,
                language=(judgement or reply).language or head.language,
                prompt=attempt.prompt,
                reply=reply.text,
                is_code=bool(reply.is_code),
                code=ledger.code(sample, attempt),
                feedback=judgement.feedback if judgement else "",
            )
        if sample.fault:
            yield _with_result(
                head, Result(sample.fault, ledger.store.attempts.fault_reason(sample))
            )
        elif not sample.verdicts:
            yield head


def _head(ledger: ExportSource, sample: Sample) -> Line:
    run, problem = ledger.run, ledger.problem(sample.problem)
    return Line(
        benchmark=run.settings.benchmark,
        variant=json.dumps(run.settings.variant, sort_keys=True),
        name=run.label,
        model=run.settings.model if run.settings.source in ("model", "imported") else "",
        problem=problem.id,
        title=problem.title,
        categories=json.dumps(problem.categories, ensure_ascii=False),
        difficulty=problem.difficulty,
        date=problem.date,
        sample=sample.number,
        attempts_allowed=sample.allowed,
        until_solved=run.plan.until_solved,
        closed=sample.closed,
        language=run.settings.language,
    )


def _with_result(line: Line, result: Result) -> Line:
    return replace(
        line,
        verdict=result.verdict.value,
        passed=result.passed,
        total=result.total,
        cpu_s=float(result.cpu_s),
        memory_mb=float(result.memory_mb),
        result=msgspec.json.encode(result).decode(),
    )


def _archive(rows: Iterable[Row], path: Path) -> ImportedRun:
    problems: dict[str, Problem] = {}
    samples: dict[tuple[str, int], ImportedSample] = {}
    first = None
    for row in rows:
        line = row.parse(Line)
        try:
            if first is None:
                first, settings = line, _settings(line)
                benchmark = benchmark_for(settings, JudgeConfig())
            if (line.benchmark, line.name) != (first.benchmark, first.name):
                raise ValueError("the row belongs to another run than the first row does")
            if line.problem not in problems:
                problems[line.problem] = _problem(line)
                benchmark.check_imported(problems[line.problem])
            key = line.problem, line.sample
            samples[key] = _extended(samples.get(key) or ImportedSample(*key, []), line)
        except (ValueError, UpsolveError) as error:
            raise UpsolveError(f"{row.where}: {str(error).rstrip('.')}.") from error
    if first is None:
        raise UpsolveError(f"{path} is empty: it holds no rows.")
    plan = Plan(
        samples=max(number for _, number in samples) + 1,
        attempts=min(it.allowed for it in samples.values()),
        until_solved=first.until_solved,
    )
    return ImportedRun(
        settings=settings, plan=plan, problems=[*problems.values()], samples=[*samples.values()]
    )


def _settings(line: Line) -> RunConfig:
    name = benchmark_name(line.benchmark)
    variant = msgspec.json.decode(line.variant or "{}", type=dict[str, str | bool])
    return RunConfig(
        benchmark=name,
        variant=variant_of(name, variant),
        model=line.model,
        name=line.name,
        language=line.language,
    )


def _problem(line: Line) -> Problem:
    categories = msgspec.json.decode(line.categories or "[]", type=tuple[str, ...])
    return Problem(
        id=line.problem,
        title=line.title or line.problem,
        statement="",
        categories=categories,
        difficulty=line.difficulty,
        date=line.date,
    )


def _extended(sample: ImportedSample, line: Line) -> ImportedSample:
    result = msgspec.json.decode(line.result, type=Result) if line.result else None
    if line.verdict:  # the column is what people read, and perhaps correct
        verdict = Verdict(line.verdict.strip().upper())
        result = replace(result, verdict=verdict) if result else Result(verdict)
    if line.sample < 0 or line.attempts_allowed < 1:
        raise ValueError("`sample` counts from 0, and `attempts_allowed` from 1")
    sample = replace(sample, allowed=line.attempts_allowed, closed=line.closed)
    if line.attempt is None:
        if result and not result.verdict.is_fault:
            raise ValueError(f"a row with the verdict {result.verdict} needs its `attempt`")
        return replace(sample, fault=result)
    if line.attempt != len(sample.attempts) + 1:
        raise ValueError(f"expected attempt {len(sample.attempts) + 1}, not {line.attempt}")
    reply = Reply(
        text=line.reply,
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
            judge=IMPORTED,
        )
    sample.attempts.append(Attempt(line.attempt, line.prompt, reply, judgement))
    return sample


def _write_csv(ledger: ExportSource) -> Iterator[bytes]:
    return map(csv_line, chain([Line.__struct_fields__], map(astuple, _lines(ledger))))


def _write_parquet(ledger: ExportSource) -> Iterator[bytes]:
    import pyarrow
    import pyarrow.parquet

    kinds = {str: "string", int: "int64", float: "double", bool: "bool"}
    schema = pyarrow.schema(
        (field.name, kinds[(get_args(field.type) or [field.type])[0]])
        for field in msgspec.structs.fields(Line)
    )
    file, lines = io.BytesIO(), map(asdict, _lines(ledger))
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(lines, 2048)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))
    yield file.getvalue()


JSONL: Format = Format(
    "jsonl",
    "JSON Lines, a row for each attempt",
    ".jsonl",
    (),
    lambda ledger: json_lines(map(asdict, _lines(ledger))),
    lambda row: row.has("benchmark", "problem", "sample"),
    lambda path: _archive(read_rows(path), path),
)
PARQUET = JSONL._replace(
    name="parquet", title="Parquet, a row for each attempt", suffix=".parquet", write=_write_parquet
)
CSV = JSONL._replace(
    name="csv",
    title="CSV, a row for each attempt",
    suffix=".csv",
    write=_write_csv,
    read=lambda path: _archive(read_csv(path), path),
)
