"""Runs side by side: the standings of each contest, and a leaderboard across them."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from statistics import fmean
from typing import NamedTuple

from upsolve.data.runs import Run
from upsolve.engine.scores.records import Metric, Scorecard
from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import Store


class Place(NamedTuple):
    card: Scorecard
    rank: int | None  # None for a run with no score
    rejected: int  # tries, on the problems that it solved


class Leader(NamedTuple):
    name: str
    cards: list[Scorecard | None]  # one for each contest
    mean: float | None  # of its leading figures, if it has one in every contest
    rank: int | None = None


def contests(cards: Sequence[Scorecard]) -> dict[str, list[Scorecard]]:
    """The runs that share a benchmark, its variant and a data set, under a title."""
    grouped: dict[tuple[str, str], list[Scorecard]] = {}
    for card in cards:
        grouped.setdefault((_benchmark(card.run), card.run.data_hash), []).append(card)
    uses = Counter(benchmark for benchmark, _ in grouped)
    titled: dict[str, list[Scorecard]] = {}
    for (title, data_hash), its in grouped.items():
        if uses[title] > 1:
            title += f" on {PurePath(its[0].run.plan.data).name or data_hash[:8]}"
        titled[f"{title} ({data_hash[:8]})" if title in titled else title] = its
    return titled


def standings(store: Store, cards: Sequence[Scorecard]) -> list[Place]:
    """Best first, by the scoreboard's rule."""
    scored = {card.run.id: card for card in cards if card.figures}
    board = Scoreboard(store, list(scored))
    board.refresh(most_events=0)
    places = [Place(scored[row.run.id], row.rank, row.rejected) for row in board.rows]
    return places + [Place(card, None, 0) for card in cards if not card.figures]


def leading(card: Scorecard | None) -> Metric | None:
    """The figure that stands for a run: pass@1, or its first if it has no pass@1."""
    return card.figure("pass@1") or card.figures[0] if card and card.figures else None


def leaderboard(cards: Sequence[Scorecard]) -> list[Leader]:
    """A row for each run name, best first. A mean over fewer contests would not be comparable."""
    columns = list(contests(cards).values())
    rows: dict[str, list[Scorecard | None]] = {}
    for column, its in enumerate(columns):
        uses = Counter(card.run.label for card in its)
        for card in its:
            run = card.run
            name = run.label if uses[run.label] == 1 else f"{run.label} (run {run.id})"
            rows.setdefault(name, [None] * len(columns))[column] = card
    leaders = []
    for name, row in rows.items():
        values = [figure.value for card in row if (figure := leading(card))]
        leaders.append(Leader(name, row, fmean(values) if len(values) == len(row) else None))
    means = [it.mean for it in leaders if it.mean is not None]
    return [
        it if it.mean is None else it._replace(rank=1 + sum(mean > it.mean for mean in means))
        for it in sorted(leaders, key=lambda it: 1 if it.mean is None else -it.mean)
    ]


def _benchmark(run: Run) -> str:
    knobs = [name if it is True else it for name, it in sorted(run.settings.variant.items())]
    return " ".join(map(str, [run.settings.benchmark, *knobs]))
