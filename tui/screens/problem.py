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
from upsolve.tui.drawing.figures import named
from upsolve.tui.drawing.page import Page
from upsolve.tui.drawing.tabs import TABS, Subject, with_code
from upsolve.tui.editor import edit
from upsolve.tui.notices import complain, noticing, tell
from upsolve.tui.screens.base import WIDE, View
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing, Pager

_LETTERS = {"Tests": ",t", "Diff": ",d"}  # a second key for the tabs that are used most


class Spot(NamedTuple):
    """A line of the list of attempts."""

    sample: int  # its id
    attempt: int  # 0 for the sample's heading; past the last reply for the awaited one
    edit: int = 0  # which of the user's edits of that attempt


class ProblemView(View):
    AUTO_FOCUS = "#page"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left_square_bracket", "attempt(-1)", "Earlier", key_display="["),
        Binding("right_square_bracket", "attempt(1)", "Later", key_display="]"),
        Binding("left,h", "turn(-1)", "Previous tab", show=False, priority=True),
        Binding("right,l", "turn(1)", "Next tab", show=False, priority=True),
        *(
            Binding(f"{number}{_LETTERS.get(name, '')}", f"tab('{name}')", name, show=False)
            for number, name in enumerate(TABS, 1)
        ),
        Binding("o", "profile", "Profile", tooltip="Measure its time and space complexity."),
        Binding("e", "edit", "Edit", tooltip="In $EDITOR, then judge it. It never counts."),
        Binding("c,y", "copy", "Copy", tooltip="The code, or the reply or prompt on their tabs."),
        Binding("f", "whole", "Find the difference", show=False, tooltip="Run a long test again."),
        Binding("plus,m", "more", "More attempts", show=False, tooltip="One more at this problem."),
        Binding("slash", "filter", "Filter", show=False, priority=True, tooltip="By verdict."),
    ]

    def __init__(self, run: int, problem: str, sample: int | None, attempt: int | None) -> None:
        super().__init__()
        store = self.app.store
        self._run = store.runs.get(run)
        kind = benchmark_for(self._run.config, self._run.judge_config).problem_type
        self._problem = store.problems.get(run, problem, kind)
        self._bench = AttemptInspector(
            store.path, self._run, self._problem, self.app.controller.open_judges
        )
        self._wanted = sample, attempt
        self._samples: dict[int, Sample] = {}
        self._asking: set[int] = set()
        self._live = False
        self._edits: dict[Spot, list[Judgement]] = {}
        self._failures: dict[Spot, Failure] = {}
        self._profiles: dict[Spot, Profile | None] = {}  # None while it is being made
        self._subject = Subject(run=self._run, problem=self._problem)
        self._tab, self._followed = "Code", (0, 0.0)
        self._list = Listing[Spot](self._line, id="tries", can_choose=lambda it: it.attempt > 0)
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
            self._samples = {it.id: it for it in store.samples.of_problem(run, self._problem.id)}
            self._asking = self._samples.keys() & set(owner.status.asking if owner else ())
            self._fill_list()
            self._read()
        spot, (followed, at) = self._list.current, self._followed
        streams = spot and spot.sample in self._asking and not self._subject.attempt
        if spot and streams and (spot.sample != followed or time.monotonic() - at > FOLLOW_S / 2):
            self._followed, controller = (spot.sample, time.monotonic()), self.app.controller
            background(self, lambda: controller.follow(run, spot.sample), lambda _: None)

    def redraw(self) -> None:
        self._fill_list()
        self._read(again=True)

    def _fill_list(self, onto: Spot | None = None) -> None:
        spots = []
        for sample in self._samples.values():
            own = []
            for number in range(1, len(sample.verdicts) + 1):
                edits = self._edits.get(Spot(sample.id, number), ())
                own += [Spot(sample.id, number, edit) for edit in range(len(edits) + 1)]
            if sample.step is Step.ASK or sample.fault:
                own.append(Spot(sample.id, len(sample.verdicts) + 1))
            own = [it for it in own if self.filter.fits([self._verdict(it)], sample.label)]
            headed = own and (len(self._samples) > 1 or sample.label)
            spots += [Spot(sample.id, 0), *own] if headed else own
        onto = onto or self._list.current or self._opening(spots)
        moved = onto in spots and spots.index(onto) != self._list.cursor
        self._list.show(spots, spots.index(onto) if onto and moved else None)

    def _opening(self, spots: list[Spot]) -> Spot | None:
        """The latest attempt that has a reply, unless another was asked for."""
        number, attempt = self._wanted
        sample = next((it for it in self._samples.values() if number in (None, it.number)), None)
        if not sample:
            return None
        latest = len(sample.verdicts) + bool(sample.fault)
        return Spot(sample.id, attempt or max(latest, 1))

    def _verdict(self, spot: Spot) -> Verdict | None:
        sample = self._samples[spot.sample]
        if spot.edit:
            return self._edits[spot._replace(edit=0)][spot.edit - 1].result.verdict
        return (
            sample.verdicts[spot.attempt - 1]
            if spot.attempt <= len(sample.verdicts)
            else sample.fault
        )

    def _waiting(self, spot: Spot) -> str:
        if spot.attempt <= len(self._samples[spot.sample].verdicts):
            return "judging" if self._live else "unjudged"
        return "thinking" if spot.sample in self._asking else "waiting"

    def _line(self, spot: Spot, width: int) -> Text:
        sample = self._samples[spot.sample]
        if not spot.attempt:
            return Text.assemble(
                (one_line(sample.label) or f"sample {sample.number}", self.ink.faint)
            )
        verdict = self._verdict(spot)
        name = " └ edit " if spot.edit else f"#{spot.attempt} "
        return Text.assemble(name, (verdict or self._waiting(spot), self.ink.verdict(verdict)))

    def _subject_at(self, spot: Spot) -> Subject:
        store, sample = self.app.store, self._samples[spot.sample]
        attempts = store.judgements.attempts(sample.id)
        attempt, following = [*attempts[spot.attempt - 1 :], None, None][:2]
        if spot.edit:
            judgement = self._edits[spot._replace(edit=0)][spot.edit - 1]
            attempt = Attempt(spot.attempt, "", Reply(assistant(judgement.code)), judgement)
        reason = store.judgements.fault_reason(sample) if sample.fault and not attempt else ""
        awaited = reason or f"{self._waiting(spot).capitalize()}…"
        stored = None if spot.edit else store.profiles.get(sample.id, spot.attempt)
        return Subject(
            run=self._run,
            problem=self._problem,
            attempt=attempt,
            earlier=attempts[: spot.attempt - (not spot.edit)],
            following=None if spot.edit else following,
            is_edit=bool(spot.edit),
            awaited="" if attempt and attempt.judgement else awaited,
            draft=("", "") if attempt else store.owners.partial_reply(sample.id),
            whole_failure=self._failures.get(spot),
            profile=self._profiles.get(spot, stored),
            profiling=spot in self._profiles,
        )

    def _read(self, *, again: bool = False) -> None:
        spot = self._list.current
        nothing = Subject(run=self._run, problem=self._problem, awaited="No attempt fits.")
        subject = self._subject_at(spot) if spot else nothing
        if subject != self._subject or again:
            self._subject = subject
            self._show()

    def _show(self) -> None:
        subject, ink, tab = self._subject, self.ink, self._tab
        split = self._beside.display = tab == "Code" and self.app.size.width >= WIDE

        def write(width: int) -> list[Text]:
            TABS[tab](page := Page(self.ink, width), subject)
            if tab == "Code" and not split and subject.attempt:  # a stream must stay at the end
                with_code(page, subject)
            return page.lines

        def write_beside(width: int) -> list[Text]:
            with_code(page := Page(self.ink, width - 1), subject)
            return page.lines

        self._page.show(write, tail=not subject.attempt and tab in ("Code", "Reply"))
        self._beside.show(write_beside)
        self.entitle(self._run.label, named(self._problem))
        self.query_one("#verdict", Label).put(self._headline())
        tabs = Text()
        for number, name in enumerate(TABS, 1):
            style = ink.accent + REVERSE if name == tab else Style()
            tabs.append(f"{'▸' if name == tab else ' '}{number} {name} ", style)
            tabs.append(" ")
        self.query_one("#tabs", Label).put(tabs)

    def _headline(self) -> Text:
        spot, judgement, ink = self._list.current, self._subject.judgement, self.ink
        if not spot:
            return Text()
        sample, verdict = self._samples[spot.sample], self._verdict(spot)
        text = Text("Your edit" if spot.edit else f"Attempt {spot.attempt} of {sample.allowed}")
        said = f"{verdict} {verdict.meaning}" if verdict else self._waiting(spot)
        text.append(": ").append(said, ink.verdict(verdict) + BOLD)
        text.append(" (not scored)" * bool(spot.edit))
        if judgement and verdict and judgement.result.summary:
            text.append(f" · {one_line(judgement.result.summary)}", ink.faint)
        return text

    def on_click(self, event: events.Click) -> None:
        if event.screen_y == self.query_one("#tabs").region.y:
            ends = itertools.accumulate(len(name) + 5 for name in TABS)
            if name := next(
                (it for it, end in zip(TABS, ends, strict=True) if event.screen_x <= end), ""
            ):
                self.action_tab(name)

    def on_listing_moved(self) -> None:
        with noticing(self):
            self._page.scroll_home(animate=False, immediate=True)
            self._read()

    def on_listing_chosen(self) -> None:
        self._page.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        possible = action != "turn" or not isinstance(self.focused, Input)
        return possible and super().check_action(action, parameters)

    def action_attempt(self, by: int) -> None:
        self._list.action_step(by)

    def action_turn(self, by: int) -> None:
        names = list(TABS)
        self.action_tab(names[(names.index(self._tab) + by) % len(names)])

    def action_tab(self, name: str) -> None:
        self._tab = name
        self._page.scroll_home(animate=False, immediate=True)
        self._show()

    def _judged(self) -> tuple[Spot, Judgement]:
        spot, judgement = self._list.current, self._subject.judgement
        if not spot or not judgement or not judgement.code:
            raise UpsolveError("This attempt has no code.")
        return spot, judgement

    def action_copy(self) -> None:
        attempt = self._subject.attempt
        if attempt and self._tab in ("Reply", "Prompt"):
            text = attempt.reply.text if self._tab == "Reply" else attempt.prompt
        else:
            text = self._judged()[1].code
        self.app.copy_to_clipboard(text)
        tell(self, f"Copied {count(len(text.splitlines()), 'line')}.")

    def action_more(self) -> None:
        app, run, problem = self.app, self._run.id, self._problem.id
        background(
            app, lambda: app.controller.more_attempts(run, problem), lambda said: tell(app, said)
        )

    def action_whole(self) -> None:
        spot, judgement = self._judged()

        def found(failure: Failure) -> None:
            self._failures[spot] = failure
            self._read()

        self.action_tab("Tests")
        tell(self, "Running the failing test again.")
        background(self, lambda: self._bench.whole_failure(judgement), found)

    def action_profile(self) -> None:
        spot, judgement = self._judged()

        def measure(store: Store) -> Profile:
            profile = self._bench.profile(judgement)
            if not spot.edit:
                store.profiles.put(spot.sample, spot.attempt, profile)
            return profile

        def measured(profile: Profile) -> None:
            self._profiles[spot] = profile
            self._read()

        def failed(error: Exception) -> None:
            del self._profiles[spot]
            complain(self, error)
            self._read()

        again = self._tab == "Growth" and self._subject.profile
        if again or not (self._subject.profile or self._subject.profiling):
            self._profiles[spot] = None
            self.with_store(measure, measured, failed)
            self._read()
        self.action_tab("Growth")

    def action_edit(self) -> None:
        spot, judgement = self._judged()
        code = edit(self.app, judgement.code, self._bench.file_name(judgement.language))
        if code.strip() == judgement.code.strip():
            raise UpsolveError("Nothing was changed, so nothing was judged.")

        def judged(made: Judgement) -> None:
            edits = self._edits.setdefault(spot._replace(edit=0), [])
            edits.append(made)
            self._fill_list(spot._replace(edit=len(edits)))
            self._read()

        tell(self, "Judging your edit. It never counts in the model's score.")
        background(self, lambda: self._bench.grade(code, judgement.language), judged)
