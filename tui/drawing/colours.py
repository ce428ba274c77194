"""The two themes. Colour only ever repeats what the text says."""

from typing import NamedTuple

from rich.style import Style
from textual.dom import DOMNode
from textual.theme import Theme

from upsolve.data.verdicts import Verdict

THEMES = (
    Theme("upsolve-dark", "#58a6ff", background="#0f1218", surface="#0f1218", panel="#1e2430",
          foreground="#dfe5ee", accent="#f2cc60", warning="#f2cc60", error="#ff9a92", dark=True),
    Theme("upsolve-light", "#0857b8", background="#fcfcfd", surface="#fcfcfd", panel="#e3e8ef",
          foreground="#1c2128", accent="#7a5200", warning="#7a5200", error="#a8141f", dark=False),
)  # fmt: skip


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
_DARK = Ink.of(
    "#7ee2a0 #ff9a92 #f2cc60 #d9a7ff #79c0ff #959dab",
    "#17452a #54201f #4a3b0f #3f2560 #14365c #20242c",
    "github-dark",
)
_LIGHT = Ink.of(
    "#0f6429 #a8141f #7a5200 #6e32c0 #0857b8 #5b6470",
    "#c3eccd #ffd3d0 #fbe9a6 #e6d5ff #cfe5ff #e9ecf0",
    "default",
)


def ink_of(node: DOMNode) -> Ink:
    return _DARK if node.app.current_theme.dark else _LIGHT
