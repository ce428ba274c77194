"""The app. It reads the store, and steers only a session that its own process started."""

from collections.abc import Sequence

from textual.app import App

from upsolve.engine.board import Board
from upsolve.engine.session import Session
from upsolve.store import Store
from upsolve.tui.dialogs import ConfirmQuit
from upsolve.tui.scoreboard import Scoreboard


class Upsolve(App[None]):
    CSS_PATH = "app.tcss"

    def __init__(
        self, store: Store, runs: Sequence[int], session: Session | None = None, parting: str = ""
    ) -> None:
        super().__init__()
        self._scoreboard = Scoreboard(Board(store, runs), parting)
        self._session = session

    def on_mount(self) -> None:
        self.push_screen(self._scoreboard)
        self.set_interval(0.25, self._leave_if_signalled)

    async def action_quit(self) -> None:
        if not self._session or self._session.wait(0) or isinstance(self.screen, ConfirmQuit):
            self.exit()
        else:
            self.push_screen(ConfirmQuit(), lambda sure: self.exit() if sure else None)

    def _leave_if_signalled(self) -> None:
        if self._session and self._session.stopping:
            self.exit()
