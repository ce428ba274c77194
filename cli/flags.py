"""Options that several commands share. The engine checks their values, and holds the defaults."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from upsolve.engine.benchmarks import BENCHMARKS, KNOBS, Knob

F = TypeVar("F", bound=Callable[..., Any])


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def switch(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, is_flag=True, default=None, help=help)


def value(name: str, metavar: str, help: str, **more: Any) -> Callable[[F], F]:
    return click.option(*name.split(), metavar=metavar, help=help, **more)


def _knob(knob: Knob) -> Callable[[F], F]:
    users = ", ".join(name for name, listing in BENCHMARKS.items() if knob in listing.knobs)
    flag, help = f"--{knob.name.replace('_', '-')}", f"For {users}: {knob.help}"
    if knob.judging and not knob.choices:  # a stored run may have it on
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=help)
    if not knob.choices:
        return switch(flag, help)
    return value(
        flag, "|".join(knob.choices), f"{help} Default: {knob.default}." if knob.default else help
    )


variant = together(*(_knob(it) for it in KNOBS.values() if not it.judging))
db = value("--db", "FILE", "The database. Default: $UPSOLVE_DB, else ./upsolve.db.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
results = value("--results", "FILE", "Write a JSON line for each sample.")
headless = switch("--headless", "Print progress instead of opening the scoreboard.")
always_headless = click.option("--headless", is_flag=True, hidden=True, expose_value=False)
output = together(db, headless, as_json, results)

data = value(
    "--data", "PATH", "A file, a folder or hf:OWNER/NAME[:SPLIT]. Default: the published data."
)
language = value("--language", "NAME", "cpp, python, java, c or rust. Default: cpp.")
name = value("--name", "LABEL", "Tell runs of one model apart, such as checkpoints.")
new = switch("--new", "Start another run, even if this one exists.")
sandbox = value("--sandbox", "KIND", "auto (default), bwrap, landlock or none.")
workers = value("--workers", "N", "Judges. Default: one for each core.", type=int)
ray = value("--ray", "ADDRESS", "Judge on a Ray cluster: HOST:PORT, auto, or local to start one.")
shard = value("--shard", "I/N", "Only this part of the problems, or slurm. `merge` joins parts.")

choosing = together(
    value("--problems", "ID,ID", "Only these problems.", multiple=True),
    value("--category categories", "NAME", "Only this category. May repeat.", multiple=True),
    value("--limit", "N", "Only the first N problems.", type=int),
)
growing = together(
    value("--samples", "N", "Independent conversations for each problem. Default: 1.", type=int),
    value("--attempts", "N", "Replies in each, the first included. Default: 5.", type=int),
)
sampling = together(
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
asking = together(
    value(
        "--base-url", "URL", "An OpenAI-compatible server. Several share the load.", multiple=True
    ),
    value("--api-key", "KEY", "Default: the provider's own variable, or $UPSOLVE_API_KEY."),
    value("--concurrency", "N", "Requests in flight. Default: 16.", type=int),
    value("--timeout", "S", "Seconds to wait for one reply. Default: 3600.", type=float),
    value("--retries", "N", "Further tries after a failed request. Default: 7.", type=int),
    click.option("--stream/--no-stream", default=None, help="Default: stream."),
    value("--price", "[MODEL=]IN,OUT", "For a million tokens. May repeat.", multiple=True),
    value("--budget", "AMOUNT", "The most for this command: money ($5, 5usd) or tokens (2M)."),
    switch("--no-judge", "Only ask. `upsolve resume` judges later, anywhere."),
)
toolchains = together(
    value("--compiler", "PATH", "For --language, such as clang++."),
    value("--std", "NAME", "For --language, such as c++17."),
    value("--flags", "TEXT", "All the compiler's flags, in place of the built-in ones."),
    value("--python", "PATH", "The interpreter, such as pypy3. Default: upsolve's own."),
    value("--toolchains", "FILE", "A TOML file that changes or adds languages."),
)
judging = together(
    workers,
    ray,
    shard,
    sandbox,
    click.option(
        "--all-tests/--no-all-tests", default=None, help="Go on after the first failing test."
    ),
    value("--time-factor", "X", "Multiply every time limit.", type=float),
    click.option(
        "--ignore-time-limits/--keep-time-limits",
        default=None,
        help="Stop a program only after 30 s, or ten times its limit.",
    ),
    value("--testlib", "FILE", "testlib.h, for checkers that include it."),
    *(_knob(it) for it in KNOBS.values() if it.judging),
    toolchains,
)
