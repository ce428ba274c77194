"""Widgets that draw only the lines in sight, so that their length costs nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from upsolve.data.text import one_line
from upsolve.tui.drawing.colours import BOLD, palette_of
from upsolve.tui.notices import notify_error, notify_on_error

T = TypeVar("T")


class LineView(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", "Up", show=False),
        Binding("down,j", "step(1)", "Down", show=False),
        Binding("pageup,ctrl+u", "step_page(-1)", "Page up", show=False),
        Binding("pagedown,ctrl+d", "step_page(1)", "Page down", show=False),
        Binding("home,g", "step(-1000000000)", "First", show=False),
        Binding("end,G", "step(1000000000)", "Last", show=False),
    ]

    _base = Style()

    @property
    def columns(self) -> int:
        return self.scrollable_content_region.width

    def line(self, number: int) -> Text:
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # which takes longer to work out than a line does
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        text = Text.assemble(self.line(y + self.scroll_offset.y))
        segments = list(Segment.apply_style(text.render(self.app.console), self._base))
        return Strip(Segment.adjust_line_length(segments, self.columns, self._base), self.columns)

    def set_length(self, lines: int) -> None:
        self.virtual_size = Size(1, lines)
        self.refresh()

    def reveal(self, top: int, height: int = 1) -> None:
        if not 0 <= top - self.scroll_offset.y <= self.size.height - height:
            region = Region(0, top, 1, height)
            self.scroll_to_region(region, animate=False, immediate=True, force=True)

    def action_step(self, by: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + by, animate=False, immediate=True)

    def action_step_page(self, by: int) -> None:
        self.action_step(by * max(self.size.height - 1, 1))


class Listing(LineView, Generic[T]):
    """One line for each item, and a cursor that passes over those that cannot be chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Open")]

    @dataclass
    class Moved(Message):
        item: Any

    @dataclass
    class Chosen(Message):
        item: Any

    def __init__(
        self,
        draw: Callable[[T, int], Text],
        *,
        id: str | None = None,
        empty: str = "",
        can_choose: Callable[[T], bool] = lambda _: True,
        marks_line: bool = True,  # if not, `draw` shows the cursor
    ) -> None:
        super().__init__(id=id)
        self.items: Sequence[T] = ()
        self.cursor, self.empty = 0, empty
        self._draw, self._can_choose, self._marks_line = draw, can_choose, marks_line

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], cursor: int | None = None) -> None:
        self.items = items
        self.set_length(len(items))
        self.cursor = self._nearest(self.cursor if cursor is None else cursor, 1)
        if cursor is not None:
            self.call_after_refresh(self.reveal, self.cursor)

    def show_error(self, error: Exception) -> None:
        """Show an error in place of the items, since a notice soon disappears."""
        self.empty = one_line(str(error))
        self.refresh()
        notify_error(self, error)

    def line(self, number: int) -> Text:
        palette = palette_of(self)
        if number >= len(self.items):
            return Text("" if number else f" {self.empty}", palette.faint)
        item = self.items[number]
        text = self._draw(item, self.columns - 1)
        marked = self._marks_line and (self.has_focus or self.has_class("marked"))
        if number != self.cursor or not marked or not self._can_choose(item):
            return Text.assemble(" ", text)
        text = Text.assemble(
            ("▸", palette.accent), text, style=BOLD + palette.accent_filled.background_style
        )
        text.pad_right(self.columns)
        return text

    def action_step(self, by: int) -> None:
        wanted = self.cursor + by
        self.cursor = self._nearest(wanted, 1 if by > 0 else -1)
        if self.cursor != wanted:  # what lies beyond the last choice must come into sight too
            super().action_step(by)
        self.reveal(self.cursor)
        self.refresh()
        if self.items:
            self.post_message(self.Moved(self.current))

    def action_choose(self) -> None:
        if self.items and self._can_choose(self.items[self.cursor]):
            self.post_message(self.Chosen(self.current))

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and (number := at.y + self.scroll_offset.y) < len(self.items):
            self.action_step(number - self.cursor)
            if event.chain > 1:
                self.action_choose()

    def _nearest(self, wanted: int, direction: int) -> int:
        size = len(self.items)
        wanted = max(min(wanted, size - 1), 0)
        directions = range(wanted, size), range(min(wanted, size - 1), -1, -1)
        fitting = (
            n
            for numbers in directions[::direction]
            for n in numbers
            if self._can_choose(self.items[n])
        )
        return next(fitting, 0)


class Pager(LineView):
    """A page that is written anew for each width."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._write: Callable[[int], Sequence[Text]] = lambda _: ()
        self.lines: Sequence[Text] = ()
        self._written_width = 0

    def show(self, write: Callable[[int], Sequence[Text]], *, tail: bool = False) -> None:
        """Show what `write` returns for a width. With `tail`, a reader at the end stays there."""
        at_end = self.scroll_offset.y >= self.max_scroll_y
        self._write = write
        self._rewrite()
        if tail and at_end:
            self.scroll_end(animate=False)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._rewrite())

    def on_resize(self) -> None:
        if self.size.width != self._written_width:
            self._rewrite()

    def _rewrite(self) -> None:
        self._written_width = self.size.width
        if self.size.width:
            with notify_on_error(self):
                self.lines = self._write(max(self.size.width - 2, 20))
            self.set_length(len(self.lines))

    def line(self, number: int) -> Text:
        return self.lines[number] if number < len(self.lines) else Text()
