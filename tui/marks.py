"""How verdicts, cells and figures look. Colour only ever repeats what the text says."""

import time
from typing import NamedTuple

from rich.style import Style
from rich.text import Text

from upsolve.data.verdicts import Verdict
from upsolve.engine.viewing.board import Cell

LEGEND = {
    "+": "solved at once",
    "+2": "solved after 2 rejected tries",
    "-3": "3 rejected tries",
    "2/5": "2 of 5 samples solved",
    "…": "thinking",
    "?": "judging",
    "!": "a fault: not the model's doing",
    "·": "waiting",
}


class Ink(NamedTuple):
    """Colours for text, and the same colours as washes behind it."""

    good: Style
    bad: Style
    busy: Style
    fault: Style
    accent: Style
    faint: Style
    good_wash: Style
    bad_wash: Style
    busy_wash: Style
    fault_wash: Style
    accent_wash: Style
    faint_wash: Style
    syntax: str

    @classmethod
    def of(cls, colours: str, washes: str, syntax: str) -> "Ink":
        plain = [Style(color=it) for it in colours.split()]
        washed = [it + Style(bgcolor=wash) for it, wash in zip(plain, washes.split(), strict=True)]
        return cls._make([*plain, *washed, syntax])

    def verdict(self, verdict: Verdict | None) -> Style:
        if verdict is None:
            return self.busy
        return self.good if verdict is Verdict.AC else self.fault if verdict.is_fault else self.bad


BOLD, REVERSE = Style(bold=True), Style(reverse=True, bold=True)
DARK = Ink.of(
    "#7ee2a0 #ff9a92 #f2cc60 #d9a7ff #79c0ff #959dab",
    "#17452a #54201f #4a3b0f #3f2560 #14365c #20242c",
    "github-dark",
)
LIGHT = Ink.of(
    "#0f6429 #a8141f #7a5200 #6e32c0 #0857b8 #5b6470",
    "#c3eccd #ffd3d0 #fbe9a6 #e6d5ff #cfe5ff #e9ecf0",
    "default",
)


def cell_mark(cell: Cell, ink: Ink, *, asking: bool, judging: bool) -> tuple[str, str, Style]:
    """A short mark, a word to go under it if there is room, and their style."""
    rejected = cell.tries - cell.solved
    if cell.samples > 1 and cell.tries:
        mark = f"{cell.solved}/{cell.samples}"
    else:
        mark = f"+{rejected or ''}" if cell.solved else f"-{rejected}" if rejected else ""
    if judging or cell.pending:
        return f"{mark}?", "judging", ink.busy_wash
    if asking:
        return f"{mark}…", "thinking", ink.accent_wash
    if cell.fault:
        return f"{mark}!", cell.fault, ink.fault_wash
    if cell.solved:
        return mark, Verdict.AC, ink.good_wash
    return (mark, cell.latest, ink.bad_wash) if cell.latest else ("·", "", ink.faint_wash)


def bar(share: float, width: int, style: Style, ink: Ink) -> Text:
    full = round(min(share, 1) * width)
    return Text.assemble(("━" * full, style), ("┄" * (width - full), ink.faint))


def fit(text: str, width: int) -> str:
    """Exactly this many cells wide."""
    fitted = Text(text[: 2 * width + 1])
    fitted.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return fitted.plain


def short(number: float | None) -> str:
    """At most four characters. No tokens at all means that none were reported."""
    if not number:
        return "–"
    for unit in ("", "k", "M", "G"):
        if number < 999.5:
            return f"{number:.1f}{unit}" if unit and number < 9.95 else f"{number:.0f}{unit}"
        number /= 1000
    return f"{number:.0f}T"


def clock(at: float, form: str = "%H:%M:%S") -> str:
    return time.strftime(form, time.localtime(at))
