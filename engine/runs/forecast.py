"""What a command would ask and cost. Nothing is sent, and no database is opened."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from upsolve.data.agent_tools import TOOLS
from upsolve.data.labels import Subject, labels_of
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import cost_of
from upsolve.engine.models.budget import output_cap
from upsolve.engine.models.pricing import PriceTable, price_table
from upsolve.engine.models.providers import split_model
from upsolve.engine.runner.requests import first_message
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import resolve_runs
from upsolve.engine.runs.resolved import ResolvedRun

SHORT_REPLY, LONG_REPLY, FEEDBACK, TOOL_RESULT = 50, 8192, 500, 4000  # tokens
_BYTES_IN_A_TOKEN = 4.5, 2.5  # prose, and dense code or numbers


class Forecast(NamedTuple):
    """Each pair is a least and a most."""

    label: str
    benchmark: str
    problems: int
    samples: int
    attempts: int
    requests: int  # at most, retries aside
    input_tokens: tuple[int, int]
    output_tokens: tuple[int, int]
    capped: bool  # if not, the most is an assumption
    cost: tuple[float, float] | None
    system: str
    prompt: str
    turns: int | None  # an agent's
    api: str
    batch: bool  # whether `cost` is that of batches
    live_cost: tuple[float, float] | None
    batch_cost: tuple[float, float] | None  # None also where the model takes no batches


def forecast(jobs: Sequence[tuple[str, Options]]) -> tuple[list[Forecast], list[str]]:
    """One for each run, and the notices."""
    with RunBuilder(jobs[0][1], dry=True) as builder:
        runs = resolve_runs(builder, jobs)
    subjects = [
        Subject(
            number,
            run.name,
            run.request.config,
            run.data.hash if run.data else "",
            run.request.source.location,
        )
        for number, run in enumerate(runs, 1)
    ]
    return list(map(_forecast, runs, labels_of(subjects).values())), builder.notices


def forecast_fields(runs: Sequence[Forecast]) -> dict[str, Any]:
    """For JSON: one run's forecast, or all of them with their totals."""
    if len(runs) == 1:
        return {"dry_run": True} | runs[0]._asdict()
    costs = {
        name: _total([getattr(run, name) for run in runs])
        for name in ("cost", "live_cost", "batch_cost")
    }
    requests = sum(run.requests for run in runs)
    return {"dry_run": True, "runs": [run._asdict() for run in runs], "requests": requests, **costs}


def _total(costs: Sequence[tuple[float, float] | None]) -> tuple[float, float] | None:
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return None
    return sum(cost[0] for cost in known), sum(cost[1] for cost in known)


def _forecast(resolved: ResolvedRun, label: str) -> Forecast:
    benchmark, target = resolved.request.benchmark, resolved.request.target
    config = benchmark.config
    turns, told, tools = target.attempts, FEEDBACK, 0
    if config.agent:
        turns, told, tools = target.turns, TOOL_RESULT, len(msgspec.json.encode(TOOLS))
    prompts = [
        first_message(benchmark, problem, turns, target.attempts)
        for problem in resolved.problems
        if not problem.skipped
    ]
    size = sum(len((config.system + prompt).encode()) + tools for prompt in prompts)
    cap = output_cap(config)
    fewest = 1 if target.until_solved else target.samples
    requests = len(prompts) * target.samples * turns
    # Turn n sends the n - 1 replies before it again, with their feedback.
    history = requests * (turns - 1) / 2 * ((cap or LONG_REPLY) + told)
    tokens_in = (
        round(fewest * size / _BYTES_IN_A_TOKEN[0]),
        round(target.samples * turns * size / _BYTES_IN_A_TOKEN[1] + history),
    )
    tokens_out = (
        fewest * len(prompts) * min(SHORT_REPLY, cap or SHORT_REPLY),
        requests * (cap or LONG_REPLY),
    )
    execution = resolved.request.execution
    least, most = zip(tokens_in, tokens_out, strict=True)
    live_cost = batch_cost = None
    if price := execution.price:
        live_cost = batch_cost = cost_of(price, *least), cost_of(price, *most)
    elif table := price_table(config, execution):
        # Rates rise with one request's length, so each is priced and not their sum.
        sizes = Counter(len((config.system + prompt).encode()) + tools for prompt in prompts)
        live_cost, batch_cost = (
            (
                fewest * _least_cost(table, sizes, cap, batch),
                target.samples * _most_cost(table, sizes, cap, turns, told, batch),
            )
            for batch in (False, True)
        )
    if not (execution.batch or split_model(config.model)[0].batch_apis):
        batch_cost = None
    return Forecast(
        label=label,
        benchmark=config.benchmark,
        problems=len(prompts),
        samples=target.samples,
        attempts=target.attempts,
        requests=requests,
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        capped=cap is not None,
        cost=batch_cost if execution.batch else live_cost,
        system=config.system,
        prompt=prompts[0] if prompts else "",
        turns=turns if config.agent else None,
        api=config.api,
        batch=execution.batch,
        live_cost=live_cost,
        batch_cost=batch_cost,
    )


def _least_cost(table: PriceTable, sizes: Counter[int], cap: int | None, batch: bool) -> float:
    reply = min(SHORT_REPLY, cap or SHORT_REPLY)
    return sum(
        prompts * table.cost(size / _BYTES_IN_A_TOKEN[0], reply, batch=batch)
        for size, prompts in sizes.items()
    )


def _most_cost(
    table: PriceTable, sizes: Counter[int], cap: int | None, turns: int, told: int, batch: bool
) -> float:
    reply, rounded = cap or LONG_REPLY, Counter[int]()
    for size, prompts in sizes.items():  # up to two digits, so that few need pricing
        step = 10 ** max(0, len(str(size)) - 2)
        rounded[math.ceil(size / step) * step] += prompts
    cost = table.most if turns > 1 else table.cost  # only a dialogue is written to the cache
    return sum(
        prompts * cost(size / _BYTES_IN_A_TOKEN[1] + turn * (reply + told), reply, batch=batch)
        for size, prompts in rounded.items()
        for turn in range(turns)
    )
