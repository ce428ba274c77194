from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json, say


@click.command("env", cls=Command, epilog=flags.BENCHMARK_NAMES)
@flags.benchmark()
@flags.together(flags.data, flags.data_variant, flags.choosing)
@flags.value("--out", "FOLDER", "Where to make the virtual environment.", required=True)
@flags.value("--python", "PATH", "Given Python 3.10, it installs the reference versions.")
@flags.as_json
def environment(benchmark: str, out: str, as_json: bool, **given: Any) -> None:
    """Build a Python environment with the libraries that a data set imports.

    \b
    upsolve env wildcode --data tasks.jsonl --python python3.10 --out wild-env
    """
    from pathlib import Path

    from upsolve.cli.progress import preparing
    from upsolve.engine.benchmarks.libraries import build_environment
    from upsolve.engine.benchmarks.unit_tested import Task, UnitTested
    from upsolve.engine.config.options import Options
    from upsolve.engine.runs.builder import RunBuilder
    from upsolve.engine.runs.selection import select
    from upsolve.judges.languages.toolchains import locate

    with preparing(), RunBuilder(Options(**given)) as setup:
        chosen, plan = setup.benchmark(benchmark)
        problems = select(setup.read(chosen, plan).problems, setup.command, plan.data)
        if not isinstance(chosen, UnitTested):
            raise click.UsageError(f"{benchmark} needs no libraries.")
        imports = {name for it in problems if isinstance(it, Task) for name in it.imports}
        python = locate(chosen.toolchain("python"))
        built = build_environment(Path(out).expanduser().absolute(), python, imports)
    if as_json:
        print_json(built._asdict() | {"python": str(built.python)})
    if built.installed and not built.pinned:
        say("These are today's versions. With Python 3.10 they would be the reference ones.")
    for trouble, names in (
        ("Could not install", built.failed),
        ("No known package", built.unknown),
    ):
        if names:
            say(f"{trouble}: {', '.join(names)}. Tasks that need these will be ENV.")
    say(f"Use it with: --python {built.python}")
    raise SystemExit(1 if built.failed else 0)
