"""What a plot shows: for each benchmark, lines of scores against something."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from upsolve.data.dates import iso_date
from upsolve.data.errors import UpsolveError
from upsolve.data.labels import settings_of, value_text
from upsolve.data.text import count
from upsolve.engine.scores import pivot
from upsolve.engine.scores.records import Metric, Scorecard
from upsolve.engine.scores.standings import contests

# The axes along which one run has many scores, each with those scores' families.
_FAMILIES = {"attempts": ("refine",), "samples": ("pass", "solved")}
_SPENT = {"tokens": "tokens per sample", "cost": "dollars per sample"}
_AXES = (*_FAMILIES, *_SPENT, "date", "model")


class Point(NamedTuple):
    x: float | str
    metric: Metric
    run: int


class Line(NamedTuple):
    label: str
    points: list[Point]


class Panel(NamedTuple):
    title: str
    y_label: str
    lines: list[Line]


class Plot(NamedTuple):
    x: str
    x_label: str
    panels: list[Panel]
    notes: list[str]
    with_caveats: set[int]  # runs


def plot_of(cards: Sequence[Scorecard], x: str = "", score: str = "") -> Plot:
    """Lay out a plot of `score` against `x`. It needs scorecards made with `full`."""
    x = pivot.setting_named(x, cards, also=_AXES) if x else _usual_axis(cards, score)
    if x not in _FAMILIES:
        pivot.require_scores([score] if score else [], cards)
    elif score and score.partition("@")[0] not in _FAMILIES[x]:
        raise UpsolveError(f"--x {x} always plots {_FAMILIES[x][0]}@k.", "Leave out --score.")
    labels = pivot.row_labels(cards, [] if x in _AXES else [x])
    settings = settings_of([card.run.subject for card in cards])
    panels, notes, with_caveats = [], [], set()
    for title, group in contests(cards).items():
        name = score or next((metric.name for card in group if (metric := card.leading)), "")
        problems = pivot.problems_among(group)
        lines: dict[str, list[Point]] = {labels[card.run.id]: [] for card in group}
        for card in sorted(group, key=lambda card: pivot.value_order(settings[card.run.id].get(x))):
            run, label = card.run, labels[card.run.id]
            value = label if x == "model" else settings[run.id].get(x)
            lines[label] += (points := list(_points(card, x, name, value)))
            caveats = list(pivot.short_caveats(card, problems))
            if x == "date" and (undated := _undated_problems(card)):
                caveats.append(f"Left out: {count(undated, 'problem')} with no readable date.")
            if not points:
                lacking = f"known {x}" if card.metric(name) else name or "score"
                caveats = [f"It is left out, as it has no {lacking}."]
            elif caveats:
                with_caveats.add(run.id)
            notes += [f"Run {run.id} ({run.label}): {caveat}" for caveat in caveats]
        if drawn := [Line(label, points) for label, points in lines.items() if points]:
            names = (point.metric.name for line in drawn for point in line.points)
            y_label = ", ".join(
                dict.fromkeys(f"{n.partition('@')[0]}@k" if x in _FAMILIES else n for n in names)
            )
            panels.append(Panel(title, y_label, drawn))
    if not panels:
        hint = "`upsolve resume --price IN,OUT` sets a price." if x == "cost" else ""
        raise UpsolveError(f"There is nothing to plot. {notes[0]}", hint)
    x_label = f"{x} (k)" if x in _FAMILIES else _SPENT.get(x, x.replace("_", " "))
    return Plot(x, x_label, panels, notes, with_caveats)


def _usual_axis(cards: Sequence[Scorecard], score: str) -> str:
    """The first setting that varies, else what the runs have curves along, else the model."""
    curves = (
        axis
        for axis, families in _FAMILIES.items()
        if not score and any(len(card.family(families[0])) > 1 for card in cards)
    )
    return next(iter([*pivot.varied_settings(cards), *curves]), "model")


def _undated_problems(card: Scorecard) -> int:
    groups = card.breakdowns.get("date", ())
    return sum(group.problems for group in groups if not iso_date(group.name))


def _points(card: Scorecard, x: str, score: str, value: object) -> Iterator[Point]:
    run, metric = card.run.id, card.metric(score)
    if x in _FAMILIES:
        for step in next(filter(None, map(card.family, _FAMILIES[x])), []):
            yield Point(int(step.name.partition("@")[2]), step, run)
    elif x == "date":
        dates = dict(card.date_curve)
        for group in card.breakdowns.get("date", ()):
            steps = (step for step in group.metrics if step.name == score and group.name in dates)
            yield from (Point(group.name, step, run) for step in steps)
    elif x in _SPENT:
        spent = card.cost.tokens if x == "tokens" else card.cost.money
        asked = (
            card.samples
            - sum(v.samples for v in card.verdicts if v.verdict == "ENV")
            - card.missing
        )
        if metric and spent is not None and asked > 0:
            yield Point(spent / asked, metric, run)
    elif metric and isinstance(value, int | float) and not isinstance(value, bool):
        yield Point(value, metric, run)
    elif metric:
        yield Point("not set" if value is None else value_text(value), metric, run)
