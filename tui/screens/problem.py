"""One run's attempts at one problem."""

import dataclasses
import time
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Tab, Tabs

from upsolve.data.errors import UpsolveError
from upsolve.data.profiles import Profile
from upsolve.data.runs import Judgement
from upsolve.data.text import count
from upsolve.data.verdicts import Failure
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.judge.inspector import AttemptInspector
from upsolve.engine.runner.control import FOLLOW_S
from upsolve.store import Store
from upsolve.tui.background import background
from upsolve.tui.drawing.formatting import problem_name
from upsolve.tui.drawing.page import Page
from upsolve.tui.drawing.tabs import TABS, AttemptDetails, code_context, code_with_context
from upsolve.tui.editor import edit
from upsolve.tui.notices import notify, notify_error, notify_on_error
from upsolve.tui.screens.base import WIDE, View
from upsolve.tui.widgets.attempts import AttemptKey, AttemptList
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Pager
from upsolve.tui.widgets.turns import TurnList

_LETTERS = {"Tests": ",t", "Diff": ",d"}  # a second key for the tabs that are used most


class ProblemView(View):
    AUTO_FOCUS = "#page"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "attempt(-1)", "Earlier", key_display="["),
        Binding("right_square_bracket", "attempt(1)", "Later", key_display="]"),
        Binding("left,h", "previous_tab", "Previous tab", show=False, priority=True),
        Binding("right,l", "next_tab", "Next tab", show=False, priority=True),
        *(
            Binding(f"{number}{_LETTERS.get(name, '')}", f"tab('{name}')", name, show=False)
            for number, name in enumerate(TABS, 1)
        ),
        Binding("o", "profile", "Profile", tooltip="Measure its time and space complexity."),
        Binding("e", "edit", "Edit", tooltip="In $EDITOR, then judge it. It never counts."),
        Binding("c,y", "copy", "Copy", tooltip="The code, or the reply or prompt on their tabs."),
        Binding(
            "f", "rerun_test", "Find the difference", show=False, tooltip="Run a long test again."
        ),
        Binding("plus,m", "more", "More attempts", show=False, tooltip="One more at this problem."),
        Binding("slash", "filter", "Filter", show=False, priority=True, tooltip="By verdict."),
    ]

    def __init__(self, run: int, problem: str, sample: int | None, attempt: int | None) -> None:
        super().__init__()
        store = self.app.store
        self._run = store.runs.get(run)
        problem_type = benchmark_for(self._run.config, self._run.judge_config).problem_type
        self._problem = store.problems.get(run, problem, problem_type)
        self._inspector = AttemptInspector(
            store.path, self._run, self._problem, self.app.controller.open_judges
        )
        self._failures: dict[AttemptKey, Failure] = {}
        self._profiles: dict[AttemptKey, Profile | None] = {}  # None while it is being made
        self._details = AttemptDetails(run=self._run, problem=self._problem)
        self._followed = 0, 0.0  # the sample whose stream was last asked for, and when
        kind = TurnList if self._run.config.agent else AttemptList
        self._list = kind(store, self._run, self._problem, sample, attempt)
        self._tabs = Tabs(*(Tab(_tab_label(name, "Code"), id=name) for name in TABS))
        self._tabs.can_focus = False  # the screen's own keys change tabs
        self._page, self._beside = Pager(id="page"), Pager(id="beside")

    @property
    def _tab(self) -> str:
        return self._tabs.active

    def body(self) -> ComposeResult:
        yield Label(id="verdict")
        yield self._tabs
        yield Horizontal(self._list, self._page, self._beside, id="panes")

    def tick(self, changed: bool) -> None:
        if changed:
            self._list.read_samples()
            self._list.fill(self.filter)
            self._read()
        key = self._list.current
        if key and key.sample in self._list.asking and not self._details.reply:
            self._follow(key.sample)

    def redraw(self) -> None:
        self._list.fill(self.filter)
        self._read(again=True)

    def _follow(self, sample: int) -> None:
        """Ask the run's owner to go on storing this sample's reply as it streams in."""
        followed, at = self._followed
        if sample != followed or time.monotonic() - at > FOLLOW_S / 2:
            self._followed, controller = (sample, time.monotonic()), self.app.controller
            background(self, lambda: controller.follow(self._run.id, sample), lambda _: None)

    def _read(self, *, again: bool = False) -> None:
        details = self._list.details()
        if key := self._list.current:
            details = dataclasses.replace(
                details,
                untruncated_failure=self._failures.get(key),
                profile=self._profiles.get(key, details.profile),
                profiling=key in self._profiles,
            )
        if details != self._details or again:
            self._details = details
            self._show()

    def _show(self) -> None:
        details, tab = self._details, self._tab
        split = self._beside.display = tab == "Code" and self.app.size.width >= WIDE

        def write(width: int) -> list[Text]:
            draw = code_with_context if tab == "Code" and not split else TABS[tab]
            draw(page := Page(self.palette, width), details)
            return page.lines

        def write_beside(width: int) -> list[Text]:
            code_context(page := Page(self.palette, width - 1), details)
            return page.lines

        self._page.show(write, tail=not details.reply and tab in ("Code", "Reply"))
        if split:
            self._beside.show(write_beside)
        self.set_title(self._run.label, problem_name(self._problem))
        self.query_one("#verdict", Label).put(self._list.headline(details.judgement))

    def on_tabs_tab_activated(self) -> None:
        for tab in self._tabs.query(Tab):
            tab.label = _tab_label(str(tab.id), self._tab)
        with notify_on_error(self):
            self._page.scroll_home(animate=False, immediate=True)
            self._show()

    def on_listing_moved(self) -> None:
        with notify_on_error(self):
            self._page.scroll_home(animate=False, immediate=True)
            self._read()

    def on_listing_chosen(self) -> None:
        self._page.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("previous_tab", "next_tab") and isinstance(self.focused, Input):
            return False
        return super().check_action(action, parameters)

    def action_attempt(self, by: int) -> None:
        self._list.action_step(by)

    def action_previous_tab(self) -> None:
        self._tabs.action_previous_tab()

    def action_next_tab(self) -> None:
        self._tabs.action_next_tab()

    def action_tab(self, name: str) -> None:
        self._tabs.active = name

    def _judged(self) -> tuple[AttemptKey, Judgement]:
        key, judgement = self._list.current, self._details.judgement
        if not key or not judgement or not judgement.code:
            is_trial = self._details.call and not self._details.attempt
            raise UpsolveError("Choose a submission." if is_trial else "This attempt has no code.")
        return key, judgement

    def action_copy(self) -> None:
        details = self._details
        sent = details.turns[-1].turn if details.call else details.attempt
        if sent and self._tab in ("Reply", "Prompt"):
            text = sent.reply.text if self._tab == "Reply" else sent.prompt
        else:
            text = (details.call and details.call.code) or self._judged()[1].code
        self.app.copy_to_clipboard(text)
        notify(self, f"Copied {count(len(text.splitlines()), 'line')}.")

    def action_more(self) -> None:
        app, run, problem = self.app, self._run.id, self._problem.id
        background(
            app,
            lambda: app.controller.more_attempts(run, problem),
            lambda message: notify(app, message),
        )

    def action_rerun_test(self) -> None:
        key, judgement = self._judged()

        def found(failure: Failure) -> None:
            self._failures[key] = failure
            self._read()

        self.action_tab("Tests")
        notify(self, "Running the failing test again.")
        background(self, lambda: self._inspector.untruncated_failure(judgement), found)

    def action_profile(self) -> None:
        key, judgement = self._judged()

        def measure(store: Store) -> Profile:
            profile = self._inspector.profile(judgement)
            if not key.edit:
                store.profiles.put(key.sample, key.attempt, profile)
            return profile

        def measured(profile: Profile) -> None:
            self._profiles[key] = profile
            self._read()

        def failed(error: Exception) -> None:
            del self._profiles[key]
            notify_error(self, error)
            self._read()

        again = self._tab == "Growth" and self._details.profile
        if again or not (self._details.profile or self._details.profiling):
            self._profiles[key] = None
            self.with_store(measure, measured, failed)
            self._read()
        self.action_tab("Growth")

    def action_edit(self) -> None:
        key, judgement = self._judged()
        code = edit(self.app, judgement.code, self._inspector.file_name(judgement.language))
        if code.strip() == judgement.code.strip():
            raise UpsolveError("Nothing was changed, so nothing was judged.")

        def judged(edited: Judgement) -> None:
            self._list.fill(self.filter, self._list.add_edit(key, edited))
            self._read()

        notify(self, "Judging your edit. It never counts in the model's score.")
        background(self, lambda: self._inspector.grade(code, judgement.language), judged)


def _tab_label(name: str, active: str) -> str:
    """The arrow marks the active tab where there is no colour."""
    return f"{'▸' if name == active else ' '}{list(TABS).index(name) + 1} {name} "
