"""Tokens and money. Usage that a server did not report is unknown, not zero."""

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
    if not tally.metered:
        return Cost(replies, replies)
    usage = store.replies.usage_by_problem(run.id)
    if unmetered := sum(it.unmetered for it in usage):
        return Cost(replies, unmetered)
    read, written = sum(it.input for it in usage), sum(it.output for it in usage)
    in_tokens = _per_solved(tally, {it.problem: it.input + it.output for it in usage})
    if not (price := run.execution.price):
        return Cost(replies, 0, read, written, read + written, None, *in_tokens)
    paid = {it.problem: cost_of(price, it.input, it.output) for it in usage}
    money = cost_of(price, read, written)
    return Cost(
        replies, 0, read, written, read + written, money, *in_tokens, *_per_solved(tally, paid)
    )


def _per_solved(tally: Tally, spent: Mapping[str, float]) -> tuple[float | None, Interval | None]:
    """All that was spent, on unsolved problems too, over the problems that were solved."""
    parts: Counter[Part] = Counter(
        (standing.solved, spent[problem])
        for problem, standing in tally.problems.items()
        if problem in spent
    )
    solved, total = sums(parts.items())
    if not solved:
        return None, None
    return total / solved, intervals.per_solved(parts) if total else None
