"""What an agent spends, and whether it pays against a repair loop and fresh samples."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from operator import itemgetter
from statistics import fmean
from typing import TypeAlias

from upsolve.data.runs import Run
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import summarize
from upsolve.engine.scores import intervals
from upsolve.engine.scores.costs import per_solved
from upsolve.engine.scores.records import AgentStats, EqualTokens, Interval
from upsolve.engine.scores.repair import token_spends
from upsolve.engine.scores.tally import Tally, sums
from upsolve.store import Store

# For one problem, the expected tokens and share solved under a cap of 0, 1, 2... turns or samples.
Curve: TypeAlias = list[tuple[float, float]]


def agent_stats(store: Store, run: Run, tally: Tally) -> AgentStats:
    turns, calls, judged, accepted = (Counter[str]() for _ in range(4))
    never_submitted = 0
    for sample in store.samples.of_run(run.id):
        turns[sample.problem] += sample.turns
        calls[sample.problem] += sample.tool_calls
        never_submitted += not sample.verdicts and sample.verdict is Verdict.NOCODE
        is_independent = not (run.target.until_solved and sample.number)
        if is_independent and sample.verdicts and sample.unjudged != 1:
            judged[sample.problem] += 1
            accepted[sample.problem] += sample.solved_at == 1
    parts: Counter[intervals.Part] = Counter((accepted[id], judged[id]) for id in judged)
    first, submitted = sums(parts.items())
    return AgentStats(
        turns.total(),
        calls.total(),
        *per_solved(tally, turns),
        *per_solved(tally, calls),
        first / submitted if submitted else None,
        intervals.share(parts) if submitted else None,
        never_submitted,
    )


def equal_tokens(
    store: Store, agent: tuple[Run, Tally], plain: tuple[Run, Tally]
) -> tuple[list[EqualTokens], int]:
    """Compare an agent, repair and fresh samples at the mean spend of each of the three.

    Returns a row for each spend, and the number of problems compared.
    """
    by_agent, by_repair = (dict(_by_turns(store, *run)) for run in (agent, plain))
    by_fresh = dict(_by_fresh_samples(store, *plain))
    shared = sorted(by_agent.keys() & by_repair.keys() & by_fresh.keys())
    if not shared:
        return [], 0
    fewest = min(len(by_fresh[id]) for id in shared)
    ways = (
        [by_agent[id] for id in shared],
        [by_repair[id] for id in shared],
        [by_fresh[id][:fewest] for id in shared],
    )
    rows = []
    for tokens in sorted({round(fmean(curve[-1][0] for curve in way), 6) for way in ways}):
        ours, repair, fresh = (_solved_for(way, tokens) for way in ways)
        agent_share, repair_share, fresh_share = (
            fmean(shares) if shares else None for shares in (ours, repair, fresh)
        )
        gains = _gain(ours, repair), _gain(ours, fresh)
        rows.append(EqualTokens(tokens, agent_share, repair_share, fresh_share, *gains))
    return rows, len(shared)


def _by_turns(store: Store, run: Run, tally: Tally) -> Iterator[tuple[str, Curve]]:
    for problem, replies in groupby(store.replies.tokens_by_turn(run.id), itemgetter(0)):
        summary, rows = tally.problems[problem], list(replies)
        if summary.missing or summary.env or any(row[2] is None for row in rows):
            continue
        samples = store.samples.of_problem(run.id, problem)[: summary.independent]
        solved_at = {sample.id: summarize(sample).bounds.solved_at for sample in samples}
        spent, solved = Counter[int](), Counter[int]()
        for sample_id, turns in groupby(rows, itemgetter(1)):
            for turn, (_, _, tokens, attempts) in enumerate(
                turns if sample_id in solved_at else (), 1
            ):
                spent[turn] += tokens or 0
                if attempts >= solved_at[sample_id]:
                    solved[turn] += 1
                    break
        caps = range(max(spent, default=0) + 1)
        tokens_by_cap = accumulate(spent[cap] / len(samples) for cap in caps)
        solved_by_cap = accumulate(solved[cap] / len(samples) for cap in caps)
        yield problem, list(zip(tokens_by_cap, solved_by_cap, strict=True))


def _by_fresh_samples(store: Store, run: Run, tally: Tally) -> Iterator[tuple[str, Curve]]:
    if run.target.until_solved:  # its later samples were not drawn independently
        return
    for problem, spend in token_spends(store, run, tally):
        tokens = accumulate(map(spend.on_fresh_try, range(spend.samples)), initial=0.0)
        yield problem, [(spent, spend.fresh(tries)) for tries, spent in enumerate(tokens)]


def _solved_for(curves: list[Curve], tokens: float) -> list[float] | None:
    """Each problem's share solved under the cap that spends these tokens on average.

    Between two whole caps, the last turn or sample is allowed by chance.
    """
    before = [curve[0] for curve in curves]
    for cap in range(1, max(map(len, curves))):
        points = [curve[min(cap, len(curve) - 1)] for curve in curves]
        low, high = (fmean(spent for spent, _ in step) for step in (before, points))
        if high >= tokens - 1e-6:
            chance = min(1, (tokens - low) / (high - low)) if high > low else 1
            return [a + (b - a) * chance for (_, a), (_, b) in zip(before, points, strict=True)]
        before = points
    solved = [share for _, share in before]
    return solved if min(solved) > 1 - 1e-9 else None  # more tokens would then go unspent


def _gain(ours: list[float] | None, theirs: list[float] | None) -> Interval | None:
    if not (ours and theirs):
        return None
    return intervals.difference(a - b for a, b in zip(ours, theirs, strict=True))
