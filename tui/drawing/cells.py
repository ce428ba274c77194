"""What a scoreboard's cell shows, the line that says it in words, and the legend."""

import math

from rich.style import Style
from rich.text import Text

from upsolve.data.scoring import points
from upsolve.data.text import count
from upsolve.data.verdicts import Verdict
from upsolve.engine.views.scoreboard import Cell, Row, Scoreboard
from upsolve.tui.drawing.colours import BOLD, Palette

LEGEND = {
    "+": "solved",
    "+2": "after 2 rejected",
    "-3": "3 rejected",
    "2/5": "samples solved",
    "40%": "of samples solved",
    "30": "points",
    "…": "thinking",
    "»": "testing",
    "?": "judging",
    "·": "waiting",
    "!": "fault",
}
_MOST_AS_FRACTION = 9  # samples
_BRIEF = {Verdict.NOCODE: "NC", Verdict.PARTIAL: "PA", Verdict.BIGO: "O()"}


def narrowest_cell(board: Scoreboard) -> int:
    """The least width of a cell, with the gap before it."""
    samples, has_marks = _most_samples(board), board.done < board.samples or board.behind
    is_short = samples == 1 or (samples <= _MOST_AS_FRACTION and not has_marks)
    return 4 if is_short and not board.has_points else 5


def cell_text(
    cell: Cell, row: Row, problem: str, width: int, palette: Palette
) -> tuple[str, Style]:
    figure, (mark, style) = _figure(cell, row), _state(cell, row, problem, palette)
    is_single = cell.samples == 1 and not cell.max_score
    if is_single and cell.latest and not (cell.solved and _repairs(row)):
        word = (
            cell.latest
            if len(cell.latest + mark) <= width
            else _BRIEF.get(cell.latest, cell.latest)
        )
        if not _repairs(row) or not figure:
            figure = "" if mark else word
        elif len(f"{figure} {word}{mark}") <= width:
            figure = f"{figure} {word}"
    return (figure if len(figure + mark) <= width else "") + mark, style


def cell_detail(cell: Cell, palette: Palette) -> Text:
    """The same counts as the cell's, in words."""
    if not (verdict := cell.fault or cell.latest):
        return Text("no verdict yet", palette.faint)
    parts, style = [verdict.meaning], palette.verdict(Verdict.AC if cell.solved else verdict)
    if cell.samples > 1:
        finished = "finished sample" if cell.known < cell.samples else "sample"
        parts = [f"{cell.solved:,} of {count(cell.known, finished)} solved"] if cell.known else []
        parts += [f"{cell.samples - cell.done:,} to go"] if cell.done < cell.samples else []
        parts += [cell.fault.meaning] if cell.fault else []
    if cell.max_score:
        parts.append(f"{points(cell.score)}/{points(cell.max_score)} points")
    parts.append(count(cell.tries, "try", "tries"))
    return Text(", ".join(parts), palette.fault if cell.fault else style)


def legend_lines(board: Scoreboard, width: int, palette: Palette) -> list[Text]:
    """The symbols that this board can show. A line breaks only between them."""
    samples = _most_samples(board)
    repairs = any(_repairs(row) and row.run.target.samples == 1 for row in board.rows)
    unused = {
        **dict.fromkeys(("+", "+2", "-3"), not repairs),
        "2/5": not 1 < samples <= _MOST_AS_FRACTION,
        "40%": samples <= _MOST_AS_FRACTION,
        "30": not board.has_points,
        "…": not board.live,
        "»": not (board.live and any(row.run.config.agent for row in board.rows)),
        **dict.fromkeys("?·", board.done == board.samples and not board.behind),
    }
    lines = [Text()]
    for symbol, meaning in LEGEND.items():
        if unused.get(symbol):
            continue
        meaning = "unjudged" if symbol == "?" and not board.live else meaning
        entry = Text.assemble((symbol, BOLD), (f" {meaning}  ", palette.faint))
        if lines[-1] and len(lines[-1]) + len(entry) - 2 > width:
            lines.append(Text())
        lines[-1] += entry
    for line in lines:
        line.rstrip()
    return lines


def _most_samples(board: Scoreboard) -> int:
    return max(row.run.target.samples for row in board.rows)


def _repairs(row: Row) -> bool:
    return row.run.target.attempts > 1


def _figure(cell: Cell, row: Row) -> str:
    """A cell's number. It is rounded down, so that a near miss never looks like full marks."""
    if cell.max_score:
        if not cell.tries:
            return ""
        return "<1" if 0 < cell.score < 1 else str(math.floor(cell.score + 1e-6))
    if cell.samples == 1:
        rejected = cell.tries - cell.solved
        return f"+{rejected or ''}" if cell.solved else f"-{rejected}" if rejected else ""
    if not cell.known:
        return ""
    if row.run.target.samples <= _MOST_AS_FRACTION:
        return f"{cell.solved}/{cell.known}"
    percent = 100 * cell.solved // cell.known
    return "<1%" if cell.solved and not percent else f"{percent}%"


def _state(cell: Cell, row: Row, problem: str, palette: Palette) -> tuple[str, Style]:
    """A mark for what is still to happen, and the cell's style."""
    if cell.pending or problem in row.judging:
        return "?", palette.busy_filled
    if cell.testing and row.owner:
        return "»", palette.busy_filled
    if problem in row.asking:
        return "…", palette.accent_filled
    if cell.fault:
        return "!", palette.fault_filled
    mark = "·" if cell.done < cell.samples else ""
    if not cell.latest:
        return mark, palette.faint_filled
    share = cell.score / cell.max_score if cell.max_score else cell.solved / max(cell.known, 1)
    return mark, palette.shade(share)
