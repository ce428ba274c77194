"""Whether repair pays: which verdicts the next attempt fixes, and repair against fresh samples."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from statistics import fmean
from typing import NamedTuple

from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import pass_at_k, summarize
from upsolve.engine.scores import intervals
from upsolve.engine.scores.records import Repair, RepairRate, RepairVsResample, SampleFilter
from upsolve.engine.scores.tally import ProblemSummary, Tally, sums
from upsolve.store import Store

_MOST_ATTEMPTS = 100


class TokenSpend(NamedTuple):
    """The tokens of one problem, summed over its samples."""

    summary: ProblemSummary
    samples: int
    passed: int  # at the first attempt
    on_passed: int  # by those first attempts
    by_attempt: list[int]

    def on_fresh_try(self, failed: int) -> float:
        """The expected tokens of one more fresh sample, drawn only after `failed` have failed."""
        failures = self.samples - self.passed
        if failed > failures:
            return 0
        on_failures = (self.by_attempt[0] - self.on_passed) * (failures - failed) / (failures or 1)
        return (1 - self.fresh(failed)) * (self.on_passed + on_failures) / (self.samples - failed)

    def fresh(self, tries: int) -> float:
        return pass_at_k(self.samples, self.passed, tries)


def repair(store: Store, run: Run, tally: Tally) -> Repair:
    rates = []
    for verdict in Verdict:
        if parts := tally.retries.get(verdict):
            accepted, retried = map(round, sums(parts.items()))
            interval, sample_filter = intervals.share(parts), SampleFilter(retried=verdict)
            rates.append(
                RepairRate(verdict, retried, accepted, accepted / retried, interval, sample_filter)
            )
    if not rates or tally.attempts < 2:
        return Repair(tuple(rates))
    cannot = "Repair cannot be set against fresh samples"
    if tally.until_solved:
        return Repair(tuple(rates), note=f"{cannot} after --until-solved.")
    spends = [spend for _, spend in token_spends(store, run, tally)] if tally.metered else []
    if not spends:
        return Repair(tuple(rates), note=f"{cannot}: no finished problem has all its token counts.")
    versus_resampling = tuple(_versus_resampling(spends))
    notes = []
    if (reached := len(versus_resampling) + 2) <= len(spends[0].by_attempt):
        fewest = count(min(spend.samples for spend in spends), "fresh sample")
        notes.append(
            f"{cannot} from {reached} attempts on, as that spends more than {fewest} for each"
            " problem did. Grow the run with more --samples."
        )
    left = sum(not problem.env for problem in tally.problems.values()) - len(spends)
    if versus_resampling and left:
        notes.append(f"Left out for missing samples or token counts: {count(left, 'problem')}.")
    return Repair(tuple(rates), versus_resampling, " ".join(notes))


def token_spends(store: Store, run: Run, tally: Tally) -> Iterator[tuple[str, TokenSpend]]:
    """The tokens spent on each finished problem that has all its token counts."""
    most = min(tally.attempts, _MOST_ATTEMPTS)
    for problem, replies in groupby(store.replies.tokens_by_attempt(run.id), itemgetter(0)):
        summary = tally.problems.get(problem)
        if not summary or summary.missing or summary.env:
            continue
        stored = store.samples.of_problem(run.id, problem)
        bounds = {sample.id: summarize(sample).bounds for sample in stored}
        on_passed, by_attempt = 0, [0] * most
        for _, sample_id, attempt, tokens in replies:
            if tokens is None:
                break
            solved_at = bounds[sample_id].solved_at
            if attempt <= most and attempt <= solved_at:
                by_attempt[attempt - 1] += tokens
                if solved_at == 1:
                    on_passed += tokens
        else:
            passed, samples, _ = summary.within(1)
            if samples and by_attempt[0]:
                yield problem, TokenSpend(summary, samples, passed, on_passed, by_attempt)


def _versus_resampling(spends: list[TokenSpend]) -> Iterator[RepairVsResample]:
    fewest = min(spend.samples for spend in spends)
    tries, spent, step = 0, 0.0, 0.0  # `spent` pays for all tries but the last, `step` for that
    for attempts in range(2, len(spends[0].by_attempt) + 1):
        budget = fmean(sum(spend.by_attempt[:attempts]) / spend.samples for spend in spends)
        while spent + step < budget * (1 - 1e-9):
            if tries == fewest:
                return
            spent, step = spent + step, fmean(spend.on_fresh_try(tries) for spend in spends)
            tries += 1
        last = min(1, (budget - spent) / step)  # the chance that the last try is allowed
        fresh = [
            spend.fresh(tries - 1) * (1 - last) + spend.fresh(tries) * last for spend in spends
        ]
        repaired = [spend.summary.within(attempts)[0] / spend.samples for spend in spends]
        interval = intervals.difference(a - b for a, b in zip(repaired, fresh, strict=True))
        yield RepairVsResample(
            attempts, budget, fmean(repaired), fmean(fresh), tries - 1 + last, interval
        )
