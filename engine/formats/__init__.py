"""Runs as files: upsolve's own tables, and the formats of the tools that it replaces."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.files import write_file
from upsolve.data.imported import ImportedRun
from upsolve.data.readers.rows import read_rows
from upsolve.data.runs import Run
from upsolve.engine.benchmarks.registry import benchmark_name
from upsolve.engine.formats import (
    bigobench,
    ccb,
    cruxeval,
    evalplus,
    humaneval,
    icpc_eval,
    livecodebench,
    tables,
    wildcode,
)
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.spreadsheets import csv_header, find_header
from upsolve.engine.formats.writing import ExportSource
from upsolve.engine.scores.scorecards import caveats_of, judge_configs_of
from upsolve.store import Store

# A file is taken for the first format that recognises it, so the looser tests come last.
FORMATS = {
    format.name: format
    for format in (
        tables.JSONL,
        tables.CSV,
        tables.PARQUET,
        icpc_eval.RESULTS,
        ccb.LOG,
        livecodebench.RESULTS,
        evalplus.RESULTS,
        wildcode.RESULTS,
        cruxeval.SCORED,
        bigobench.RESULTS,
        humaneval.RESULTS,
        evalplus.SAMPLES,
        humaneval.SAMPLES,
        wildcode.SAMPLES,
        cruxeval.GENERATIONS,
    )
}


def format_named(name: str) -> Format:
    name = name.strip().lower().replace("_", "-").replace("bigcodebench", "wildcode")
    if name not in FORMATS:
        raise UpsolveError(
            f"There is no format called {name!r}.", f"Choose from {', '.join(FORMATS)}."
        )
    return FORMATS[name]


def formats_for(run: Run) -> list[Format]:
    """List the formats that can hold a run."""
    benchmark = run.config.benchmark
    return [
        format
        for format in FORMATS.values()
        if not format.benchmarks or benchmark in format.benchmarks
    ]


def export(store: Store, run: Run, format: str, path: Path, *, synced: bool = False) -> int:
    """Write a run atomically. Returns how many samples the format had no way to hold."""
    chosen, fitting = format_named(format), formats_for(run)
    if chosen not in fitting:
        raise UpsolveError(
            f"The format {chosen.name} cannot hold a run of {run.config.benchmark}.",
            f"Choose from {', '.join(other.name for other in fitting)}.",
        )
    if path.resolve() == store.path.resolve():
        raise UpsolveError(f"{path} is the database itself.")
    exported = ExportSource(store, run, synced=synced)
    write_file(path, chosen.write(exported))
    return exported.left_out


def export_runs(
    store: Store, runs: Sequence[Run], format: str | None, path: Path
) -> tuple[str, int]:
    """Write runs. Returns the format, which the path may imply, and the samples left out."""
    if not format and path.suffix[1:].lower() not in tables.WRITERS:
        names = tables.WRITERS if len(runs) > 1 else [known.name for known in formats_for(runs[0])]
        raise UpsolveError(f"Give --format with one of: {', '.join(names)}.")
    name = format_named(format or path.suffix[1:]).name
    if len(runs) == 1:
        return name, export(store, runs[0], name, path)
    if name not in tables.WRITERS:
        ids = ", ".join(str(run.id) for run in runs)
        raise UpsolveError(
            f"The format {name} holds one run. Name one of the runs {ids}.",
            f"For several runs, choose from {', '.join(tables.WRITERS)}.",
        )
    write_file(path, tables.WRITERS[name](*(ExportSource(store, run) for run in runs)))
    return name, 0


def caveats_left_out(store: Store, run: Run, format: str) -> list[str]:
    """List the run's caveats that a format loses. Only upsolve's own tables record them."""
    is_own_table = not format_named(format).benchmarks
    return [] if is_own_table else list(caveats_of(run, judge_configs_of(store, run)))


def recognise(path: Path) -> Format:
    """Detect a file's format from its content, whatever its name."""
    if path.is_dir() and any(path.glob("*/*.py")):
        if any(entry.name.lower().startswith("mbpp") for entry in path.iterdir()):
            return evalplus.SAMPLES
        named = any(entry.name.lower().startswith("humaneval") for entry in path.iterdir())
        return humaneval.SAMPLES if named else wildcode.SAMPLES
    try:
        first = next(read_rows(path))
    except UpsolveError:
        if tables.CSV.recognises(csv_header(path)) or find_header(path, tables.KEY_COLUMNS):
            return tables.CSV
        if path.suffix.lower() == ".csv" and csv_header(path).fields:
            raise UpsolveError(
                f"{path}, line 1: these are not the columns of an export.",
                "The first line must name them, with benchmark, problem and sample among them.",
            ) from None
        raise
    if found := next((format for format in FORMATS.values() if format.recognises(first)), None):
        return found
    hint = " For answers, use `upsolve judge`." if first.has("problem") else ""
    raise UpsolveError(
        f"{first.where}: these are not results in a known format.",
        f"The formats are {', '.join(FORMATS)}.{hint}",
    )


def read_runs(path: Path, format: str = "", benchmark: str = "") -> list[ImportedRun]:
    """Read a file's runs. Only upsolve's own tables can hold more than one."""
    chosen = format_named(format) if format else recognise(path)
    is_table = chosen.name in tables.WRITERS
    runs = tables.read_table(path, chosen.name) if is_table else [chosen.read(path)]
    return [_of_benchmark(run, benchmark, chosen, path) for run in runs]


def _of_benchmark(
    imported_run: ImportedRun, benchmark: str, chosen: Format, path: Path
) -> ImportedRun:
    name = benchmark_name(benchmark or imported_run.config.benchmark)
    if name not in (*chosen.benchmarks, imported_run.config.benchmark):
        raise UpsolveError(f"{path} holds a run of {imported_run.config.benchmark}, not of {name}.")
    return replace(imported_run, config=replace(imported_run.config, benchmark=name))


def read_if_started(path: Path, format: str) -> ImportedRun | None:
    """Read a file to continue from. Return None if it is missing or empty."""
    if not path.exists() or (not path.is_dir() and not path.stat().st_size):
        return None
    try:
        return read_runs(path, format)[0]
    except UpsolveError as error:
        raise UpsolveError(
            error.message, "The file was left as it is. Fix it, or move it away to start afresh."
        ) from error
