"""What all the tools' commands share: flags in their style, and the way onto the engine."""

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
from upsolve.engine.formats.records import ExportSource
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.options import read_options
from upsolve.store import Store

INTERRUPTED = 130
NO_SERVER = {"base_url": "this step asks no model"}
NO_RUN = NO_SERVER | {"db": "this step stores no run"}


class Tool(Command):
    """A flag that may repeat also takes several values in a row, as argparse's do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {
            name.replace("_", "-")
            for it in self.get_params(ctx)
            if isinstance(it, click.Option) and it.multiple
            for name in it.opts
        }
        spread: list[str] = []
        flag = ""
        for word in args:
            if word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag.replace("_", "-") in lists and spread[-1] != flag:
                spread.append(flag)
            spread.append(word)
        return super().parse_args(ctx, spread)


def option(name: str, default: Any, help: str, **more: Any) -> Callable[[F], F]:
    """With the tool's own default, which also gives its type."""
    key = name.removeprefix("--").replace(".", "_").replace("-", "_")
    if isinstance(default, bool):  # alone, or followed by True or False
        more = {"type": click.BOOL, "is_flag": False, "flag_value": True, "metavar": "[BOOL]"}
    shown = default not in (None, "", ()) and default is not False
    if default is not None:  # click would take None for the value of a required flag
        more["default"] = default
    return click.option(name, key, show_default=shown, help=help, **more)


def idle_options(reasons: Mapping[str, str], switches: Sequence[str] = ()) -> Callable[[F], F]:
    """Flags that are taken so that old commands still run. `tell_idle` speaks for them."""
    return flags.together(
        *(
            option(f"--{name}", False if name in switches else None, f"No effect: {reason}.")
            for name, reason in reasons.items()
        )
    )


def was_given(*names: str) -> bool:
    context = click.get_current_context()
    return any(context.get_parameter_source(it) is ParameterSource.COMMANDLINE for it in names)


def tell_idle(reasons: Mapping[str, str]) -> None:
    for name, reason in reasons.items():
        if was_given(name.replace(".", "_")):
            say(f"--{name} has no effect here: {reason}.")


places = flags.together(
    flags.declared("data", "db"), value("--base_url", "URL", "An OpenAI-compatible server.")
)
printing = flags.together(flags.as_json, flags.results)
asking = flags.declared("retries", "price", "budget")
judging = flags.declared("workers", "sandbox", "python", "time_factor")
_OURS = {
    *("data", "db", "base_url", "api_key", "retries", "price", "budget", "workers", "sandbox"),
    *("python", "time_factor", "new"),
}


def options(given: Mapping[str, Any], **translated: Any) -> Options:
    """The tool's flags, `translated`, under those of upsolve's own that were given with them."""
    ours = {name: it for name, it in given.items() if name in _OURS and it not in (None, ())}
    return read_options(**translated | ours)


def output_of(given: dict[str, Any]) -> Output:
    """Never the app: the old commands run from scripts, which must not wait for a key."""
    return Output.take({"as_json": False, "headless": True} | given)


@contextmanager
def played(start: Callable[[], Runner], output: Output) -> Iterator[tuple[int, list[ExportSource]]]:
    """See a session through. Gives its exit status and its runs."""
    runner, status = None, 0

    def remembered() -> Runner:
        nonlocal runner
        runner = start()
        return runner

    try:
        run_with_display(remembered, output, alongside=syncing)
    except SystemExit as leaving:
        status = int(leaving.code or 0)
    assert runner
    with Store(runner.db) as store:
        yield status, [ExportSource(store, store.runs.get(run)) for run in runner.runs]


def tell(text: str, output: Output) -> None:
    """What the tool printed. Under --json, standard output is taken."""
    if output.as_json:
        say(text)
    else:
        print(printable(text), flush=True)


def write_json(path: Path, content: object) -> None:
    write_file(path, [json.dumps(content, indent=4), "\n"])
    say(f"Wrote {path}.")


def prompt_after(opening: str, benchmark: str) -> str:
    """The file of a template that is the benchmark's own, after a text that stays text."""
    quoted = json.dumps(opening.strip(), ensure_ascii=False)
    template = f"{{{{ {quoted} }}}}\n\n{benchmark_type(benchmark).default_prompt}"
    cache = Cache.default()
    return cache.path(cache.put(template.encode(errors="replace")))
