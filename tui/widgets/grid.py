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
from upsolve.engine.scores.ranking import format_mean
from upsolve.engine.views.scoreboard import Cell, Row, Scoreboard
from upsolve.tui.drawing.colours import BOLD, REVERSE, Ink, ink_of
from upsolve.tui.drawing.figures import fit, short
from upsolve.tui.widgets.scrolling import Lines

LEGEND = {
    "+": "solved at once",
    "+2": "solved after 2 rejected tries",
    "-3": "3 rejected tries",
    "2/5": "2 of 5 samples solved",
    "…": "thinking",
    "?": "judging, or a reply that waits for it",
    "!": "a fault: not the model's doing",
    "·": "waiting",
}
_FIGURES = 18  # the width of solved, tries and tokens
_NAMES, _WIDEST_CELL = (12, 32), 14
_BRIEF = {"judging": "judge", "unjudged": "wait", "thinking": "think", "NOCODE": "none"}


class Shape(NamedTuple):
    left: int = 0  # the width before the cells
    cell: int = 4  # with the gap before it
    across: int = 1
    tall: int = 1  # lines for each model
    dense: bool = False  # one model's cells fill line after line, with no headings between


class Grid(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Open", tooltip="The attempts at this problem."),
        Binding("left,h", "side(-1)", "Left", show=False),
        Binding("right,l", "side(1)", "Right", show=False),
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
        self._drawn: dict[int, object] = {}  # the facts that each line in sight shows

    @property
    def row(self) -> Row:
        return self._board.rows[self._row_number]

    @property
    def problem(self) -> str | None:
        return self._problems[self._column] if self._problems else None

    @property
    def _row_number(self) -> int:
        return next((n for n, it in enumerate(self._board.rows) if it.run.id == self._run), 0)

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
            self._headings = [headings[it] for it in problems]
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
        name = max(min(name, width - _FIGURES - wanted * least), _NAMES[0])
        if wanted * least <= (room := width - name - _FIGURES):
            tall = next((it for it in (4, 3, 2) if 1 + it * len(rows) <= most_lines), 1)
            cell = min(room // wanted, _WIDEST_CELL)
            return Shape(name + _FIGURES, cell, wanted, tall if cell > 4 else 1)
        left = 7 if len(rows) == 1 else min(max(name, width // 6), _NAMES[1]) + _FIGURES
        across = max((width - left) // least, 1)
        return Shape(left, least, across - across % 5 or across, dense=len(rows) == 1)

    def _repaint(self) -> None:
        """Most lines are as they were, and drawing them again would keep a key waiting."""
        top = self.scroll_offset.y
        self._drawn = {n: it for n, it in self._drawn.items() if 0 <= n - top < self.size.height}
        for number in range(top, top + self.size.height):
            if self._drawn.get(number) != self._facts(number):
                self.refresh_line(number)

    def _facts(self, number: int) -> object:
        """All that can change in a line while the shape stays."""
        band, at, _ = self._place(number)
        if not 0 <= at < len(self._board.rows):
            return ()
        row, across = self._board.rows[at], self._shape.across
        problems = self._problems[band * across : (band + 1) * across] if band >= 0 else ()
        standing = row.run.id, row.rank, row.standing.solved, row.tries, row.tokens
        return (
            standing if band < 0 or not self._shape.dense else None,
            row is self.row,
            bool(row.owner),
            [row.cells.get(it) for it in problems],
            row.asking.intersection(problems),
            row.judging.intersection(problems),
        )

    def line(self, number: int) -> Text:
        self._drawn[number] = self._facts(number)
        shape, faint = self._shape, ink_of(self).faint
        if shape.dense and number < 3:
            names = self.columns // 3
            return (self._titles(names), self._standing(self.row, names), Text())[number]
        band, row, part = self._place(number)
        start = band * shape.across
        columns = range(start, min(start + shape.across, len(self._problems)))
        if row >= len(self._board.rows) or (band and not columns):
            return Text()
        if row < 0:
            headings = (" " + self._headings[it].center(shape.cell - 1) for it in columns)
            return Text.assemble(self._titles(shape.left - _FIGURES), ("".join(headings), BOLD))
        part -= shape.tall == 4  # the tallest cells have a line above their mark
        if part == 2 and shape.tall > 2:
            return Text()
        if shape.dense:
            text = Text.assemble((self._headings[start].rjust(shape.left), faint))
        elif part:
            text = Text(" " * shape.left)
        else:
            text = self._standing(self._board.rows[row], shape.left - _FIGURES)
        self._add_cells(text, self._board.rows[row], columns, part)
        return text

    def _place(self, number: int) -> tuple[int, int, int]:
        """A line's band, its row in that (-1 for the headings), and its part of the row."""
        if self._shape.dense:
            return number - 3, 0, 0
        band, within = divmod(number, self._band_lines)
        return band, *divmod(within - 1, self._shape.tall)

    def _titles(self, names: int) -> Text:
        return Text.assemble((" # model".ljust(names) + "solved tries  tok ", ink_of(self).faint))

    def _standing(self, row: Row, names: int) -> Text:
        tries = row.tries if row.tries < 100_000 else short(row.tries)
        return Text.assemble(
            (f"{row.rank:>2} ", ink_of(self).faint),
            (
                fit(one_line(row.run.label), names - 3) + f"{format_mean(row.standing.solved):>6}",
                BOLD,
            ),
            f"{tries:>6}{short(row.tokens):>5} ",
        )

    def _add_cells(self, text: Text, row: Row, columns: range, part: int) -> None:
        ink, width = ink_of(self), self._shape.cell - 1
        cursor = self._column if row is self.row else None
        for column in columns:
            problem = self._problems[column]
            mark, word, style = "", "", ink.faint
            if cell := row.cells.get(problem):
                mark, word, style = _cell_mark(cell, row, problem, ink)
            said = {0: mark, 1: word if len(word) <= width else _BRIEF.get(word, word)}.get(
                part, ""
            )
            text.append("▸" if column == cursor and not part else " ")
            if column == cursor:
                style += REVERSE
            text.append(said[:width].center(width), style if part else style + BOLD)

    def action_side(self, by: int) -> None:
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
        """With the headings, if they are just above it."""
        shape, top = self._shape, self._cursor_top
        above = 3 * (top == 3) if shape.dense else int(not self._row_number)
        self.reveal(top - above, above + shape.tall)


def _cell_mark(cell: Cell, row: Row, problem: str, ink: Ink) -> tuple[str, str, Style]:
    """A short mark, a word to go under it if there is room, and their style."""
    rejected = cell.tries - cell.solved
    if cell.samples > 1 and cell.tries:
        mark = f"{cell.solved}/{cell.samples}"
    else:
        mark = f"+{rejected or ''}" if cell.solved else f"-{rejected}" if rejected else ""
    if cell.pending or problem in row.judging:
        return f"{mark}?", "judging" if row.owner else "unjudged", ink.busy_wash
    if problem in row.asking:
        return f"{mark}…", "thinking", ink.accent_wash
    if cell.fault:
        return f"{mark}!", cell.fault, ink.fault_wash
    if cell.solved:
        return mark, Verdict.AC, ink.good_wash
    return (mark, cell.latest, ink.bad_wash) if cell.latest else ("·", "", ink.faint_wash)


def _headings(ids: list[str], room: int) -> dict[str, str]:
    """The ids if they fit, else what tells them apart, else letters or numbers."""
    names = [one_line(it) for it in ids]
    shared = len(os.path.commonprefix(names).rstrip(string.digits))  # noqa: RUF071
    counted = string.ascii_uppercase if len(ids) <= 26 else map(str, range(1, len(ids) + 1))
    for choice in (names, [it[shared:] for it in names]):
        if all(0 < len(it) <= room and it.isascii() for it in choice):
            return dict(zip(ids, choice, strict=True))
    return {it: name[-room:] for it, name in zip(ids, counted, strict=False)}
