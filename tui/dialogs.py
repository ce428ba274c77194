from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import Footer, Static


class ConfirmQuit(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,enter", "dismiss(True)", "Stop and quit"),
        Binding("n,escape", "dismiss(False)", "Keep running"),
    ]

    def compose(self) -> ComposeResult:
        yield Static(
            "Quit? The run stops once the replies in flight are stored, and `upsolve resume` "
            "continues it.",
            id="question",
        )
        yield Footer()
