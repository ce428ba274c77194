"""Decorators that give commands their flags. The engine's options come from their declarations."""

import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from upsolve.data.option import Lifetime, Option, Section
from upsolve.engine.config.flags import Flag, completion, flag_for, flags_of

F = TypeVar("F", bound=Callable[..., Any])


def _options() -> dict[str, Option]:
    """Imported late, since loading the declarations would slow `upsolve --help` by a third."""
    from upsolve.engine.benchmarks.registry import all_options

    return all_options()


def _benchmarks() -> str:
    from upsolve.engine.benchmarks.registry import listed

    return listed()


def _benchmark_names() -> Iterable[str]:
    from upsolve.engine.benchmarks.registry import benchmark_specs

    return benchmark_specs()


benchmark_names = completion(_benchmark_names, files=False)


def settings_or(*words: str) -> Callable[..., list[CompletionItem]]:
    """Complete these words, and the names of the settings in which runs can differ."""

    def names() -> list[str]:
        options = _options().values()
        return [
            *words,
            *(option.name for option in options if option.lifetime is Lifetime.IDENTITY),
        ]

    return completion(names, files=False)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def of_command(command: str) -> Callable[[F], F]:
    """Add every declared option that this command takes, under its heading."""
    return _lazy_params(lambda: flags_of(command, _options().values()))


def declared(*names: str) -> Callable[[F], F]:
    """Add the declared options with these names."""

    def make() -> list[Flag]:
        from upsolve.data.command_options import OPTIONS

        return [flag_for(OPTIONS[name], Section.MAIN) for name in names]

    return _lazy_params(make)


def in_section(*sections: Section) -> Callable[[F], F]:
    def make() -> list[Flag]:
        from upsolve.data.command_options import OPTIONS

        chosen = (option for option in OPTIONS.values() if option.section in sections)
        return [flag_for(option, Section.MAIN) for option in chosen]

    return _lazy_params(make)


def _lazy_params(make: Callable[[], Iterable[click.Parameter]]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        vars(function).setdefault("__click_params__", []).append(make)
        return function

    return decorate


def switch(name: str, help: str, **more: Any) -> Callable[[F], F]:
    """Add a boolean flag, which is None unless given."""
    return click.option(name, cls=Flag, is_flag=True, default=None, help=help, **more)


def value(name: str, metavar: str, help: str, **more: Any) -> Callable[[F], F]:
    return click.option(*name.split(), cls=Flag, metavar=metavar, help=help, **more)


def path(name: str, metavar: str, **more: Any) -> Callable[[F], F]:
    return click.argument(name, metavar=metavar, shell_complete=completion(tuple, True), **more)


class _Benchmark(click.types.StringParamType):
    def get_missing_message(self, param: click.Parameter, ctx: click.Context | None) -> str:
        return f"Choose from {_benchmarks()}."


def benchmark(*, or_file: bool = False) -> Callable[[F], F]:
    return click.argument(
        "benchmark",
        type=_Benchmark(),
        metavar="BENCHMARK|FILE" if or_file else "BENCHMARK",
        shell_complete=completion(_benchmark_names, or_file),
    )


def benchmarks_epilog() -> str:
    return "\b\n" + textwrap.fill(f"Benchmarks: {_benchmarks()}.", 78, break_on_hyphens=False)


def defaults_epilog(command: str) -> Callable[[], str]:
    def make() -> str:
        taken = (option for option in _options().values() if option.is_taken_by(command))
        flags = ", ".join(option.flag for option in taken if option.lifetime is Lifetime.COMMAND)
        return (
            "An option that is not given stays as the run has it, whatever its default. Only these"
            f" last for one command: {flags}."
        )

    return make


# The benchmarks' options that choose among the published data sets.
data_variant = _lazy_params(
    lambda: [
        flag_for(option, Section.MAIN)
        for option in _options().values()
        if "fetch" in option.commands
    ]
)
db = declared("db")
_JSON, _RESULTS = "Print one JSON object.", "Write a JSON line for each sample."
as_json = click.option("--json", "as_json", is_flag=True, help=_JSON)
results = value("--results", "FILE", _RESULTS)
output = together(
    switch(
        "--headless", "Print progress instead of opening the scoreboard.", section=Section.OUTPUT
    ),
    click.option("--json", "as_json", cls=Flag, is_flag=True, help=_JSON, section=Section.OUTPUT),
    value("--results", "FILE", _RESULTS, section=Section.OUTPUT),
)


def plugin_flag() -> Flag:
    """The value is unused: `main` loads the files before any flag is parsed."""
    help = "Load a benchmark of your own. May repeat."
    return Flag(["--plugin"], metavar="FILE.py", help=help, multiple=True, expose_value=False)


plugin = _lazy_params(lambda: [plugin_flag()])


def _choice_flags() -> list[Flag]:
    from upsolve.data.command_options import CHOICES, OPTIONS

    return [flag_for(OPTIONS[name]) for name in CHOICES]


tags = value(
    "--tag tags", "T", "The runs with this tag, or of this study. May repeat.", multiple=True
)
# For commands that read stored runs with `open_runs`.
stored_run = together(db, plugin, _lazy_params(_choice_flags))
stored_runs = together(tags, stored_run)


def _read_standings(_: click.Context, __: click.Parameter, path: str | None) -> object:
    if path is None:
        return None
    from upsolve.data.readers.standings import read_standings

    return read_standings(Path(path).expanduser())


standings = value(
    "--standings humans",
    "FILE",
    "Rank runs among a contest's teams, from a CLICS feed or scoreboard, or Codeforces standings.",
    callback=_read_standings,
)
