"""The standings: a row for each model and a cell for each problem, wrapped into bands."""

import math
import os
import string
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from upsolve.data.text import one_line
from upsolve.data.verdicts import Verdict
from upsolve.engine.scores.ranking import format_mean, format_points
from upsolve.engine.views.scoreboard import Cell, Row, Scoreboard
from upsolve.tui.drawing.colours import BOLD, REVERSE, Palette, palette_of
from upsolve.tui.drawing.formatting import abbreviate, fit
from upsolve.tui.widgets.scrolling import LineView

LEGEND = {
    "+": "solved at once",
    "+2": "solved after 2 rejected tries",
    "-3": "3 rejected tries",
    "2/5": "2 of 5 samples solved",
    "30": "points, where a problem has them",
    "…": "thinking",
    "»": "an agent is testing its program",
    "?": "judging, or a reply that waits for it",
    "!": "a fault: not the model's doing",
    "·": "waiting",
}
_TOTALS_WIDTH = 18  # the width of solved, tries and tokens
_NAMES, _WIDEST_CELL = (12, 32), 14
_BRIEF = {
    "judging": "judge",
    "unjudged": "wait",
    "thinking": "think",
    "testing": "test",
    "submitting": "judge",
    "NOCODE": "none",
    "PARTIAL": "part",
}


class Shape(NamedTuple):
    left: int = 0  # the width before the cells
    cell: int = 4  # with the gap before it
    across: int = 1
    tall: int = 1  # lines for each model
    dense: bool = False  # one model's cells fill line after line, with no headings between


class Grid(LineView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Open", tooltip="The attempts at this problem."),
        Binding("left,h", "sideways(-1)", "Left", show=False),
        Binding("right,l", "sideways(1)", "Right", show=False),
    ]

    class Moved(Message):
        pass

    class Chosen(Message):
        pass

    def __init__(self, board: Scoreboard) -> None:
        super().__init__()
        self._board = board
        self._problems: Sequence[str] = ()
        self._headings: list[str] = []
        self._shape = Shape()
        self._column = 0
        self._run: int | None = None  # once moved, the cursor stays with a run as ranks change
        self._drawn: dict[int, object] = {}  # the state of each visible line when it was drawn

    @property
    def row(self) -> Row:
        return self._board.rows[self._row_number]

    @property
    def problem(self) -> str | None:
        return self._problems[self._column] if self._problems else None

    @property
    def _row_number(self) -> int:
        return next((n for n, row in enumerate(self._board.rows) if row.run.id == self._run), 0)

    @property
    def _band_lines(self) -> int:
        return 1 if self._shape.dense else 2 + len(self._board.rows) * self._shape.tall

    def show(self, problems: Sequence[str], width: int, most_lines: int) -> None:
        shape = self._shape_for(problems, width - 1, most_lines)
        if problems != self._problems or shape != self._shape:
            before, self._problems, self._shape = self.problem, problems, shape
            self._column = problems.index(before) if before in problems else 0
            room = (shape.left if shape.dense else shape.cell) - 1
            headings = _headings(list(self._board.problems), room)
            self._headings = [headings[problem] for problem in problems]
            bands = max(math.ceil(len(problems) / shape.across), 1)
            lines = bands * self._band_lines + (3 if shape.dense else -1)
            self.set_length(lines)
            self.call_after_refresh(self._reveal_cursor)
        self.styles.height = min(self.virtual_size.height, most_lines)
        self._repaint()

    def _shape_for(self, problems: Sequence[str], width: int, most_lines: int) -> Shape:
        rows, wanted = self._board.rows, max(len(problems), 1)
        samples = max(row.run.target.samples for row in rows)
        least = 4 if samples == 1 else 2 * len(str(samples)) + 3
        name = min(max(len(one_line(row.run.label)) for row in rows) + 4, _NAMES[1])
        name = max(min(name, width - _TOTALS_WIDTH - wanted * least), _NAMES[0])
        if wanted * least <= (room := width - name - _TOTALS_WIDTH):
            tall = next((lines for lines in (4, 3, 2) if 1 + lines * len(rows) <= most_lines), 1)
            cell = min(room // wanted, _WIDEST_CELL)
            return Shape(name + _TOTALS_WIDTH, cell, wanted, tall if cell > 4 else 1)
        left = 7 if len(rows) == 1 else min(max(name, width // 6), _NAMES[1]) + _TOTALS_WIDTH
        across = max((width - left) // least, 1)
        return Shape(left, least, across - across % 5 or across, dense=len(rows) == 1)

    def _repaint(self) -> None:
        """Repaint only the lines that changed, since drawing all would keep a key waiting."""
        top = self.scroll_offset.y
        self._drawn = {
            n: state for n, state in self._drawn.items() if 0 <= n - top < self.size.height
        }
        for number in range(top, top + self.size.height):
            if self._drawn.get(number) != self._line_state(number):
                self.refresh_line(number)

    def _line_state(self, number: int) -> object:
        """All that can change in a line while the shape stays."""
        band, at, _ = self._place(number)
        if not 0 <= at < len(self._board.rows):
            return ()
        row, across = self._board.rows[at], self._shape.across
        problems = self._problems[band * across : (band + 1) * across] if band >= 0 else ()
        standing = row.run.id, row.rank, row.standing, row.tries, row.tokens
        return (
            standing if band < 0 or not self._shape.dense else None,
            row is self.row,
            bool(row.owner),
            [row.cells.get(problem) for problem in problems],
            row.asking.intersection(problems),
            row.judging.intersection(problems),
        )

    def line(self, number: int) -> Text:
        self._drawn[number] = self._line_state(number)
        shape, faint = self._shape, palette_of(self).faint
        if shape.dense and number < 3:
            names = self.columns // 3
            return (self._titles(names), self._standing(self.row, names), Text())[number]
        band, row, part = self._place(number)
        start = band * shape.across
        columns = range(start, min(start + shape.across, len(self._problems)))
        if row >= len(self._board.rows) or (band and not columns):
            return Text()
        if row < 0:
            headings = (" " + self._headings[column].center(shape.cell - 1) for column in columns)
            return Text.assemble(
                self._titles(shape.left - _TOTALS_WIDTH), ("".join(headings), BOLD)
            )
        part -= shape.tall == 4  # the tallest cells have a line above their symbol
        if part == 2 and shape.tall > 2:
            return Text()
        if shape.dense:
            text = Text.assemble((self._headings[start].rjust(shape.left), faint))
        elif part:
            text = Text(" " * shape.left)
        else:
            text = self._standing(self._board.rows[row], shape.left - _TOTALS_WIDTH)
        self._add_cells(text, self._board.rows[row], columns, part)
        return text

    def _place(self, number: int) -> tuple[int, int, int]:
        """A line's band, its row in that (-1 for the headings), and its part of the row."""
        if self._shape.dense:
            return number - 3, 0, 0
        band, within = divmod(number, self._band_lines)
        return band, *divmod(within - 1, self._shape.tall)

    def _titles(self, names: int) -> Text:
        first = "points" if self._board.has_points else "solved"
        return Text.assemble(
            (" # model".ljust(names) + f"{first} tries  tok ", palette_of(self).faint)
        )

    def _standing(self, row: Row, names: int) -> Text:
        tries = row.tries if row.tries < 100_000 else abbreviate(row.tries)
        standing, has_points = row.standing, self._board.has_points
        total = format_points(standing) if has_points else format_mean(standing.solved)
        solved = f" {total}".rjust(6)  # a long one shortens the name
        return Text.assemble(
            (f"{row.rank:>2} ", palette_of(self).faint),
            (fit(one_line(row.run.label), names + 3 - len(solved)) + solved, BOLD),
            f"{tries:>6}{abbreviate(row.tokens):>5} ",
        )

    def _add_cells(self, text: Text, row: Row, columns: range, part: int) -> None:
        palette, width = palette_of(self), self._shape.cell - 1
        cursor = self._column if row is self.row else None
        for column in columns:
            problem = self._problems[column]
            symbol, word, style = "", "", palette.faint
            if cell := row.cells.get(problem):
                symbol, word, style = _cell_symbol(cell, row, problem, palette)
            if len(word) > width:
                word = _BRIEF.get(word, word)
            content = {0: symbol, 1: word}.get(part, "")
            text.append("▸" if column == cursor and not part else " ")
            if column == cursor:
                style += REVERSE
            text.append(content[:width].center(width), style if part else style + BOLD)

    def action_sideways(self, by: int) -> None:
        self._move(self._row_number, self._column + by)

    def action_step(self, by: int) -> None:
        rows, across = len(self._board.rows), self._shape.across
        band, column = divmod(self._column, across)
        last = math.ceil(len(self._problems) / across) * rows - 1
        band, row = divmod(max(min(band * rows + self._row_number + by, last), 0), rows)
        self._move(row, band * across + column)

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        band, row, _ = self._place(event.y + self.scroll_offset.y)
        shape = self._shape
        if band >= 0 and 0 <= row < len(self._board.rows):
            column = min(max(event.x - shape.left, 0) // shape.cell, shape.across - 1)
            self._move(row, band * shape.across + column)
            if event.chain > 1:
                self.action_choose()

    def _move(self, row: int, column: int) -> None:
        left = self._cursor_top
        self._run = self._board.rows[row].run.id
        self._column = max(min(column, len(self._problems) - 1), 0)
        for top in {left, self._cursor_top}:
            for number in range(top, top + self._shape.tall):
                self.refresh_line(number)
        self._reveal_cursor()
        self.post_message(self.Moved())

    @property
    def _cursor_top(self) -> int:
        shape, band = self._shape, self._column // self._shape.across
        if shape.dense:
            return band + 3
        return band * self._band_lines + 1 + self._row_number * shape.tall

    def _reveal_cursor(self) -> None:
        """Scroll to the cursor, and to the headings if they are just above it."""
        shape, top = self._shape, self._cursor_top
        heading_lines = 3 if shape.dense else 1
        is_first = top == heading_lines if shape.dense else self._row_number == 0
        above = heading_lines if is_first else 0
        self.reveal(top - above, above + shape.tall)


def _cell_symbol(cell: Cell, row: Row, problem: str, palette: Palette) -> tuple[str, str, Style]:
    """A cell's symbol, a word to go under it if there is room, and their style."""
    rejected = cell.tries - cell.solved
    if cell.max_score and cell.tries:
        is_tiny = 0 < cell.score < 1  # rounding down never shows full marks that were missed
        symbol = "<1" if is_tiny else str(math.floor(cell.score + 1e-6))
    elif cell.samples > 1 and cell.tries:
        symbol = f"{cell.solved}/{cell.samples}"
    else:
        symbol = f"+{rejected or ''}" if cell.solved else f"-{rejected}" if rejected else ""
    if cell.pending or problem in row.judging:
        word = "submitting" if row.run.config.agent else "judging"
        return f"{symbol}?", word if row.owner else "unjudged", palette.busy_filled
    if cell.testing and row.owner:
        return f"{symbol}»", "testing", palette.busy_filled
    if problem in row.asking:
        return f"{symbol}…", "thinking", palette.accent_filled
    if cell.fault:
        return f"{symbol}!", cell.fault, palette.fault_filled
    if cell.solved:
        return symbol, Verdict.AC, palette.good_filled
    if cell.latest and cell.score:
        return symbol, cell.latest, palette.busy + Style(bgcolor=palette.faint_filled.bgcolor)
    if cell.latest:
        return symbol or "-", cell.latest, palette.bad_filled
    return "·", "", palette.faint_filled


def _headings(ids: list[str], room: int) -> dict[str, str]:
    """Each problem's heading: its id if all fit, else the part that differs, else a count."""
    names = [one_line(id) for id in ids]
    shared = len(os.path.commonprefix(names).rstrip(string.digits))  # noqa: RUF071
    counted = string.ascii_uppercase if len(ids) <= 26 else map(str, range(1, len(ids) + 1))
    for choice in (names, [name[shared:] for name in names]):
        if all(0 < len(name) <= room and name.isascii() for name in choice):
            return dict(zip(ids, choice, strict=True))
    return {id: name[-room:] for id, name in zip(ids, counted, strict=False)}
