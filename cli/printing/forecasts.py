"""Prints a dry run."""

from collections.abc import Sequence

from upsolve.cli.output import print_json, say
from upsolve.cli.printing.tables import print_table
from upsolve.cli.progress import preparing
from upsolve.data.text import count, printable
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import dollars
from upsolve.engine.runs.forecast import LONG_REPLY, Forecast, forecast, forecast_fields

_MOST_DESCRIBED = 4  # more runs get a table


def dry_run(jobs: Sequence[tuple[str, Options]], as_json: bool) -> None:
    with preparing():
        runs, notices = forecast(jobs)
    for notice in notices:
        say(notice)
    fields = forecast_fields(runs)
    if as_json:
        print_json(fields)
        return
    for system, prompt in dict.fromkeys((run.system, run.prompt) for run in runs):
        if system:
            print(printable(f"System message:\n\n{system}\n"))
        print(printable(f"First prompt:\n\n{prompt}\n"))
    if len(runs) > _MOST_DESCRIBED:
        print_table(
            ["run", "benchmark", ">requests", ">tokens in", ">tokens out", ">cost"],
            map(_row, runs),
        )
    else:
        print(*(printable(_describe(run)) for run in runs), sep="\n")
    if len(runs) > 1:
        both = _both(fields["live_cost"], fields["batch_cost"])
        print(f"In all: at most {count(fields['requests'], 'request')}. Cost: {both}.")
    if replies := fields["stored_replies"]:
        print(
            f"After reusing {count(replies, 'stored reply', 'stored replies')}: at most"
            f" {count(fields['remaining_requests'], 'request')}."
            f" Cost: {_range(fields['remaining_cost'])}."
        )
    say("Nothing was sent.")


def _row(run: Forecast) -> list[object]:
    tokens = (f"{least:,} to {most:,}" for least, most in (run.input_tokens, run.output_tokens))
    return [run.label, run.benchmark, f"{run.requests:,}", *tokens, run.cost and _range(run.cost)]


def _describe(run: Forecast) -> str:
    replies = (run.turns, "turn") if run.turns else (run.attempts, "attempt")
    sizes = (run.problems, "problem"), (run.samples, "sample"), replies
    assumed = "" if run.capped else f" (if no reply passes {LONG_REPLY:,}; see --max-tokens)"
    return (
        f"{run.label} on {run.benchmark}: at most {count(run.requests, 'request')} "
        f"({' x '.join(count(*size) for size in sizes)})\n"
        f"  Tokens in:  {run.input_tokens[0]:,} to {run.input_tokens[1]:,}\n"
        f"  Tokens out: {run.output_tokens[0]:,} to {run.output_tokens[1]:,}{assumed}\n"
        f"  Cost:       {_both(run.live_cost, run.batch_cost)}"
    )


def _both(live: tuple[float, float] | None, batch: tuple[float, float] | None) -> str:
    if not batch:
        return _range(live)
    if batch == live:
        return f"{_range(live)}, with or without --batch"
    return f"{_range(live)} without --batch, {_range(batch)} with it"


def _range(cost: tuple[float, float] | None) -> str:
    return f"{dollars(cost[0])} to {dollars(cost[1])}" if cost else "unknown without --price"
