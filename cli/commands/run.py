"""Commands that ask models or judge."""

import pkgutil
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.flags import switch, value
from upsolve.cli.output import Output

if TYPE_CHECKING:
    from upsolve.engine.runner.runner import Runner
    from upsolve.store import Store

_DATA_SUFFIXES = (".jsonl", ".parquet", ".zip")
_EVERYDAY = (
    *("--model", "--base-url", "--data", "--limit", "--language", "--samples", "--attempts"),
    *("--temperature", "--max-tokens", "--reasoning-effort", "--concurrency", "--budget"),
    "--dry-run",
)


@click.command(cls=Command)
@value("--language", "cpp|python", "Default: cpp if there is a compiler.")
@flags.together(
    flags.declared("models", "base_url", "api_key", "budget", "workers", "sandbox", "db"),
    flags.output,
)
def demo(**given: Any) -> None:
    """Play a starter contest, with no key and no network.

    Only the replies are scripted: every verdict comes from the real judge. With --model, that model
    plays the contest instead.

    \b
    upsolve demo --language python
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runs.demo import next_steps, start_demo

    output = Output.take(given)
    run_with_display(lambda: start_demo(**given), output, next_steps=next_steps)


@click.command(cls=Command, make_epilog=flags.benchmarks_epilog, everyday=_EVERYDAY)
@flags.benchmark(or_file=True)
@flags.of_command("run")
@switch("--dry-run", "Send nothing. Show the first prompt, the number of requests and the cost.")
@flags.output
def run(benchmark: str, **given: Any) -> None:
    """Enter models in a benchmark.

    FILE is a run saved as .toml, a benchmark of your own as .py, or CCB's config.json. Giving the
    same command again continues the run, and buys no reply twice.

    \b
    upsolve run contest --data problems.jsonl --model qwen --base-url http://localhost:8000/v1
    upsolve run humaneval --model openai:gpt-6-luna --model openai:gpt-6.2-sol --limit 10
    upsolve run study.toml
    upsolve run my_benchmark.py --data rows.jsonl --model openai:gpt-6-luna
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.benchmarks.registry import is_plugin_file
    from upsolve.engine.runs.create import start_runs
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.runs.saved import jobs_of, load_saved_run

    path = Path(benchmark).expanduser()
    # No benchmark's name has a dot or a slash.
    is_file = bool(path.suffix or len(path.parts) > 1) and not is_plugin_file(benchmark)
    if is_file and (path.is_dir() or path.suffix in _DATA_SUFFIXES):
        raise click.UsageError(f"Name a benchmark first: upsolve run BENCHMARK --data {path}")
    if is_file and _is_json(path):
        pkgutil.resolve_name("upsolve.cli.compat.ccb:run_config")(path, given)
        return
    saved = load_saved_run(path) if is_file else None
    if saved:
        given["as_json"] = given["as_json"] or bool(saved.shared.get("json"))
        for name in ("results", "headless", "db"):
            given[name] = given[name] or saved.shared.get(name)
    dry, output = given.pop("dry_run"), Output.take(given)
    jobs = jobs_of(saved, given) if saved else [(benchmark, read_options(**given))]
    if dry:
        from upsolve.cli.printing.forecasts import dry_run

        dry_run(jobs, output.as_json)
    else:
        run_with_display(lambda: start_runs(jobs), output)


def _is_json(path: Path) -> bool:
    from upsolve.data.text import read_text

    return path.suffix.lower() == ".json" or read_text(path).lstrip().startswith("{")


@click.command(cls=Command, make_epilog=flags.benchmarks_epilog)
@flags.benchmark()
@flags.together(flags.of_command("judge"), flags.output)
def judge(benchmark: str, **given: Any) -> None:
    """Judge answers that were made elsewhere.

    \b
    upsolve judge contest --data problems.jsonl --answers answers.jsonl --results out.jsonl
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runs.answers import start_judge
    from upsolve.engine.runs.options import read_options

    output = Output.take(given)
    run_with_display(lambda: start_judge(benchmark, read_options(**given)), output)


@click.command(cls=Command, make_epilog=flags.benchmarks_epilog)
@flags.benchmark()
@value("--keep", "PATH", "Copy here the rows that have a passing solution, in the same format.")
@value("--dropped", "FILE", "Write why other rows were dropped. Default: PATH.dropped.jsonl.")
@flags.together(flags.of_command("check"), flags.output)
def check(benchmark: str, keep: str | None, dropped: str | None, **given: Any) -> None:
    """Check that a data set's own solutions get their expected verdicts.

    \b
    upsolve check contest --data packages/
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runs.answers import start_check
    from upsolve.engine.runs.options import read_options

    given["headless"] = True  # its table says more than a scoreboard could
    output = Output.take(given)
    cleaning = None
    if keep or dropped:
        from upsolve.cli.cleaning import keeping

        cleaning = keeping(benchmark, given.get("data"), keep, dropped)
    run_with_display(
        lambda: start_check(benchmark, read_options(**given)), output, alongside=cleaning
    )


@click.command(cls=Command, make_epilog=flags.defaults_epilog("resume"))
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.together(flags.of_command("resume"), flags.output)
def resume(runs: tuple[str, ...], **given: Any) -> None:
    """Finish runs, and retry their faults. Default: the runs of the latest command.

    \b
    upsolve resume 3 --attempts 10
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.runs.resume import resume_runs

    output = Output.take(given)
    run_with_display(
        lambda: resume_runs(runs, read_options(**given)), output, alongside=_tool_files
    )


def _tool_files(store: "Store", runner: "Runner") -> AbstractContextManager[object]:
    """Keep writing a replaced tool's file, if that tool's command began the run."""
    if not any(store.tool_files.get(run).paths for run in runner.runs):
        return nullcontext()
    from upsolve.cli.compat.sync import syncing_resumed

    return syncing_resumed(store, runner)


@click.command(cls=Command, make_epilog=flags.defaults_epilog("rejudge"))
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@flags.together(flags.of_command("rejudge"), flags.output)
def rejudge(runs: tuple[str, ...], **given: Any) -> None:
    """Judge stored replies again, and list what changed. No model is asked.

    \b
    upsolve rejudge 3 --time-factor 2
    """
    from upsolve.cli.driver import run_with_display
    from upsolve.engine.runs.options import read_options
    from upsolve.engine.runs.resume import resume_runs

    given["headless"] = True
    output = Output.take(given)
    run_with_display(
        lambda: resume_runs(runs, read_options(**given), rejudge=True), output, changes=True
    )
