"""CRUXEval's evaluate_generations.py and read_results.py."""

import sys
from pathlib import Path
from typing import Any

import click
from msgspec import Struct

from upsolve.cli import flags
from upsolve.cli.commands.export_import import wrote_message
from upsolve.cli.compat import common
from upsolve.cli.compat.common import option
from upsolve.cli.output import Output, print_json, say
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable
from upsolve.data.text import count
from upsolve.engine import formats
from upsolve.engine.formats.cruxeval import GENERATIONS, SCORED, scored
from upsolve.engine.formats.markdown import markdown_tables
from upsolve.engine.formats.reading import only_row
from upsolve.engine.runs.answers import start_judge
from upsolve.engine.scores.tables import Table

MODES = "input", "output"
RESULTS = "evaluation_results"


@click.command("cruxeval", cls=common.Tool)
@option("--generations_path", None, "generations.json, or a folder of runs that each have one.")
@option(
    "--scored_results_path", None, f"The file to write. For several runs, a folder ({RESULTS})."
)
@option("--mode", None, "Default: recognised from the answers.", type=click.Choice(MODES, False))
@common.location_flags
@common.judge_flags
@flags.declared("new")
@common.output_flags
def evaluate(generations_path: str | None, scored_results_path: str | None, **given: Any) -> None:
    """Score CRUXEval generations. Without any, print the table of results.

    \b
    upsolve compat cruxeval --generations_path generations.json --mode input
    """
    common.warn_ignored(common.NO_SERVER)
    output = common.output_of(given)
    folder = Path(scored_results_path or RESULTS).expanduser()
    if not generations_path:
        ignored = (name for name in given if name not in ("as_json", "base_url"))
        common.warn_ignored(dict.fromkeys(ignored, "without --generations_path, nothing is scored"))
        _print_tables(folder, output.as_json)
        return
    source = Path(generations_path).expanduser()
    runs = sorted(source.glob("*/generations.json")) if source.is_dir() else []
    if not runs:
        source = source / "generations.json" if source.is_dir() else source
        sys.exit(_score(source, scored_results_path, given, output))
    if output.as_json or output.results:
        raise click.UsageError("--json and --results are for one file of generations.")
    worst = 0
    for file in runs:
        worst = max(worst, _score(file, str(folder / f"{file.parent.name}.json"), given, output))
        if worst == common.INTERRUPTED:
            sys.exit(worst)
    _print_tables(folder, as_json=False)
    sys.exit(worst)


def _score(source: Path, target: str | None, given: dict[str, Any], output: Output) -> int:
    path = target and writable("--scored_results_path", target, source, given["data"], given["db"])
    seen = GENERATIONS.read(source).config
    benchmark = f"cruxeval-{given['mode']}" if given["mode"] else seen.benchmark
    if benchmark != seen.benchmark:
        say(f"Scoring as --mode {given['mode']}, though the answers look like the other mode's.")
    options = common.options(given | {"base_url": None}, answers=source, name=seen.name)
    with common.run_to_end(lambda: start_judge(benchmark, options), output) as (
        status,
        (exported,),
    ):
        if status == common.INTERRUPTED:
            return status
        results = scored(exported)
        if lacking := exported.run.data.size - len(exported.by_problem()):
            say(f"The scores leave out {count(lacking, 'task')} with no generations.")
        common.print_result(
            " ".join(f"pass@{k}: {_format_percent(results[f'pass_at_{k}'])}" for k in (1, 5)),
            output,
        )
        if path:
            say(
                wrote_message(path, formats.export(exported.store, exported.run, SCORED.name, path))
            )
    return status


@click.command("cruxeval.read-results", cls=common.Tool)
@click.argument("folder", default=RESULTS)
@flags.together(common.location_flags, flags.as_json)
def read_results(folder: str, as_json: bool, **_: object) -> None:
    """Print CRUXEval's tables from a folder of scored files. Default: evaluation_results.

    \b
    upsolve compat cruxeval.read-results evaluation_results
    """
    common.warn_ignored(common.NO_RUN | {"data": "the files hold their scores"})
    _print_tables(Path(folder).expanduser(), as_json)


class _Scores(Struct):
    pass_at_1: float | None
    pass_at_5: float | None = None


def _print_tables(folder: Path, as_json: bool) -> None:
    """Print the leaderboard's tables: pass@1 at temperature 0.2, and pass@5 at 0.8."""
    files = [file for file in sorted(folder.glob("*.json")) if not file.name.startswith(".")]
    if not files:
        raise UpsolveError(f"{folder} holds no scored files.", "Give --generations_path to score.")
    tables: dict[str, dict[str, dict[str, float | None]]] = {mode: {} for mode in MODES}
    for file in files:
        model, _, rest = file.stem.rpartition("_temp")
        temperature, _, mode = rest.partition("_")
        if not (model and mode in MODES and temperature in ("0.2", "0.8")):
            say(f"Left out {file}: it is not called MODEL_temp0.2_MODE or MODEL_temp0.8_MODE.")
            continue
        scores = only_row(file).parse(_Scores)
        row = tables[mode].setdefault(model, {"pass@1": None, "pass@5": None})
        row |= (
            {"pass@1": scores.pass_at_1} if temperature == "0.2" else {"pass@5": scores.pass_at_5}
        )
    if as_json:
        print_json(tables)
        return
    printed = []
    for mode, table in tables.items():
        ranked = sorted(
            table.items(), key=lambda item: (item[1]["pass@1"] is not None, item[1]["pass@1"] or 0)
        )
        rows = [[model, *map(_format_percent, row.values())] for model, row in ranked]
        printed.append(Table(f"CRUXEval-{mode.title()}", ["Model", ">Pass@1", ">Pass@5"], rows))
    print(markdown_tables(printed), end="")


def _format_percent(percent: object) -> str:
    return "n/a" if percent is None else f"{percent:.1f}"
