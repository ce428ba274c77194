"""A row for each model and a cell for each problem, above the feed of verdicts."""

import time
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.coordinate import Coordinate
from textual.screen import Screen
from textual.widgets import DataTable, Footer, RichLog, Static

from upsolve.data.runs import Event
from upsolve.data.text import one_line
from upsolve.engine.board import FEED_LINES, Board, Row
from upsolve.tui.attempts import AttemptsScreen
from upsolve.tui.marks import LEGEND, cell_text, verdict_style

_REFRESH_S = 0.25
_CELL_WIDTH = 5
_FIXED = 3


class Scoreboard(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", "Attempts", priority=True)]

    def __init__(self, board: Board, parting: str = "") -> None:
        super().__init__()
        self._board, self._parting = board, parting
        self._columns: list[str] = []

    def compose(self) -> ComposeResult:
        yield Static(id="status", markup=False)
        yield DataTable(fixed_columns=_FIXED, cell_padding=1)
        yield Static(LEGEND, id="legend", markup=False)
        yield RichLog(max_lines=FEED_LINES, min_width=20)
        yield Static(id="parting", markup=False)
        yield Footer()

    def on_mount(self) -> None:
        self._update()
        self.set_interval(_REFRESH_S, self._update)

    def action_open(self) -> None:
        at = self.query_one(DataTable).cursor_coordinate
        run, problem = self._board.rows[at.row].run, self._columns[max(at.column - _FIXED, 0)]
        self.app.push_screen(AttemptsScreen(self._board.store, run, problem))

    def _update(self) -> None:
        board, table = self._board, self.query_one(DataTable)
        for event in board.refresh():
            self.query_one(RichLog).write(self._feed_line(event))
        if self._columns != list(board.problems):
            self._lay_out(table)
        for number, row in enumerate(board.rows):
            for column, text in enumerate(self._cells(row)):
                if table.get_cell_at(at := Coordinate(number, column)) != text:
                    table.update_cell_at(at, text)
        self.query_one("#status", Static).update(self._status())
        parting = self.query_one("#parting", Static)
        parting.display = bool(self._parting) and board.done == board.samples
        parting.update(self._parting)

    def _lay_out(self, table: DataTable[Text]) -> None:
        self._columns = list(self._board.problems)
        table.clear(columns=True)
        names = max(len(one_line(row.run.label)) for row in self._board.rows)
        for heading, width in (("model", min(names, 24) + 3), ("solved", 6), ("tries", 5)):
            table.add_column(heading, width=max(width, len(heading)))
        for problem in self._columns:
            table.add_column(Text(one_line(problem)), width=max(_CELL_WIDTH, min(len(problem), 12)))
        table.add_rows(self._cells(row) for row in self._board.rows)
        table.move_cursor(row=0, column=_FIXED)

    def _cells(self, row: Row) -> list[Text]:
        cells = [
            cell_text(row.cells.get(it), asking=it in row.asking, judging=it in row.judging)
            for it in self._columns
        ]
        name = Text(f"{row.rank} {one_line(row.run.label)}")
        return [name, Text(str(row.solved)), Text(str(row.tries)), *cells]

    def _status(self) -> str:
        board = self._board
        state = "live" if board.live else "finished" if board.done == board.samples else "stopped"
        status = f"upsolve · {state} · {board.done}/{board.samples} samples"
        if any(row.run.plan.script for row in board.rows):
            status += " · scripted replies, real verdicts"
        troubles = (row.run.stopped or row.gauges.trouble for row in board.rows)
        return "\n".join([status, *map(one_line, filter(None, troubles))])

    def _feed_line(self, event: Event) -> Text:
        return Text.assemble(
            (time.strftime("%H:%M:%S ", time.localtime(event.at)), "dim"),
            (f"{event.verdict:<6} ", verdict_style(event.verdict)),
            one_line(f"{self._board.label(event.run)} {event.problem} #{event.attempt} "),
            (one_line(event.detail), "dim"),
        )
