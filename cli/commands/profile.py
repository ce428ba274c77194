from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json


@click.command(cls=Command)
@flags.path("program", "PROGRAM")
@flags.together(
    flags.value(
        "--input inputs", "EXAMPLE", "An input, or a folder of them. May repeat.", multiple=True
    ),
    flags.value("--generator", "FILE", "A program that takes a size and prints an input."),
    flags.value("--sizes", "N", "How many sizes the generator takes: 1 (default) or 2.", type=int),
    flags.value("--rules", "standard|bigobench", "Under bigobench, input lines are free."),
    flags.value("--cpu-limit", "S", "CPU seconds for all the runs. Default: 30.", type=float),
    flags.sandbox,
    flags.ray,
    flags.toolchains,
    flags.as_json,
)
def profile(program: str, as_json: bool, **given: Any) -> None:
    """Measure the time and space complexity of a Python or C++ program.

    It counts the program's work on inputs grown from the examples. Where it cannot tell, the
    answer is "unknown", with the reason.

    \b
    upsolve profile solution.py --input sample.in
    """
    import msgspec

    from upsolve.engine import profiling

    found = profiling.profile(program, **{key: it for key, it in given.items() if it is not None})
    if as_json:
        print_json(msgspec.to_builtins(found))
    else:
        from upsolve.cli.printing.profiles import print_profile

        print_profile(found)
