from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json, say


@click.command("env", cls=Command, make_epilog=flags.benchmarks_epilog)
@flags.benchmark()
@flags.together(flags.declared("data", "problems", "categories", "limit"), flags.data_variant)
@flags.value("--out", "FOLDER", "Where to make the virtual environment.", required=True)
@flags.value(
    "--python", "PATH", "The interpreter. Python 3.10 gets the benchmark's pinned versions."
)
@flags.as_json
def environment(benchmark: str, out: str, as_json: bool, **given: Any) -> None:
    """Build a Python environment with the libraries that tasks import.

    \b
    upsolve env wildcode --data tasks.jsonl --python python3.10 --out wild-env
    """
    from pathlib import Path

    from upsolve.cli.progress import preparing
    from upsolve.engine.benchmarks.libraries import build_environment
    from upsolve.engine.benchmarks.unit_tested import Task, UnitTested
    from upsolve.engine.runs.builder import RunBuilder
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.runs.selection import select
    from upsolve.judges.languages.toolchains import locate

    with preparing(), RunBuilder(read_options(**given)) as builder:
        request = builder.request(benchmark)
        chosen, source = request.benchmark, request.source
        problems = select(
            builder.read(chosen, source).problems, builder.command, source.location, []
        )
        if not isinstance(chosen, UnitTested):
            raise click.UsageError(f"{benchmark} needs no libraries.")
        imports = {
            name for problem in problems if isinstance(problem, Task) for name in problem.imports
        }
        python = locate(chosen.toolchain("python"))
        built = build_environment(Path(out).expanduser().absolute(), python, imports)
    if as_json:
        print_json(built._asdict() | {"python": str(built.python)})
    if built.installed and not built.pinned:
        say("Installed the latest versions. For the benchmark's pinned ones, use Python 3.10.")
    for heading, names in (
        ("Could not install", built.failed),
        ("No known package", built.unknown),
    ):
        if names:
            say(f"{heading}: {', '.join(names)}. Tasks that need these will be ENV.")
    say(f"Use it with: --python {built.python}")
    raise SystemExit(1 if built.failed else 0)
