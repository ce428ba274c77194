"""The app. Its screens read the store, so a run looks the same whichever process owns it."""

import contextlib
import functools
import gc
import logging
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.screen import Screen

from upsolve.data.human_standings import HumanStandings
from upsolve.engine.runs.controller import RunController
from upsolve.store import Store
from upsolve.tui.drawing.colours import THEMES
from upsolve.tui.notices import WarningNotifier, notify, notify_on_error
from upsolve.tui.screens.base import WIDE, View
from upsolve.tui.screens.dialogs import ConfirmQuit, Help
from upsolve.tui.screens.home import Home
from upsolve.tui.screens.scoreboard import ScoreboardScreen
from upsolve.tui.terminal import TerminalDriver

if TYPE_CHECKING:
    from textual.actions import ActionParseResult

    from upsolve.engine.runner.runner import Runner

_TICK_S = 0.25
_SWITCH_S = 0.001  # a key crosses three threads, and each may wait this long for the engine's


class Upsolve(App[None]):
    """Opens the scoreboard of `runs`, or Home. `closing_message` shows once they are finished."""

    TITLE = "upsolve"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "Help"),
        Binding("ctrl+t", "switch_theme", "Light or dark", show=False),
        Binding("ctrl+q", "quit", "Quit", priority=True, tooltip="Asks if it owns a live run."),
    ]

    def __init__(
        self,
        store: Store,
        runs: Sequence[int],
        runner: "Runner | None" = None,
        closing_message: str = "",
        humans: HumanStandings | None = None,
    ) -> None:
        super().__init__(driver_class=TerminalDriver)
        self.store, self.controller = store, RunController(store.path)
        self._opened = contextlib.ExitStack()
        self.controller.runners += [runner] if runner else []
        self.humans = humans  # the teams that runs are shown among
        self.last_form: dict[str, str] = {}  # what the form for a new run opens with
        self._initial_runs, self._closing_message = runs, closing_message
        self._revision: tuple[int, int] | None = None
        self._ended_runners: set[Runner] = set()
        self._signalled = self._terminal_closed = False
        self._warnings = WarningNotifier(self)
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = THEMES[0].name

    def run(self, **options: Any) -> None:
        """Run the app. However it ends, the replies in flight are stored before this returns."""
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        before = {number: signal.signal(number, self._on_signal) for number in numbers}
        gc.freeze()  # a full collection over all that is imported would stall a key
        sys.setswitchinterval(_SWITCH_S)
        try:
            super().run(**options)
            if self._terminal_closed:  # only a signal, such as SIGHUP, asks for runs to stop
                for runner in self.controller.runners:
                    runner.wait()
        finally:
            self.controller.close()
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_signal(self, number: int, _: object) -> None:
        again = number == signal.SIGINT and self.controller.stopping
        self.controller.stop_own(now=again or number == signal.SIGTERM)
        self._signalled = True

    def on_terminal_closed(self) -> None:
        self._terminal_closed = True
        self.exit()

    def on_unmount(self) -> None:
        logging.getLogger("upsolve").removeHandler(self._warnings)
        self._opened.close()

    def on_mount(self) -> None:
        logging.getLogger("upsolve").addHandler(self._warnings)
        runs = self._initial_runs
        self.push_screen(self.board_for(runs, self._closing_message) if runs else Home())
        self.set_interval(_TICK_S, self.tick)

    def tick(self) -> None:
        if self._signalled or (self.controller.stopping and not self.controller.live):
            self.exit()
        with notify_on_error(self):
            for runner in (
                set(self.controller.runners) - self._ended_runners - set(self.controller.live)
            ):
                self._ended_runners.add(runner)
                self.force_refresh()  # the status that it last stored is out of date
                runner.check()
            before, self._revision = self._revision, self.store.revision()
            views = [screen for screen in self.screen_stack if isinstance(screen, View)]
            if views and views[-1].ready:
                views[-1].tick(self._revision != before)
                # Behind a dialog, Textual does not come back to a repaint that it has put off.
                views[-1].check_idle()

    def force_refresh(self) -> None:
        """Make the next tick read the store even if that has not changed."""
        self._revision = None

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        with notify_on_error(self):
            return await super().run_action(action, default_namespace, namespaces)
        return True

    def go_back(self) -> None:
        if len(self.screen_stack) > 2:
            self.pop_screen()
        elif not isinstance(self.screen, Home):
            if self.store.has_choice:  # Home shows whole runs, and deletes them whole
                self.store = self._opened.enter_context(Store(self.store.path))
            self.switch_screen(Home())

    def board_for(self, runs: Sequence[int], closing_message: str = "") -> View:
        """A scoreboard ranks its runs, so those of different contests get the study's board."""
        found = map(self.store.runs.get, runs)
        if len({run.contest for run in found}) == 1:
            return ScoreboardScreen(runs, closing_message)
        from upsolve.tui.screens.study import StudyBoard

        return StudyBoard(runs)

    def open_scoreboard(self, runs: Sequence[int]) -> None:
        self.push_screen(ScoreboardScreen(runs))

    def open_study(self, runs: Sequence[int]) -> None:
        from upsolve.tui.screens.study import StudyBoard

        self.push_screen(StudyBoard(runs))

    def open_problem(
        self, run: int, problem: str, sample: int | None = None, attempt: int | None = None
    ) -> None:
        """Open the problem screen. `sample` is a number within the problem, not an id."""
        from upsolve.tui.screens.problem import ProblemView

        with notify_on_error(self):
            if not isinstance(self.screen, ProblemView):  # as after a second, hasty Enter
                self.push_screen(ProblemView(run, problem, sample, attempt))

    def open_runner(self, runner: "Runner", closing_message: str = "") -> None:
        while len(self.screen_stack) > 2:
            self.pop_screen()
        # This replaces Home, so that going back opens a fresh one on the new runs.
        self.switch_screen(self.board_for(runner.runs, closing_message))
        self.clear_notifications()  # they were about getting here, and would hide the status
        notify(self, "\n".join(runner.notices))

    async def action_quit(self) -> None:
        if not self.controller.live:
            self.exit()
        elif isinstance(self.screen, ConfirmQuit):
            self.screen.action_stop()
        else:
            self.push_screen(ConfirmQuit(self.controller))

    def action_help_quit(self) -> None:
        """Ctrl-C is how people stop a run, and some terminals keep Ctrl-Q for themselves."""
        self.call_next(self.action_quit if self.controller.live else super().action_help_quit)

    def action_switch_theme(self) -> None:
        self.theme = THEMES[self.current_theme.dark].name

    def action_help(self) -> None:
        self.push_screen(
            Help([(keys, binding) for keys, binding, _ in self._key_bindings(self.screen)])
        )

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for keys, binding, node in self._key_bindings(screen):
            if isinstance(node, View | App) and binding.action != "command_palette":
                run_action = functools.partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.description, f"{keys}  {binding.tooltip}", run_action)
        yield SystemCommand("Theme", "Choose from all the themes.", self.search_themes)

    def _key_bindings(self, screen: Screen[Any]) -> list[tuple[str, Binding, DOMNode]]:
        """Each action once, with all its keys. The screen's own come before those that move."""
        found: dict[str, tuple[list[str], Binding, DOMNode]] = {}
        for node, binding, *_ in screen.active_bindings.values():
            inherited = binding.action.startswith(("scroll", "page", "screen.copy", "help_quit"))
            if binding.description and not inherited:
                keys = found.setdefault(binding.action, ([], binding, node))[0]
                keys.append(self.get_key_display(binding))
        listed = [
            (" ".join(dict.fromkeys(keys)), binding, node) for keys, binding, node in found.values()
        ]
        return sorted(listed, key=lambda entry: not (entry[1].show or entry[2] is screen))
