"""Options that several commands share. The engine checks their values, and holds the defaults."""

import textwrap
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from upsolve.cli.command import Option
from upsolve.engine.benchmarks import BENCHMARKS, KNOBS, BenchmarkOption, listed

F = TypeVar("F", bound=Callable[..., Any])

_PATHS = ("FILE", "FILE.html", "FOLDER", "PATH", "EXAMPLE", "PROGRAM", "DB...")


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def section(title: str, *decorators: Callable[[F], F]) -> Callable[[F], F]:
    """Options that stand under one heading in --help."""

    def decorate(function: F) -> F:
        options = vars(function).setdefault("__click_params__", [])
        before = len(options)
        together(*decorators)(function)
        for option in options[before:]:
            option.section = title
        return function

    return decorate


def switch(name: str, help: str) -> Callable[[F], F]:
    """`--on`, or `--on/--off`. It is None unless given."""
    return click.option(name, cls=Option, is_flag=True, default=None, help=help)


def value(name: str, metavar: str, help: str, **more: Any) -> Callable[[F], F]:
    """The shell completes what `metavar` names: a path, or one of `a|b`."""
    complete = _completion(metavar.split("|") if metavar.islower() else (), metavar in _PATHS)
    return click.option(
        *name.split(), cls=Option, metavar=metavar, help=help, shell_complete=complete, **more
    )


def path(name: str, metavar: str, **more: Any) -> Callable[[F], F]:
    return click.argument(name, metavar=metavar, shell_complete=_completion((), True), **more)


class _Benchmark(click.types.StringParamType):
    def get_missing_message(self, param: click.Parameter, ctx: click.Context | None) -> str:
        return f"Choose from {listed()}."


def benchmark(*, or_file: bool = False) -> Callable[[F], F]:
    metavar = "BENCHMARK|FILE" if or_file else "BENCHMARK"
    return click.argument(
        "benchmark",
        type=_Benchmark(),
        metavar=metavar,
        shell_complete=_completion(BENCHMARKS, or_file),
    )


def _completion(words: Iterable[str], files: bool) -> Callable[..., list[CompletionItem]]:
    def complete(_: click.Context, __: click.Parameter, begun: str) -> list[CompletionItem]:
        fitting = [CompletionItem(word) for word in words if word.startswith(begun)]
        return fitting or [CompletionItem(begun, type="file")] * files

    return complete


def _knob(knob: BenchmarkOption) -> Callable[[F], F]:
    users = ", ".join(name for name, listing in BENCHMARKS.items() if knob in listing.knobs)
    flag, help = f"--{knob.name.replace('_', '-')}", f"For {users}: {knob.help}"
    if not knob.choices:
        return switch(f"{flag}/--{knob.off}" if knob.off else flag, help)
    return value(
        flag, "|".join(knob.choices), f"{help} Default: {knob.default}." if knob.default else help
    )


BENCHMARK_NAMES = "\b\n" + textwrap.fill(f"Benchmarks: {listed()}.", 78, break_on_hyphens=False)
_ATTEMPTS = "".join(
    f"{it.attempts} for {name}, " for name, it in BENCHMARKS.items() if it.attempts > 1
)

data_variant = together(*(_knob(it) for it in KNOBS.values() if it.picks_data))
variant = section(
    "Variants of a benchmark", *(_knob(it) for it in KNOBS.values() if not it.judging)
)
db = value("--db", "FILE", "The database. Default: $UPSOLVE_DB, else ./upsolve.db.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
results = value("--results", "FILE", "Write a JSON line for each sample.")
headless = switch("--headless", "Print progress instead of opening the scoreboard.")
output = section("Output", db, headless, as_json, results)

data = value(
    "--data", "PATH", "A file, a folder or hf:OWNER/NAME[:SPLIT]. Default: the published data."
)
language = value("--language", "cpp|python|java|c|rust", "For whole programs. Default: cpp.")
name = value("--name", "LABEL", "Tell runs of one model apart, such as checkpoints.")
new = switch("--new", "Start another run, even if this one exists.")
sandbox = value("--sandbox", "auto|bwrap|landlock|none", "Default: auto.")
workers = value("--workers", "N", "Judges. Default: one for each core.", type=int)
ray = value("--ray", "ADDRESS", "Judge on a Ray cluster: HOST:PORT, auto, or local to start one.")
shard = value("--shard", "I/N", "Only this part of the problems, or slurm. `merge` joins parts.")

retries = value("--retries", "N", "Further tries after a failed request. Default: 7.", type=int)
budget = value("--budget", "AMOUNT", "The most for this command: money ($5, 5usd) or tokens (2M).")
price = value("--price", "[MODEL=]IN,OUT", "For a million tokens. May repeat.", multiple=True)
python = value("--python", "PATH", "The interpreter, such as pypy3. Default: upsolve's own.")
time_factor = value("--time-factor", "X", "Multiply every time limit.", type=float)
choosing = section(
    "Choosing problems",
    value("--problems", "ID,ID", "Only these problems.", multiple=True),
    value("--category categories", "NAME", "Only this category. May repeat.", multiple=True),
    value("--limit", "N", "Only the first N problems.", type=int),
)
growing = together(
    value("--samples", "N", "Independent conversations for each problem. Default: 1.", type=int),
    value(
        "--attempts",
        "N",
        f"Replies in each, the first included. Default: {_ATTEMPTS}else 1.",
        type=int,
    ),
)
sampling = section(
    "What is sent",
    value("--prompt", "FILE", "A Jinja template for the first message."),
    value(
        "--feedback",
        "examples|complexity|full",
        "Default: examples. complexity adds a TLE's measured class, and full reveals hidden tests.",
    ),
    value("--protocol", "paper", "The published samples, attempts and sampling values."),
    value("--temperature", "T", "Sent only if given.", type=float),
    value("--repair-temperature", "T", "For attempts after the first.", type=float),
    value("--top-p", "P", "Sent only if given.", type=float),
    value("--max-tokens", "N", "Sent only if given. It covers reasoning too.", type=int),
    value("--reasoning-effort", "LEVEL", "Such as low, medium or high. Sent as it is."),
    value("--extra-body", "JSON", "More fields for each request. null leaves one out."),
    value("--system", "TEXT", "A system message. Default: none."),
    switch("--completions", "For a base model: it continues the prompt, with no chat template."),
    value(
        "--stop",
        "TEXT",
        "Ends a reply; \\n is a newline. May repeat.",
        multiple=True,
        callback=lambda _, __, stops: tuple(it.replace("\\n", "\n") for it in stops),
    ),
)
asking = section(
    "Asking",
    value(
        "--base-url", "URL", "An OpenAI-compatible server. Several share the load.", multiple=True
    ),
    value("--api-key", "KEY", "Default: the provider's own variable, or $UPSOLVE_API_KEY."),
    value("--concurrency", "N", "Requests in flight. Default: 16.", type=int),
    value("--timeout", "S", "Seconds to wait for one reply. Default: 3600.", type=float),
    retries,
    switch("--stream/--no-stream", "Default: stream."),
    price,
    budget,
    switch("--no-judge", "Only ask. `upsolve resume` judges later, anywhere."),
)
toolchains = section(
    "Compilers",
    value("--compiler", "PATH", "For the programs' language, such as clang++."),
    value("--std", "NAME", "Its standard, such as c++17."),
    value("--flags", "TEXT", "All the compiler's flags, in place of the built-in ones."),
    python,
    value("--toolchains", "FILE", "A TOML file that changes or adds languages."),
)
_judging = section(
    "Judging",
    workers,
    ray,
    shard,
    sandbox,
    switch("--all-tests/--no-all-tests", "Go on after the first failing test."),
    time_factor,
    switch(
        "--ignore-time-limits/--keep-time-limits",
        "Stop a program only after 30 s, or ten times its limit.",
    ),
    value("--testlib", "FILE", "testlib.h, for checkers that include it."),
    *(_knob(it) for it in KNOBS.values() if it.judging),
)
judging = together(_judging, toolchains)
