"""What the report's charts show. The template draws them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from upsolve.engine.scores import Metric, Scorecard
from upsolve.engine.views.charts import date_positions

_MOST_TICKS, _MOST_DATE_TICKS = 11, 7


class Point(NamedTuple):
    x: float  # from 0 to 1
    metric: Metric


class Curves(NamedTuple):
    title: str
    axis: str
    ticks: list[tuple[float, str]]
    series: list[tuple[Scorecard, list[Point]]]


class Bars(NamedTuple):
    title: str
    rows: list[tuple[str, int, list[tuple[Scorecard, Metric]]]]  # label, problems, a bar a run


def curves(cards: Sequence[Scorecard], thresholds: dict[int, list[Metric]]) -> Iterator[Curves]:
    """A chart for each family with several values of k. `thresholds` has those metrics by run."""
    for family, title, axis in (
        ("refine", "Solved within k attempts (refine@k)", "attempts"),
        ("pass", "Solved by one of k samples (pass@k)", "samples"),
        ("solved", "Solved within N samples", "samples"),
        ("threshold", "Problems that reach a share of their tests", "share of tests passed"),
    ):
        shares = family == "threshold"
        lines = [
            (card, thresholds.get(card.run.id, []) if shares else card.family(family))
            for card in cards
        ]
        steps = sorted({_step(metric) for _, metrics in lines for metric in metrics})
        if len(steps) < 2:
            continue
        positions = {step: (step - steps[0]) / (steps[-1] - steps[0]) for step in steps}
        ticks: list[tuple[float, str]] = []
        for step, x in positions.items():
            if not ticks or x - ticks[-1][0] >= 1 / _MOST_TICKS:
                ticks.append((x, f"{step:.0%}" if shares else f"{step:g}"))
        series = [
            (card, [Point(positions[_step(metric)], metric) for metric in metrics])
            for card, metrics in lines
            if metrics
        ]
        yield Curves(title, axis, ticks, series)


def date_curves(cards: Sequence[Scorecard]) -> Iterator[Curves]:
    lines = [(card, curve) for card in cards if len(curve := card.date_curve) > 1]
    if not lines:
        return
    months = date_positions(date for _, curve in lines for date, _ in curve)
    first, last = min(months.values()), max(months.values())
    positions = {date: (month - first) / max(1, last - first) for date, month in months.items()}
    ticks: list[tuple[float, str]] = []
    for date, x in positions.items():
        if not ticks or x - ticks[-1][0] >= 1 / _MOST_DATE_TICKS:
            ticks.append((x, date))
    names = ", ".join(dict.fromkeys(metric.name for _, curve in lines for _, metric in curve))
    series = [
        (card, [Point(positions[date], metric) for date, metric in curve]) for card, curve in lines
    ]
    yield Curves(f"{names} over time", "the problem's date", ticks, series)


def bars(cards: Sequence[Scorecard]) -> Iterator[Bars]:
    """Each breakdown, by the first metric that all runs have."""
    scored = [card for card in cards if card.metrics]
    for dimension in dict.fromkeys(dimension for card in scored for dimension in card.breakdowns):
        groups = [(card, group) for card in scored for group in card.breakdowns.get(dimension, ())]
        names = [metric.name for _, group in groups for metric in group.metrics]
        shared = (name for name in names if all(card.metric(name) for card in scored))
        if not (name := next(shared, None)):
            continue
        sizes: dict[str, int] = {}
        for _, group in groups:  # the runs may be on different choices of problems
            sizes[group.name] = max(group.problems, sizes.get(group.name, 0))
        points: dict[str, list[tuple[Scorecard, Metric]]] = {label: [] for label in sizes}
        for card, group in groups:
            points[group.name] += [
                (card, metric) for metric in group.metrics if metric.name == name
            ]
        yield Bars(
            f"{name} by {dimension}",
            [(label, sizes[label], points[label]) for label in sizes if points[label]],
        )


def _step(metric: Metric) -> float:
    return float(metric.name.partition("@")[2])
