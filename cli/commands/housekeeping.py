"""`rename`, `tag` and `delete`."""

import sys

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json, say
from upsolve.data.text import count, one_line


@click.command(cls=Command)
@click.argument("run")
@click.argument("label")
@flags.together(flags.db, flags.as_json)
def rename(run: str, label: str, db: str | None, as_json: bool) -> None:
    """Change a run's label. The command that made the run still continues it.

    An empty LABEL restores the original name.

    \b
    upsolve rename 3 "Qwen 32B"
    """
    from upsolve.engine.runs import housekeeping
    from upsolve.store import Store, database_path

    with Store(database_path(db)) as store:
        renamed = housekeeping.rename(store, store.runs.named([run], exact=True)[0], label)
    if as_json:
        print_json({"run": renamed.id, "name": renamed.name, "label": renamed.label})
    else:
        say(one_line(f"Run {renamed.id} is now shown as {renamed.label}."))


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.value("--add", "T", "A tag to add. May repeat.", multiple=True)
@flags.value("--remove", "T", "A tag to remove. May repeat.", multiple=True)
@flags.together(flags.tags, flags.db, flags.as_json)
def tag(
    runs: tuple[str, ...],
    add: tuple[str, ...],
    remove: tuple[str, ...],
    tags: tuple[str, ...],
    db: str | None,
    as_json: bool,
) -> None:
    """Add tags to runs, or remove them. Default: the runs of the latest command.

    \b
    upsolve tag 3 4 --add paper --remove draft
    upsolve score --tag paper
    """
    from upsolve.engine.runs import housekeeping
    from upsolve.store import Store, database_path

    with Store(database_path(db)) as store:
        tagged = housekeeping.tag(store, store.runs.named(runs, tags), add, remove)
    if as_json:
        print_json({"runs": [{"run": r.id, "label": r.label, "tags": r.tags} for r in tagged]})
        return
    for run in tagged:
        print(one_line(f"Run {run.id} ({run.label}): {', '.join(run.tags) or 'no tags'}"))


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="RUN...")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@flags.together(flags.tags, flags.db, flags.as_json)
def delete(
    runs: tuple[str, ...], yes: bool, tags: tuple[str, ...], db: str | None, as_json: bool
) -> None:
    """Delete runs and their replies. Says how many paid replies would go, and asks first.

    \b
    upsolve delete 3 4
    """
    from upsolve.data.errors import UpsolveError
    from upsolve.engine.runs import housekeeping
    from upsolve.store import Store, database_path

    if not (runs or tags):
        raise click.UsageError("Name the runs to delete. `upsolve list` shows them.")
    with Store(database_path(db)) as store:
        found = store.runs.named(runs, tags, exact=True)
        store.require_writable()
        warning = housekeeping.deletion_warning(store, found)
        for run in found if len(found) > 1 else ():
            say(one_line(f"Run {run.id}: {run.label} on {run.config.benchmark}"))
        say(one_line(warning))
        if not (yes or sys.stdin.isatty()):
            raise UpsolveError(
                "Nothing was deleted: there is no terminal to ask on.", "Give --yes."
            )
        if not (yes or click.confirm("Delete?", err=True)):
            say("Nothing was deleted.")
            sys.exit(1)
        replies = housekeeping.paid_replies(store, found)
        housekeeping.delete(store, found)
    if as_json:
        print_json({"deleted": [run.id for run in found], "paid_replies": replies})
    else:
        say(f"Deleted {count(len(found), 'run')}.")
