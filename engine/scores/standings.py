"""Runs side by side: the standings of each contest, and a leaderboard across them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import PurePath
from statistics import fmean
from typing import NamedTuple

from upsolve.data.runs import Run, Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import summarize
from upsolve.engine.scores.points import POINTS, max_scores, sample_shares
from upsolve.engine.scores.ranking import Standing, rank_among, standing_on
from upsolve.engine.scores.records import Metric, Scorecard
from upsolve.store import Store


class Place(NamedTuple):
    card: Scorecard
    rank: int | None  # None for a run with no score
    standing: Standing
    rejected: int  # tries in all samples, on the problems that any of them solved


class Leader(NamedTuple):
    name: str
    cards: list[Scorecard | None]  # one for each contest
    mean: float | None  # of its leading metrics, if it has one in every contest
    rank: int | None = None


def contests(cards: Sequence[Scorecard]) -> dict[str, list[Scorecard]]:
    """The runs that share a benchmark, its variant and a data set, under a title."""
    grouped: dict[tuple[str, str], list[Scorecard]] = {}
    for card in cards:
        grouped.setdefault((_benchmark_title(card.run), card.run.data_hash), []).append(card)
    uses = Counter(benchmark for benchmark, _ in grouped)
    titled: dict[str, list[Scorecard]] = {}
    for (title, data_hash), contest_cards in grouped.items():
        if uses[title] > 1:
            title += f" on {PurePath(contest_cards[0].run.data.location).name or data_hash[:8]}"
        titled[f"{title} ({data_hash[:8]})" if title in titled else title] = contest_cards
    return titled


def standings(store: Store, cards: Sequence[Scorecard]) -> list[Place]:
    """Each run's place in a contest, best first."""
    scored = [(card, *_standing(store, card.run)) for card in cards if card.metrics]
    everyone = [standing for _, standing, _ in scored]
    places = [
        Place(card, rank_among(standing, everyone), standing, rejected)
        for card, standing, rejected in scored
    ]
    places.sort(key=lambda place: (place.rank, place.card.run.id))
    return places + [Place(card, None, Standing(), 0) for card in cards if not card.metrics]


def problem_standings(store: Store, run: Run) -> Iterator[tuple[list[Sample], Standing]]:
    full = max_scores(store, run.id)
    for problem, group in groupby(store.samples.of_run(run.id), attrgetter("problem")):
        samples = list(group)
        shares = sample_shares(store, samples, full.get(problem))
        yield samples, standing_on(samples, run.target.until_solved, shares)


def _standing(store: Store, run: Run) -> tuple[Standing, int]:
    total, rejected = Standing(), 0
    for samples, standing in problem_standings(store, run):
        total += standing
        if any(sample.verdict is Verdict.AC for sample in samples):
            rejected += sum(summarize(sample).rejected for sample in samples)
    return total, rejected


def leading(card: Scorecard | None) -> Metric | None:
    """The metric that stands for a run: its points, else pass@1, else its first."""
    if not card or not card.metrics:
        return None
    return card.metric(POINTS) or card.metric("pass@1") or card.metrics[0]


def leaderboard(cards: Sequence[Scorecard]) -> list[Leader]:
    """A row for each run name, best first. A mean over fewer contests would not be comparable."""
    columns = list(contests(cards).values())
    rows: dict[str, list[Scorecard | None]] = {}
    for column, contest_cards in enumerate(columns):
        uses = Counter(card.run.label for card in contest_cards)
        for card in contest_cards:
            run = card.run
            name = run.label if uses[run.label] == 1 else f"{run.label} (run {run.id})"
            rows.setdefault(name, [None] * len(columns))[column] = card
    leaders = []
    for name, row in rows.items():
        values = [metric.value for card in row if (metric := leading(card))]
        leaders.append(Leader(name, row, fmean(values) if len(values) == len(row) else None))
    means = [leader.mean for leader in leaders if leader.mean is not None]
    return [
        leader
        if leader.mean is None
        else leader._replace(rank=1 + sum(mean > leader.mean for mean in means))
        for leader in sorted(leaders, key=lambda leader: 1 if leader.mean is None else -leader.mean)
    ]


def _benchmark_title(run: Run) -> str:
    options = [
        name if value is True else value for name, value in sorted(run.config.variant.items())
    ]
    return " ".join(map(str, [run.config.benchmark, *options]))
