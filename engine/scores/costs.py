"""Tokens and money. Usage that a server did not report is unknown, not zero."""

import math
from collections import Counter
from collections.abc import Mapping

from upsolve.data.runs import Run
from upsolve.engine.config.prices import cost_of
from upsolve.engine.scores import intervals
from upsolve.engine.scores.intervals import Part
from upsolve.engine.scores.records import Cost, Interval
from upsolve.engine.scores.tally import Tally, sums
from upsolve.store import Store


def cost(store: Store, run: Run, tally: Tally, replies: int) -> Cost:
    discards = store.discards.totals(run.id)
    discarded = discards.replies, discards.input_tokens + discards.output_tokens
    if not tally.metered and (replies or not discards.replies):
        return Cost(replies, replies, *discarded)
    usages = store.replies.usage_by_problem(run.id)
    if unmetered := sum(usage.unmetered for usage in usages):
        return Cost(replies, unmetered, *discarded)
    input_tokens = sum(usage.input for usage in usages) + discards.input_tokens
    output_tokens = sum(usage.output for usage in usages) + discards.output_tokens
    tokens = {usage.problem: usage.input + usage.output for usage in usages}
    tokens_per_solved, tokens_interval = per_solved(tally, tokens)
    money = money_per_solved = money_interval = None
    unpriced = sum(usage.unpriced for usage in usages)
    is_priced = any(usage.cost is not None for usage in usages) or discards.cost is not None
    if price := run.execution.price:
        money = cost_of(price, input_tokens, output_tokens)
        paid = {usage.problem: cost_of(price, usage.input, usage.output) for usage in usages}
        money_per_solved, money_interval = per_solved(tally, paid)
    elif is_priced and not unpriced:
        paid = {usage.problem: usage.cost or 0.0 for usage in usages}
        money = math.fsum(paid.values())
        # A server states no charge for a reply that broke off, so that takes the run's mean rate.
        rate = money / max(1, sum(tokens.values()))
        money += (discards.cost or 0) + rate * discards.unpriced_tokens
        money_per_solved, money_interval = per_solved(tally, paid)
    return Cost(
        replies=replies,
        discarded=discarded[0],
        discarded_tokens=discarded[1],
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        tokens=input_tokens + output_tokens,
        cached_tokens=sum(usage.cached for usage in usages),
        unpriced=unpriced if is_priced and not price else 0,
        money=money,
        tokens_per_solved=tokens_per_solved,
        tokens_per_solved_interval=tokens_interval,
        money_per_solved=money_per_solved,
        money_per_solved_interval=money_interval,
    )


def per_solved(tally: Tally, spent: Mapping[str, float]) -> tuple[float | None, Interval | None]:
    """All that was spent, on unsolved problems too, over the problems that were solved."""
    parts: Counter[Part] = Counter(
        (summary.solved, spent[problem])
        for problem, summary in tally.problems.items()
        if problem in spent
    )
    solved, total = sums(parts.items())
    if not solved:
        return None, None
    return total / solved, intervals.per_solved(parts) if total else None
