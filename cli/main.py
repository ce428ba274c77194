"""The `upsolve` command. Each command imports the engine itself, so that --help is quick."""

import gc
import itertools
import os
import re
import sys

import click

from upsolve import __version__
from upsolve.cli import flags
from upsolve.cli.commands import app, export_import, housekeeping, run, score, show
from upsolve.cli.commands.cache import cache
from upsolve.cli.commands.cancel import cancel
from upsolve.cli.commands.doctor import doctor
from upsolve.cli.commands.env import environment
from upsolve.cli.commands.fetch import fetch
from upsolve.cli.commands.merge import merge
from upsolve.cli.commands.profile import profile
from upsolve.cli.commands.serve import serve
from upsolve.cli.compat import compat
from upsolve.cli.output import say
from upsolve.cli.streams import open_missing_streams, tolerant_streams
from upsolve.data.errors import UpsolveError
from upsolve.engine.config.flags import Flag

COMMANDS_BY_JOB: dict[str, tuple[click.Command, ...]] = {
    "Run models": (run.demo, run.run, run.resume, cancel),
    "Judge code": (run.judge, run.check, run.rejudge, profile, serve),
    "Look at runs": (show.watch, show.list_runs, show.show),
    "Scores and figures": (score.score, score.compare, score.plot, score.report),
    "Manage runs": (housekeeping.rename, housekeeping.tag, housekeeping.delete, merge),
    "Exchange with other tools": (export_import.export, export_import.import_file, compat),
    "Set up": (doctor, fetch, environment, cache),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(80)) for each in commands]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = 0  # `upsolve --db X list` means `upsolve list --db X`
        while args[end:] and args[end].partition("=")[0] in ("--db", "--plugin"):
            end += 1 if "=" in args[end] else 2
        args = args[end:] + args[:end]
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        if not ctx.resilient_parsing:  # shell completion runs no file
            _load_plugins(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except KeyboardInterrupt:  # click would turn it into status 1
            say("Interrupted before any work began. Give the same command to start again.")
            sys.exit(130)


def _load_plugins(args: list[str]) -> None:
    """Load the plug-in files that `args` names. They may add flags, so this precedes parsing."""
    files = [word for before, word in itertools.pairwise(args) if before == "--plugin"]
    files += [word.partition("=")[2] for word in args if word.startswith("--plugin=")]
    command, benchmark = [*args, "", ""][:2]
    if command in ("run", "judge", "check") and re.fullmatch(r"(?is)[^-].*\.py", benchmark):
        files.append(benchmark)
    for file in files:
        from upsolve.engine.benchmarks.registry import load_plugin

        load_plugin(file)


@click.group(
    cls=Commands,
    commands=[*itertools.chain(*COMMANDS_BY_JOB.values())],
    invoke_without_command=True,
    params=[
        Flag(["--db"], metavar="FILE", help="The database that the app opens."),
        flags.plugin_flag(),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="upsolve")
@click.pass_context
def upsolve(context: click.Context, db: str | None) -> None:
    """Enter language models in programming contests and code benchmarks.

    With no command, upsolve opens its app. Start with `upsolve demo`, which needs no key and no
    network. `upsolve COMMAND --help` has a command's options and an example.
    """
    if context.invoked_subcommand is None:
        app.open_app(context, db)


def main() -> None:
    # sqlite-utils imports numpy, whose thread pool would otherwise spin up on every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(5000)  # requests in flight hold many objects, which are never garbage
    open_missing_streams()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with tolerant_streams():
            upsolve(prog_name="upsolve")
    except UpsolveError as error:
        say(f"Error: {error.message.rstrip()}\n{error.hint}".rstrip())
        sys.exit(2)
    except OSError as error:
        say(f"Error: {error.filename or 'the system says'}: {error.strerror}.")
        sys.exit(2)
