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


def print_sheets(sheets: Iterable[Table], format: str) -> None:
    for number, sheet in enumerate(sheets):
        if number:
            print()
        if format == "markdown":
            print("\n".join(_markdown(sheet)))
            continue
        print(one_line(sheet.title))
        if sheet.rows:
            print_table(sheet.headings, sheet.rows, sheet.keys)
        for note in sheet.notes:
            print(one_line(note))


def _markdown(sheet: Table) -> Iterator[str]:
    yield f"### {_escaped(sheet.title)}"
    if sheet.rows:
        yield ""
        yield _row(_escaped(heading.lstrip(">")) for heading in sheet.headings)
        yield _row("---:" if heading.startswith(">") else "---" for heading in sheet.headings)
        yield from (_row(map(_escaped, row)) for row in sheet.rows)
    if sheet.notes:
        yield ""
        yield from (f"- {_escaped(note)}" for note in sheet.notes)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(cell: object) -> str:
    text = "-" if cell is None else one_line(str(cell))
    return _MARKDOWN.sub(lambda it: _ENTITIES.get(it[0], f"\\{it[0]}"), text)


def print_csv(rows: Iterable[Sequence[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [spreadsheet_safe(one_line(it)) if isinstance(it, str) else it for it in row]
        for row in rows
    )


def score_rows(cards: Sequence[Scorecard], ranks: dict[int, int | None]) -> Iterator[list[object]]:
    """One table, with a row for each number."""
    yield [
        *("run", "name", "benchmark", "rank", "by", "group"),
        *("score", "value", "low", "high", "missing", "over_all"),
    ]
    for card in cards:
        run = card.run
        for way, group, it in _numbers(card):
            yield [
                *(run.id, run.label, run.config.benchmark, ranks.get(run.id), way, group),
                *(it.name, it.value, *(it.interval or (None, None)), it.missing, it.over_all),
            ]


def _numbers(card: Scorecard) -> Iterator[tuple[str, str, Metric]]:
    cost = card.cost
    yield from (("", "", it) for it in card.metrics)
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
    for way, groups in card.breakdowns.items():
        yield from ((way, group.name, it) for group in groups for it in group.metrics)
    for mend in card.repair.rates:
        yield "verdict", mend.verdict, Metric("mended", mend.share, mend.interval)
    for trade in card.repair.versus_resampling:
        gain = Metric("repair_gain", trade.repair - trade.fresh, trade.interval)
        yield "attempts", str(trade.attempts), gain


def comparison_rows(comparisons: Sequence[Comparison]) -> Iterator[list[object]]:
    yield [
        *("base_run", "base_name", "other_run", "other_name", "score", "problems", "base", "other"),
        *("difference", "low", "high", "p_value", "test", "better", "worse", "gained", "lost"),
    ]
    for pair in comparisons:
        flips = [
            "; ".join(flip.problem for flip in pair.flips if flip.change == change)
            for change in ("gained", "lost")
        ]
        for it in pair.differences:
            yield [
                *(pair.base.id, pair.base.label, pair.other.id, pair.other.label),
                *(it.name, it.problems, it.base, it.other, it.difference, *it.interval),
                *(it.p_value, it.test, it.better, it.worse, *flips),
            ]
