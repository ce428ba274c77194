"""What the report's charts show. The template draws them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from upsolve.engine.scores import Metric, Scorecard

_MOST_TICKS = 11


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


def curves(cards: Sequence[Scorecard], swept: dict[int, list[Metric]]) -> Iterator[Curves]:
    """`swept` has each run's threshold figures."""
    for family, title, axis in (
        ("refine", "Solved within k attempts (refine@k)", "attempts"),
        ("pass", "Solved by one of k samples (pass@k)", "samples"),
        ("solved", "Solved within N samples", "samples"),
        ("threshold", "Problems that reach a share of their tests", "share of tests passed"),
    ):
        shares = family == "threshold"
        lines = [(it, swept.get(it.run.id, []) if shares else it.family(family)) for it in cards]
        steps = sorted({_step(metric) for _, metrics in lines for metric in metrics})
        if len(steps) < 2:
            continue
        places = {step: (step - steps[0]) / (steps[-1] - steps[0]) for step in steps}
        ticks: list[tuple[float, str]] = []
        for step, x in places.items():
            if not ticks or x - ticks[-1][0] >= 1 / _MOST_TICKS:
                ticks.append((x, f"{step:.0%}" if shares else f"{step:g}"))
        series = [
            (card, [Point(places[_step(it)], it) for it in metrics])
            for card, metrics in lines
            if metrics
        ]
        yield Curves(title, axis, ticks, series)


def bars(cards: Sequence[Scorecard]) -> Iterator[Bars]:
    """Each breakdown, by the first figure that all runs have."""
    scored = [card for card in cards if card.metrics]
    for way in dict.fromkeys(way for card in scored for way in card.breakdowns):
        groups = [(card, group) for card in scored for group in card.breakdowns.get(way, ())]
        names = [it.name for _, group in groups for it in group.metrics]
        shared = (name for name in names if all(card.metric(name) for card in scored))
        if not (name := next(shared, None)):
            continue
        sizes = {group.name: group.problems for _, group in groups}
        drawn: dict[str, list[tuple[Scorecard, Metric]]] = {label: [] for label in sizes}
        for card, group in groups:
            drawn[group.name] += [(card, it) for it in group.metrics if it.name == name]
        yield Bars(f"{name} by {way}", [(it, sizes[it], drawn[it]) for it in sizes if drawn[it]])


def _step(metric: Metric) -> float:
    return float(metric.name.partition("@")[2])
