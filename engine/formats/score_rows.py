"""Scores and comparisons as rows of plain values under a header, and as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from upsolve.data.labels import settings_of, value_text
from upsolve.data.text import one_line, spreadsheet_safe
from upsolve.engine.scores import Comparison, Metric, Scorecard
from upsolve.engine.scores.pivot import Pivot, varied_settings

_SCORE_COLUMNS = "run,name,benchmark,rank,by,group,score,value,low,high,missing,over_all"
_COMPARISON_COLUMNS = (
    "base_run,base_name,other_run,other_name,score,problems,base,other,"
    "difference,low,high,p_value,test,better,worse,gained,lost,base_label,other_label"
)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spreadsheet_safe(one_line(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    return text.getvalue()


def score_rows(
    cards: Sequence[Scorecard], ranks: dict[int, int | None]
) -> Iterator[Sequence[object]]:
    """Yield the CSV table of scores, with a row for each number."""
    settings, varied = settings_of([card.run.subject for card in cards]), varied_settings(cards)
    yield [*_SCORE_COLUMNS.split(","), "label", *varied]
    for card in cards:
        run = card.run
        for breakdown, group, metric in _numbers(card):
            yield [
                run.id,
                run.name,
                run.config.benchmark,
                ranks.get(run.id),
                breakdown,
                group,
                metric.name,
                metric.value,
                *(metric.interval or (None, None)),
                metric.missing,
                metric.over_all,
                run.label,
                *(_cell(settings[run.id].get(name)) for name in varied),
            ]


def _cell(setting: object) -> object:
    return value_text(setting) if isinstance(setting, list | tuple) else setting


def pivot_rows(pivot: Pivot) -> Iterator[Sequence[object]]:
    parts = "", " low", " high", " caveats"
    yield ["model", *(f"{c.title}{part}" for c in pivot.columns for part in parts)]
    for row in pivot.rows:
        cells: list[object] = [row]
        for cell in (pivot.cell(row, column) for column in pivot.columns):
            metric = cell.metric if cell else None
            cells += metric and metric.value, *((metric and metric.interval) or (None, None))
            cells.append(cell and " ".join(cell.caveats))
        yield cells


def _numbers(card: Scorecard) -> Iterator[tuple[str, str, Metric]]:
    cost = card.cost
    yield from (("", "", metric) for metric in card.metrics)
    for name, value, interval in (
        ("problems", card.problems, None),
        ("solved", card.solved if card.metrics else None, None),
        ("samples", card.samples, None),
        ("env_problems", card.env_problems, None),
        ("truncated", card.truncated, None),
        *((name, number, None) for name, number in card.counts.items()),
        ("tokens", cost.tokens, None),
        ("cost", cost.money, None),
        ("tokens_per_solved", cost.tokens_per_solved, cost.tokens_per_solved_interval),
        ("cost_per_solved", cost.money_per_solved, cost.money_per_solved_interval),
    ):
        if value is not None:
            yield "", "", Metric(name, value, interval, card.missing)
    for breakdown, groups in card.breakdowns.items():
        yield from ((breakdown, group.name, metric) for group in groups for metric in group.metrics)
    for rate in card.repair.rates:
        yield "verdict", rate.verdict, Metric("mended", rate.share, rate.interval)
    for versus in card.repair.versus_resampling:
        gain = Metric("repair_gain", versus.repair - versus.fresh, versus.interval)
        yield "attempts", str(versus.attempts), gain


def comparison_rows(comparisons: Sequence[Comparison]) -> Iterator[Sequence[object]]:
    yield _COMPARISON_COLUMNS.split(",")
    for pair in comparisons:
        flips = [
            "; ".join(flip.problem for flip in pair.flips if flip.change == change)
            for change in ("gained", "lost")
        ]
        for score in pair.differences:
            yield [
                pair.base.id,
                pair.base.name,
                pair.other.id,
                pair.other.name,
                score.name,
                score.problems,
                score.base,
                score.other,
                score.difference,
                *score.interval,
                score.p_value,
                score.test,
                score.better,
                score.worse,
                *flips,
                pair.base.label,
                pair.other.label,
            ]
