"""Makes a run of a file, with the verdicts that the file gives."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from upsolve.data.config import DataSource, ExecutionOptions, JudgeConfig, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.identity import import_hash, judge_hash
from upsolve.data.imported import ImportedRun
from upsolve.data.problems import Problem
from upsolve.data.runs import Run
from upsolve.data.text import count, storable
from upsolve.data.tool_files import ToolFiles
from upsolve.engine.benchmarks.registry import benchmark_type, spec_of
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.formats import imported_samples
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.housekeeping import checked_tags
from upsolve.engine.runs.matching import is_reworded, match_problems, placeholder, statement_hash
from upsolve.store import Store


class Imported(NamedTuple):
    run: Run
    is_new: bool
    notices: list[str]


def import_runs(runs: Sequence[ImportedRun], path: Path, options: Options) -> list[Imported]:
    if options.has("data") and len({run.config.benchmark for run in runs}) > 1:
        raise UpsolveError(
            f"{path} holds runs of several benchmarks, so one --data cannot fit them.",
            "Leave out --data, and give each benchmark's data to `upsolve rejudge`.",
        )
    imported: list[Imported] = []
    for run in runs:
        imported.append(import_run(run, path, options, [earlier.run.id for earlier in imported]))
    return imported


def import_run(
    imported_run: ImportedRun, path: Path, options: Options, siblings: Sequence[int] = ()
) -> Imported:
    """Store an imported run, judging nothing. `options` may give data, a name and a language.

    `siblings` are the runs that the same file has already made.
    """
    if not imported_run.samples:
        raise UpsolveError(f"{path} holds no answers.")
    benchmark_class, given = benchmark_type(imported_run.config.benchmark), imported_run.config
    defaults = replace(
        given, source="imported", language=given.language or benchmark_class.default_language
    )
    config = replace(options.run_config(defaults), imported=import_hash(imported_run))
    with RunBuilder(options) as builder:
        own = spec_of(config.benchmark).declarations
        judge_config = options.judge_config(
            _safe_judge_config(imported_run), config.language, builder.cache, own
        )
        source = options.data(
            DataSource(size=imported_run.data_size, tests_changed=imported_run.tests_changed)
        )
        benchmark = benchmark_for(config, judge_config)
        data = builder.read(benchmark, source) if source.location else None
    asked = {problem.id: statement_hash(problem) for problem in imported_run.problems}
    data = data.as_released() if data and data.was_sent_as_released(asked) else data
    known = match_problems(benchmark, imported_run.problems, data.problems) if data else {}
    if data and not known:
        raise UpsolveError(f"{source.location} holds none of the problems of {path}.")
    missing = [problem.id for problem in imported_run.problems if data and problem.id not in known]
    reworded = [
        problem.id
        for problem in imported_run.problems
        if problem.id in known and is_reworded(problem, known[problem.id])
    ]
    known = {id: problem for id, problem in known.items() if id not in reworded}
    problems: list[Problem] = [
        replace(known[problem.id], id=problem.id)
        if problem.id in known
        else placeholder(benchmark_class.problem_type, problem)
        for problem in imported_run.problems
    ]
    with Store(builder.db, create=True) as store, store.writing():
        same = (
            run
            for run in store.runs.all()
            if run.id not in siblings and _is_same(run.config, config, imported_run)
        )
        found = None if options.command.new else next(same, None)
        run = found or store.runs.create(config, config.name or config.model or storable(path.stem))
        if not found or (data and not run.data.location):
            store.runs.update(
                replace(
                    run,
                    target=imported_run.target,
                    data=source,
                    execution=ExecutionOptions(price=imported_run.price),
                    judge_config=judge_config,
                    data_hash=data.hash if data else imported_run.data_hash,
                )
            )
            for position, problem in enumerate(problems):
                store.problems.put(run.id, problem, position, judge_hash(problem, judge_config))
        if not found:
            _add_samples(store, run.id, imported_run)
            store.runs.rename(run.id, "" if options.has("name") else imported_run.label)
        store.runs.tag(run.id, checked_tags([*imported_run.tags, *options.command.tags]))
        store.runs.set_latest([*siblings, run.id])
        run = store.runs.get(run.id)
    notices = builder.notices + [
        f"{source.location} {change} {count(len(ids), 'problem')}, such as {ids[0]}."
        for ids, change in ((missing, "lacks"), (reworded, "has another statement for"))
        if ids
    ]
    return Imported(run, not found, notices)


def _is_same(stored: RunConfig, config: RunConfig, imported_run: ImportedRun) -> bool:
    """Whether a stored run was imported from the same content.

    Settings count only if the file records them. Otherwise they were guessed from its name.
    """
    if imported_run.provenance:
        return replace(stored, name="") == replace(config, name="")
    return stored.imported == config.imported


def _safe_judge_config(imported_run: ImportedRun) -> JudgeConfig:
    """The file's judge options as defaults for `rejudge`. A file never chooses what runs here."""
    return replace(
        imported_run.judge_config or JudgeConfig(), sandbox="auto", toolchains={}, testlib=""
    )


def _add_samples(store: Store, run: int, imported_run: ImportedRun) -> None:
    if imported_run.header:
        store.tool_files.put(run, ToolFiles(header=imported_run.header))
    for imported in imported_run.samples:
        sample = store.samples.add_single(run, imported.problem, imported.number, "")
        imported_samples.store_sample(store, sample, imported)
