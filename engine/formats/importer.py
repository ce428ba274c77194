"""Makes a run of a file, with the marks that the file gives."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun
from upsolve.data.problems import Problem
from upsolve.data.runs import Run
from upsolve.data.text import count, storable
from upsolve.engine.benchmarks import benchmark_type
from upsolve.engine.benchmarks.base import benchmark_for
from upsolve.engine.config.options import Options
from upsolve.engine.formats import imported_samples
from upsolve.engine.runs.builder import RunBuilder
from upsolve.store import Store


class Imported(NamedTuple):
    run: Run
    is_new: bool
    notices: list[str]


def import_archive(archive: ImportedRun, path: Path, options: Options) -> Imported:
    """`options` may give the data, a name and the language. It judges nothing."""
    if not archive.samples:
        raise UpsolveError(f"{path} holds no answers.")
    kind, given = benchmark_type(archive.settings.benchmark), archive.settings
    defaults = replace(given, source="imported", language=given.language or kind.default_language)
    content = fingerprint([defaults.benchmark, archive.problems, archive.samples])
    settings = replace(options.settings(defaults), variant=given.variant, imported=content)
    with RunBuilder(options) as setup:
        plan = options.plan(archive.plan, settings.language, setup.cache)
        benchmark = benchmark_for(settings, plan.judging)
        data = setup.read(benchmark, plan) if plan.data else None
    known = imported_samples.matched(benchmark, archive.problems, data.problems) if data else {}
    if data and not known:
        raise UpsolveError(f"{plan.data} holds none of the problems of {path}.")
    lost = [it.id for it in archive.problems if data and it.id not in known]
    problems: list[Problem] = [
        replace(known[it.id], id=it.id)
        if it.id in known
        else imported_samples.blank(kind.problem_type, it)
        for it in archive.problems
    ]
    with Store(setup.db, create=True) as store, store.writing():
        # By content, since the model's name may have come from the file's.
        found = next((it for it in store.runs.all() if it.settings.imported == content), None)
        found = None if options.command.new else found
        label = settings.name or settings.model or storable(path.stem)
        run = found or store.runs.get(store.runs.create(settings, label))
        if not found or (data and not run.plan.data):
            store.runs.update(run, plan, data.hash if data else "")
            for position, problem in enumerate(problems):
                store.runs.enter(run.id, problem, position, fingerprint([problem, plan.judging]))
        for played in () if found else archive.samples:
            sample = store.samples.add_single(run.id, played.problem, played.number, "")
            imported_samples.write(store, sample, played)
        store.runs.group([run.id])
        run = store.runs.get(run.id)
    said = [f"{plan.data} lacks {count(len(lost), 'problem')}, such as {it}." for it in lost[:1]]
    return Imported(run, not found, said)
