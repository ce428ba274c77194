import sys
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import Output, say
from upsolve.data.files import writable


@click.command(cls=Command)
@flags.path("sources", "DB...", nargs=-1, required=True)
@flags.together(flags.db, flags.as_json, flags.results)
def merge(sources: tuple[str, ...], **given: Any) -> None:
    """Join the databases of shards into --db. The same command again adds what is new.

    The exit status is 1 while shards are missing.

    \b
    upsolve merge shards/*.db --db whole.db
    """
    from upsolve.data.shards import format_shards, missing_shards
    from upsolve.engine.runs import merge
    from upsolve.engine.views import summaries
    from upsolve.store import Store, database_path

    output, out = Output.take(given), database_path(given["db"])
    writable("--db", str(out))
    if output.results:
        writable("--results", str(output.results), *sources)
    merged = merge.merge([Path(source).expanduser() for source in sources], out)
    for notice in merged.notices:
        say(notice)
    run_summaries = []
    with Store(out) as store:
        runs = [store.runs.get(run) for run in merged.runs]
        for run in runs:
            absent = missing_shards(run.target.shards)
            run_summaries.append(
                summaries.summary(store, run) | {"missing_shards": [*map(str, absent)]}
            )
            if absent and output.as_json:  # the table has it as a note
                say(f"Run {run.id} ({run.label}) is missing {format_shards(absent)}.")
        output.write_results(line for run in runs for line in summaries.result_lines(store, run))
    output.print_summaries(run_summaries)
    sys.exit(1 if any(summary["missing_shards"] for summary in run_summaries) else 0)
