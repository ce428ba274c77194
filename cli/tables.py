"""Tables for people. Outside text goes in as `Text`, so it is never read as markup."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from upsolve.data.text import count, one_line

_STYLES = {"AC": "green", "ok": "green", "NO": "red", "JE": "magenta", "API": "magenta"}


def console() -> Console:
    # A log file has no width to fit.
    return Console(highlight=False, markup=False, width=None if sys.stdout.isatty() else 200)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with `>` is a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        numeric = heading.startswith(">")
        table.add_column(
            heading.lstrip(">"), justify="right" if numeric else "left", overflow="fold"
        )
    for row in rows:
        cells = ("-" if cell is None else one_line(str(cell)) for cell in row)
        table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in cells))
    console().print(table)


def headline_scores(summaries: Sequence[dict[str, Any]]) -> list[str]:
    """The usual pass@k, and the last refine@k."""
    names = dict.fromkeys(name for summary in summaries for name in summary["scores"])
    lasts = set()
    for summary in summaries:
        for family in ("pass@", "refine@"):
            lasts |= set([name for name in summary["scores"] if name.startswith(family)][-1:])
    wanted = (lasts | {"pass@1", "pass@5", "pass@10"}) - (
        {"refine@1"} if "pass@1" in names else set()
    )
    return [name for name in names if name in wanted]


def percent(score: float | None) -> str | None:
    return None if score is None else f"{score:.1%}"


def print_scores(summaries: Sequence[dict[str, Any]]) -> None:
    names = headline_scores(summaries)
    print_table(
        [">run", "name", ">solved", *(f">{name}" for name in names), ">tokens", "verdicts"],
        (
            [
                *(it["run"], it["name"], f"{it['solved']}/{it['problems']}"),
                *(percent(it["scores"].get(name)) for name in names),
                it["tokens"] and f"{it['tokens']:,}",
                ", ".join(f"{number} {verdict}" for verdict, number in it["verdicts"].items()),
            ]
            for it in summaries
        ),
    )
    for it in summaries:
        notes = []
        if it["missing"]:
            notes.append(f"missing {it['missing']:,} of {count(it['samples'], 'sample')}")
        if it["flagged"]:
            notes.append(f"{count(it['flagged'], 'sample')} got feedback that no longer matches")
        notes += [f"not comparable, as {caveat}" for caveat in it["caveats"]]
        if notes:
            print(f"Run {it['run']}: {'; '.join(notes)}.")


def print_check(lines: Sequence[dict[str, Any]]) -> None:
    print_table(
        ["problem", "solution", "expected", "got", ">tests", ">CPU s", "agrees"],
        (
            [
                *(it["problem"], it["solution"], it["expected"]),
                "/".join(seen for seen in it["seen"] if seen != "AC") or it["verdict"],
                *(f"{it['passed']}/{it['total']}", f"{it['cpu_s']:.2f}"),
                "ok" if it["agrees"] else "NO",
            ]
            for it in lines
        ),
    )
    agreeing = sum(line["agrees"] for line in lines)
    print(f"{agreeing:,} of {count(len(lines), 'solution')} got the expected verdict.")


def print_changes(changes: Sequence[dict[str, Any]]) -> None:
    print_table(
        ["problem", ">sample", ">attempt", "was", "now"], (list(it.values()) for it in changes)
    )
