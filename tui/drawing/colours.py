"""The two themes. Colour only ever repeats what the text says."""

from typing import NamedTuple

from rich.color import Color, blend_rgb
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


class Palette(NamedTuple):
    """Colours for text, and the same colours on a matching background."""

    good: Style
    bad: Style
    busy: Style
    fault: Style
    accent: Style
    faint: Style
    good_filled: Style
    bad_filled: Style
    busy_filled: Style
    fault_filled: Style
    accent_filled: Style
    faint_filled: Style
    syntax: str
    ink: str

    @classmethod
    def of(cls, colours: str, backgrounds: str, syntax: str, ink: str) -> "Palette":
        plain = [Style(color=colour) for colour in colours.split()]
        filled = [
            style + Style(bgcolor=background)
            for style, background in zip(plain, backgrounds.split(), strict=True)
        ]
        return cls._make([*plain, *filled, syntax, ink])

    def shade(self, share: float) -> Style:
        """Red for nothing, and otherwise a green that grows stronger with the share."""
        if not share:
            return self.bad_filled
        weak, strong = self.faint_filled.bgcolor, self.good.color
        assert weak and strong
        blend = blend_rgb(weak.get_truecolor(), strong.get_truecolor(), 0.04 + 0.32 * share)
        return Style(color=self.ink, bgcolor=Color.from_triplet(blend))

    def verdict(self, verdict: Verdict | None) -> Style:
        if verdict is None:
            return self.busy
        return self.good if verdict is Verdict.AC else self.fault if verdict.is_fault else self.bad


BOLD, REVERSE = Style(bold=True), Style(reverse=True, bold=True)
_DARK = Palette.of(
    "#7ee2a0 #ff9a92 #f2cc60 #d9a7ff #79c0ff #959dab",
    "#17452a #54201f #4a3b0f #3f2560 #14365c #20242c",
    "github-dark",
    "#eafff0",
)
_LIGHT = Palette.of(
    "#0f6429 #a8141f #7a5200 #6e32c0 #0857b8 #5b6470",
    "#c3eccd #ffd3d0 #fbe9a6 #e6d5ff #cfe5ff #e9ecf0",
    "default",
    "#04260f",
)


def palette_of(node: DOMNode) -> Palette:
    return _DARK if node.app.current_theme.dark else _LIGHT
