"""Commands that score, compare, plot and report runs. They only read the database."""

from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import Output, print_json, say
from upsolve.data.files import writable


def _format(*names: str) -> Any:
    choice = click.Choice(["table", *names], case_sensitive=False)
    metavar = "|".join(choice.choices)
    return flags.value("--format", metavar, "Default: table.", type=choice, default="table")


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.value(
    "--threshold thresholds",
    "T",
    "Also count the problems on which this share of the tests passed, such as 0.9. May repeat.",
    type=float,
    multiple=True,
)
@click.option(
    "--full/--brief",
    default=None,
    help="Add scores by category, difficulty and date, and whether repair pays."
    " Default: full for one run, else brief.",
)
@flags.value(
    "--pivot by",
    "BY",
    "Print one table of models against `benchmark`, or against a setting such as temperature.",
    shell_complete=flags.settings_or("benchmark"),
)
@flags.value(
    "--score scores",
    "NAME",
    "A score for the pivot table, such as pass@10. May repeat.",
    multiple=True,
)
@flags.together(
    flags.standings,
    _format("markdown", "csv", "latex"),
    flags.stored_runs,
    flags.as_json,
    flags.results,
)
def score(
    runs: tuple[str, ...],
    thresholds: tuple[float, ...],
    full: bool | None,
    by: str | None,
    scores: tuple[str, ...],
    format: str,
    **given: Any,
) -> None:
    """Print scores and standings, also as a LaTeX table.

    Default: the runs of the latest command.

    \b
    upsolve score 3 --threshold 0.5 --threshold 0.9
    upsolve score --tag paper --pivot benchmark --format latex > table.tex
    """
    from upsolve.cli.printing.humans import say_warnings
    from upsolve.cli.printing.tables import print_tables
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine.formats.scoresheet import Scoresheet
    from upsolve.engine.views.summaries import result_lines

    output, humans = Output.take(given), given["humans"]
    _refuse_two_formats(format, output.as_json)
    has_notes = format in ("table", "markdown") and not output.as_json
    with open_runs(runs, given) as (store, found):
        sheet = Scoresheet(
            store,
            found,
            thresholds=thresholds,
            full=has_notes and len(found) == 1 if full is None else full,
            humans=humans,
            by=by or "",
            scores=scores,
        )
        output.write_results(line for run in found for line in result_lines(store, run))
        if output.as_json:
            output.print_summaries(sheet.summaries())
        elif format == "table":
            print_tables(sheet.tables())
        else:
            print(sheet.text(format), end="")
    if humans and not has_notes:
        say_warnings(humans, sheet.human_ranks)
    for card in () if has_notes or output.as_json else sheet.cards:
        for note in card.notes:
            say(f"Run {card.run.id}: {note}")


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN RUN...]")
@flags.together(_format("markdown", "csv"), flags.stored_runs, flags.as_json)
def compare(runs: tuple[str, ...], format: str, as_json: bool, **given: Any) -> None:
    """Test whether runs differ, problem by problem.

    Each later run is compared with the first. Default: the runs of the latest command.

    \b
    upsolve compare 3 4
    """
    from upsolve.cli.printing.tables import print_tables
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine import scores
    from upsolve.engine.formats.markdown import markdown_tables
    from upsolve.engine.formats.score_rows import comparison_rows, csv_text
    from upsolve.engine.scores import tables
    from upsolve.engine.views import summaries

    _refuse_two_formats(format, as_json)
    with open_runs(runs, given) as (store, found):
        # A run that is named twice is paired with itself.
        pairs = scores.compare(store, found * 2 if len(found) == 1 < len(runs) else found)
        shown = (table for pair in pairs for table in tables.of_comparison(pair))
        if as_json:
            print_json(summaries.comparisons_of(store, found, pairs))
        elif format == "csv":
            print(csv_text(comparison_rows(pairs)), end="")
        elif format == "markdown":
            print(markdown_tables(shown), end="")
        else:
            print_tables(shown)
    if as_json or format == "csv":
        for pair in pairs:
            for warning in pair.warnings:
                say(f"Warning, runs {pair.base.id} and {pair.other.id}: {warning}")


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.value("--out", "FILE.html", "The page to write.", required=True)
@flags.value(
    "--max-shown",
    "N",
    "Show the code of about N attempts at most; 0 for none. Default: 50000.",
    type=int,
)
@flags.together(flags.stored_runs, flags.as_json)
@flags.standings
def report(
    runs: tuple[str, ...], out: str, max_shown: int | None, as_json: bool, **given: Any
) -> None:
    """Write scores, charts and code as one HTML page. Default: the runs of the latest command.

    \b
    upsolve report 3 4 5 --out report.html
    """
    from upsolve.cli.printing.humans import say_warnings
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine.formats.report import write_report
    from upsolve.engine.scores.humans import human_rank

    with open_runs(runs, given) as (store, found):
        path = writable("--out", out, store.path)
        write_report(store, found, path, max_shown, humans := given["humans"])
        ranks = [human_rank(store, run, humans) for run in found] if humans else []
    if humans:
        say_warnings(humans, ranks)
    if as_json:
        placed = {"human_ranks": [rank.fields for rank in ranks]} if ranks else {}
        print_json({"out": str(path), "runs": [run.id for run in found], **placed})
    else:
        say(f"Wrote {path}.")


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.value(
    "--x",
    "SETTING",
    "A setting such as temperature, or attempts, samples, tokens, cost, date or model."
    " Default: the setting in which the runs differ.",
    shell_complete=flags.settings_or("attempts", "samples", "tokens", "cost", "date", "model"),
)
@flags.value("--score", "NAME", "Such as pass@10. Default: points, else pass@1.")
@flags.value("--out", "FILE", "A .pdf, .svg or .png file.", required=True)
@flags.together(flags.stored_runs, flags.as_json)
def plot(
    runs: tuple[str, ...], x: str | None, score: str | None, out: str, as_json: bool, **given: Any
) -> None:
    """Draw scores with their intervals, for a paper. Default: the runs of the latest command.

    \b
    upsolve plot --tag paper --x temperature --out figure.pdf
    """
    from upsolve.cli.stored_runs import open_runs
    from upsolve.data.text import one_line
    from upsolve.engine.formats.figure import write_plot

    with open_runs(runs, given) as (store, found):
        path = writable("--out", out, store.path)
        drawn = write_plot(store, found, path, x or "", score or "")
    for note in drawn.notes:
        say(one_line(note))
    if as_json:
        ids = [run.id for run in found]
        print_json({"out": str(path), "runs": ids, "x": drawn.x, "notes": drawn.notes})
    else:
        say(f"Wrote {path}.")


def _refuse_two_formats(format: str, as_json: bool) -> None:
    if as_json and format != "table":
        raise click.UsageError(f"Give --json or --format {format}, not both.")
