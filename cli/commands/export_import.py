"""Commands that turn runs into files, and files into runs."""

import pkgutil
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.flags import value
from upsolve.cli.output import Output, print_json, say
from upsolve.data.files import writable
from upsolve.data.text import count
from upsolve.engine.config.flags import completion

_formats = completion(lambda: pkgutil.resolve_name("upsolve.engine.formats:FORMATS"), files=False)


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@value(
    "--format",
    "NAME",
    "Default: jsonl, csv or parquet, by how --out ends.",
    shell_complete=_formats,
)
@value("--out", "FILE", "The file to write.", required=True)
@flags.together(flags.stored_runs, flags.as_json)
def export(
    runs: tuple[str, ...], format: str | None, out: str, as_json: bool, **given: Any
) -> None:
    """Write runs as one table, or a run as another tool's file.

    Default: the runs of the latest command.

    \b
    jsonl, csv and parquet hold any runs. The other formats are for their own benchmarks:
    icpc-eval, ccb, wildcode, wildcode-samples, cruxeval, cruxeval-generations,
    humaneval, humaneval-samples, evalplus, evalplus-samples, livecodebench and bigobench.

    \b
    upsolve export 3 4 --format csv --out attempts.csv
    """
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine import formats

    with open_runs(runs, given) as (store, found):
        path = writable("--out", out, store.path, *(run.data.location for run in found))
        format, left_out = formats.export_runs(store, found, format, path)
        caveats = formats.caveats_left_out(store, found[0], format)
    if as_json:
        ids = {"run": found[0].id, "runs": [run.id for run in found]}
        print_json(ids | {"format": format, "out": str(path), "left_out": left_out})
    say(wrote_message(path, left_out))
    for caveat in caveats:
        say(
            f"These scores are not comparable, as {caveat}. The {format} format cannot record that."
        )


@click.command("import", cls=Command)
@flags.path("file", "FILE")
@value("--data", "PATH", "The problems that the file is about. `rejudge` needs them.")
@value(
    "--format",
    "NAME",
    "As for export. Default: recognised from the content.",
    shell_complete=_formats,
)
@value(
    "--benchmark",
    "NAME",
    "For a file that does not say, such as cruxeval-input.",
    shell_complete=flags.benchmark_names,
)
@value("--language", "NAME", "The language of the programs. Default: recognised from the code.")
@flags.together(
    flags.declared("name", "new", "tags", "db"), flags.plugin, flags.as_json, flags.results
)
def import_file(file: str, format: str | None, benchmark: str | None, **given: Any) -> None:
    """Read an export, or another tool's results, as runs. The file's verdicts are kept.

    \b
    upsolve import benchmark/openai_gpt-6-luna_cpp_log.json
    """
    from upsolve.cli.advice import how_to_finish
    from upsolve.engine import formats
    from upsolve.engine.formats.importer import import_runs
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.views import summaries
    from upsolve.store import Store, command_for, database_path

    path, output = Path(file).expanduser(), Output.take(given)
    if output.results:
        writable("--results", str(output.results), path)
    read = formats.read_runs(path, format or "", benchmark or "")
    imported = import_runs(read, path, read_options(**given))
    with Store(database_path(given["db"])) as store:
        runs = [store.runs.get(made.run.id) for made in imported]
        run_summaries = [summaries.summary(store, run) for run in runs]
        output.write_results(line for run in runs for line in summaries.result_lines(store, run))
        advice = list(how_to_finish(store, runs))
    output.print_summaries(run_summaries)
    for notice in dict.fromkeys(notice for made in imported for notice in made.notices):
        say(notice)
    state = "is now" if any(made.is_new for made in imported) else "was already imported as"
    say(f"{path} {state} run{'s' * (len(runs) > 1)} {', '.join(str(run.id) for run in runs)}.")
    for line in advice:
        say(line)
    judged = [run for run, summary in zip(runs, run_summaries, strict=True) if summary["verdicts"]]
    for name in dict.fromkeys(run.config.benchmark for run in judged):
        ids = (run.id for run in judged if run.config.benchmark == name)
        data = () if judged[0].data.location else ("--data", "DATA")
        say(f"To judge them all here: {command_for(store.path, 'rejudge', *ids, *data)}")


def wrote_message(path: object, left_out: int) -> str:
    if not left_out:
        return f"Wrote {path}."
    return (
        f"Wrote {path}. It lacks {count(left_out, 'sample')} with a fault or no verdict yet, which"
        " that format would count as failed."
    )
