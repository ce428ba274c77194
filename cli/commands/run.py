"""Commands that ask models or judge."""

import pkgutil
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.flags import switch, value
from upsolve.cli.output import Output

_DATA_SUFFIXES = (".jsonl", ".parquet", ".zip")
_AS_BEFORE = "An option that is not given stays as the run has it, whatever its default."


@click.command(cls=Command)
@value("--language", "cpp|python", "Default: cpp if there is a compiler.")
@flags.together(flags.workers, flags.sandbox, flags.output)
def demo(**given: Any) -> None:
    """Play the starter contest. It needs no key and no network.

    Only the replies are scripted: every verdict comes from the real judge.

    \b
    upsolve demo --language python
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runs.demo import farewell, start_demo

    output = Output.take(given)
    run_with_display(lambda: start_demo(**given), output, farewell=farewell)


@click.command(cls=Command, epilog=flags.BENCHMARK_NAMES)
@flags.benchmark(or_file=True)
@flags.data
@value(
    "--model models",
    "MODEL",
    "NAME with --base-url, PROVIDER:NAME, hf:NAME, replay:FILE or reference. May repeat.",
    multiple=True,
)
@flags.together(flags.name, flags.language, flags.growing)
@switch("--until-solved", "Take a problem's samples one by one, and stop at the first success.")
@switch("--dry-run", "Show the first prompt, the most requests and a cost range. Send nothing.")
@flags.together(flags.new, flags.choosing, flags.variant, flags.sampling, flags.asking)
@flags.together(flags.judging, flags.output)
def run(benchmark: str, **given: Any) -> None:
    """Enter models in a benchmark, or play a run saved as .toml. The same command continues it.

    \b
    upsolve run contest --data problems.jsonl --model qwen --base-url http://localhost:8000/v1
    upsolve run humaneval --model openai:gpt-4o-mini --model openai:gpt-4o --limit 10
    upsolve run study.toml
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.config.options import Options
    from upsolve.engine.runs.create import start_runs
    from upsolve.engine.runs.saved import read_saved_run

    path = Path(benchmark).expanduser()
    is_file = bool(path.suffix or len(path.parts) > 1)  # no benchmark has a dot or a slash
    if is_file and (path.is_dir() or path.suffix in _DATA_SUFFIXES):
        raise click.UsageError(f"Name a benchmark first: upsolve run BENCHMARK --data {path}")
    if is_file and _is_json(path):
        pkgutil.resolve_name("upsolve.cli.compat.ccb:run_config")(path, given)
        return
    saved = read_saved_run(path) if is_file else None
    if saved:
        given["as_json"] = given["as_json"] or bool(saved.shared.get("json"))
        for name in ("results", "headless", "db"):
            given[name] = given[name] or saved.shared.get(name)
    dry, output = given.pop("dry_run"), Output.take(given)
    jobs = saved.jobs(given) if saved else [(benchmark, Options(**given))]
    if dry:
        from upsolve.cli.printing.forecasts import dry_run

        dry_run(jobs, output.as_json)
    else:
        run_with_display(lambda: start_runs(jobs), output)


def _is_json(path: Path) -> bool:
    from upsolve.data.text import read_text

    return path.suffix.lower() == ".json" or read_text(path).lstrip().startswith("{")


@click.command(cls=Command, epilog=flags.BENCHMARK_NAMES)
@flags.benchmark()
@flags.data
@value("--answers", "FILE", "JSON Lines of problem, code or reply, and language.", required=True)
@flags.together(flags.name, flags.language, flags.new, flags.choosing, flags.variant)
@flags.together(flags.judging, flags.output)
def judge(benchmark: str, **given: Any) -> None:
    """Judge answers that were made elsewhere.

    \b
    upsolve judge contest --data problems.jsonl --answers answers.jsonl --results out.jsonl
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.config.options import Options
    from upsolve.engine.runs.answers import start_judge

    output = Output.take(given)
    run_with_display(lambda: start_judge(benchmark, Options(**given)), output)


@click.command(cls=Command, epilog=flags.BENCHMARK_NAMES)
@flags.benchmark()
@flags.together(
    flags.data, flags.language, flags.choosing, flags.variant, flags.judging, flags.output
)
def check(benchmark: str, **given: Any) -> None:
    """See whether the data's own solutions get their expected verdicts here.

    \b
    upsolve check contest --data packages/
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.config.options import Options
    from upsolve.engine.runs.answers import start_check

    given["headless"] = True  # its table says more than a scoreboard could
    output = Output.take(given)
    run_with_display(lambda: start_check(benchmark, Options(**given)), output)


@click.command(cls=Command, epilog=_AS_BEFORE)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.together(
    flags.data, flags.growing, flags.choosing, flags.asking, flags.judging, flags.output
)
def resume(runs: tuple[str, ...], **given: Any) -> None:
    """Continue runs, and try their faults again. Default: those of the latest command.

    \b
    upsolve resume 3 --attempts 10
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.config.options import Options
    from upsolve.engine.runs.resume import resume_runs

    output = Output.take(given)
    run_with_display(lambda: resume_runs(runs, Options(**given)), output)


@click.command(cls=Command, epilog=_AS_BEFORE)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.together(flags.data, flags.choosing, flags.judging, flags.output)
def rejudge(runs: tuple[str, ...], **given: Any) -> None:
    """Judge stored replies again, and say what changed. It asks no model.

    \b
    upsolve rejudge 3 --time-factor 2
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.config.options import Options
    from upsolve.engine.runs.resume import resume_runs

    given["headless"] = True
    output = Output.take(given)
    run_with_display(
        lambda: resume_runs(runs, Options(**given), rejudge=True), output, changes=True
    )
