"""`upsolve` with no command, which opens the app."""

import sys

import click

from upsolve.cli.output import Output, say


def open_app(context: click.Context, db: str | None) -> None:
    if Output.take({"as_json": False}).headless:
        click.echo(context.get_help())
        return
    from upsolve.store import Store, command_on, database_path
    from upsolve.tui.app import Upsolve

    with Store(database_path(db), create=True) as store:
        app = Upsolve(store, [])
        app.run()
        unfinished = [runner for runner in app.controller.runners if runner.unfinished(store)]
        runs = store.runs.remaining(sorted({run for runner in unfinished for run in runner.runs}))
    if runs:
        say(f"Continue with: {command_on(store.path, 'resume', runs)}")
        if any(runner.stopping for runner in unfinished):
            sys.exit(130)
