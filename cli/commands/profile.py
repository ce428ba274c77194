from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.output import print_json
from upsolve.data.errors import UpsolveError
from upsolve.data.option import Section


@click.command(cls=Command)
@flags.path("program", "PROGRAM|RUN")
@click.argument("problem", required=False)
@flags.together(
    flags.value(
        "--input inputs", "EXAMPLE", "An input, or a folder of them. May repeat.", multiple=True
    ),
    flags.value("--statement", "FILE", "The problem, for its examples and constraints."),
    flags.value("--generator", "FILE", "A program that takes a size and prints an input."),
    flags.value("--sizes", "N", "How many sizes the generator takes: 1 (default) or 2.", type=int),
    flags.value("--rules", "standard|bigobench", "bigobench leaves reading the input uncounted."),
    flags.value("--cpu-limit", "S", "CPU seconds for all the runs. Default: 30.", type=float),
    flags.value("--sample", "N", "With RUN PROBLEM: which sample. Default: 0.", type=int),
    flags.value("--attempt", "N", "Which of its attempts. Default: the last with code.", type=int),
    flags.declared("sandbox", "ray"),
    flags.in_section(Section.COMPILERS),
    flags.db,
    flags.as_json,
)
def profile(program: str, problem: str | None, db: str | None, as_json: bool, **given: Any) -> None:
    """Measure a program's time and space complexity.

    The profiler counts the steps of a Python, C++ or Java program on inputs grown from the
    examples. Where it cannot tell, the answer is "unknown", with the reason. RUN PROBLEM profiles
    a stored attempt, on its problem's tests.

    \b
    upsolve profile solution.py --input sample.in
    upsolve profile 3 "Two Knights"
    """
    import msgspec

    from upsolve.cli.progress import preparing
    from upsolve.data.profiles import Profile
    from upsolve.engine.api import profiling

    given = {name: value for name, value in given.items() if value not in (None, ())}
    attempt_options = {name: given.pop(name) for name in ("sample", "attempt") if name in given}
    if (attempt_options and problem is None) or (given and problem is not None):
        raise click.UsageError("Give a PROGRAM and its options, or else RUN PROBLEM.")
    try:
        with preparing("Running the program on growing inputs"):
            if problem is None:
                result = profiling.profile(program, **given)
            else:
                result = profiling.profile_attempt(db, program, problem, **attempt_options)
    except UpsolveError as error:
        if as_json:
            print_json(msgspec.to_builtins(Profile(reason=error.message, advice=error.hint)))
        raise
    if as_json:
        print_json(msgspec.to_builtins(result))
    else:
        from upsolve.cli.printing.profiles import print_profile

        print_profile(result)
