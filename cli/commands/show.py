"""`watch`, `list` and `show`, which only read the database."""

import sys
import time
from pathlib import PurePath
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import Output, print_json, say


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.together(flags.stored_runs, flags.output)
@flags.standings
def watch(runs: tuple[str, ...], **given: Any) -> None:
    """Open the scoreboard of live or past runs. Default: the runs of the latest command.

    \b
    upsolve watch 3 4
    """
    from upsolve.cli.printing.humans import say_warnings, with_human_ranks
    from upsolve.cli.progress import follow
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine.scores.humans import human_rank, human_tables
    from upsolve.engine.views import summaries
    from upsolve.engine.views.scoreboard import Scoreboard

    output = Output.take(given)
    with open_runs(runs, given) as (store, found):
        ids = [run.id for run in found]
        if output.headless:
            try:
                follow(Scoreboard(store, ids, since=store.judgements.last_event()))
            except KeyboardInterrupt:
                say("No longer watching. The run goes on.")
                sys.exit(130)
        else:
            from upsolve.tui.app import Upsolve

            Upsolve(store, ids, humans=given["humans"]).run()
        store.refresh()
        found = store.runs.remaining(ids)
        output.write_results(line for run in found for line in summaries.result_lines(store, run))
        if output.headless:
            run_summaries = [summaries.summary(store, run) for run in found]
            humans = given["humans"]
            ranks = [human_rank(store, run, humans) for run in found] if humans else []
            output.print_summaries(with_human_ranks(run_summaries, ranks))
            if humans and output.as_json:
                say_warnings(humans, ranks)
            elif humans:
                from upsolve.cli.printing.tables import print_tables

                print_tables(human_tables(humans, ranks))
            sys.exit(1 if any(summary["missing"] for summary in run_summaries) else 0)


@click.command("list", cls=Command)
@flags.together(flags.tags, flags.db, flags.plugin, flags.as_json)
def list_runs(tags: tuple[str, ...], db: str | None, as_json: bool) -> None:
    """List the runs in the database.

    \b
    upsolve list --db study.db
    """
    from upsolve.cli.printing.tables import print_table, solved
    from upsolve.engine.scores.tables import percent
    from upsolve.engine.views import summaries
    from upsolve.store import Store, database_path

    path = database_path(db)
    listed = []
    if path.exists() or db:
        with Store(path) as store:
            runs = store.runs.named([], tags) if tags else store.runs.all()
            listed = [(run, summaries.summary(store, run)) for run in runs]
    is_tagged = any(run.tags for run, _ in listed)
    if as_json:
        print_json({"runs": [summary for _, summary in listed]})
    elif not listed:
        say(f"There are no runs in {path} yet. Try `upsolve demo`.")
    else:
        print_table(
            [
                ">run",
                "name",
                "benchmark",
                "data",
                "started",
                "state",
                ">done",
                ">solved",
                ">pass@1",
                *["tags"] * is_tagged,
            ],
            (
                [
                    run.id,
                    run.label,
                    summary["benchmark"],
                    PurePath(run.data.location).name or None,
                    time.strftime("%m-%d %H:%M", time.localtime(run.created_at)),
                    summary["state"],
                    f"{summary['samples'] - summary['missing']}/{summary['samples']}",
                    solved(summary),
                    percent(summary["scores"].get("pass@1")),
                    *[", ".join(run.tags)] * is_tagged,
                ]
                for run, summary in listed
            ),
        )


@click.command(cls=Command)
@click.argument("run")
@click.argument("problem", required=False)
@flags.together(flags.stored_run, flags.as_json, flags.results)
def show(run: str, problem: str | None, **given: Any) -> None:
    """Print a run's samples, or every attempt at one problem.

    \b
    upsolve show 3 "Two Knights"
    """
    from upsolve.cli.printing import runs
    from upsolve.cli.stored_runs import open_runs
    from upsolve.engine.views import summaries

    output = Output.take(given)
    with open_runs([run], given) as (store, [found]):
        output.write_results(summaries.result_lines(store, found))
        if problem is None:
            runs.show_run(store, found, output.as_json)
        else:
            runs.show_problem(store, found, problem, output.as_json)
