"""Reads the runs of a table."""

from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from upsolve.data.cache import fingerprint
from upsolve.data.config import JudgeConfig, Price, RunConfig, RunTarget, Variant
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
from upsolve.engine.formats.tables import agent_rows
from upsolve.engine.formats.tables.columns import (
    REPLY_COLUMNS,
    Line,
    cell_type,
    decode_cell,
    setting_columns,
)
from upsolve.engine.runs.housekeeping import checked_tags
from upsolve.engine.runs.matching import STATEMENT_HASH

_RANGES = {
    **dict.fromkeys(("sample", "turns_allowed"), (0, 10**9)),
    "attempts_allowed": (1, 10**9),
    **dict.fromkeys(("input_tokens", "output_tokens", "cached_tokens"), (0, 10**12)),
    **dict.fromkeys(("cost", "max_score"), (0, 10**12)),
    **dict.fromkeys(("score", "seconds"), (-(10**12), 10**12)),
}
_JSON_SETTINGS = "extra_body", "stop"
_RUN_COLUMNS = attrgetter("run", "benchmark", "variant", "name", "model", "data_hash", "settings")


def read_runs(rows: Iterable[Row], path: Path) -> list[ImportedRun]:
    """Rows belong to one run if they agree on its number, names, data and settings."""
    columns = setting_columns(benchmark_specs())
    fields = [(name, cell_type(option) | None, None) for name, option in columns.items()]
    cells = msgspec.defstruct("Settings", fields)
    readers: dict[object, _RunReader] = {}
    for row in rows:
        line, settings = row.parse(Line), astuple(row.parse(cells))
        line.benchmark = line.benchmark.strip().lower()  # another spelling must not split a run
        key = _RUN_COLUMNS(line), settings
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
    # Only a label that differs from the automatic one counts as a rename.
    usual = labels_of([Subject(n, run.config.name, run.config) for n, run in enumerate(runs)])
    return [replace(run, label="") if run.label == usual[n] else run for n, run in enumerate(runs)]


def _given(cells: Iterable[tuple[Option, Any]]) -> dict[str, Any]:
    return {
        option.name: decode_cell(option.name, value, Any)
        if option.name in _JSON_SETTINGS
        else value
        for option, value in cells
        if value not in (None, "")
    }


class _RunReader:
    def __init__(self, first: Line, settings: dict[str, Any]) -> None:
        self._first, self._config = first, _config(first, settings)
        self._price = decode_cell("price", first.price, Price)
        self._shards = decode_cell("shards", first.shards, tuple[Shard, ...]) or ()
        self._tags = checked_tags(decode_cell("tags", first.tags, tuple[str, ...]) or ())
        self._benchmark = benchmark_for(self._config, JudgeConfig())
        self._problems: dict[str, Problem] = {}
        self._samples: dict[tuple[str, int], ImportedSample] = {}
        self._judge_options: dict[str, None] = {}  # in order of first use

    def add(self, line: Line) -> None:
        _check_numbers(line)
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
            judge_config=decode_cell("judge_options", recorded[0], JudgeConfig)
            if recorded
            else None,
            price=self._price,
            tests_changed=first.tests_changed,
            data_hash=first.data_hash,
            provenance=fingerprint([first.settings, recorded]) if first.settings else "",
            label=first.label,
            tags=self._tags,
        )


def _config(line: Line, given: dict[str, Any]) -> RunConfig:
    """`given` is from the settings' own columns, which people may have corrected."""
    try:
        name = benchmark_name(line.benchmark)
    except UpsolveError as error:
        raise UpsolveError(f"{error.message} For one of your own, give --plugin FILE.py") from error
    variant = decode_cell("variant", line.variant, Variant) or {}
    own = [option for option in spec_of(name).declarations if option.lifetime is Lifetime.IDENTITY]
    columns = {
        "benchmark": name,
        "variant": variant_of(own, variant | given),
        "model": line.model,
        "name": line.name,
    }
    settings = decode_cell("settings", line.settings, dict[str, Any]) or {}
    settings |= {name: given[name] for name in given if name in RunConfig.__struct_fields__}
    return msgspec.convert({"language": line.language} | settings | columns, RunConfig)


def _problem(line: Line) -> Problem:
    return Problem(
        id=line.problem,
        title=line.title or line.problem,
        statement="",
        categories=decode_cell("categories", line.categories, tuple[str, ...]) or (),
        difficulty=line.difficulty,
        date=line.date,
        max_score=line.max_score,
        origin={STATEMENT_HASH: line.statement_hash} if line.statement_hash else {},
    )


def _check_numbers(line: Line) -> None:
    for name, (least, most) in _RANGES.items():
        if (value := getattr(line, name)) is not None and not least <= value <= most:
            raise ValueError(f"`{name}` must be from {least} to {most:,}, not {value}")
    if line.max_score == 0:
        raise ValueError("`max_score` cannot be 0. Leave it empty for a problem without points")


def _result(line: Line) -> Result | None:
    """The `verdict` and `score` columns win over `result`, since people may correct them."""
    result: Result | None = decode_cell("result", line.result, Result)
    if word := (line.verdict or "").strip().upper():
        if word not in Verdict.__members__:
            raise ValueError(f"`verdict` is one of {', '.join(Verdict)}, not {word[:40]!r}")
        result = replace(result, verdict=Verdict(word)) if result else Result(Verdict(word))
    if result and line.score is not None and line.score != (result.score or 0):
        result = replace(result, score=line.score, subtasks=())
    return result


def _extended(sample: ImportedSample, line: Line) -> ImportedSample:
    """The sample with the row's attempt or fault added."""
    result = _result(line)
    sample = replace(sample, allowed=line.attempts_allowed, closed=line.closed)
    if line.attempt is None:
        if result and sample.max_turns and result.verdict is Verdict.NOCODE:
            return sample  # that follows from its turns
        if result and not result.verdict.is_fault:
            raise ValueError(f"a row with the verdict {result.verdict} needs its `attempt`")
        return replace(sample, fault=result)
    if line.attempt != len(sample.attempts) + 1:
        raise ValueError(
            f"expected attempt {len(sample.attempts) + 1} of sample {line.sample} of"
            f" {line.problem}, not {line.attempt}. Each sample's rows must be in order, once each"
        )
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
            config=decode_cell("judge_options", line.judge_options, JudgeConfig),
        )
    sample.attempts.append(Attempt(line.attempt, line.prompt, reply, judgement))
    return sample
