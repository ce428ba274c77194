"""Numbers, names and times, made to fit their place."""

import time

from rich.cells import cell_len
from rich.text import Text

from upsolve.data.problems import Problem
from upsolve.data.runs import Entry
from upsolve.data.text import one_line
from upsolve.tui.drawing.colours import Palette


def bar(share: float, width: int, palette: Palette) -> Text:
    full = round(min(share, 1) * width)
    return Text.assemble(("━" * full, palette.accent), ("┄" * (width - full), palette.faint))


def fit(text: str, width: int) -> str:
    """Pad or truncate a text to exactly this many cells."""
    fitted = Text(text[: 2 * width + 1])
    fitted.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return fitted.plain


def abbreviate(number: float | None) -> str:
    """A number in at most four characters. Zero is a dash, as it means unreported tokens."""
    if not number:
        return "–"
    for unit in ("", "k", "M", "G"):
        if number < 999.5:
            return f"{number:.1f}{unit}" if unit and number < 9.95 else f"{number:.0f}{unit}"
        number /= 1000
    return f"{number:.0f}T"


def format_time(at: float, form: str = "%H:%M:%S") -> str:
    return time.strftime(form, time.localtime(at))


def problem_name(problem: Problem | Entry) -> str:
    """A problem's id, and its title if that differs."""
    return one_line(" ".join(dict.fromkeys([problem.id, problem.title])))


def fit_label(label: str, width: int) -> str:
    """A label that is too long loses its middle, since its end tells it from its neighbours."""
    label = one_line(label)
    if cell_len(label) > width > 4:
        rest = label.partition(" ")[2]
        end = label[-min(len(rest) + 1 if rest else width // 2, width - 4) :]
        label = f"{fit(label, max(width - cell_len(end), 1))}{end}"
    return fit(label, width)


def age(at: float) -> str:
    seconds = time.time() - at
    units = ("y", 365 * 86400), ("d", 86400), ("h", 3600), ("m", 60)
    return next((f"{seconds // size:.0f}{unit}" for unit, size in units if seconds >= size), "now")
