"""Reads the runs of a table."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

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
from upsolve.data.labels import Subject, labels_of
from upsolve.data.messages import assistant
from upsolve.data.option import Lifetime, Option
from upsolve.data.problems import Problem
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Attempt, Judgement, Reply
from upsolve.data.shards import Shard
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.registry import benchmark_name, benchmark_specs, spec_of
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.config.options import variant_of
from upsolve.engine.formats import agent_rows
from upsolve.engine.formats.tables.columns import (
    REPLY_COLUMNS,
    Line,
    cell_type,
    setting_columns,
)
from upsolve.engine.runs.housekeeping import checked_tags
from upsolve.engine.runs.matching import STATEMENT_HASH


def read_runs(rows: Iterable[Row], path: Path) -> list[ImportedRun]:
    """Rows belong to one run if they agree on its number, benchmark, name, model and settings."""
    columns = setting_columns(benchmark_specs())
    fields = [(name, cell_type(option) | None, None) for name, option in columns.items()]
    cells = msgspec.defstruct("Settings", fields)
    readers: dict[object, _RunReader] = {}
    for row in rows:
        line, settings = row.parse(Line), astuple(row.parse(cells))
        key = line.run, line.benchmark, line.variant, line.name, line.model, line.settings, settings
        try:
            if key not in readers:
                readers[key] = _RunReader(
                    line, _given(zip(columns.values(), settings, strict=True))
                )
            readers[key].add(line)
        except (ValueError, UpsolveError) as error:
            raise UpsolveError(f"{row.where}: {str(error).rstrip('.')}.") from error
    if not readers:
        raise UpsolveError(f"{path} is empty: it holds no rows.")
    try:
        runs = [reader.run() for reader in readers.values()]
    except ValueError as error:
        raise UpsolveError(f"{path}: {error}.") from error
    # A label that would come about by itself stays free to change with the run's neighbours.
    usual = labels_of([Subject(n, run.config.name, run.config) for n, run in enumerate(runs)])
    return [replace(run, label="") if run.label == usual[n] else run for n, run in enumerate(runs)]


def _given(cells: Iterable[tuple[Option, Any]]) -> dict[str, Any]:
    return {
        option.name: _decoded(value, Any) if option.name in ("extra_body", "stop") else value
        for option, value in cells
        if value not in (None, "")
    }


class _RunReader:
    def __init__(self, first: Line, settings: dict[str, Any]) -> None:
        self._first, self._config = first, _config(first, settings)
        self._price = _decoded(first.price, Price)
        self._shards = _decoded(first.shards, tuple[Shard, ...]) or ()
        self._tags = checked_tags(_decoded(first.tags, tuple[str, ...]) or ())
        self._benchmark = benchmark_for(self._config, JudgeConfig())
        self._problems: dict[str, Problem] = {}
        self._samples: dict[tuple[str, int], ImportedSample] = {}
        self._judge_options: dict[str, None] = {}  # in order of first use

    def add(self, line: Line) -> None:
        if line.problem not in self._problems:
            self._problems[line.problem] = _problem(line)
            self._benchmark.answer_files.check_imported(self._problems[line.problem])
        self._judge_options.setdefault(line.judge_options)
        key = line.problem, line.sample
        sample = self._samples.get(key) or ImportedSample(*key, [])
        if self._config.agent:
            sample = agent_rows.with_turns(sample, line.conversation, line.turns_allowed)
        self._samples[key] = _extended(sample, line)

    def run(self) -> ImportedRun:
        first, samples = self._first, list(self._samples.values())
        for sample in samples if self._config.agent else ():
            agent_rows.check_attempts(sample)
        recorded = list(filter(None, self._judge_options))
        return ImportedRun(
            config=self._config,
            target=RunTarget(
                turns=max(sample.max_turns for sample in samples) or RunTarget().turns,
                samples=max(sample.number for sample in samples) + 1,
                attempts=max(sample.allowed for sample in samples),
                until_solved=first.until_solved,
                shards=self._shards,
            ),
            problems=list(self._problems.values()),
            samples=samples,
            judge_config=_decoded(recorded[0], JudgeConfig) if recorded else None,
            price=self._price,
            tests_changed=first.tests_changed,
            provenance=fingerprint([first.settings, recorded]) if first.settings else "",
            label=first.label,
            tags=self._tags,
        )


def _decoded(text: str, kind: Any) -> Any:
    return msgspec.json.decode(text, type=kind) if text else None


def _config(line: Line, given: dict[str, Any]) -> RunConfig:
    """`given` is from the settings' own columns, which people may have corrected."""
    try:
        name = benchmark_name(line.benchmark)
    except UpsolveError as error:
        raise UpsolveError(f"{error.message} For one of your own, give --plugin FILE.py") from error
    variant = _decoded(line.variant, Variant) or {}
    own = [option for option in spec_of(name).declarations if option.lifetime is Lifetime.IDENTITY]
    columns = {
        "benchmark": name,
        "variant": variant_of(own, variant | given),
        "model": line.model,
        "name": line.name,
    }
    settings = _decoded(line.settings, dict[str, Any]) or {}
    settings |= {name: given[name] for name in given if name in RunConfig.__struct_fields__}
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
        **{name: getattr(line, name) for name in REPLY_COLUMNS},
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
