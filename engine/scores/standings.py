"""Runs side by side: the standings of each contest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple

from upsolve.data.runs import Run, Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import summarize
from upsolve.engine.scores.points import max_scores, sample_shares
from upsolve.engine.scores.ranking import Standing, rank_among, standing_on
from upsolve.engine.scores.records import Scorecard
from upsolve.store import Store


class Place(NamedTuple):
    card: Scorecard
    rank: int | None  # None for a run with no score
    standing: Standing
    rejected: int  # tries in all samples, on the problems that any of them solved


def contests(cards: Sequence[Scorecard]) -> dict[str, list[Scorecard]]:
    """The runs that share a benchmark, its variant and a data set, under a title."""
    grouped: dict[tuple[str, str], list[Scorecard]] = {}
    for card in cards:
        grouped.setdefault(card.run.contest, []).append(card)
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
