"""Commands that score, compare and report runs. They only read the database."""

from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import Output, print_json, say, writable

_format = flags.value(
    "--format",
    "table|markdown|csv",
    "Default: table.",
    type=click.Choice(["table", "markdown", "csv"], case_sensitive=False),
    default="table",
)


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
    " Default: for the tables of one run.",
)
@flags.together(flags.standings, _format, flags.stored_runs, flags.as_json, flags.results)
def score(
    runs: tuple[str, ...],
    thresholds: tuple[float, ...],
    full: bool | None,
    format: str,
    **given: Any,
) -> None:
    """Print the scores of runs, and the standings of several. Default: the latest command's.

    \b
    upsolve score 3 --threshold 0.5 --threshold 0.9
    upsolve score 3 4 --format markdown
    """
    from upsolve.cli.printing import formats
    from upsolve.cli.printing.humans import say_warnings, with_human_ranks
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine.scores import scorecard, tables
    from upsolve.engine.scores.humans import human_rank, human_tables
    from upsolve.engine.scores.standings import contests, standings
    from upsolve.engine.views import summaries

    output = Output.take(given)
    _refuse_two_formats(format, output.as_json)
    with open_runs(runs, given) as (store, found):
        several = len(found) > 1
        if full is None:
            full = not (several or output.as_json or format == "csv")
        cards = [scorecard(store, run, thresholds=thresholds, full=full) for run in found]
        output.write_results(line for run in found for line in summaries.result_lines(store, run))
        ranked = {
            title: standings(store, group) for title, group in contests(cards).items() if several
        }
        humans = given["humans"]
        ranks = [human_rank(store, run, humans) for run in found] if humans else []
        if humans and (output.as_json or format not in ("table", "markdown")):
            say_warnings(humans, ranks)
        places = {place.card.run.id: place for table in ranked.values() for place in table}
        if output.as_json:
            run_summaries = [summaries.summary_of(store, card) for card in cards]
            for card, summary in zip(cards, run_summaries, strict=True):
                summary |= summaries.details_of(card) if full else {}
                if place := places.get(card.run.id):
                    summary |= {"rank": place.rank, "rejected": place.rejected}
                    summary["mean_solved"] = float(place.standing.solved)
            output.print_summaries(with_human_ranks(run_summaries, ranks))
        elif format == "csv":
            formats.print_csv(
                formats.score_rows(cards, {id: place.rank for id, place in places.items()})
            )
            for card in cards:
                for note in card.notes:
                    say(f"Run {card.run.id}: {note}")
        else:
            shown = [tables.of_standings(title, table) for title, table in ranked.items()]
            if full or not several:
                shown += [table for card in cards for table in tables.of_run(card)]
            formats.print_tables([*shown, *(human_tables(humans, ranks) if humans else [])], format)


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN RUN...]")
@flags.together(_format, flags.stored_runs, flags.as_json)
def compare(runs: tuple[str, ...], format: str, as_json: bool, **given: Any) -> None:
    """Pair each later run with the first, problem by problem. Default: the latest command's.

    \b
    upsolve compare 3 4
    """
    from upsolve.cli.printing import formats
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine import scores
    from upsolve.engine.scores import tables
    from upsolve.engine.views import summaries

    _refuse_two_formats(format, as_json)
    with open_runs(runs, given) as (store, found):
        # A run that is named twice is paired with itself.
        pairs = scores.compare(store, found * 2 if len(found) == 1 < len(runs) else found)
        if as_json:
            run_summaries = [summaries.summary(store, run) for run in found]
            print_json(
                {"runs": run_summaries, "comparisons": list(map(summaries.comparison_of, pairs))}
            )
        elif format == "csv":
            formats.print_csv(formats.comparison_rows(pairs))
        else:
            formats.print_tables(
                (table for pair in pairs for table in tables.of_comparison(pair)), format
            )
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
    """Write runs' scores, charts and code as one HTML page. Default: the latest command's.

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


def _refuse_two_formats(format: str, as_json: bool) -> None:
    if as_json and format != "table":
        raise click.UsageError(f"Give --json or --format {format}, not both.")
