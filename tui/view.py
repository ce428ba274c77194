"""What all the screens share: a title bar, a filter, a footer, and errors as notices."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from upsolve.data.errors import UpsolveError
from upsolve.data.text import clip, one_line, printable
from upsolve.engine.viewing.filtering import Filter
from upsolve.tui.marks import BOLD, DARK, LIGHT, Ink

if TYPE_CHECKING:
    from upsolve.tui.app import Upsolve

T = TypeVar("T")


def ink_of(node: DOMNode) -> Ink:
    return DARK if node.app.current_theme.dark else LIGHT


def tell(node: DOMNode, message: str) -> None:
    if message:
        node.app.notify(printable(clip(message, 300)), markup=False)


def complain(node: DOMNode, error: Exception) -> None:
    said = printable(clip(str(error), 300))
    if isinstance(error, UpsolveError | OSError):
        node.app.notify(said, severity="warning", timeout=8, markup=False)
    else:
        title = f"{type(error).__name__}; runs are not affected"
        node.app.notify(said, title=title, severity="error", timeout=8, markup=False)


@contextlib.contextmanager
def noticing(node: DOMNode) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        complain(node, error)


def background(
    node: DOMNode,
    work: Callable[[], T],
    done: Callable[[T], object],
    failed: Callable[[Exception], object] | None = None,
) -> None:
    """Unlike one of Textual's thread workers, this never holds up quitting."""
    app = node.app

    def deliver(finish: Callable[[], object]) -> None:
        with noticing(app):
            if node.is_attached:
                finish()

    def run() -> None:
        finish: Callable[[], object]
        try:
            finish = functools.partial(done, work())
        except Exception as error:
            finish = functools.partial(failed or functools.partial(complain, app), error)
        with contextlib.suppress(RuntimeError):  # the app has gone
            app.call_later(deliver, finish)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()


class Label(Static):
    """Fixed in size, so that a change costs no layout."""

    def put(self, text: Text) -> None:
        if text != self.content:
            self.update(text, layout=False)


class View(Screen[None]):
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
        """Called a few times a second while in sight. `changed` is about the database."""

    def redraw(self) -> None:
        """The filter, the size or the theme has changed."""

    @property
    def ink(self) -> Ink:
        return ink_of(self)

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
            with noticing(self):
                self.tick(True)

    def on_resize(self) -> None:
        if self.ready:
            with noticing(self):
                self.redraw()

    def entitle(self, *parts: str | Text) -> None:
        texts = [Text(one_line(it)) if isinstance(it, str) else it for it in parts if it]
        if self.filter:
            texts.insert(1, Text(f"/{one_line(self.filter.typed)}", self.ink.busy))
        name = Text("upsolve", BOLD + self.ink.accent)
        self.query_one("#title", Label).put(Text(" · ").join([name, *texts]))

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
        self.set_focus(self.query(self.AUTO_FOCUS or "Lines").first())
