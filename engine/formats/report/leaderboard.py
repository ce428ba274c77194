"""The report's first table: the models, ranked across benchmarks."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from upsolve.engine.scores import Scorecard
from upsolve.engine.scores.pivot import row_labels
from upsolve.engine.scores.standings import contests


class Leader(NamedTuple):
    name: str
    cards: list[Scorecard | None]  # one for each contest
    mean: float | None  # of its leading metrics, if it has one in every contest
    rank: int | None = None


def leaderboard(cards: Sequence[Scorecard]) -> list[Leader]:
    """A row for each run name, best first. A mean over fewer contests would not be comparable."""
    columns, labels = list(contests(cards).values()), row_labels(cards, [])
    rows: dict[str, list[Scorecard | None]] = {}
    for column, contest_cards in enumerate(columns):
        for card in contest_cards:
            rows.setdefault(labels[card.run.id], [None] * len(columns))[column] = card
    leaders = []
    for name, row in rows.items():
        values = [metric.value for card in row if card and (metric := card.leading)]
        leaders.append(Leader(name, row, fmean(values) if len(values) == len(row) else None))
    means = [leader.mean for leader in leaders if leader.mean is not None]
    return [
        leader
        if leader.mean is None
        else leader._replace(rank=1 + sum(mean > leader.mean for mean in means))
        for leader in sorted(leaders, key=lambda leader: 1 if leader.mean is None else -leader.mean)
    ]
