"""A study's board: models down the side, and benchmarks or a setting across."""

import itertools
import time
from collections.abc import Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count, one_line
from upsolve.engine.scores.pivot import BENCHMARK, Cell, Column, Pivot, pivot, varied_settings
from upsolve.engine.scores.tables import percent
from upsolve.tui.drawing.colours import BOLD, REVERSE
from upsolve.tui.drawing.formatting import bar, fit_label
from upsolve.tui.notices import notify_on_error
from upsolve.tui.scoring import Scorecards
from upsolve.tui.screens.run_controls import RunControls
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing

_CELL_WIDTHS = 10, 30  # with the gap before it
_WITH_INTERVAL = 23
_OWNERS_EVERY_S = 2.0
_DELETED = "These runs have been deleted."


class StudyBoard(RunControls):
    AUTO_FOCUS = "Listing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("v", "next_columns", "Columns", tooltip="Benchmarks, or a setting that varies."),
        Binding(
            "b", "column", "Scoreboard", tooltip="The runs of this column, problem by problem."
        ),
        Binding("left,h", "sideways(-1)", "Left", show=False, priority=True),
        Binding("right,l", "sideways(1)", "Right", show=False, priority=True),
        Binding("p", "pause", "Pause", show=False, tooltip="Start nothing more, or continue."),
        Binding("r", "resume", "Resume", show=False, tooltip="Go on, and retry the faults."),
        Binding("e", "export", "Export", show=False, tooltip="Write the runs to a file."),
    ]

    def __init__(self, runs: Sequence[int]) -> None:
        super().__init__()
        self._ids = set(runs)
        self._runs: list[Run] = []
        self._live: set[int] = set()
        self._read_at = 0.0
        self._scorecards = Scorecards(self)
        self._pivot, self._by = Pivot([], [], []), BENCHMARK
        self._column = self._first_column = 0
        self._name_width = self._cell_width = self._across = 1
        self._listing = Listing[str](self._line, empty="Scoring…", marks_line=False)

    def body(self) -> ComposeResult:
        yield Label(id="headings")
        yield self._listing
        yield Label(id="about")
        yield Label(id="brief")

    def runs(self) -> list[int]:
        if not self._runs:
            raise UpsolveError(_DELETED, "Esc goes back.")
        return [run.id for run in self._runs]

    def run_at_cursor(self) -> int:
        if not (cell := self._cell):
            raise UpsolveError("There is no run in this cell.", "Move to one that has a score.")
        return cell.card.run.id

    @property
    def _cell(self) -> Cell | None:
        row, columns = self._listing.current, self._pivot.columns
        return self._pivot.cell(row, columns[self._column]) if row is not None else None

    def tick(self, changed: bool) -> None:
        store, now = self.app.store, time.monotonic()
        if is_read := changed or (bool(self._live) and now - self._read_at > _OWNERS_EVERY_S):
            self._runs = [run for run in store.runs.all() if run.id in self._ids]
            self._live, self._read_at = self._ids & store.owners.live().keys(), now
        if self._scorecards.tick(self._runs, changed) or is_read:
            self.redraw()

    def redraw(self) -> None:
        known = self._scorecards.cards
        cards = [known[run.id] for run in self._runs if run.id in known]
        if self._by not in varied_settings(cards):
            self._by = BENCHMARK
        self._pivot = pivot(cards, self._by) if cards else Pivot([], [], [])
        without_cards = "Scoring…" if self._runs else _DELETED
        self._listing.empty = "No model fits the filter." if cards else without_cards
        self._listing.show([row for row in self._pivot.rows if self.filter.fits([], row)])
        palette, missing = self.palette, sum(card.missing for card in cards)
        state = Text("stopped") if missing else Text("finished", palette.good)
        if self._live or len(cards) < len(self._runs):
            state = (
                Text("● live", palette.good + BOLD)
                if self._live
                else Text("reading", palette.faint)
            )
        study = ", ".join(dict.fromkeys(run.study for run in self._runs if run.study))
        self.set_title(study, count(len(self._runs), "run"), f"by {self._by}", state)
        samples = sum(card.samples for card in cards)
        progress = bar(1 - missing / max(samples, 1), 12, palette)
        progress.append(f" {samples - missing:,}/{samples:,} samples")
        progress.append("   · unfinished  * has a caveat", palette.faint)
        self.query_one("#brief", Label).put(progress)
        self.action_sideways(0)

    def action_sideways(self, by: int) -> None:
        columns, width = self._pivot.columns, self.app.size.width - 2
        self._column = max(min(self._column + by, len(columns) - 1), 0)
        longest = max((cell_len(one_line(row)) for row in self._pivot.rows), default=0)
        self._name_width = min(max(longest, len("model")) + 1, width // 3)
        room = width - self._name_width - 1
        self._cell_width = max(min(room // max(len(columns), 1), _CELL_WIDTHS[1]), _CELL_WIDTHS[0])
        self._across = max(room // self._cell_width, 1)
        self._first_column = max(
            min(self._first_column, self._column, len(columns) - self._across),
            self._column - self._across + 1,
            0,
        )
        self.query_one("#headings", Label).put(self._headings())
        self._listing.refresh()
        self.on_listing_moved()

    @property
    def _shown(self) -> list[tuple[int, Column]]:
        return list(enumerate(self._pivot.columns))[self._first_column :][: self._across]

    def _headings(self) -> Text:
        """A benchmark's name goes above all its columns."""
        top, bottom = Text(" " * self._name_width), Text("model".ljust(self._name_width))
        for contest, group in itertools.groupby(self._shown, lambda shown: shown[1].contest):
            columns = [column for _, column in group]
            title = contest if self._by == BENCHMARK else f"{contest} {columns[0].score}"
            width = len(columns) * self._cell_width - 1
            top.append(" " + f" {fit_label(title, width - 2).rstrip()} ".center(width, "─"), BOLD)
            for column in columns:
                name = fit_label(column.setting or column.score, self._cell_width - 1)
                bottom.append(" " + name.rstrip().center(self._cell_width - 1))
        more = self._first_column + self._across < len(self._pivot.columns)
        return Text("\n").join([top, bottom.append(">" * more)])

    def _line(self, row: str, _: int) -> Text:
        palette, width = self.palette, self._cell_width - 1
        text = Text.assemble((fit_label(row, self._name_width), BOLD))
        for number, column in self._shown:
            cell, content, style = self._pivot.cell(row, column), "", palette.faint
            if cell and (metric := cell.metric):
                interval = metric.interval if self._cell_width >= _WITH_INTERVAL else None
                content, style = str(percent(metric.value, interval)), palette.shade(metric.value)
            if cell:
                has_caveat = len(cell.caveats) > bool(cell.card.missing) + (not cell.metric)
                content += "·" * bool(cell.card.missing) + "*" * has_caveat
            is_cursor = number == self._column and row == self._listing.current
            text.append("▸" if is_cursor else " ")
            text.append((content or "–").center(width), style + REVERSE if is_cursor else style)
        return text

    def on_listing_moved(self) -> None:
        text = Text()
        if cell := self._cell:
            run, metric = cell.card.run, cell.metric
            score = f"{metric.name} {percent(metric.value, metric.interval)}" if metric else ""
            parts = f"Run {run.id}", run.label, run.config.benchmark, score
            text.append(one_line(" · ".join(filter(None, parts))) + "\n")
            said = run.stopped or " ".join(cell.caveats)
            text.append(one_line(said or "Enter opens it."), self.palette.faint)
        self.query_one("#about", Label).put(text)

    def on_listing_chosen(self) -> None:
        with notify_on_error(self):
            if self.is_active:
                self.app.open_scoreboard([self.run_at_cursor()])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "sideways":
            return self.focused is self._listing  # and not the filter's box
        return super().check_action(action, parameters)

    def action_column(self) -> None:
        if self._pivot.columns:
            cards = self._pivot.columns[self._column].cards.values()
            self.app.open_scoreboard([card.run.id for card in cards])

    def action_next_columns(self) -> None:
        choices = [BENCHMARK, *varied_settings(list(self._scorecards.cards.values()))]
        if len(choices) == 1:
            raise UpsolveError("No setting varies among these runs.")
        self._by = choices[(choices.index(self._by) + 1) % len(choices)]
        self.redraw()
