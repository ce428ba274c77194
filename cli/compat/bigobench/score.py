"""Step 3, the original's three post-processing scripts. Each makes a run of what it scores."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from upsolve.cli import flags
from upsolve.cli.compat import common
from upsolve.cli.compat.bigobench.profile import ARGUMENTS, LABELS, PROFILER, Program, profiles_of
from upsolve.cli.compat.common import option
from upsolve.cli.output import print_json, say
from upsolve.data.complexity import parse_class
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable
from upsolve.data.imported import ImportedRun
from upsolve.data.messages import assistant
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import Reply
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.bigo.generate import BigOGenerateProblem
from upsolve.engine.benchmarks.bigo.scorers import BASELINE
from upsolve.engine.formats.bigobench import (
    AXES,
    GENERATE,
    PREDICT,
    RANK,
    TASKS,
    Line,
    imported_run_of,
)
from upsolve.engine.formats.importer import import_run
from upsolve.engine.formats.reading import imported_attempt, only_row, overall_result
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.options import read_options
from upsolve.engine.scores.scorecards import benchmark_scores
from upsolve.store import Store, database_path

MAX_UNPACKED_BYTES = 4 << 30

_UNZIP = {"unzip_files": "zips are read as they are"}

_shared = flags.together(
    option("--test_set_file_path", None, "The test set. Default: the published one."),
    option(
        "--time_or_space", None, "Default: that of the results.", type=click.Choice(AXES, False)
    ),
    option("--at_k", 10, "The k to give beside 1.", type=click.IntRange(min=1)),
    option("--dump_dir", "./results", "Its postprocessed_results.json is added to."),
    option("--generate_baseline", False, f"For prediction: score always answering {BASELINE}."),
    common.ignored_options(_UNZIP, switches=list(_UNZIP)),
    common.location_flags,
    flags.declared("workers", "sandbox"),
    flags.as_json,
)
_labels = option(
    "--results_folder_or_file_path", None, "The zip, or a folder of them.", required=True
)


@click.command("bigobench.prediction", cls=common.Tool)
@option("--results_file_path", None, "Results of the first step.", required=True)
@_shared
def prediction(results_file_path: str, **given: Any) -> None:
    """BigO(Bench)'s official scores for prediction.

    \b
    upsolve compat bigobench.prediction --results_file_path results.jsonl
    """
    ignored = dict.fromkeys(("workers", "sandbox"), "no code is run")
    common.warn_ignored(
        ignored | {"at_k": "prediction is scored at k = 1, as in BigO(Bench) itself"}
    )
    path = Path(results_file_path).expanduser()
    imported_run = imported_run_of(read_rows(path), path)
    if imported_run.config.benchmark != PREDICT:
        raise UpsolveError(f"{path} holds programs.", "Profile them with bigobench.profile first.")
    _post_process(
        _baseline(imported_run) if given["generate_baseline"] else imported_run, path, given
    )


@click.command("bigobench.generation", cls=common.Tool)
@flags.together(_labels, _shared)
def generation(**given: Any) -> None:
    """BigO(Bench)'s official scores for generation.

    \b
    upsolve compat bigobench.generation --results_folder_or_file_path profiled
    """
    named = click.get_current_context().info_name != "bigobench"
    _score_programs(GENERATE if named else "", given)


@click.command("bigobench.ranking", cls=common.Tool)
@flags.together(_labels, _shared)
def ranking(**given: Any) -> None:
    """BigO(Bench)'s official scores for ranking.

    \b
    upsolve compat bigobench.ranking --results_folder_or_file_path profiled
    """
    _score_programs(RANK, given)


def _baseline(imported_run: ImportedRun) -> ImportedRun:
    reply = Reply(assistant(BASELINE), is_code=True)
    attempts = {
        problem.id: imported_attempt(
            1,
            reply,
            overall_result(Verdict.AC if _same(BASELINE, problem.categories[0]) else Verdict.WA),
        )
        for problem in imported_run.problems
    }
    return replace(
        imported_run,
        config=replace(imported_run.config, name="baseline"),
        samples=[
            replace(sample, attempts=[attempts[sample.problem]]) for sample in imported_run.samples
        ],
    )


def _same(one: str | None, other: str | None) -> bool:
    a, b = parse_class(one or ""), parse_class(other or "")
    return a is not None and b is not None and a.same_as(b)


class _Label(Struct):
    problem_name: str
    solution_id: str
    additional_data_from_input: dict[str, Any]
    time_complexity_inferred: str | None = None
    space_complexity_inferred: str | None = None
    time_curve_coefficient: float | None = None
    space_curve_coefficient: float | None = None
    profiler: str = ""


class _Arguments(Struct):
    path_to_jsonl_file: str = ""


def _score_programs(benchmark: str, given: dict[str, Any]) -> None:
    """Score profiled programs. An empty `benchmark` means the one that the results name."""
    baseline = "its baseline is the task complexity_generation/no_conditioning"
    common.warn_ignored({"generate_baseline": baseline})
    path = Path(given["results_folder_or_file_path"]).expanduser()
    # A line that was profiled twice counts as in the later zip.
    labels: dict[str, tuple[_Label, str]] = {}
    for row in _rows(path, LABELS):
        label = row.parse(_Label)
        labels[label.solution_id] = label, row.where
    if not labels:
        raise UpsolveError(f"{path} holds no {LABELS}.", "bigobench.profile writes it, in a zip.")
    rows = [
        Row(
            label.additional_data_from_input
            | {"problem_name": label.problem_name, "solution_id": id},
            where,
        )
        for id, (label, where) in labels.items()
    ]
    sources = (row.parse(_Arguments).path_to_jsonl_file for row in _rows(path, ARGUMENTS))
    imported_run = imported_run_of(rows, Path(next(sources, "") or path))
    if imported_run.config.benchmark == PREDICT:
        raise UpsolveError(
            f"{path} holds predictions, not programs.", "Score those with bigobench.prediction."
        )
    config = replace(imported_run.config, benchmark=benchmark or imported_run.config.benchmark)
    axis = str(config.variant["axis"])
    ranker = _Ranker(given, axis) if config.benchmark == RANK else None
    samples = []
    for sample, row, (label, _) in zip(imported_run.samples, rows, labels.values(), strict=True):
        line, (attempt,) = row.parse(Line), sample.attempts
        if line.pass_at_1:
            result = _complexity_result(label, line, axis)
            if ranker and result.verdict is Verdict.AC:
                result = ranker.ranked(result, sample.problem, label, line)
            attempt = imported_attempt(1, attempt.reply, result, line.solution_code or "")
        samples.append(replace(sample, attempts=[attempt]))
    _post_process(replace(imported_run, config=config, samples=samples), path, given)


def _complexity_result(label: _Label, line: Line, axis: str) -> Result:
    measured = getattr(label, f"{axis}_complexity_inferred")
    required = getattr(line, f"{axis}_complexity_synthetic_ground_truth")
    found, wanted = parse_class(measured or ""), parse_class(required)
    measures = {
        "measured": measured,
        "as_good": int(bool(found and wanted and found.at_most(wanted))),
    }
    return replace(
        overall_result(Verdict.AC if _same(measured, required) else Verdict.BIGO), measures=measures
    )


class _Ranker:
    """Places a program among the human solutions of its class."""

    def __init__(self, given: dict[str, Any], axis: str) -> None:
        self._given, self._axis = given, axis
        self._own: dict[str, float | None] = {}
        with RunBuilder(read_options(data=_test_set(given), axis=axis), dry=True) as builder:
            request = builder.request(RANK)
            self._benchmark = request.benchmark
            self._rows: dict[str, Any] = {
                problem.id: problem
                for problem in builder.read(self._benchmark, request.source).problems
            }

    def ranked(self, result: Result, id: str, label: _Label, line: Line) -> Result:
        row: BigOGenerateProblem | None = self._rows.get(id)
        if row is None or row.unsupported:
            raise UpsolveError(f"The test set has no coefficients for the row {id}.")
        coefficient = getattr(label, f"{self._axis}_curve_coefficient")
        if label.profiler == PROFILER and coefficient is not None:
            judged = line.upsolve.measures if line.upsolve else {}
            if judged.get("coefficient") == coefficient and "estimated_coefficient" in judged:
                coefficient = judged["estimated_coefficient"]
            else:
                own = self._own_coefficient(row)
                coefficient = (row.coefficient or 0) * coefficient / own if own else None
        if coefficient is None:
            return result
        percentile = row.percentile(coefficient)
        return replace(result, measures={**result.measures, "percentile": percentile})

    def _own_coefficient(self, row: BigOGenerateProblem) -> float | None:
        """Measure the row's own solution in our units. None if it gets another class here."""
        if row.id not in self._own:
            program = Program(
                solution_code=self._benchmark.cache.read(row.solutions[0].code).decode(),
                inputs_example=row.inputs_example,
                dataclass_code=row.dataclass_code,
            )
            (found,) = profiles_of([program], self._given)
            agrees = _same(getattr(found, self._axis), row.label)
            self._own[row.id] = getattr(found, f"{self._axis}_coefficient") if agrees else None
        return self._own[row.id]


def _rows(path: Path, name: str) -> Iterator[Row]:
    """Yield the rows of every file with this name under `path`, zipped or not."""
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.name == name:
            yield from read_rows(file)
        elif file.name != LABELS and (file == path or file.match("[!.]*.zip")):
            yield from _zipped_rows(file, name)


def _zipped_rows(path: Path, name: str) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            for member in (info for info in archive.infolist() if Path(info.filename).name == name):
                if member.file_size > MAX_UNPACKED_BYTES:
                    raise UpsolveError(
                        f"{path}: {name} is over {MAX_UNPACKED_BYTES >> 30} GiB unpacked."
                    )
                for row in read_rows(Path(archive.extract(member, folder))):
                    yield Row(row.fields, row.where.replace(folder, str(path)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UpsolveError(
            f"{path} is not a zip file, or is damaged or cut off midway: {error}."
        ) from error


def _test_set(given: dict[str, Any]) -> str | None:
    return given["data"] or given["test_set_file_path"] or None


def _post_process(imported_run: ImportedRun, source: Path, given: dict[str, Any]) -> None:
    both = {"test_set_file_path": "--data names the test set"} if given["data"] else {}
    common.warn_ignored(_UNZIP | common.NO_SERVER | both)
    benchmark, axis = imported_run.config.benchmark, imported_run.config.variant["axis"]
    if given["time_or_space"] not in (None, axis):
        raise UpsolveError(
            f"--time_or_space is {given['time_or_space']}, but {source} is about {axis}."
        )
    path = writable("--dump_dir", f"{given['dump_dir']}/postprocessed_results.json")
    before = only_row(path).fields if path.exists() else {}
    run, _, notices = import_run(
        imported_run, source, read_options(data=_test_set(given), db=given["db"])
    )
    with Store(database_path(given["db"])) as store:
        by_problem, _, notes = benchmark_scores(store, run)
    notices += notes[:1]
    names = _names(benchmark, str(axis), given["at_k"])
    task = next(name for name, task_benchmark in TASKS.items() if task_benchmark == benchmark)
    scores = {
        f"task/{task}/{axis}/{name}": 100 * fmean(by_problem[own_name].values())
        for name, own_name in names.items()
        if by_problem.get(own_name)
    }
    if lacking := [name for name, own_name in names.items() if not by_problem.get(own_name)]:
        notices.append(f"There are too few samples for {', '.join(lacking)}.")
    for notice in (*notices, f"These are the scores of run {run.id}."):
        say(notice)
    common.write_json(path, before | scores)
    if given["as_json"]:
        print_json(scores)
    else:
        print("\n".join(f"{name}: {score:.2f}" for name, score in scores.items()))


def _names(benchmark: str, axis: str, at_k: int) -> dict[str, str]:
    """Map the original's metric names to upsolve's."""
    if benchmark == PREDICT:
        return {f"{name}_at_1": f"{name}@1" for name in ("pass", "best", "all")}
    return {
        **{f"pass_at_{k}": f"tests_only@{k}" for k in (1, at_k)},
        **{f"{axis}_at_{k}": f"pass@{k}" for k in (1, at_k)},
        **{f"{name}_{axis}_at_1": f"{name}@1" for name in ("best", "all")},
        **({"coefficient_ranking_full": "percentile_estimate"} if benchmark == RANK else {}),
    }
