from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json, say


@click.command(cls=Command, make_epilog=flags.benchmarks_epilog)
@flags.benchmark()
@flags.together(flags.declared("data"), flags.data_variant, flags.as_json)
def fetch(benchmark: str, as_json: bool, **given: Any) -> None:
    """Download or update a benchmark's data. Machines with no network can then use the cache.

    \b
    upsolve fetch wildcode --subset hard
    """
    from upsolve.cli.progress import preparing
    from upsolve.engine.runs.builder import RunBuilder
    from upsolve.engine.runs.options import read_options

    with preparing(), RunBuilder(read_options(**given), dry=True) as builder:
        fetched = builder.fetch(benchmark)
    revision = f", at revision {fetched['revision']}" if fetched["revision"] else ""
    say(f"{fetched['data']} is in the cache{revision}.")
    if as_json:
        print_json(fetched)
    else:
        print(fetched["path"])
