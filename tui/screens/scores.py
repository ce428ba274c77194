"""Scores and comparisons. Each of their lines leads to the samples behind it."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from upsolve.data.runs import Run
from upsolve.data.text import one_line
from upsolve.engine import scores
from upsolve.engine.scores import SampleFilter, Scorecard, tables
from upsolve.engine.scores.standings import contests, standings
from upsolve.engine.scores.tables import Table
from upsolve.engine.views.charts import Series, line_chart
from upsolve.store import Store
from upsolve.tui.drawing.figures import bar, fit
from upsolve.tui.drawing.page import Page
from upsolve.tui.screens.base import View
from upsolve.tui.screens.samples import Samples
from upsolve.tui.widgets.scrolling import Listing

_NARROWEST_BAR, _WIDEST_BAR = 8, 30


class Lead(NamedTuple):
    """Where Enter on a row goes."""

    runs: Sequence[Run]
    sample_filter: SampleFilter = SampleFilter()
    share: float | None = None  # drawn as a bar


class ScoreTable(NamedTuple):
    sheet: Table
    leads: Sequence[Lead]  # one for each row
    curves: Sequence[Scorecard] = ()  # whose refine@k is drawn under it


class Line(NamedTuple):
    text: Text
    lead: Lead | None = None
    about: str = ""


class Tables(View):
    AUTO_FOCUS = "Listing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "again", "Score again", tooltip="Take in what has happened since."),
    ]
    heading: ClassVar[str]

    def __init__(self, runs: Sequence[int]) -> None:
        super().__init__()
        self._runs = runs
        self._tables: list[ScoreTable] = []
        self._listing = Listing[Line](
            lambda line, _: line.text, empty="Scoring…", can_choose=lambda it: bool(it.lead)
        )

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield self._listing

    def on_mount(self) -> None:
        self.action_again()

    def action_again(self) -> None:
        def score(store: Store) -> list[ScoreTable]:
            return list(self.tables(store, [store.runs.get(it) for it in self._runs]))

        def done(tables: list[ScoreTable]) -> None:
            self._tables, self._listing.empty = tables, "No line fits the filter."
            self.redraw()

        self.with_store(score, done, self._listing.show_error)

    def redraw(self) -> None:
        self.entitle(self.heading, "Enter leads to the attempts behind a line")
        page = Page(self.ink, self.app.size.width - 3)
        rows = {number: it for table in self._tables for number, it in self._write(page, table)}
        self._listing.show([rows.get(number, Line(it)) for number, it in enumerate(page.lines)])

    def _write(self, page: Page, table: ScoreTable) -> Iterator[tuple[int, Line]]:
        """Add a table to the page, and yield each of its rows with its line's number."""
        sheet, leads, curves = table
        cells = [["–" if it is None else one_line(str(it)) for it in row] for row in sheet.rows]
        rows = [it for it in zip(cells, leads, strict=False) if self.filter.fits(it[0], *it[0])]
        if self.filter and not rows:
            return
        page.heading(sheet.title)
        widths = _widths(sheet.headings, cells, page.width)
        room = min(page.width - sum(widths) - 2 * len(widths), _WIDEST_BAR)
        if rows:
            titles = [it.lstrip(">") for it in sheet.headings]
            page.lines.append(Text.assemble((_row(titles, sheet.headings, widths), page.ink.faint)))
        for row, lead in rows:
            text = Text(_row(row, sheet.headings, widths))
            if lead.share is not None and room >= _NARROWEST_BAR:
                text.append("  ").append(bar(lead.share, room, page.ink))
            yield len(page.lines), Line(text, lead, _about(sheet, row, lead))
            page.lines.append(text)
        if not self.filter:
            for note in sheet.notes:
                page.note(note)
            _refine_curves(page, curves)

    def on_listing_chosen(self, chosen: Listing.Chosen) -> None:
        line: Line = chosen.item
        if line.lead and self.is_active:
            self.app.push_screen(Samples(line.lead.runs, line.lead.sample_filter, line.about))


class Scores(Tables):
    heading = "Scores"

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        cards = [scores.scorecard(store, run) for run in runs]
        for title, its in contests(cards).items() if len(cards) > 1 else ():
            places = standings(store, its)
            leads = [Lead([place.card.run]) for place in places]
            yield ScoreTable(tables.of_standings(title, places)._replace(notes=()), leads, its)
        for card in cards:
            for number, sheet in enumerate(tables.of_run(card)):
                alone = not number and len(cards) == 1
                yield ScoreTable(sheet, _leads(card, sheet), [card] * alone)


class Comparison(Tables):
    heading = "Comparison"

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        for it in scores.compare(store, runs):
            pair = it.base, it.other
            differences, flips = tables.of_comparison(it)
            yield ScoreTable(
                differences, [Lead(pair, SampleFilter(str(row[0]))) for row in differences.rows]
            )
            picks = {flip.problem: flip.sample_filter for flip in it.flips}
            yield ScoreTable(flips, [Lead(pair, picks[str(row[1])]) for row in flips.rows])


def _leads(card: Scorecard, sheet: Table) -> list[Lead]:
    """A sheet is known by the heading of its first column."""
    parts: dict[str, list[tuple[SampleFilter, float]]] = {
        "score": [(it.sample_filter, it.value) for it in card.metrics],
        "verdict": [(it.sample_filter, it.share) for it in card.verdicts],
        "after": [(it.sample_filter, it.share) for it in card.repair.rates],
    }
    for way, groups in card.breakdowns.items():
        parts[way] = [(it.sample_filter, it.solved / max(it.problems, 1)) for it in groups]
    known = parts.get(sheet.headings[0] if sheet.headings else "")
    return [Lead([card.run], *it) for it in known or itertools.repeat((), len(sheet.rows))]


def _about(sheet: Table, row: Sequence[str], lead: Lead) -> str:
    names = " and ".join(run.label for run in lead.runs)
    return (
        names
        if lead.sample_filter == SampleFilter()
        else f"{names}, {sheet.headings[0].lstrip('>')} {row[0]}"
    )


def _refine_curves(page: Page, cards: Sequence[Scorecard]) -> None:
    series = [
        Series(
            one_line(card.run.label)[:20] * (len(cards) > 1),
            [int(it.name.partition("@")[2]) for it in curve],
            [it.value for it in curve],
        )
        for card in cards
        if len(curve := card.refine_curve) > 1
    ]
    if series:
        ks = sorted({k for it in series for k in it.xs})
        page.heading("refine@k: the share solved within k attempts")
        shares = {it / 4: f"{it * 25}%" for it in range(5)}
        page.chart(partial(line_chart, series, {k: str(k) for k in ks}, shares))


def _widths(headings: Sequence[str], rows: Sequence[Sequence[str]], room: int) -> list[int]:
    """If they do not fit, the widest columns give way."""
    titles = [it.lstrip(">") for it in headings]
    widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
    while sum(widths) + 2 * (len(widths) - 1) > room and max(widths) > 6:
        widths[widths.index(max(widths))] -= 1
    return widths


def _row(cells: Sequence[str], headings: Sequence[str], widths: Sequence[int]) -> str:
    def cell(text: str, heading: str, width: int) -> str:
        if not heading.startswith(">"):
            return fit(text, width)
        return fit((text if len(text) <= width else text.partition(" (")[0]).rjust(width), width)

    return "  ".join(map(cell, cells, headings, widths))
