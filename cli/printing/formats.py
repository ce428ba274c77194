"""Prints scores for a terminal, as Markdown or as CSV."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from upsolve.cli.printing.tables import print_table
from upsolve.data.text import one_line, spreadsheet_safe
from upsolve.engine.scores import Comparison, Metric, Scorecard
from upsolve.engine.scores.tables import Table

# An underscore within a word, as in model_name, is no markup.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_SCORE_COLUMNS = "run,name,benchmark,rank,by,group,score,value,low,high,missing,over_all"
_COMPARISON_COLUMNS = (
    "base_run,base_name,other_run,other_name,score,problems,base,other,"
    "difference,low,high,p_value,test,better,worse,gained,lost"
)


def print_tables(tables: Iterable[Table], format: str) -> None:
    for number, table in enumerate(tables):
        if number:
            print()
        if format == "markdown":
            print("\n".join(_markdown(table)))
            continue
        print(one_line(table.title))
        if table.rows:
            print_table(table.headings, table.rows, table.keys)
        for note in table.notes:
            print(one_line(note))


def _markdown(table: Table) -> Iterator[str]:
    yield f"### {_escaped(table.title)}"
    if table.rows:
        yield ""
        yield _row(_escaped(heading.lstrip(">")) for heading in table.headings)
        yield _row("---:" if heading.startswith(">") else "---" for heading in table.headings)
        yield from (_row(map(_escaped, row)) for row in table.rows)
    if table.notes:
        yield ""
        yield from (f"- {_escaped(note)}" for note in table.notes)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(cell: object) -> str:
    text = "-" if cell is None else one_line(str(cell))
    return _MARKDOWN.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), text)


def print_csv(rows: Iterable[Sequence[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [spreadsheet_safe(one_line(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )


def score_rows(
    cards: Sequence[Scorecard], ranks: dict[int, int | None]
) -> Iterator[Sequence[object]]:
    """Yield the CSV table of scores, with a row for each number."""
    yield _SCORE_COLUMNS.split(",")
    for card in cards:
        run = card.run
        for breakdown, group, metric in _numbers(card):
            yield [
                run.id,
                run.label,
                run.config.benchmark,
                ranks.get(run.id),
                breakdown,
                group,
                metric.name,
                metric.value,
                *(metric.interval or (None, None)),
                metric.missing,
                metric.over_all,
            ]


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
                pair.base.label,
                pair.other.id,
                pair.other.label,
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
            ]
