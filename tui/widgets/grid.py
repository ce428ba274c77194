"""The standings: a row for each model and a cell for each problem, wrapped into bands."""

import math
import os
import string
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message

from upsolve.data.text import one_line
from upsolve.engine.scores.ranking import format_mean
from upsolve.engine.views.scoreboard import Row, Scoreboard
from upsolve.tui.drawing.cells import cell_text, narrowest_cell
from upsolve.tui.drawing.colours import BOLD, REVERSE, palette_of
from upsolve.tui.drawing.formatting import abbreviate, fit_label
from upsolve.tui.widgets.scrolling import LineView

_RANK_WIDTH, _SOLVED_WIDTH, _SPENT_WIDTH = 10, 7, 11  # rank and score; solved; tries and tokens
_NAMES, _WIDEST_CELL = (12, 32), 14
_DENSE_LEFT, _DENSE_TOP = 5, 2
_ROOMY = 120  # columns, from which tries and tokens always show


class Shape(NamedTuple):
    left: int = 0  # the width before the cells
    cell: int = 4  # with the gap before it
    across: int = 1
    tall: int = 1  # lines for each model
    dense: bool = False  # one model's cells fill line after line, with no headings between
    spent: bool = True  # whether tries and tokens show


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
        self._column = self._rows = 0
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
        return 1 if self._shape.dense else 1 + len(self._board.rows) * self._shape.tall

    def show(self, problems: Sequence[str], width: int, spare_lines: int) -> int:
        """Lay the problems out, and return the lines that they take. Cells grow into spare ones."""
        shape = self._shape_for(problems, width - 1, spare_lines)
        if (problems, shape, len(self._board.rows)) != (self._problems, self._shape, self._rows):
            self._rows = len(self._board.rows)
            before, self._problems, self._shape = self.problem, problems, shape
            self._column = problems.index(before) if before in problems else 0
            room = (_DENSE_LEFT if shape.dense else shape.cell) - 1
            headings = _headings(list(self._board.problems), room)
            self._headings = [headings[problem] for problem in problems]
            bands = max(math.ceil(len(problems) / shape.across), 1)
            self.set_length(bands * self._band_lines + _DENSE_TOP * shape.dense)
            self.call_after_refresh(self._reveal_cursor)
        self._repaint()
        return self.virtual_size.height

    def _shape_for(self, problems: Sequence[str], width: int, spare_lines: int) -> Shape:
        rows, wanted, least = self._board.rows, max(len(problems), 1), narrowest_cell(self._board)
        name = min(max(cell_len(one_line(row.run.label)) for row in rows) + 1, _NAMES[1])
        name, around = max(name, len("model ")), _RANK_WIDTH + _SOLVED_WIDTH
        for spent in True, False:
            totals = around + _SPENT_WIDTH * spent
            if (room := width - totals - wanted * least) >= (
                name if spent else min(name, _NAMES[0])
            ):
                left = totals + min(name, room)
                cell = min((width - left) // wanted, _WIDEST_CELL)
                fitting = (lines for lines in (4, 2) if 1 + lines * len(rows) <= spare_lines)
                tall = next((lines for lines in fitting if lines == 2 or cell > 7), 1)
                return Shape(left, cell, wanted, tall, spent=spent)
        if len(rows) == 1:
            return Shape(_DENSE_LEFT, least, max((width - _DENSE_LEFT) // least, 1), dense=True)
        spent = width >= _ROOMY
        left = around + _SPENT_WIDTH * spent + min(name, max(width // 5, _NAMES[0]))
        bands = math.ceil(wanted / max((width - left) // least, 1))
        across = math.ceil(wanted / bands)
        return Shape(
            left, min(max((width - left) // across, least), _WIDEST_CELL), across, spent=spent
        )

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
        standing = (
            row.run.id,
            row.rank,
            row.standing,
            row.tries,
            row.tokens,
            self._board.headline_of(row),
        )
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
        if shape.dense and number < _DENSE_TOP:
            left = min(self.columns, _RANK_WIDTH + _NAMES[1] + _SOLVED_WIDTH + _SPENT_WIDTH)
            return self._standing(self.row, left) if number else self._titles(left)
        band, at, part = self._place(number)
        start = band * shape.across
        columns = range(start, min(start + shape.across, len(self._problems)))
        if (band and not columns) or (shape.tall > 1 and at >= 0 and part == shape.tall - 1):
            return Text()
        if at < 0:
            headings = (" " + self._headings[column].center(shape.cell - 1) for column in columns)
            titles = " " * shape.left if band else self._titles(shape.left)
            return Text.assemble(titles, ("".join(headings), BOLD))
        row, has_text = self._board.rows[at], part == (shape.tall == 4)
        if shape.dense:
            text = Text.assemble((self._headings[start].rjust(shape.left), faint))
        elif not has_text:
            text = Text(" " * shape.left)
        elif band:
            name = fit_label(row.run.label, shape.left - _RANK_WIDTH)
            text = Text.assemble(" " * _RANK_WIDTH, (name, faint))
        else:
            text = self._standing(row, shape.left)
        self._add_cells(text, row, columns, has_text)
        return text

    def _place(self, number: int) -> tuple[int, int, int]:
        """A line's band, its row in that (-1 for the headings), and its part of the row."""
        if self._shape.dense:
            return number - _DENSE_TOP, 0, 0
        band, within = divmod(number, self._band_lines)
        return band, *divmod(within - 1, self._shape.tall)

    def _titles(self, width: int) -> Text:
        totals = "solved " + "tries  tok " * self._shape.spent
        names = f" # {self._board.headline:>6} model".ljust(width - len(totals))
        return Text.assemble((names + totals, palette_of(self).faint))

    def _standing(self, row: Row, width: int) -> Text:
        palette, score = palette_of(self), self._board.headline_of(row)
        totals = f" {format_mean(row.standing.solved):>5} "
        if self._shape.spent:
            tries = row.tries if row.tries < 100_000 else abbreviate(row.tries)
            totals += f"{tries:>5}{abbreviate(row.tokens):>5} "
        return Text.assemble(
            (f"{row.rank:>2} ", palette.faint),
            (f"{'–' if score is None else f'{score:.1%}':>6} ", palette.accent + BOLD),
            (fit_label(row.run.label, width - _RANK_WIDTH - len(totals)), BOLD),
            totals,
        )

    def _add_cells(self, text: Text, row: Row, columns: range, has_text: bool) -> None:
        palette, width = palette_of(self), self._shape.cell - 1
        cursor = self._column if row is self.row else None
        for column in columns:
            problem, content, style = self._problems[column], "", palette.faint
            if cell := row.cells.get(problem):
                content, style = cell_text(cell, row, problem, width, palette)
            text.append("▸" if column == cursor and has_text else " ")
            style += REVERSE if column == cursor else BOLD
            text.append((content * has_text)[:width].center(width), style)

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
            return band + _DENSE_TOP
        return band * self._band_lines + 1 + self._row_number * shape.tall

    def _reveal_cursor(self) -> None:
        """Scroll to the cursor, and to the headings if they are just above it."""
        shape, top = self._shape, self._cursor_top
        heading_lines = _DENSE_TOP if shape.dense else 1
        is_first = top == heading_lines if shape.dense else self._row_number == 0
        above = heading_lines if is_first else 0
        self.reveal(top - above, above + shape.tall)


def _headings(ids: list[str], room: int) -> dict[str, str]:
    """Each problem's heading: its id if all fit, else the part that differs, else a count."""
    names = [one_line(id) for id in ids]
    shared = len(os.path.commonprefix(names).rstrip(string.digits))  # noqa: RUF071
    counted = string.ascii_uppercase if len(ids) <= 26 else map(str, range(1, len(ids) + 1))
    for choice in (names, [name[shared:] for name in names]):
        if all(0 < len(name) <= room and name.isascii() for name in choice):
            return dict(zip(ids, choice, strict=True))
    return {id: name[-room:] for id, name in zip(ids, counted, strict=False)}
