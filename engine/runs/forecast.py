"""What a command would ask and cost. Nothing is sent, and no database is changed."""

import math
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from upsolve.data.agent_tools import TOOLS
from upsolve.data.config import RunTarget
from upsolve.data.errors import UpsolveError
from upsolve.data.labels import Subject, labels_of
from upsolve.data.runs import Sample
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import cost_of
from upsolve.engine.models.budget import output_cap
from upsolve.engine.models.pricing import PriceTable, price_table
from upsolve.engine.models.providers import split_model
from upsolve.engine.runner.control import Action, edited
from upsolve.engine.runner.requests import first_message
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import resolve_runs
from upsolve.engine.runs.lookup import find
from upsolve.engine.runs.resolved import ResolvedRun
from upsolve.store import Store, StoreError
from upsolve.store.files import copy_database, has_content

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
    # The figures above are for the whole run. These are for what the database does not yet hold.
    stored_replies: int = 0
    remaining_requests: int = 0
    remaining_cost: tuple[float, float] | None = None


class _Dialogue(NamedTuple):
    """The requests that a sample may still make."""

    size: int  # of its first request, in bytes
    turns: range  # from 0


def forecast(
    jobs: Sequence[tuple[str, Options]], *, reads_database: bool = True
) -> tuple[list[Forecast], list[str]]:
    """Return a forecast for each run, and the notices."""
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
    stored = _stored_samples(builder, runs) if reads_database else [[] for _ in runs]
    forecasts = []
    for run, label, samples in zip(runs, labels_of(subjects).values(), stored, strict=True):
        whole = _forecast(run, label, [])
        rest = _forecast(run, label, samples) if samples else whole
        forecasts.append(
            whole._replace(
                stored_replies=rest.stored_replies,
                remaining_requests=rest.requests,
                remaining_cost=rest.cost,
            )
        )
    return forecasts, builder.notices


def _stored_samples(builder: RunBuilder, runs: Sequence[ResolvedRun]) -> list[list[Sample]]:
    """For each run, the samples that have replies. Reads a copy: opening may upgrade a database."""
    if not builder.command.new and has_content(builder.db):
        try:
            with tempfile.TemporaryDirectory(prefix="upsolve-dry-run-") as folder:
                copy_database(builder.db, copy := Path(folder, "copy.db"))
                with Store(copy, is_copy=True) as store:
                    return [_samples_of(store, resolved) for resolved in runs]
        except (OSError, StoreError, UpsolveError):
            builder.notices.append(
                f"{builder.db} could not be read, so no stored reply is counted."
            )
    return [[] for _ in runs]


def _samples_of(store: Store, resolved: ResolvedRun) -> list[Sample]:
    if not (run := find(store, resolved)):
        return []
    samples = [sample for sample in store.samples.of_run(run.id) if sample.turns]
    if run.judge_config == resolved.request.benchmark.judge_config:
        return samples
    return [edited(sample, Action.REJUDGE) for sample in samples]  # a solved one may then fail


def forecast_fields(runs: Sequence[Forecast]) -> dict[str, Any]:
    """For JSON: one run's forecast, or all of them with their totals."""
    if len(runs) == 1:
        return {"dry_run": True} | runs[0]._asdict()
    costs = {
        name: _total([getattr(run, name) for run in runs])
        for name in ("cost", "live_cost", "batch_cost", "remaining_cost")
    }
    counts = {
        name: sum(getattr(run, name) for run in runs)
        for name in ("requests", "stored_replies", "remaining_requests")
    }
    return {"dry_run": True, "runs": [run._asdict() for run in runs], **counts, **costs}


def _total(costs: Sequence[tuple[float, float] | None]) -> tuple[float, float] | None:
    known = [cost for cost in costs if cost]
    if len(known) < len(costs):
        return None
    return sum(cost[0] for cost in known), sum(cost[1] for cost in known)


def _forecast(resolved: ResolvedRun, label: str, stored: Sequence[Sample]) -> Forecast:
    benchmark, target = resolved.request.benchmark, resolved.request.target
    config = benchmark.config
    turns, told, tools = target.attempts, FEEDBACK, 0
    if config.agent:
        turns, told, tools = target.turns, TOOL_RESULT, len(msgspec.json.encode(TOOLS))
    prompts = {
        problem.id: first_message(benchmark, problem, turns, target.attempts)
        for problem in resolved.problems
        if not problem.skipped
    }
    sizes = {id: len((config.system + prompt).encode()) + tools for id, prompt in prompts.items()}
    stored = [each for each in stored if each.problem in sizes and each.number < target.samples]
    certain, possible = _left_to_ask(sizes, stored, target, turns)
    cap = output_cap(config)
    short, long = min(SHORT_REPLY, cap or SHORT_REPLY), cap or LONG_REPLY
    requests = sum(len(dialogue.turns) * n for dialogue, n in possible.items())
    # Each turn sends the replies before it again, with their feedback.
    most_in = sum(
        n * len(left) * (size / _BYTES_IN_A_TOKEN[1] + (left[0] + left[-1]) / 2 * (long + told))
        for (size, left), n in possible.items()
    )
    least_in = sum(size * n for size, n in certain.items()) / _BYTES_IN_A_TOKEN[0]
    tokens_in = round(least_in), round(most_in)
    tokens_out = certain.total() * short, requests * long
    execution = resolved.request.execution
    least, most = zip(tokens_in, tokens_out, strict=True)
    live_cost = batch_cost = None
    if price := execution.price:
        live_cost = batch_cost = cost_of(price, *least), cost_of(price, *most)
    elif table := price_table(config, execution):
        # Rates rise with one request's length, so each is priced and not their sum.
        live_cost, batch_cost = (
            (
                _least_cost(table, certain, short, batch),
                _most_cost(table, possible, long, told, batch),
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
        prompt=next(iter(prompts.values()), ""),
        turns=turns if config.agent else None,
        api=config.api,
        batch=execution.batch,
        live_cost=live_cost,
        batch_cost=batch_cost,
        stored_replies=sum(sample.turns for sample in stored),
    )


def _left_to_ask(
    sizes: Mapping[str, int], stored: Sequence[Sample], target: RunTarget, turns: int
) -> tuple[Counter[int], Counter[_Dialogue]]:
    """The sizes of the requests that are certain to be sent, and the dialogues at their longest."""
    certain, possible = Counter[int](), Counter[_Dialogue]()
    begun = Counter(sample.problem for sample in stored)
    solved = {sample.problem for sample in stored if sample.solved_at and target.until_solved}
    for id, size in sizes.items():
        if (fresh := target.samples - begun[id]) and id not in solved:
            certain[size] += (not begun[id]) if target.until_solved else fresh
            possible[_Dialogue(size, range(turns))] += fresh
    for sample in stored:
        attempts = max(sample.allowed, target.attempts)  # a sample keeps a higher cap
        last = max(sample.max_turns, turns) if sample.max_turns else attempts
        is_over = sample.solved_at or sample.closed or len(sample.verdicts) >= attempts
        if not is_over and sample.turns < last:
            possible[_Dialogue(sizes[sample.problem], range(sample.turns, last))] += 1
    return certain, possible


def _least_cost(table: PriceTable, sizes: Counter[int], reply: int, batch: bool) -> float:
    return sum(
        n * table.cost(size / _BYTES_IN_A_TOKEN[0], reply, batch=batch) for size, n in sizes.items()
    )


def _most_cost(
    table: PriceTable, dialogues: Counter[_Dialogue], reply: int, told: int, batch: bool
) -> float:
    requests = Counter[tuple[float, bool]]()  # by input tokens, and whether they are cached
    for (size, turns), n in dialogues.items():
        step = 10 ** max(0, len(str(size)) - 2)  # up to two digits, so that few need pricing
        first = math.ceil(size / step) * step / _BYTES_IN_A_TOKEN[1]
        for turn in turns:
            requests[first + turn * (reply + told), turns.stop > 1] += n
    return sum(
        n * (table.most if is_cached else table.cost)(tokens, reply, batch=batch)
        for (tokens, is_cached), n in requests.items()
    )
