"""The keys that control runs, shared by Home and the scoreboard."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType

from upsolve.data.errors import UpsolveError
from upsolve.data.text import count
from upsolve.tui.background import background
from upsolve.tui.notices import notify, notify_on_error
from upsolve.tui.screens.base import View
from upsolve.tui.screens.dialogs import InputDialog, PickDialog


class RunControls(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "scores", "Scores", tooltip="Score the runs so far."),
        Binding("C", "compare", "Compare", show=False, tooltip="Is the gap more than chance?"),
        Binding("p", "pause", "Pause", tooltip="Start nothing more, or continue."),
        Binding("r", "resume", "Resume", tooltip="Go on, and retry the faults."),
        Binding("R", "resume_with", "Resume with options", show=False),
        Binding("x", "stop", "Stop", show=False, tooltip="Once the replies in flight are stored."),
        Binding("X", "cancel", "Cancel batches", show=False, tooltip="What is finished is kept."),
        Binding("J", "rejudge", "Rejudge", show=False, tooltip="It asks no model."),
        Binding("e", "export", "Export", tooltip="Write the runs to a file."),
    ]

    def runs(self) -> list[int]:
        """The runs that the keys act on."""
        raise NotImplementedError

    def run_at_cursor(self) -> int:
        raise NotImplementedError

    def control(self, work: Callable[[], str]) -> None:
        background(self.app, work, lambda message: notify(self.app, message))

    def action_scores(self) -> None:
        from upsolve.tui.screens.scores import Scores

        self.app.push_screen(Scores(self.runs()))

    def action_compare(self) -> None:
        from upsolve.tui.screens.scores import Comparison

        if len(runs := self.runs()) < 2:
            raise UpsolveError("A comparison needs two runs.", "Choose them with Space on Home.")
        self.app.push_screen(Comparison(runs))

    def action_pause(self) -> None:
        runs, controller = self.runs(), self.app.controller
        self.control(lambda: controller.pause_or_continue(runs))

    def action_stop(self) -> None:
        runs, controller = self.runs(), self.app.controller
        self.control(lambda: controller.stop(runs))

    def action_cancel(self) -> None:
        runs, controller = self.runs(), self.app.controller
        if not (batches := sum(len(self.app.store.batches.open(run)) for run in runs)):
            raise UpsolveError("There is no batch to cancel here.")

        def answered(choice: str | None) -> None:
            if choice == "Cancel":
                self.control(lambda: controller.cancel_batches(runs))

        choices = {
            "Wait": "The provider goes on.",
            "Cancel": "Keep what is finished. The rest become faults.",
        }
        title = f"Cancel {count(batches, 'batch', 'batches')}?"
        self.app.push_screen(PickDialog(title, choices), answered)

    def action_resume(self) -> None:
        runs, controller = self.runs(), self.app.controller
        self.control(lambda: controller.resume(runs, {}))

    def action_resume_with(self) -> None:
        self._with_options("Resume", "--attempts 10 --concurrency 64", self.app.controller.resume)

    def action_rejudge(self) -> None:
        self._with_options("Rejudge", "--time-factor 2 --all-tests", self.app.controller.rejudge)

    def action_export(self) -> None:
        from upsolve.tui.screens.export import export

        export(self, self.run_at_cursor(), self.runs())

    def _with_options(
        self, verb: str, example: str, act: Callable[[list[int], dict[str, object]], str]
    ) -> None:
        from upsolve.tui.form import parse_options

        runs = self.runs()

        def answered(typed: str | None) -> None:
            if typed is not None:
                with notify_on_error(self):
                    given = parse_options(verb.lower(), typed)
                    self.control(lambda: act(runs, given))

        question = f"Any options of `upsolve {verb.lower()}`, or none. Enter starts."
        title = f"{verb} {count(len(runs), 'run')}"
        self.app.push_screen(InputDialog(title, question, example=example), answered)
