"""Computes a run's scores from the store."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from upsolve.data.config import JudgeConfig
from upsolve.data.runs import Run
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.parts import BenchmarkScores, RunRecords
from upsolve.engine.benchmarks.stored import MissingBenchmark, benchmark_for
from upsolve.engine.config.comparability import caveats
from upsolve.engine.scores.agents import agent_stats
from upsolve.engine.scores.breakdowns import breakdowns, date_notes
from upsolve.engine.scores.costs import cost
from upsolve.engine.scores.names import brief
from upsolve.engine.scores.notes import notes_on
from upsolve.engine.scores.points import point_metrics, problem_shares
from upsolve.engine.scores.records import SampleFilter, Scorecard, VerdictCount
from upsolve.engine.scores.repair import repair
from upsolve.engine.scores.tally import Tally, metric
from upsolve.engine.scores.thresholds import threshold_metrics
from upsolve.store import Store


def scorecard(
    store: Store, run: Run, *, thresholds: Sequence[float] = (), full: bool = True
) -> Scorecard:
    """Score a run, finished or not. Without `full`, skip the breakdowns and the repair analysis.

    With `thresholds`, it raises `TestsNotRun`, an UpsolveError, unless every test has run.
    """
    tally = tally_of(store, run)
    shares = problem_shares(store, run)
    metrics = point_metrics(shares, tally) + tally.metrics(tally.names(full=full))
    if thresholds:
        metrics += threshold_metrics(store, run, tally, thresholds)
    own = benchmark_scores(store, run)
    own_metrics = {
        name: metric(name, Counter((share, 1.0) for share in shares.values()), tally.missing, 0)
        for name, shares in own.by_problem.items()
        if shares
    }
    stats, judge_configs = store.replies.stats(run.id), judge_configs_of(store, run)
    card = Scorecard(
        run=run,
        problem_ids=frozenset(map(sys.intern, tally.problems)),  # Home keeps every run's card
        solved=sum(problem.solved for problem in tally.problems.values()),
        samples=tally.samples,
        missing=tally.missing,
        env_problems=sum(problem.env for problem in tally.problems.values()),
        truncated=stats.truncated,
        flagged=tally.flagged,
        metrics=tuple(({metric.name: metric for metric in metrics} | own_metrics).values()),
        own=tuple(own_metrics),
        counts=own.counts,
        verdicts=tuple(
            VerdictCount(verdict, number, number / tally.samples, SampleFilter(verdict=verdict))
            for verdict in Verdict
            if (number := tally.verdicts[verdict])
        ),
        cost=cost(store, run, tally, stats.replies),
        judge_configs=tuple(judge_configs),
        caveats=tuple(caveats_of(run, judge_configs)),
        notes=(),
        agent=agent_stats(store, run, tally) if run.config.agent else None,
    )
    card = replace(card, notes=(*notes_on(store, card, tally, stats), *own.notes))
    if not full:
        return card
    entries = store.problems.entries(run.id)
    return replace(
        card,
        notes=(*card.notes, *date_notes(entries)),
        breakdowns=breakdowns(entries, tally, brief(tally.names()), shares),
        repair=repair(store, run, tally),
    )


def tally_of(store: Store, run: Run) -> Tally:
    return Tally(store.samples.of_run(run.id), until_solved=run.target.until_solved)


def judge_configs_of(store: Store, run: Run) -> list[JudgeConfig]:
    """The configs that the run's verdicts were made under or, with no verdict yet, its own."""
    return store.judgements.configs(run.id) or [run.judge_config]


def caveats_of(run: Run, judge_configs: Sequence[JudgeConfig]) -> Iterator[str]:
    yield from caveats(run.config, judge_configs)
    if run.data.tests_changed:
        yield "some verdicts were made on tests or limits that the data has since changed"


def benchmark_scores(store: Store, run: Run) -> BenchmarkScores:
    benchmark = benchmark_for(run.config, run.judge_config)
    if isinstance(benchmark, MissingBenchmark):
        note = (
            f"The benchmark {run.config.benchmark} is not installed here, so any scores of its own"
            " are left out."
        )
        return BenchmarkScores({}, {}, [note])
    if not benchmark.scorer:
        return BenchmarkScores({}, {}, [])
    records = RunRecords(
        entries=store.problems.entries(run.id),
        samples=list(store.samples.of_run(run.id)),
        first_measures=store.judgements.first_measures(run.id),
        until_solved=run.target.until_solved,
    )
    return benchmark.scorer.score(records)
