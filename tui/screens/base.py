"""What all the screens share: a title bar, a filter and a footer."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Input

from upsolve.data.text import one_line
from upsolve.engine.views.search import Filter
from upsolve.store import Store
from upsolve.tui.background import background
from upsolve.tui.drawing.colours import BOLD, Palette, palette_of
from upsolve.tui.notices import notify_on_error
from upsolve.tui.widgets.label import Label

if TYPE_CHECKING:
    from upsolve.tui.app import Upsolve

WIDE = 130  # columns, from which panes go side by side

T = TypeVar("T")


class View(Screen[None]):
    """A screen's base. Subclasses compose `body`, draw in `redraw` and read the store in `tick`."""

    app: "Upsolve"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "slash", "filter", "Filter", priority=True, tooltip="By verdict, category or text."
        ),
        Binding("escape", "back", "Back", tooltip="Clear the filter, or go back."),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.filter = Filter()
        self.ready = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def tick(self, changed: bool) -> None:
        """Called a few times a second while visible. `changed` says whether the database has."""

    def redraw(self) -> None:
        """Called when the filter, the size or the theme has changed."""

    @property
    def palette(self) -> Palette:
        return palette_of(self)

    def compose(self) -> ComposeResult:
        yield Label(id="title")
        yield from self.body()
        box = Input(placeholder="a verdict such as WA, a category, or any text", id="filter")
        box.compact, box.cursor_blink, box.display, box.can_focus = True, False, False, False
        yield box
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.ready = True
        self.app.theme_changed_signal.subscribe(self, lambda _: self.on_resize())
        self.on_screen_resume()

    def on_screen_resume(self) -> None:
        if self.ready:
            with notify_on_error(self):
                self.tick(True)

    def on_resize(self) -> None:
        if self.ready:
            with notify_on_error(self):
                self.redraw()

    def with_store(
        self,
        work: Callable[[Store], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        """Run `work` in the background with a store of its own, as each serves one thread."""
        shown = self.app.store

        def opened() -> T:
            with shown.another() as store:
                return work(store)

        background(self, opened, done, failed)

    def set_title(self, *parts: str | Text) -> None:
        texts = [Text(one_line(part)) if isinstance(part, str) else part for part in parts if part]
        if self.app.store.has_choice:
            texts.insert(1, Text("chosen problems only", self.palette.busy))
        if self.filter:
            texts.insert(1, Text(f"/{one_line(self.filter.typed)}", self.palette.busy))
        name = Text("upsolve", BOLD + self.palette.accent)
        self.query_one("#title", Label).put(Text(" · ").join([name, *texts]))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "filter" or not isinstance(self.focused, Input)  # as in HumanEval/7

    def action_filter(self) -> None:
        box = self.query_one("#filter", Input)
        box.display = box.can_focus = True
        self.set_focus(box)

    def action_back(self) -> None:
        box = self.query_one("#filter", Input)
        if box.display or self.filter:
            box.value = ""
            self._close_filter()
        else:
            self.app.go_back()

    @on(Input.Changed, "#filter")
    def _filter(self, event: Input.Changed) -> None:
        self.filter = Filter(event.value)
        self.on_resize()

    @on(Input.Submitted, "#filter")
    def _close_filter(self) -> None:
        box = self.query_one("#filter", Input)
        box.display = box.can_focus = False
        self.set_focus(self.query(self.AUTO_FOCUS or "LineView").first())
