"""One run's attempts at one problem."""

import itertools
import time
from typing import ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from upsolve.data.errors import UpsolveError
from upsolve.data.messages import assistant
from upsolve.data.profiles import Profile
from upsolve.data.runs import Attempt, Judgement, Reply, Sample, Step
from upsolve.data.text import count, one_line
from upsolve.data.verdicts import Failure, Verdict
from upsolve.engine.benchmarks.base import benchmark_for
from upsolve.engine.judge.inspector import AttemptInspector
from upsolve.engine.runner.control import FOLLOW_S
from upsolve.store import Store
from upsolve.tui.background import background
from upsolve.tui.drawing.colours import BOLD, REVERSE
from upsolve.tui.drawing.formatting import problem_name
from upsolve.tui.drawing.page import Page
from upsolve.tui.drawing.tabs import TABS, AttemptDetails, code_context
from upsolve.tui.editor import edit
from upsolve.tui.notices import notify, notify_error, notify_on_error
from upsolve.tui.screens.base import WIDE, View
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing, Pager

_LETTERS = {"Tests": ",t", "Diff": ",d"}  # a second key for the tabs that are used most


class AttemptKey(NamedTuple):
    """A line of the list of attempts."""

    sample: int  # its id
    attempt: int  # 0 for the sample's heading; past the last reply for the awaited one
    edit: int = 0  # which of the user's edits of that attempt


class ProblemView(View):
    AUTO_FOCUS = "#page"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "attempt(-1)", "Earlier", key_display="["),
        Binding("right_square_bracket", "attempt(1)", "Later", key_display="]"),
        Binding("left,h", "cycle_tab(-1)", "Previous tab", show=False, priority=True),
        Binding("right,l", "cycle_tab(1)", "Next tab", show=False, priority=True),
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
        self._wanted = sample, attempt
        self._samples: dict[int, Sample] = {}
        self._asking: set[int] = set()
        self._live = False
        self._edits: dict[AttemptKey, list[Judgement]] = {}
        self._failures: dict[AttemptKey, Failure] = {}
        self._profiles: dict[AttemptKey, Profile | None] = {}  # None while it is being made
        self._details = AttemptDetails(run=self._run, problem=self._problem)
        self._tab, self._followed = "Code", (0, 0.0)
        self._list = Listing[AttemptKey](
            self._line, id="attempts", can_choose=lambda key: key.attempt > 0
        )
        self._page, self._beside = Pager(id="page"), Pager(id="beside")

    def body(self) -> ComposeResult:
        self._list.border_title = "Attempts"
        self._list.add_class("marked")
        yield Label(id="verdict")
        yield Label(id="tabs")
        yield Horizontal(self._list, self._page, self._beside, id="panes")

    def tick(self, changed: bool) -> None:
        store, run = self.app.store, self._run.id
        if changed:
            owner = store.owners.get(run)
            self._live = bool(owner)
            self._samples = {
                sample.id: sample for sample in store.samples.of_problem(run, self._problem.id)
            }
            self._asking = self._samples.keys() & set(owner.status.asking if owner else ())
            self._fill_list()
            self._read()
        key, (followed, at) = self._list.current, self._followed
        streams = key and key.sample in self._asking and not self._details.attempt
        if key and streams and (key.sample != followed or time.monotonic() - at > FOLLOW_S / 2):
            self._followed, controller = (key.sample, time.monotonic()), self.app.controller
            background(self, lambda: controller.follow(run, key.sample), lambda _: None)

    def redraw(self) -> None:
        self._fill_list()
        self._read(again=True)

    def _fill_list(self, onto: AttemptKey | None = None) -> None:
        keys = []
        for sample in self._samples.values():
            own = []
            for number in range(1, len(sample.verdicts) + 1):
                edits = self._edits.get(AttemptKey(sample.id, number), ())
                own += [AttemptKey(sample.id, number, edit) for edit in range(len(edits) + 1)]
            if sample.step is Step.ASK or sample.fault:
                own.append(AttemptKey(sample.id, len(sample.verdicts) + 1))
            own = [key for key in own if self.filter.fits([self._verdict(key)], sample.label)]
            headed = own and (len(self._samples) > 1 or sample.label)
            keys += [AttemptKey(sample.id, 0), *own] if headed else own
        onto = onto or self._list.current or self._opening(keys)
        moved = onto in keys and keys.index(onto) != self._list.cursor
        self._list.show(keys, keys.index(onto) if onto and moved else None)

    def _opening(self, keys: list[AttemptKey]) -> AttemptKey | None:
        """The latest attempt that has a reply, unless another was asked for."""
        number, attempt = self._wanted
        sample = next(
            (sample for sample in self._samples.values() if number in (None, sample.number)), None
        )
        if not sample:
            return None
        latest = len(sample.verdicts) + bool(sample.fault)
        return AttemptKey(sample.id, attempt or max(latest, 1))

    def _verdict(self, key: AttemptKey) -> Verdict | None:
        sample = self._samples[key.sample]
        if key.edit:
            return self._edits[key._replace(edit=0)][key.edit - 1].result.verdict
        return (
            sample.verdicts[key.attempt - 1]
            if key.attempt <= len(sample.verdicts)
            else sample.fault
        )

    def _waiting(self, key: AttemptKey) -> str:
        if key.attempt <= len(self._samples[key.sample].verdicts):
            return "judging" if self._live else "unjudged"
        return "thinking" if key.sample in self._asking else "waiting"

    def _line(self, key: AttemptKey, width: int) -> Text:
        sample = self._samples[key.sample]
        if not key.attempt:
            return Text.assemble(
                (one_line(sample.label) or f"sample {sample.number}", self.palette.faint)
            )
        verdict = self._verdict(key)
        name = " └ edit " if key.edit else f"#{key.attempt} "
        return Text.assemble(name, (verdict or self._waiting(key), self.palette.verdict(verdict)))

    def _subject_at(self, key: AttemptKey) -> AttemptDetails:
        store, sample = self.app.store, self._samples[key.sample]
        attempts = store.judgements.attempts(sample.id)
        by_number = dict(enumerate(attempts, 1))
        attempt, following = by_number.get(key.attempt), by_number.get(key.attempt + 1)
        if key.edit:
            judgement = self._edits[key._replace(edit=0)][key.edit - 1]
            attempt = Attempt(key.attempt, "", Reply(assistant(judgement.code)), judgement)
        reason = store.judgements.fault_reason(sample) if sample.fault and not attempt else ""
        awaited = reason or f"{self._waiting(key).capitalize()}…"
        stored = None if key.edit else store.profiles.get(sample.id, key.attempt)
        return AttemptDetails(
            run=self._run,
            problem=self._problem,
            attempt=attempt,
            earlier=attempts[: key.attempt - (not key.edit)],
            following=None if key.edit else following,
            is_edit=bool(key.edit),
            wait_reason="" if attempt and attempt.judgement else awaited,
            partial_reply=("", "") if attempt else store.owners.partial_reply(sample.id),
            whole_failure=self._failures.get(key),
            profile=self._profiles.get(key, stored),
            profiling=key in self._profiles,
        )

    def _read(self, *, again: bool = False) -> None:
        key = self._list.current
        nothing = AttemptDetails(
            run=self._run, problem=self._problem, wait_reason="No attempt fits."
        )
        details = self._subject_at(key) if key else nothing
        if details != self._details or again:
            self._details = details
            self._show()

    def _show(self) -> None:
        details, palette, tab = self._details, self.palette, self._tab
        split = self._beside.display = tab == "Code" and self.app.size.width >= WIDE

        def write(width: int) -> list[Text]:
            TABS[tab](page := Page(self.palette, width), details)
            if tab == "Code" and not split and details.attempt:  # a stream must stay at the end
                code_context(page, details)
            return page.lines

        def write_beside(width: int) -> list[Text]:
            code_context(page := Page(self.palette, width - 1), details)
            return page.lines

        self._page.show(write, tail=not details.attempt and tab in ("Code", "Reply"))
        self._beside.show(write_beside)
        self.set_title(self._run.label, problem_name(self._problem))
        self.query_one("#verdict", Label).put(self._headline())
        tabs = Text()
        for number, name in enumerate(TABS, 1):
            style = palette.accent + REVERSE if name == tab else Style()
            tabs.append(f"{'▸' if name == tab else ' '}{number} {name} ", style)
            tabs.append(" ")
        self.query_one("#tabs", Label).put(tabs)

    def _headline(self) -> Text:
        key, judgement, palette = self._list.current, self._details.judgement, self.palette
        if not key:
            return Text()
        sample, verdict = self._samples[key.sample], self._verdict(key)
        text = Text("Your edit" if key.edit else f"Attempt {key.attempt} of {sample.allowed}")
        message = f"{verdict} {verdict.meaning}" if verdict else self._waiting(key)
        text.append(": ").append(message, palette.verdict(verdict) + BOLD)
        if key.edit:
            text.append(" (not scored)")
        if judgement and verdict and judgement.result.summary:
            text.append(f" · {one_line(judgement.result.summary)}", palette.faint)
        return text

    def on_click(self, event: events.Click) -> None:
        if event.screen_y == self.query_one("#tabs").region.y:
            ends = itertools.accumulate(len(name) + 5 for name in TABS)
            if name := next(
                (tab for tab, end in zip(TABS, ends, strict=True) if event.screen_x <= end), ""
            ):
                self.action_tab(name)

    def on_listing_moved(self) -> None:
        with notify_on_error(self):
            self._page.scroll_home(animate=False, immediate=True)
            self._read()

    def on_listing_chosen(self) -> None:
        self._page.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        possible = action != "cycle_tab" or not isinstance(self.focused, Input)
        return possible and super().check_action(action, parameters)

    def action_attempt(self, by: int) -> None:
        self._list.action_step(by)

    def action_cycle_tab(self, by: int) -> None:
        names = list(TABS)
        self.action_tab(names[(names.index(self._tab) + by) % len(names)])

    def action_tab(self, name: str) -> None:
        self._tab = name
        self._page.scroll_home(animate=False, immediate=True)
        self._show()

    def _judged(self) -> tuple[AttemptKey, Judgement]:
        key, judgement = self._list.current, self._details.judgement
        if not key or not judgement or not judgement.code:
            raise UpsolveError("This attempt has no code.")
        return key, judgement

    def action_copy(self) -> None:
        attempt = self._details.attempt
        if attempt and self._tab in ("Reply", "Prompt"):
            text = attempt.reply.text if self._tab == "Reply" else attempt.prompt
        else:
            text = self._judged()[1].code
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
        background(self, lambda: self._inspector.whole_failure(judgement), found)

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
            edits = self._edits.setdefault(key._replace(edit=0), [])
            edits.append(edited)
            self._fill_list(key._replace(edit=len(edits)))
            self._read()

        notify(self, "Judging your edit. It never counts in the model's score.")
        background(self, lambda: self._inspector.grade(code, judgement.language), judged)
