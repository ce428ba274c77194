"""Terminal tables. Outside text goes in as `Text`, so it is never read as markup."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from upsolve.data.scoring import points
from upsolve.data.text import count, one_line

if TYPE_CHECKING:
    from upsolve.engine.scores import tables as scores

_STYLES = {"AC": "green", "ok": "green", "NO": "red", "JE": "magenta", "API": "magenta"}
_LONG_ROWS = 200


def console() -> Console:
    # A log file has no width to fit.
    return Console(highlight=False, markup=False, width=None if sys.stdout.isatty() else 200)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], keys: int = 0) -> None:
    """Print a table. A heading that starts with `>` is a column of numbers.

    With `keys`, a table too wide for the terminal goes on below, under those first columns again.
    """
    texts = [["-" if cell is None else one_line(str(cell)) for cell in row] for row in rows]
    for number, columns in enumerate(_column_groups(headings, texts, keys)):
        if number:
            print()
        (_print_long if len(texts) > _LONG_ROWS else _print)(
            [headings[column] for column in columns],
            ([row[column] for column in columns] for row in texts),
        )


def print_tables(tables: Iterable["scores.Table"]) -> None:
    for number, table in enumerate(tables):
        print("\n" * bool(number) + one_line(table.title))
        if table.rows:
            print_table(table.headings, table.rows, table.keys)
        for note in table.notes:
            print(one_line(note))


def _column_groups(headings: Sequence[str], rows: list[list[str]], keys: int) -> list[list[int]]:
    if not keys:
        return [list(range(len(headings)))]
    widths = [2 + max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    parts, room = [list(range(keys + 1))], console().width + 2
    for column in range(keys + 1, len(headings)):
        if sum(widths[shown] for shown in parts[-1]) + widths[column] > room:
            parts.append(list(range(keys)))
        parts[-1].append(column)
    return parts


def _print(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        numeric = heading.startswith(">")
        table.add_column(
            heading.lstrip(">"), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in row))
    print_trimmed(table)


def _print_long(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The same look, but no cell is folded: Rich takes half a millisecond to lay out a row."""
    screen = console()
    dash = "-" if screen.options.ascii_only else "─"

    def column(heading: str, *cells: str) -> Iterable[str]:
        def drawn(cell: str, style: str) -> str:
            gap = " " * (width - cell_len(cell))
            text = screen.get_style(style).render(cell) if style and screen.color_system else cell
            return gap + text if heading.startswith(">") else text + gap

        title, distinct = heading.lstrip(">"), set(cells)
        width = max(map(cell_len, distinct | {title}))
        styles = {} if screen.no_color else _STYLES
        padded = {cell: drawn(cell, styles.get(cell, "")) for cell in distinct}
        return drawn(title, "bold"), dash * width, *(padded[cell] for cell in cells)

    heads, rules, *lines = zip(*map(column, headings, *rows), strict=True)
    rule = (2 * dash).join(rules)
    print(
        "\n".join(["  ".join(heads).rstrip(), rule, *("  ".join(line).rstrip() for line in lines)])
    )


def print_trimmed(table: Table) -> None:
    screen = console()
    with screen.capture() as drawn:
        screen.print(table)
    print(*map(str.rstrip, drawn.get().splitlines()), sep="\n")


def print_scores(summaries: Sequence[dict[str, Any]]) -> None:
    from upsolve.engine.scores import headlines
    from upsolve.engine.scores.tables import format_count, money, percent, run_notes

    names = headlines(summary["scores"] for summary in summaries)
    priced = any(summary["cost"] is not None for summary in summaries)
    score_headings = [f">{name}" for name in names]
    cost_heading = [">cost"] if priced else []
    is_mixed = len({summary["benchmark"] for summary in summaries}) > 1
    print_table(
        [
            ">run",
            "name",
            *["benchmark"] * is_mixed,
            ">solved",
            *score_headings,
            ">tokens",
            *cost_heading,
            "verdicts",
        ],
        (
            [
                summary["run"],
                summary["label"],
                *[summary["benchmark"]] * is_mixed,
                solved(summary),
                *(
                    percent(summary["scores"].get(name), summary["intervals"].get(name))
                    for name in names
                ),
                format_count(summary["tokens"]),
                *([money(summary["cost"])] if priced else []),
                ", ".join(f"{number} {verdict}" for verdict, number in summary["verdicts"].items()),
            ]
            for summary in summaries
        ),
        keys=2 + is_mixed,
    )
    for note in run_notes((summary["run"], summary["notes"]) for summary in summaries):
        print(one_line(note))


def solved(summary: dict[str, Any]) -> str | None:
    """Format solved/problems. None if there is no score, as 0 would blame the model."""
    return f"{summary['solved']}/{summary['problems']}" if summary["scores"] else None


def earned(line: dict[str, Any]) -> str | None:
    """Format score/max_score. None if the line has no points."""
    if line.get("score") is None:
        return None
    return f"{points(line['score'])}/{points(line['max_score'])}"


def print_check(lines: Sequence[dict[str, Any]]) -> None:
    from upsolve.engine.views.expectations import expected_points

    scored = any("max_score" in line for line in lines)
    print_table(
        [
            "problem",
            "solution",
            "expected",
            "got",
            *[">expected points", ">points"] * scored,
            ">tests",
            ">CPU s",
            "agrees",
        ],
        (
            [
                line["problem"],
                line["solution"],
                line["expected"],
                "/".join(seen for seen in line["seen"] if seen != "AC") or line["verdict"],
                *([expected_points(line), earned(line)] if scored else []),
                f"{line['passed']}/{line['total']}",
                f"{line['cpu_s']:.2f}",
                "ok" if line["agrees"] else "NO",
            ]
            for line in lines
        ),
    )
    for line in lines:
        if "reason" in line:
            print(one_line(f"{line['problem']}, {line['solution']}: {line['reason'][:300]}"))
        if groups := ", ".join(line.get("unexpected_subtasks", ())):
            print(one_line(f"{line['problem']}, {line['solution']}: not as expected on {groups}."))
    agreeing = sum(line["agrees"] for line in lines)
    print(f"{agreeing:,} of {count(len(lines), 'solution')} got the expected verdict.")


def print_changes(changes: Sequence[dict[str, Any]]) -> None:
    print_table(
        ["problem", ">sample", ">attempt", "was", "now"],
        (list(change.values()) for change in changes),
    )
