"""`upsolve cancel`: cancel batches at the provider."""

from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import Output, say


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.together(
    flags.declared("base_url", "api_key", "poll", "no_judge", "workers", "db"),
    flags.tags,
    flags.plugin,
    flags.output,
)
def cancel(runs: tuple[str, ...], **given: Any) -> None:
    """Cancel runs' batches at the provider. Replies that are ready are collected and judged.

    `upsolve resume` asks for the other replies again. Default: the runs of the latest command.

    \b
    upsolve cancel 3
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runner.control import Action, request
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.runs.resume import resume_runs
    from upsolve.store import Store, database_path

    given["headless"] = True
    output, idle = Output.take(given), []
    tags = given.pop("tags")
    options = read_options(**given)
    with Store(database_path(given["db"])) as store:
        for run in store.runs.named(runs, tags):
            if not store.batches.open(run.id):
                say(f"Run {run.id} has no batch to cancel.")
            elif request(store, run.id, Action.CANCEL):
                say(f"Run {run.id} is live. Its own process cancels and collects its batches.")
            else:
                idle.append(str(run.id))
    if idle:
        run_with_display(lambda: resume_runs(idle, options, cancel=True), output)
