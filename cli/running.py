"""Commands that ask models or judge."""

import shlex
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.flags import switch, value
from upsolve.cli.output import Output


@click.command()
@value("--language", "NAME", "cpp or python. Default: cpp if there is a compiler.")
@flags.together(flags.workers, flags.sandbox, flags.output)
def demo(**given: Any) -> None:
    """Play the starter contest. It needs no key and no network.

    Only the replies are scripted: every verdict comes from the real judge.
    """
    from upsolve.cli.driving import drive
    from upsolve.engine.demo import start_demo

    def farewell(data: str) -> str:
        return (
            "To enter a real model in the same contest:\n"
            f"  upsolve run contest --data {shlex.quote(data)} \\\n"
            "    --model NAME --base-url http://localhost:8000/v1"
        )

    output = Output.take(given)
    drive(lambda: start_demo(**given), output, farewell=farewell)


@click.command()
@click.argument("benchmark")
@flags.data
@value(
    "--model models",
    "MODEL",
    "NAME with --base-url, PROVIDER:NAME, replay:FILE or reference. May repeat.",
    multiple=True,
)
@flags.together(flags.variant, flags.name, flags.language, flags.growing)
@switch("--until-solved", "Take a problem's samples one by one, and stop at the first success.")
@flags.choosing
@flags.sampling
@value("--prompt", "FILE", "A Jinja template for the first message.")
@value("--feedback", "KIND", "examples (default), or full to reveal hidden tests.")
@flags.together(flags.asking, flags.judging, flags.new, flags.output)
def run(benchmark: str, **given: Any) -> None:
    """Enter models in a benchmark. The same command again continues the run.

    \b
    upsolve run contest --data problems.jsonl --model qwen --base-url http://localhost:8000/v1
    """
    from upsolve.cli.driving import drive
    from upsolve.engine.options import Options
    from upsolve.engine.starting import start_run

    output = Output.take(given)
    drive(lambda: start_run(benchmark, Options(**given)), output)


@click.command()
@click.argument("benchmark")
@flags.data
@value("--answers", "FILE", "JSON Lines of problem, code or reply, and language.", required=True)
@flags.variant
@flags.together(flags.name, flags.language, flags.choosing, flags.judging, flags.new, flags.output)
def judge(benchmark: str, **given: Any) -> None:
    """Judge answers that were made elsewhere.

    \b
    upsolve judge contest --data problems.jsonl --answers answers.jsonl --results out.jsonl
    """
    from upsolve.cli.driving import drive
    from upsolve.engine.options import Options
    from upsolve.engine.starting import start_judge

    output = Output.take(given)
    drive(lambda: start_judge(benchmark, Options(**given)), output)


@click.command()
@click.argument("benchmark")
@flags.together(
    flags.data, flags.variant, flags.language, flags.choosing, flags.judging, flags.output
)
def check(benchmark: str, **given: Any) -> None:
    """See whether the data's own solutions get their expected verdicts here.

    \b
    upsolve check contest --data packages/
    """
    from upsolve.cli.driving import drive
    from upsolve.engine.options import Options
    from upsolve.engine.starting import start_check

    given["headless"] = True  # its table says more than a scoreboard could
    output = Output.take(given)
    drive(lambda: start_check(benchmark, Options(**given)), output)


@click.command()
@click.argument("runs", nargs=-1)
@flags.together(flags.data, flags.growing, flags.asking, flags.judging, flags.output)
def resume(runs: tuple[str, ...], **given: Any) -> None:
    """Continue runs, and try their faults again. Default: those of the latest command.

    \b
    upsolve resume 3 --attempts 10
    """
    from upsolve.cli.driving import drive
    from upsolve.engine.options import Options
    from upsolve.engine.starting import start_again

    output = Output.take(given)
    drive(lambda: start_again(runs, Options(**given)), output)


@click.command()
@click.argument("runs", nargs=-1)
@flags.together(flags.data, flags.choosing, flags.judging, flags.output)
def rejudge(runs: tuple[str, ...], **given: Any) -> None:
    """Judge stored replies again, and say what changed. It asks no model.

    \b
    upsolve rejudge 3 --time-factor 2
    """
    from upsolve.cli.driving import drive
    from upsolve.engine.options import Options
    from upsolve.engine.starting import start_again

    given["headless"] = True
    output = Output.take(given)
    drive(lambda: start_again(runs, Options(**given), rejudge=True), output, changes=True)
