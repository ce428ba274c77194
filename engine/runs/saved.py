"""Turns a saved run into jobs: one for each model, benchmark and point of its grid."""

import itertools
import os
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.option import Option
from upsolve.engine import models
from upsolve.engine.benchmarks.registry import (
    all_options,
    benchmark_name,
    is_plugin_file,
    load_plugin,
    spec_of,
)
from upsolve.engine.config.options import Options
from upsolve.engine.config.saved import OUTPUT_KEYS, SavedRun, Table, beside, read_saved_run
from upsolve.engine.models.providers import takes_base_url
from upsolve.engine.runs.options import read_options


def load_saved_run(path: Path) -> SavedRun:
    declared: dict[str, str] = {}  # by plug-in file, as it is written

    def load_plugins(benchmarks: list[str]) -> dict[str, Option]:
        files: dict[str, str] = {}  # by the name that they declare
        for written in filter(is_plugin_file, benchmarks):
            file = os.path.realpath(beside(path, written))
            name = declared[written] = load_plugin(beside(path, written))
            if files.setdefault(name, file) != file:
                raise UpsolveError(
                    f"{path}: {files[name]} and {file} both declare the benchmark {name}.",
                    "Give each its own `name`.",
                )
        return all_options()

    saved = read_saved_run(path, load_plugins)
    return saved._replace(
        benchmarks=[
            (declared.get(name) or _benchmark_name(saved, name), table)
            for name, table in saved.benchmarks
        ],
        models=[(_model_beside(path, name), table) for name, table in saved.models],
    )


def _benchmark_name(saved: SavedRun, name: str) -> str:
    try:
        return benchmark_name(name)
    except UpsolveError as error:
        where = saved.where("benchmark", name)
        raise UpsolveError(f"{where}: {error.message}", error.hint) from error


def jobs_of(saved: SavedRun, flags: Table) -> list[tuple[str, Options]]:
    """A flag beats a model's table, then a benchmark's, then the top of the file."""
    flags = {name: value for name, value in flags.items() if value is not None and value != ()}
    entries = saved.models
    if chosen := flags.pop("models", ()):
        entries = [
            entry
            for name in chosen
            for entry in [entry for entry in saved.models if entry[0] == name] or [(name, {})]
        ]
    if not entries:
        raise UpsolveError(f"{saved.path} names no model.", 'Add model = "NAME", or --model.')
    shared = {name: value for name, value in saved.shared.items() if name not in OUTPUT_KEYS}
    shared = {"study": saved.path.stem} | shared
    return [
        (benchmark, _checked(saved, _at_point(given, point) | {"models": [model]}))
        for benchmark, table in saved.benchmarks
        for model, given in _layered(shared | table, entries, flags)
        for point in _points(saved, benchmark, flags)
    ]


def _points(saved: SavedRun, benchmark: str, flags: Table) -> list[Table]:
    """Every combination of the grid's values. A benchmark's own option varies only its runs."""
    known = {name: {own.name for own in spec_of(name).options} for name, _ in saved.benchmarks}
    foreign = set().union(*known.values()) - known[benchmark]
    axes = {name: values for name, values in saved.grid.items() if name not in {*flags, *foreign}}
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _at_point(given: Table, point: Table) -> Table:
    if point.get("agent") is False:  # what only an agent takes is for the grid's other runs
        given = {name: given[name] for name in given if name not in ("turns", "tool_time")}
    return given | point


def _checked(saved: SavedRun, given: Table) -> Options:
    try:
        options = read_options(**given)
        options.check()
    except UpsolveError as error:
        name = error.message.split()[0].removeprefix("--").replace("-", "_")  # its flag comes first
        where = saved.where(name, given[name]) if name in given else saved.path
        raise UpsolveError(f"{where}: {error.message}", error.hint) from error
    return options


def _layered(
    shared: Table, entries: list[tuple[str, Table]], flags: Table
) -> list[tuple[str, Table]]:
    """A URL or a key that is given for all goes only to the models that it can be meant for."""
    layers = [(model, own, shared | own | flags) for model, own in entries]
    served = [layer for layer in layers if models.is_served(layer[0])]
    without_url = [model for model, own, _ in served if "base_url" not in own]
    for model, own, given in served:
        if "base_url" in own and len(served) > 1:
            given["base_url"] = own["base_url"]
        elif not takes_base_url(model, [model, *without_url]):
            given.pop("base_url", None)
    sharing_key = []
    for model, own, given in served:
        if "api_key" in own and len(served) > 1:
            given["api_key"] = own["api_key"]
        elif given.get("api_key"):
            sharing_key.append((model, str(given.get("base_url") or ""), given))
    owners = models.key_owners([(model, url) for model, url, _ in sharing_key])
    for model, url, given in sharing_key:
        if (model, url) not in owners:
            del given["api_key"]
    return [(model, given) for model, _, given in layers]


def _model_beside(path: Path, model: str) -> str:
    for prefix in (models.REPLAY, models.LOCAL):
        rest = model.removeprefix(prefix)
        if rest != model and (prefix == models.REPLAY or rest.startswith(".")):
            return prefix + os.path.abspath(beside(path, rest))
    return model
