"""Prints a dry run."""

from collections.abc import Sequence

from upsolve.cli.output import print_json, say
from upsolve.cli.progress import preparing
from upsolve.data.text import count, printable
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import dollars
from upsolve.engine.runs.forecast import LONG_REPLY, Forecast, forecast


def dry_run(jobs: Sequence[tuple[str, Options]], as_json: bool) -> None:
    with preparing():
        runs, notices = forecast(jobs)
    for notice in notices:
        say(notice)
    requests = sum(run.requests for run in runs)
    costs = {
        name: _total([getattr(run, name) for run in runs])
        for name in ("cost", "live_cost", "batch_cost")
    }
    if as_json:
        records = [run._asdict() for run in runs]
        whole = {"runs": records, "requests": requests, **costs}
        print_json({"dry_run": True} | (records[0] if len(records) == 1 else whole))
        return
    for system, prompt in dict.fromkeys((run.system, run.prompt) for run in runs):
        if system:
            print(printable(f"System message:\n\n{system}\n"))
        print(printable(f"First prompt:\n\n{prompt}\n"))
    for run in runs:
        print(printable(_describe(run)))
    if len(runs) > 1:
        both = _both(costs["live_cost"], costs["batch_cost"])
        print(f"In all: at most {count(requests, 'request')}. Cost: {both}.")
    say("Nothing was sent. Replies that are already stored would be reused, and cost nothing.")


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


def _total(costs: Sequence[tuple[float, float] | None]) -> tuple[float, float] | None:
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return None
    return sum(cost[0] for cost in known), sum(cost[1] for cost in known)


def _both(live: tuple[float, float] | None, batch: tuple[float, float] | None) -> str:
    if not batch:
        return _range(live)
    if batch == live:
        return f"{_range(live)}, with or without --batch"
    return f"{_range(live)} without --batch, {_range(batch)} with it"


def _range(cost: tuple[float, float] | None) -> str:
    return f"{dollars(cost[0])} to {dollars(cost[1])}" if cost else "unknown without --price"
