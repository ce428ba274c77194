"""The Python API's commands. They return plain dictionaries with the keys that `--json` prints."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from upsolve.data.files import write_json_lines
from upsolve.engine.api import profiling
from upsolve.engine.api.correctness import check_correctness as check_correctness
from upsolve.engine.api.database import Database as Database
from upsolve.engine.api.plain import File, Runs, listed, one_or_all, plain, results_path
from upsolve.engine.benchmarks.registry import benchmark_or_plugin
from upsolve.engine.formats import read_runs
from upsolve.engine.formats.importer import import_runs
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs import merge as merging
from upsolve.engine.runs.answers import start_check, start_judge
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import start_runs
from upsolve.engine.runs.forecast import forecast, forecast_fields
from upsolve.engine.runs.options import read_options
from upsolve.engine.runs.resume import resume_runs
from upsolve.engine.runs.saved import jobs_of, load_saved_run
from upsolve.engine.views import summaries
from upsolve.store import Store, database_path

_log = logging.getLogger(__name__)


def run(
    benchmark: File, data: File | None = None, model: str | Sequence[str] = (), **options: Any
) -> dict[str, Any]:
    """As `upsolve run`. Options are its flags, with `_` for `-`. The same call again continues."""
    name, given = str(benchmark), {"data": data, **options}
    given |= {"models": tuple(listed(model))} if model else {}
    dry = given.pop("dry_run", False)
    saved = load_saved_run(Path(name).expanduser()) if name.lower().endswith(".toml") else None
    for key in ("db", "results") if saved else ():
        given[key] = given.get(key) or (saved and saved.shared.get(key))

    def jobs(given: dict[str, Any]) -> list[tuple[str, Any]]:
        return (
            jobs_of(saved, given) if saved else [(benchmark_or_plugin(name), read_options(**given))]
        )

    if not dry:
        return _finish(lambda given: start_runs(jobs(given)), given)
    forecasts, notices = forecast(jobs(given | {"results": None}))
    _warn(notices)
    return plain(forecast_fields(forecasts))


def judge(
    benchmark: File, data: File | None = None, answers: File | None = None, **options: Any
) -> dict[str, Any]:
    """As `upsolve judge`."""
    name, options = (
        benchmark_or_plugin(str(benchmark)),
        options | {"data": data, "answers": answers},
    )
    return _finish(lambda given: start_judge(name, read_options(**given)), options)


def check(benchmark: File, data: File | None = None, **options: Any) -> dict[str, Any]:
    """As `upsolve check`."""
    name, options = benchmark_or_plugin(str(benchmark)), options | {"data": data}
    return _finish(lambda given: start_check(name, read_options(**given)), options)


def resume(runs: Runs = (), **options: Any) -> dict[str, Any]:
    """As `upsolve resume`."""
    return _finish(lambda given: resume_runs(listed(runs), read_options(**given)), options)


def rejudge(runs: Runs = (), **options: Any) -> dict[str, Any]:
    """As `upsolve rejudge`."""
    return _finish(
        lambda given: resume_runs(listed(runs), read_options(**given), rejudge=True),
        options,
        changes=True,
    )


def cancel(runs: Runs = (), **options: Any) -> dict[str, Any]:
    """As `upsolve cancel`, for runs that are not live."""
    return _finish(
        lambda given: resume_runs(listed(runs), read_options(**given), cancel=True), options
    )


def import_results(
    file: File, format: str = "", benchmark: str = "", **options: Any
) -> dict[str, Any]:
    """As `upsolve import`."""
    path, db = Path(file).expanduser(), database_path(options.get("db"))
    results = results_path(options.pop("results", None), db, path)
    given = read_options(**options)  # first, as it loads the plug-in that the file may need
    imported = import_runs(read_runs(path, format, benchmark), path, given)
    _warn([notice for made in imported for notice in made.notices])
    return _summaries(db, [made.run.id for made in imported], results)


def merge(
    sources: Sequence[File], db: File | None = None, results: File | None = None
) -> dict[str, Any]:
    """As `upsolve merge`."""
    paths, out = [Path(source).expanduser() for source in listed(sources)], database_path(db)
    results = results_path(results, out, *paths)
    merged = merging.merge(paths, out)
    _warn(merged.notices)
    return _summaries(out, merged.runs, results)


def fetch(benchmark: File, data: str | None = None, **options: Any) -> dict[str, Any]:
    """As `upsolve fetch`."""
    with RunBuilder(read_options(data=data, **options), dry=True) as builder:
        return builder.fetch(str(benchmark))


def profile(program: File, input: File | Sequence[File] = (), **options: Any) -> dict[str, Any]:
    """As `upsolve profile`."""
    return plain(profiling.profile(program, input, **options))


def open_store(db: File | None = None) -> Database:
    """Open an existing database: `db`, else $UPSOLVE_DB, else ./upsolve.db."""
    return Database(Store(database_path(db)))


def _finish(
    start: Callable[[dict[str, Any]], Runner], given: dict[str, Any], *, changes: bool = False
) -> dict[str, Any]:
    inputs = database_path(given.get("db")), given.get("data"), given.get("answers")
    results = results_path(given.pop("results", None), *inputs)
    runner = start(given)
    _warn(runner.notices)
    runner.start()
    interruption = None
    while True:
        try:
            runner.wait()
            break
        except KeyboardInterrupt as error:  # as on the command line: the first one waits
            runner.stop(now=interruption is not None)
            interruption = error
    runner.check()
    if interruption:
        raise interruption
    return _summaries(runner.db, runner.runs, results, runner.since if changes else None)


def _summaries(
    db: Path, ids: Sequence[int], results: Path | None, rejudged_since: int | None = None
) -> dict[str, Any]:
    with Store(db) as store:
        runs = [store.runs.get(run) for run in ids]
        if results:
            write_json_lines(
                results, (line for run in runs for line in summaries.result_lines(store, run))
            )
        return one_or_all([summaries.final_summary(store, run, rejudged_since) for run in runs])


def _warn(notices: Sequence[str]) -> None:
    for notice in notices:
        _log.warning(notice)
