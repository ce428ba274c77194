"""Builds a page, line by line. All outside text comes through here, and stays text."""

import functools
from collections.abc import Callable

from rich.console import Console
from rich.style import Style
from rich.text import Text

from upsolve.data.text import clip, one_line, printable
from upsolve.engine.views.judged_lines import judged_lines
from upsolve.tui.drawing.colours import BOLD, REVERSE, Palette
from upsolve.tui.drawing.source import changes, highlighted

END_CHARS = 50_000  # characters from each end of a text
_CODE_END_CHARS = 20_000
_CHARS_PER_LINE = 20  # so that a text of very short lines is cut sooner
_CONTEXT_LINES = 3  # lines on each side of a marked word


def _displayable(text: str, keep: int = END_CHARS) -> str:
    lines = clip(text, keep).rstrip("\n").split("\n")
    end_lines = max(keep // _CHARS_PER_LINE, 500)
    if (cut := len(lines) - 2 * end_lines) > 0:
        more = " or more" if len(text) > 2 * keep else ""
        lines[end_lines:-end_lines] = [f"... {cut}{more} lines cut ..."]
    return printable("\n".join(lines) + "\n").expandtabs(4).rstrip("\n")


class Page:
    def __init__(self, palette: Palette, width: int) -> None:
        self.palette, self.width = palette, width
        self.lines: list[Text] = []
        self._console = Console(width=width, color_system=None)

    def line(self, text: Text, gutter: Text | None = None) -> None:
        """Add a line, wrapped to the right of the gutter."""
        indent = gutter.cell_len if gutter else 0
        room = max(self.width - indent, 8)
        pieces = [text] if text.cell_len <= room else text.wrap(self._console, room)
        if not gutter:
            self.lines += pieces
            return
        for number, piece in enumerate(pieces):
            self.lines.append(Text.assemble(" " * indent if number else gutter, piece))

    def heading(self, title: str) -> None:
        if self.lines:
            self.lines.append(Text())
        text = Text(one_line(title) + " ", BOLD + self.palette.accent)
        rule = "─" * (self.width - text.cell_len)
        self.lines.append(Text.assemble(text, (rule, self.palette.faint + Style(bold=False))))

    def text(self, text: str, style: Style | str = "", keep: int = END_CHARS) -> None:
        for line in _displayable(text, keep).split("\n"):
            self.line(Text(line, style))

    def note(self, text: str) -> None:
        self.text(text, self.palette.faint)

    def section(self, title: str, text: str, keep: int = END_CHARS) -> None:
        if text:
            self.heading(title)
            self.text(text, keep=keep)

    def code(self, code: str, language: str) -> None:
        code = _displayable(code, _CODE_END_CHARS)
        self.lines += _code_lines(code, language, self.palette, self.width)

    def reply(self, text: str, code: str, keep: int) -> None:
        """Add a reply, with a bar beside the lines that the judged code was taken from."""
        shown = _displayable(text, keep)
        if not (taken := judged_lines(shown, _displayable(code, keep))):
            self.section("Reply", text, keep)
            return
        self.heading("Reply (▌ marks what was judged)")
        for number, line in enumerate(shown.split("\n")):
            if number in taken:
                self.line(Text(line), Text("▌ ", self.palette.accent))
            else:
                self.line(Text(line, self.palette.faint), Text("  "))

    def diff(self, before: str, after: str) -> None:
        old, new = (_displayable(code, _CODE_END_CHARS).split("\n") for code in (before, after))
        styles = {
            "+": self.palette.good_filled,
            "-": self.palette.bad_filled,
            "@": self.palette.faint,
        }
        lines = changes(old, new)
        for line in lines:
            self.line(Text(line, styles.get(line[0], "")))
        if not lines:
            self.note(
                "The code is the same." if before == after else "What is shown of it is the same."
            )

    def marked(self, text: str, span: tuple[int, int], style: Style) -> None:
        """Add the lines around a span, however long the text is, with carets under the span."""
        start, end = span
        first = text.rfind("\n", 0, start) + 1
        number = text.count("\n", 0, first) + 1
        above = text[max(first - END_CHARS, 0) : first].split("\n")[-_CONTEXT_LINES - 1 : -1]
        rest, *below = text[end : end + END_CHARS].rstrip("\n").split("\n", _CONTEXT_LINES + 1)
        last = number + len(below)
        room = self.width - len(str(last)) - 4

        def plain(at: int, line: str) -> None:
            shown = Text(one_line(line[: room + 1]))
            shown.truncate(room, overflow="ellipsis")
            self.line(shown, self.gutter(at, last))

        for at, line in enumerate(above, number - len(above)):
            plain(at, line)
        lead = Text(one_line(text[max(first, start - room // 2) : start]))
        if start - first > room // 2:
            lead = Text.assemble("…", lead)
        word = one_line(text[start : min(end, start + room // 3)]) or "(ends here)"
        shown = Text.assemble(lead, (word, style + REVERSE), one_line(rest[:room]))
        shown.truncate(room, overflow="ellipsis")
        gutter = self.gutter(number, last)
        self.line(shown, gutter)
        carets = " " * (gutter.cell_len + lead.cell_len) + "^" * len(word)
        self.lines.append(Text(carets, style))
        for at, line in enumerate(below[:_CONTEXT_LINES], number + 1):
            plain(at, line)
        if len(below) > _CONTEXT_LINES:
            self.note("…")

    def chart(self, draw: Callable[[tuple[int, int]], str]) -> None:
        """Add what `draw` returns for a size, with its dim terminal colours set to the theme's."""
        drawn = Text.from_ansi(draw((min(self.width, 100), 13 if self.width < 90 else 16)))
        drawn.spans = [span._replace(style=self._recoloured(span.style)) for span in drawn.spans]
        self.lines += drawn.split("\n")

    def _recoloured(self, style: Style | str) -> Style:
        palette = self.palette
        ours = {
            4: palette.accent,
            5: palette.fault,
            6: palette.good,
            1: palette.bad,
            2: palette.busy,
            3: palette.faint,
        }
        colour = style.color if isinstance(style, Style) else None
        return ours.get(colour.number or 0, Style()) if colour else Style()

    def gutter(self, number: int, last: int) -> Text:
        return Text(f"{number:>{len(str(last))}} │ ", self.palette.faint)


@functools.lru_cache(maxsize=4)  # a screen that opens writes its page several times
def _code_lines(code: str, language: str, palette: Palette, width: int) -> list[Text]:
    page = Page(palette, width)
    lines = highlighted(code, language, palette.syntax).split("\n")
    for number, line in enumerate(lines, 1):
        page.line(line, page.gutter(number, len(lines)))
    return page.lines
