"""Numbers, names and times, made to fit their place."""

import time

from rich.text import Text

from upsolve.data.problems import Problem
from upsolve.data.runs import Entry
from upsolve.data.text import one_line
from upsolve.tui.drawing.colours import Ink


def bar(share: float, width: int, ink: Ink) -> Text:
    full = round(min(share, 1) * width)
    return Text.assemble(("━" * full, ink.accent), ("┄" * (width - full), ink.faint))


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


def named(problem: Problem | Entry) -> str:
    """Its id, and its title if that says more."""
    return one_line(" ".join(dict.fromkeys([problem.id, problem.title])))
