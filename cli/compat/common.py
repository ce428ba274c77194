"""Helpers for the replaced tools' commands: flags in their style, and running the engine."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from upsolve.cli import flags
from upsolve.cli.command import Command
from upsolve.cli.compat.sync import syncing
from upsolve.cli.driver import run_with_display
from upsolve.cli.flags import F, value
from upsolve.cli.output import Output, say
from upsolve.data.cache import Cache
from upsolve.data.files import write_file
from upsolve.data.text import printable
from upsolve.engine.benchmarks.registry import benchmark_type
from upsolve.engine.config.options import Options
from upsolve.engine.formats.writing import ExportSource
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.options import read_options
from upsolve.store import Store

INTERRUPTED = 130
NO_SERVER = {"base_url": "this step asks no model"}
NO_RUN = NO_SERVER | {"db": "this step stores no run"}


class Tool(Command):
    """A command whose repeatable flags also take several values in a row, as argparse's do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {
            name.replace("_", "-")
            for param in self.get_params(ctx)
            if isinstance(param, click.Option) and param.multiple
            for name in param.opts
        }
        expanded: list[str] = []
        flag = ""
        for word in args:
            if word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag.replace("_", "-") in lists and expanded[-1] != flag:
                expanded.append(flag)
            expanded.append(word)
        return super().parse_args(ctx, expanded)


def option(name: str, default: Any, help: str, **more: Any) -> Callable[[F], F]:
    """Declare a flag with the tool's own default, which also gives its type."""
    key = name.removeprefix("--").replace(".", "_").replace("-", "_")
    if isinstance(default, bool):  # alone, or followed by True or False
        more = {"type": click.BOOL, "is_flag": False, "flag_value": True, "metavar": "[BOOL]"}
    shown = default not in (None, "", ()) and default is not False
    if default is not None:  # click would take None for the value of a required flag
        more["default"] = default
    return click.option(name, key, show_default=shown, help=help, **more)


def ignored_options(reasons: Mapping[str, str], switches: Sequence[str] = ()) -> Callable[[F], F]:
    """Declare flags that are accepted so that old commands still run. See `warn_ignored`."""
    return flags.together(
        *(
            option(f"--{name}", False if name in switches else None, f"No effect: {reason}.")
            for name, reason in reasons.items()
        )
    )


def was_given(*names: str) -> bool:
    context = click.get_current_context()
    return any(context.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in names)


def warn_ignored(reasons: Mapping[str, str]) -> None:
    for name, reason in reasons.items():
        if was_given(name.replace(".", "_")):
            say(f"--{name} has no effect here: {reason}.")


location_flags = flags.together(
    flags.declared("data", "db"), value("--base_url", "URL", "An OpenAI-compatible server.")
)
output_flags = flags.together(flags.as_json, flags.results)
request_flags = flags.declared("retries", "price", "budget")
judge_flags = flags.declared("workers", "sandbox", "python", "time_factor")
_UPSOLVE_OPTIONS = {
    "data",
    "db",
    "base_url",
    "api_key",
    "retries",
    "price",
    "budget",
    "workers",
    "sandbox",
    "python",
    "time_factor",
    "new",
}


def options(given: Mapping[str, Any], **translated: Any) -> Options:
    """Build options from the tool's `translated` flags. upsolve's own flags override them."""
    own = {
        name: value
        for name, value in given.items()
        if name in _UPSOLVE_OPTIONS and value not in (None, ())
    }
    return read_options(**translated | own)


def output_of(given: dict[str, Any]) -> Output:
    """Return headless output options, since scripts that run the old commands must not block."""
    return Output.take({"as_json": False, "headless": True} | given)


@contextmanager
def run_to_end(
    start: Callable[[], Runner], output: Output
) -> Iterator[tuple[int, list[ExportSource]]]:
    """Run with a progress display, then yield the exit status and the runs."""
    runner, status = None, 0

    def start_and_keep() -> Runner:
        nonlocal runner
        runner = start()
        return runner

    try:
        run_with_display(start_and_keep, output, alongside=syncing)
    except SystemExit as leaving:
        status = int(leaving.code or 0)
    assert runner
    with Store(runner.db) as store:
        yield status, [ExportSource(store, store.runs.get(run)) for run in runner.runs]


def print_result(text: str, output: Output) -> None:
    """Print a line that the tool printed. Under --json it goes to standard error."""
    if output.as_json:
        say(text)
    else:
        print(printable(text), flush=True)


def write_json(path: Path, content: object) -> None:
    write_file(path, [json.dumps(content, indent=4), "\n"])
    say(f"Wrote {path}.")


def prompt_after(opening: str, benchmark: str) -> str:
    """Write a template of `opening`, taken literally, and the default prompt. Return its path."""
    quoted = json.dumps(opening.strip(), ensure_ascii=False)
    template = f"{{{{ {quoted} }}}}\n\n{benchmark_type(benchmark).default_prompt}"
    cache = Cache.default()
    return cache.path(cache.put(template.encode(errors="replace")))
