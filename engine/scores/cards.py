"""Puts a run's scorecard together."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from upsolve.data.runs import Run
from upsolve.data.shards import lacking, listed
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.base import benchmark_for
from upsolve.engine.scores.breakdowns import breakdowns
from upsolve.engine.scores.costs import cost
from upsolve.engine.scores.records import Metric, SampleFilter, Scorecard, VerdictCount
from upsolve.engine.scores.repair import repair
from upsolve.engine.scores.tally import Tally, figure
from upsolve.engine.scores.thresholds import threshold_figures
from upsolve.store import Store

_OURS = ("pass", "refine", "solved")


def scorecard(
    store: Store, run: Run, *, thresholds: Sequence[float] = (), full: bool = True
) -> Scorecard:
    """Score a run, finished or not. Without `full`, skip the breakdowns and the repair analysis.

    With `thresholds`, it raises `TestsNotRun`, an UpsolveError, unless every test has run.
    """
    tally = tally_of(store, run)
    figures = {it.name: it for it in tally.figures(tally.names(full=full))}
    if thresholds:
        figures |= {it.name: it for it in threshold_figures(store, run, tally, thresholds)}
    benchmark = benchmark_for(run.settings, run.plan.judging)
    plain = dict(figures)
    for name, earned in benchmark.scores_by_problem(store, run).items():
        if earned:
            parts = Counter((share, 1.0) for share in earned.values())
            figures[name] = figure(name, parts, tally.missing, 0)
    measures = benchmark.measures(store, run)
    for name, value in measures.items():
        ours = figures.get(name)
        unsupported = not figures or (tally.until_solved and name.startswith("pass@"))
        if isinstance(value, float) and math.isfinite(value) and not unsupported:
            same = ours and math.isclose(ours.value, value)
            figures[name] = ours if ours and same else Metric(name, value, None, tally.missing)
    bought = store.attempts.bought(run.id)
    card = Scorecard(
        run=run,
        problems=len(tally.problems),
        solved=sum(it.solved for it in tally.problems.values()),
        samples=tally.samples,
        missing=tally.missing,
        env_problems=sum(it.env for it in tally.problems.values()),
        truncated=bought.truncated,
        flagged=tally.flagged,
        figures=tuple(figures.values()),
        own=tuple(name for name, it in figures.items() if it is not plain.get(name)),
        counts={name: value for name, value in measures.items() if isinstance(value, int)},
        verdicts=tuple(
            VerdictCount(it, number, number / tally.samples, SampleFilter(verdict=it))
            for it in Verdict
            if (number := tally.verdicts[it])
        ),
        cost=cost(store, run, tally, bought.replies),
        caveats=tuple(_caveats(run)),
        notes=(),
    )
    card = replace(card, notes=(*_notes(card, tally, bought.unfit), *benchmark.remarks(store, run)))
    if not full:
        return card
    return replace(
        card,
        breakdowns=breakdowns(store.runs.entries(run.id), tally, brief(tally.names())),
        repair=repair(store, run, tally),
    )


def tally_of(store: Store, run: Run) -> Tally:
    return Tally(store.samples.of_run(run.id), until_solved=run.plan.until_solved)


def headlines(runs: Iterable[Iterable[str]]) -> list[str]:
    """The columns for the figures of several runs: family by family, and then by k."""
    names = list(dict.fromkeys(name for names in runs for name in _headline(names)))
    families = [_family(name) for name in names]
    return sorted(names, key=lambda it: (families.index(_family(it)), float(_k(it) or 0)))


def _k(name: str) -> str:
    return name.partition("@")[2]


def _headline(names: Iterable[str]) -> list[str]:
    """Of a run's figures, those worth a column. Of a family with many k, only the usual ones."""
    names = list(names)
    usual = {*brief([it for it in names if _family(it) in _OURS]), "pass@5", "pass@10"}

    def wanted(name: str) -> bool:
        family, _, k = name.partition("@")
        return name in usual if family in _OURS else family == "threshold" or k in ("", "1")

    return list(filter(wanted, names))


def brief(names: Sequence[str]) -> list[str]:
    """The first figure, and the last of each family."""
    lasts = {_family(name): name for name in names}
    wanted = {*names[:1], *lasts.values()} - ({"refine@1"} if "pass@1" in names else set())
    return [name for name in names if name in wanted]


def _family(name: str) -> str:
    return name.partition("@")[0]


def _caveats(run: Run) -> Iterator[str]:
    judging = run.plan.judging
    if run.settings.feedback == "full":
        yield "hidden tests were fed back"
    if judging.ignore_time_limits:
        yield "time limits were ignored"
    if judging.time_factor != 1:
        yield f"time limits were multiplied by {judging.time_factor:g}"


def _notes(card: Scorecard, tally: Tally, unfit: int) -> Iterator[str]:
    if absent := lacking(card.run.plan.shards):
        yield f"This is part of a run: it lacks {listed(absent, most=12)}."
    elif card.run.settings.source == "answers" and card.problems < (
        whole := card.run.plan.data_size
    ):
        yield f"Scores are over {card.problems:,} of the data's {count(whole, 'problem')}."
    if card.problems and card.env_problems == card.problems:
        yield (
            f"No score: none of its {count(card.problems, 'problem')} can run here (ENV). This"
            " machine is at fault, not the model. `upsolve show` gives each problem's reason."
        )
    elif card.env_problems:
        beside = [it for it in card.figures if it.over_all is not None]
        names = brief([it.name for it in beside])
        over_all = ", ".join(f"{it.name} {it.over_all:.1%}" for it in beside if it.name in names)
        yield (
            f"{card.env_problems:,} of {count(card.problems, 'problem')} cannot run on this machine"
            " (ENV), and scores are over the rest."
            + (f" Over all problems: {over_all}." if over_all else "")
        )
    if card.missing:
        faults = [f"{n:,} {it}" for it in (Verdict.API, Verdict.JE) if (n := tally.verdicts[it])]
        yield (
            f"Scores are missing {card.missing:,} of {count(card.samples, 'sample')}"
            f"{' (' + ', '.join(faults) + ')' if faults else ''}: left out, not counted as failed."
        )
    if card.truncated:
        replies = count(card.cost.replies, "reply", "replies")
        yield f"Cut off at the token limit: {card.truncated:,} of {replies}."
    if unfit:
        yield (
            f"The context had no room in {count(unfit, 'sample')}, counted as NOCODE. A lower"
            " --max-tokens may make room."
        )
    if card.flagged:
        yield f"{count(card.flagged, 'sample')} got feedback that no longer matches."
    if card.cost.unmetered and tally.metered:
        replies = count(card.cost.unmetered, "reply", "replies")
        yield f"Tokens and cost are unknown, as {replies} came with no usage."
    if tally.until_solved and card.figures:
        yield "No pass@k, as sampling stopped at a success. solved@N is solved within N samples."
    yield from (f"Its scores are not comparable, as {caveat}." for caveat in card.caveats)
