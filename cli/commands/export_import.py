"""Commands that turn runs into files, and files into runs."""

from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.flags import value
from upsolve.cli.output import Output, print_json, say, writable
from upsolve.data.text import count


@click.command(cls=Command)
@click.argument("run", required=False)
@value("--format", "NAME", "Default: jsonl, csv or parquet, by how --out ends.")
@value("--out", "FILE", "The file to write.", required=True)
@flags.together(flags.stored_runs, flags.as_json)
def export(run: str | None, format: str | None, out: str, as_json: bool, **given: Any) -> None:
    """Write a run as a table, or as another tool's file. Default: the latest run.

    \b
    Any run fits jsonl, csv and parquet. These are for their own benchmarks:
    icpc-eval, ccb, wildcode, wildcode-samples, cruxeval, cruxeval-generations,
    humaneval, humaneval-samples, evalplus, evalplus-samples, livecodebench and bigobench.

    \b
    upsolve export 3 --format csv --out attempts.csv
    """
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine import formats

    with open_runs([run] if run else [], given) as (store, found):
        if len(found) > 1:
            ids = ", ".join(str(candidate.id) for candidate in found)
            raise click.UsageError(f"The latest command had several runs. Name one of {ids}.")
        path = writable("--out", out, store.path, found[0].data.location)
        if not format and path.suffix.lower() not in (".jsonl", ".csv", ".parquet"):
            names = ", ".join(fitting.name for fitting in formats.formats_for(found[0]))
            raise click.UsageError(f"Give --format with one of: {names}.")
        format = format or path.suffix[1:].lower()
        left_out = formats.export(store, found[0], format, path)
        caveats = formats.caveats_left_out(store, found[0], format)
    if as_json:
        print_json({"run": found[0].id, "format": format, "out": str(path), "left_out": left_out})
    say(wrote_message(path, left_out))
    for caveat in caveats:
        say(f"That format cannot record that its scores are not comparable, as {caveat}.")


@click.command("import", cls=Command)
@flags.path("file", "FILE")
@value("--data", "PATH", "The problems, so that `rejudge` needs no more. Default: none.")
@value("--format", "NAME", "As for export. Default: recognised from the content.")
@value("--benchmark", "NAME", "Where the file leaves it open, such as cruxeval-input.")
@value("--language", "NAME", "That of its programs, if it is not the one that was recognised.")
@flags.together(flags.declared("name", "new", "db"), flags.plugin, flags.as_json, flags.results)
def import_file(file: str, format: str | None, benchmark: str | None, **given: Any) -> None:
    """Make a run of another tool's results, or of an export, with the file's verdicts.

    \b
    upsolve import benchmark/openai_gpt-6-luna_cpp_log.json
    """
    from upsolve.cli.advice import how_to_finish
    from upsolve.engine import formats
    from upsolve.engine.formats.importer import import_run
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.views import summaries
    from upsolve.store import Store, command_for, database_path

    path, output = Path(file).expanduser(), Output.take(given)
    if output.results:
        writable("--results", str(output.results), path)
    imported_run = formats.read_file(path, format or "", benchmark or "")
    run, is_new, notices = import_run(imported_run, path, read_options(**given))
    with Store(database_path(given["db"])) as store:
        summary = summaries.summary(store, run)
        output.write_results(summaries.result_lines(store, run))
        advice = list(how_to_finish(store, [run]))
    output.print_summaries([summary])
    for notice in notices:
        say(notice)
    say(f"{path} {'is now' if is_new else 'was already imported as'} run {run.id}.")
    arguments = [run.id] if run.data.location else [run.id, "--data", "DATA"]
    for line in advice:
        say(line)
    if summary["verdicts"]:
        say(f"To judge them all here: {command_for(store.path, 'rejudge', *arguments)}")


def wrote_message(path: object, left_out: int) -> str:
    if not left_out:
        return f"Wrote {path}."
    return (
        f"Wrote {path}. It lacks {count(left_out, 'sample')} with a fault or no verdict yet, which"
        " that format would count as failed."
    )
