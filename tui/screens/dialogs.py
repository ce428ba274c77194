"""Small windows over a screen."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static

from upsolve.data.text import count, one_line, printable
from upsolve.data.verdicts import Verdict
from upsolve.engine.runs.controller import RunController
from upsolve.store import command_on
from upsolve.tui.drawing.cells import LEGEND
from upsolve.tui.drawing.colours import BOLD, palette_of
from upsolve.tui.drawing.formatting import fit
from upsolve.tui.drawing.page import Page
from upsolve.tui.widgets.scrolling import Listing, Pager


def _box(title: str) -> Vertical:
    box = Vertical(classes="dialog")
    box.border_title = Text(one_line(title))
    return box


def _footer() -> Footer:
    return Footer(compact=True, show_command_palette=False)


class ConfirmQuit(ModalScreen[None]):
    """Asks whether to quit, and then stays until the replies in flight are stored."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,enter", "stop", "Stop and quit"),
        Binding("n,escape", "dismiss", "Keep running"),
        Binding("ctrl+c", "drop", "Quit now", priority=True),
    ]

    def __init__(self, controller: RunController) -> None:
        super().__init__()
        self._controller = controller

    def compose(self) -> ComposeResult:
        with _box("Quit?"):
            yield Static(markup=False)
        yield _footer()

    def on_mount(self) -> None:
        self._explain()
        self.set_interval(0.25, self._explain)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (action == "drop") == self._controller.stopping

    def action_stop(self) -> None:
        self._controller.stop_own()
        self._explain()
        self.refresh_bindings()

    def action_drop(self) -> None:
        self._controller.stop_own(now=True)

    def _explain(self) -> None:
        live = self._controller.live
        in_flight = count(sum(runner.in_flight for runner in live), "reply", "replies")
        resume = command_on(
            self._controller.db,
            "resume",
            [active.run for runner in live for active in runner.active_runs],
        )
        if self._controller.stopping:
            message = f"Waiting for {in_flight} in flight, already paid for."
            keys = "Ctrl-C: quit now, and lose what is in flight"
        elif not live:
            message, keys = "The run has ended meanwhile.", "y: quit    n: stay"
        else:
            message = (
                f"The run stops with the app, once what is in flight ({in_flight}) is stored. "
                f"Nothing is lost. To continue it:\n\n{one_line(resume)}"
            )
            if any(active.in_batches for runner in live for active in runner.active_runs):
                message += "\n\nBatches go on at the provider, and that command collects them."
            keys = "y: stop and quit    n: keep running"
        self.query_one(Static).update(f"{message}\n\n{keys}")


class InputDialog(ModalScreen[str]):
    """Asks for a line of text. Escape gives None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, title: str, question: str, value: str = "", example: str = "") -> None:
        super().__init__()
        self._title, self._question = title, question
        self._input = Input(value, example, compact=True)

    def compose(self) -> ComposeResult:
        with _box(self._title):
            yield Static(printable(self._question) + "\n", markup=False)
            yield self._input
        yield _footer()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_active:  # a second Enter would close the screen below
            self.dismiss(event.value)


class PickDialog(ModalScreen[str]):
    """Asks for one of several names, each shown with a description."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, title: str, choices: dict[str, str], question: str = "") -> None:
        super().__init__()
        self._title, self._choices, self._question = title, choices, question

    def compose(self) -> ComposeResult:
        listing = Listing(self._draw)
        listing.styles.height = min(len(self._choices), 14)
        listing.show(list(self._choices))
        with _box(self._title):
            if self._question:
                yield Static(printable(self._question) + "\n", markup=False)
            yield listing
        yield _footer()

    def _draw(self, name: str, width: int) -> Text:
        names = max(map(len, self._choices)) + 2
        about = fit(self._choices[name], width - names)
        return Text.assemble(name.ljust(names), (about, palette_of(self).faint))

    def on_listing_chosen(self, event: Listing.Chosen) -> None:
        if self.is_active:
            self.dismiss(event.item)


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,question_mark,q", "dismiss", "Close")]

    def __init__(self, keys: Sequence[tuple[str, Binding]]) -> None:
        super().__init__()
        self._keys = keys

    def compose(self) -> ComposeResult:
        with _box("Help"):
            yield Pager()
        yield _footer()

    def on_mount(self) -> None:
        self.query_one(Pager).show(self._page_lines)

    def _page_lines(self, width: int) -> list[Text]:
        page = Page(palette := palette_of(self), width)
        page.heading("Keys on this screen")
        for keys, binding in self._keys:
            description = Text.assemble(
                f"{binding.description}. ", (binding.tooltip, palette.faint)
            )
            page.line(description, Text(fit(keys, 12), BOLD + palette.accent))
        page.heading("Cells")
        for symbol, meaning in LEGEND.items():
            page.line(Text(meaning), Text(fit(symbol, 12), BOLD))
        page.heading("Verdicts")
        for verdict in Verdict:
            page.line(Text(verdict.meaning), Text(fit(verdict, 12), palette.verdict(verdict)))
        return page.lines
