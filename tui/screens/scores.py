"""Scores and comparisons. Each of their lines leads to the samples behind it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from upsolve.data.runs import Run
from upsolve.data.text import count, one_line
from upsolve.engine import scores
from upsolve.engine.scores import SampleFilter, Scorecard, tables
from upsolve.engine.scores.standings import contests, standings
from upsolve.engine.scores.tables import Table
from upsolve.engine.views.charts import Series, date_positions, line_chart
from upsolve.store import Store
from upsolve.tui.drawing.formatting import bar, fit, fit_label
from upsolve.tui.drawing.page import Page
from upsolve.tui.screens.base import View
from upsolve.tui.screens.samples import Samples
from upsolve.tui.widgets.scrolling import Listing

_NARROWEST_BAR, _WIDEST_BAR, _NARROWEST_TEXT = 8, 30, 18
_SHARE_TICKS = {quarter / 4: f"{quarter * 25}%" for quarter in range(5)}


class Link(NamedTuple):
    """Where Enter on a row goes."""

    runs: Sequence[Run]
    sample_filter: SampleFilter = SampleFilter()
    share: float | None = None  # drawn as a bar


class ScoreTable(NamedTuple):
    table: Table
    links: Sequence[Link]  # one for each row
    curves: Sequence[Scorecard] = ()  # whose charts are drawn under it


class Line(NamedTuple):
    text: Text
    link: Link | None = None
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
            lambda line, _: line.text, empty="Scoring…", can_choose=lambda line: bool(line.link)
        )

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield self._listing

    def on_mount(self) -> None:
        self.action_again()

    def action_again(self) -> None:
        def score(store: Store) -> list[ScoreTable]:
            return list(self.tables(store, [store.runs.get(run) for run in self._runs]))

        def done(tables: list[ScoreTable]) -> None:
            self._tables, self._listing.empty = tables, "No line fits the filter."
            self.redraw()

        self.with_store(score, done, self._listing.show_error)

    def redraw(self) -> None:
        self.set_title(self.heading, "Enter leads to the attempts behind a line")
        page = Page(self.palette, self.app.size.width - 3)
        rows = {number: line for table in self._tables for number, line in self._write(page, table)}
        self._listing.show([rows.get(number, Line(text)) for number, text in enumerate(page.lines)])

    def _write(self, page: Page, score_table: ScoreTable) -> Iterator[tuple[int, Line]]:
        """Add a table to the page, and yield each of its rows with its line's number."""
        table, links, curves = score_table
        cells = [
            ["–" if cell is None else one_line(str(cell)) for cell in row] for row in table.rows
        ]
        linked = zip(cells, links, strict=False)
        rows = [(row, link) for row, link in linked if self.filter.fits(row, *row)]
        if self.filter and not rows:
            return
        page.heading(table.title)
        widths = _widths(table.headings, cells, page.width)
        room = min(page.width - sum(widths) - 2 * len(widths), _WIDEST_BAR)
        if rows:
            titles = [heading.lstrip(">") for heading in table.headings]
            page.lines.append(
                Text.assemble((_row(titles, table.headings, widths), page.palette.faint))
            )
        for row, link in rows:
            text = Text(_row(row, table.headings, widths))
            if link.share is not None and room >= _NARROWEST_BAR:
                text.append("  ").append(bar(link.share, room, page.palette))
            yield len(page.lines), Line(text, link, _link_title(table, row, link))
            page.lines.append(text)
        if rows and (hidden := len(table.headings) - len(widths)):
            page.note(f"A wider terminal shows {count(hidden, 'more column')}.")
        if not self.filter:
            for note in table.notes:
                page.note(note)
            _refine_curves(page, curves)
            _date_curves(page, curves)

    def on_listing_chosen(self, chosen: Listing.Chosen) -> None:
        line: Line = chosen.item
        if line.link and self.is_active:
            self.app.push_screen(Samples(line.link.runs, line.link.sample_filter, line.about))


class Scores(Tables):
    heading = "Scores"

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        cards = [scores.scorecard(store, run) for run in runs]
        for title, contest_cards in contests(cards).items() if len(cards) > 1 else ():
            places = standings(store, contest_cards)
            links = [Link([place.card.run]) for place in places]
            table = _scores_first(tables.of_standings(title, places), contest_cards)
            notes = tables.ranking_notes(contest_cards)  # each run's own follow, under its scores
            yield ScoreTable(table._replace(notes=notes), links, contest_cards)
        for card in cards:
            for number, table in enumerate(tables.of_run(card)):
                alone = not number and len(cards) == 1
                yield ScoreTable(table, _links(card, table), [card] if alone else [])


class Comparison(Tables):
    heading = "Comparison"

    def tables(self, store: Store, runs: Sequence[Run]) -> Iterator[ScoreTable]:
        for comparison in scores.compare(store, runs):
            pair = comparison.base, comparison.other
            differences, *others, flips = tables.of_comparison(comparison)
            yield ScoreTable(
                differences, [Link(pair, SampleFilter(str(row[0]))) for row in differences.rows]
            )
            yield from (ScoreTable(table, [Link(pair)] * len(table.rows)) for table in others)
            filters = {flip.problem: flip.sample_filter for flip in comparison.flips}
            yield ScoreTable(flips, [Link(pair, filters[str(row[1])]) for row in flips.rows])


def _scores_first(table: Table, cards: Sequence[Scorecard]) -> Table:
    """Move the scores to the left, since a narrow screen drops the last columns."""
    names = {f">{name}" for card in cards for name in card.names}
    ranks = [(heading not in names, heading[0] != ">") for heading in table.headings]
    order = [*range(table.keys), *sorted(range(table.keys, len(ranks)), key=ranks.__getitem__)]
    rows = [[row[n] for n in order] for row in table.rows]
    return table._replace(headings=[table.headings[n] for n in order], rows=rows)


def _links(card: Scorecard, table: Table) -> list[Link]:
    """A link for each row of a table, which is recognised by its first heading."""
    parts: dict[str, list[tuple[SampleFilter, float]]] = {
        "score": [(metric.sample_filter, metric.value) for metric in card.metrics],
        "verdict": [(total.sample_filter, total.share) for total in card.verdicts],
        "after": [(rate.sample_filter, rate.share) for rate in card.repair.rates],
    }
    for dimension, groups in card.breakdowns.items():
        parts[dimension] = [
            (group.sample_filter, group.solved / max(group.problems, 1)) for group in groups
        ]
    if known := parts.get(table.headings[0] if table.headings else ""):
        return [Link([card.run], sample_filter, share) for sample_filter, share in known]
    return [Link([card.run]) for _ in table.rows]


def _link_title(table: Table, row: Sequence[str], link: Link) -> str:
    names = " and ".join(run.label for run in link.runs)
    if link.sample_filter == SampleFilter():
        return names
    return f"{names}, {table.headings[0].lstrip('>')} {row[0]}"


def _refine_curves(page: Page, cards: Sequence[Scorecard]) -> None:
    series = [
        Series(
            one_line(card.run.label),
            [int(metric.name.partition("@")[2]) for metric in curve],
            [metric.value for metric in curve],
        )
        for card in cards
        if len(curve := card.refine_curve) > 1
    ]
    if series:
        ks = sorted({k for line in series for k in line.xs})
        page.heading("refine@k: the share solved within k attempts")
        page.chart(partial(line_chart, series, {k: str(k) for k in ks}, _SHARE_TICKS))


def _date_curves(page: Page, cards: Sequence[Scorecard]) -> None:
    curves = [(card, curve) for card in cards if len(curve := card.date_curve) > 1]
    months = date_positions(date for _, curve in curves for date, _ in curve)
    series = [
        Series(
            one_line(card.run.label),
            [months[date] for date, _ in curve],
            [metric.value for _, metric in curve],
        )
        for card, curve in curves
    ]
    if series:
        page.heading(f"{curves[0][1][0][1].name} by the problem's date")
        ticks: dict[float, str] = {month: date for date, month in months.items()}
        page.chart(partial(line_chart, series, ticks, _SHARE_TICKS))


def _widths(headings: Sequence[str], rows: Sequence[Sequence[str]], room: int) -> list[int]:
    """The columns' widths. To fit, intervals and long texts are cut, and the last columns go."""
    columns = list(zip([heading.lstrip(">") for heading in headings], *rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    least = [
        max(len(text.partition(" (")[0]) for text in column)
        if heading.startswith(">")
        else min(width, _NARROWEST_TEXT)
        for heading, column, width in zip(headings, columns, widths, strict=True)
    ]
    while sum(least) + 2 * (len(least) - 1) > room and len(least) > 1:
        del least[-1], widths[-1]  # cut at the edge, 100.0% would read as 10
    for number in reversed(range(len(widths))):
        if (excess := sum(widths) + 2 * (len(widths) - 1) - room) > 0:
            is_number = headings[number].startswith(">")
            widths[number] = max(least[number], 0 if is_number else widths[number] - excess)
    return widths


def _row(cells: Sequence[str], headings: Sequence[str], widths: Sequence[int]) -> str:
    def cell(text: str, heading: str, width: int) -> str:
        if not heading.startswith(">"):
            return fit_label(text, width)
        return fit((text if len(text) <= width else text.partition(" (")[0]).rjust(width), width)

    return "  ".join(map(cell, cells, headings, widths))
