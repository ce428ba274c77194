"""Past and live runs."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Owner, Run
from upsolve.data.text import count, one_line
from upsolve.engine.views.batches import at_provider
from upsolve.store import Store
from upsolve.tui.background import background
from upsolve.tui.drawing.colours import BOLD
from upsolve.tui.drawing.formatting import abbreviate, bar, fit, format_time
from upsolve.tui.notices import notify, notify_error, notify_on_error
from upsolve.tui.screens.dialogs import InputDialog
from upsolve.tui.screens.run_controls import RunControls
from upsolve.tui.screens.scoreboard import ScoreboardScreen
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing

if TYPE_CHECKING:
    from upsolve.engine.runner.runner import Runner
    from upsolve.engine.scores import Scorecard

_SCORING_PAUSE = 10  # times as long as scoring took, before live runs are scored again
_OWNERS_EVERY_S = 2.0
_WIDE = 120
# Each column's width on a wide screen and on a narrow one. A negative width sets it to the right.
_COLUMNS = {
    "run": (-3, -3),
    "name": (0, 0),  # all that the others leave
    "benchmark": (18, 15),
    "state": (10, 8),
    "progress": (25, 9),
    "solved": (-11, -9),
    "score": (-16, -6),
    "tok": (-7, -4),
    "started": (-18, None),
}


class Scored(NamedTuple):
    change: int
    card: "Scorecard"


class Home(RunControls):
    AUTO_FOCUS = "Listing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New run", tooltip="Enter models in a benchmark."),
        Binding("space", "select", "Choose", tooltip="Several, for one scoreboard or to compare."),
        Binding("d", "demo", "Demo", show=False, tooltip="It needs no key and no network."),
        Binding("f", "saved", "Play a saved run", show=False, tooltip="From its .toml file."),
        Binding("escape", "back", "Clear the filter", show=False),
        Binding("p", "pause", "Pause", show=False, tooltip="Start nothing more, or continue."),
        Binding("e", "export", "Export", show=False, tooltip="Write the run to a file."),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._runs: list[Run] = []
        self._owners: dict[int, Owner | None] = {}
        self._in_batches: set[int] = set()  # runs
        self._scored: dict[int, Scored] = {}
        self._chosen: list[int] = []
        self._listing = Listing(self._line, empty="No run fits the filter.")
        self._outdated, self._score_after, self._read_at = True, 0.0, 0.0
        self._starting = False

    def body(self) -> ComposeResult:
        yield Label(id="columns")
        yield self._listing
        yield Label(id="about")
        yield Label(id="welcome")

    def runs(self) -> list[int]:
        return list(self._chosen) or [self.run_at_cursor()]

    def run_at_cursor(self) -> int:
        if not self._listing.current:
            raise UpsolveError("There is no run here.", "Press n for a new one, or d for the demo.")
        return self._listing.current.id

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        possible = bool(self._runs) or action in ("new", "demo", "saved")
        return possible and super().check_action(action, parameters)

    def tick(self, changed: bool) -> None:
        store, now = self.app.store, time.monotonic()
        if changed or (any(self._owners.values()) and now - self._read_at > _OWNERS_EVERY_S):
            had_runs, self._runs = bool(self._runs), store.runs.all()[::-1]
            self._owners = {run.id: store.owners.get(run.id) for run in self._runs}
            self._in_batches = {run.id for run in self._runs if at_provider(store, run.id)}
            self._outdated, self._read_at = True, now
            if had_runs != bool(self._runs):
                self.refresh_bindings()
            self.redraw()
        if self._outdated and self._runs and now > self._score_after:
            self._outdated, self._score_after = False, float("inf")
            self.call_after_refresh(
                self.with_store, self._score, self._delay_scoring, self._scoring_failed
            )

    def _score(self, store: Store) -> float:
        """Score the changed runs in a thread, showing each at once. Returns the CPU seconds."""
        from upsolve.engine.scores import scorecard

        began = time.thread_time()
        for run in self._runs:
            change, known = store.samples.last_change(run.id), self._scored.get(run.id)
            if not known or known.change != change:
                self._scored[run.id] = Scored(change, scorecard(store, run, full=False))
                self.call_later(self.redraw)
        return time.thread_time() - began

    def _delay_scoring(self, took_s: float) -> None:
        self._score_after = time.monotonic() + _SCORING_PAUSE * took_s

    def _scoring_failed(self, error: Exception) -> None:
        notify_error(self, error)
        self._delay_scoring(3)

    def redraw(self) -> None:
        for widget in self.query("#columns, Listing, #about, #welcome"):
            widget.display = bool(self._runs) != (widget.id == "welcome")
        self._listing.can_focus = bool(self._runs)
        if bool(self._runs) != bool(self.focused):
            self.set_focus(self._listing if self._runs else None)
        before, runs = self._listing.current, list(filter(self._fits, self._runs))
        ids = [run.id for run in runs]
        self._listing.cursor = ids.index(before.id) if before and before.id in ids else 0
        self._listing.show(runs)
        live = sum(map(bool, self._owners.values()))
        self.set_title(
            count(len(self._runs), "run"),
            Text(f"● {live} live" if live else "", self.palette.good),
            f"{len(self._chosen)} chosen" if self._chosen else "",
            self.app.store.path.name,
        )
        columns = self._row(self.app.size.width - 2, " ", *map(Text, _COLUMNS))
        self.query_one("#columns", Label).put(columns)
        self.query_one("#welcome", Label).put(self._welcome())
        self.on_listing_moved()

    def _card(self, run: Run) -> "Scorecard | None":
        return self._scored[run.id].card if run.id in self._scored else None

    def _fits(self, run: Run) -> bool:
        card, config = self._card(run), run.config
        return self.filter.fits(
            [total.verdict for total in card.verdicts] if card else [],
            str(run.id),
            run.label,
            config.model,
            config.benchmark,
            config.language,
            run.data.location,
            self._state(run).plain,
        )

    def _state(self, run: Run) -> Text:
        card, owner, palette = self._card(run), self._owners.get(run.id), self.palette
        if owner and (owner.status.stopping or owner.status.paused):
            return Text("stopping" if owner.status.stopping else "paused", palette.busy)
        if run.id in self._in_batches:
            return Text("● batch", palette.good + BOLD) if owner else Text("in batch", palette.busy)
        if owner:
            return Text("● live", palette.good + BOLD)
        if not card:
            return Text("…", palette.faint)
        return Text("stopped", palette.busy) if card.missing else Text("finished", palette.faint)

    def _line(self, run: Run, width: int) -> Text:
        card, palette = self._card(run), self.palette
        results = [Text()] * 4
        if card:
            share = 1 - card.missing / max(card.samples, 1)
            progress = bar(share, 20 if width > _WIDE else 4, palette)
            score = card.metrics[0] if card.metrics else None
            name = f"{score.name} " if score and width > _WIDE else ""
            results = [
                progress.append(f"{int(share * 100):>4}%"),
                Text(f"{card.solved}/{card.problems}"),
                Text(f"{name}{score.value:.1%}" if score else "–"),
                Text(abbreviate(card.cost.tokens)),
            ]
        return self._row(
            width,
            "✓" if run.id in self._chosen else " ",
            Text(str(run.id), palette.faint),
            Text(one_line(run.label), BOLD),
            Text(run.config.benchmark),
            self._state(run),
            *results,
            Text(format_time(run.created_at, "%Y-%m-%d %H:%M"), palette.faint),
        )

    def _row(self, width: int, mark: str, *cells: Text) -> Text:
        wanted = (wide if width > _WIDE else narrow for wide, narrow in _COLUMNS.values())
        widths = [size for size in wanted if size is not None]
        widths[1] = max(width - sum(map(abs, widths)) - len(widths) - 2, 8)
        row = Text(mark)
        for cell, room in zip(cells, widths, strict=False):
            if room < 0:
                cell = Text.assemble(" " * (-room - cell.cell_len), cell)
            elif cell.cell_len != room:
                cell = Text(fit(cell.plain, room), cell.style)
            row.append_text(cell).append(" ")
        return row

    def _welcome(self) -> Text:
        key = BOLD + self.palette.accent
        demo = "starting…" if self._starting else "it needs no key and no network"
        return Text.assemble(
            ("Enter language models in programming contests.\n\n", BOLD),
            "There are no runs here yet.\n\n",
            ("d", key),
            "  Play the demo contest: ",
            (demo + "\n", self.palette.faint),
            ("n", key),
            "  Start a run with a real model\n",
            ("?", key),
            "  See the keys",
        )

    def on_listing_moved(self) -> None:
        text = Text()
        if run := self._listing.current:
            target, owner, card = run.target, self._owners.get(run.id), self._card(run)
            parts = [
                run.config.model if run.config.source == "model" else run.config.source,
                run.config.language,
                f"{count(target.samples, 'sample')} × {count(target.attempts, 'attempt')}",
                *(
                    f"{metric.name} {metric.value:.1%}"
                    for metric in (card.metrics[:1] if card else ())
                ),
                f"process {owner.pid} on {owner.host}" if owner else "",
            ]
            text.append(one_line(" · ".join(filter(None, parts))) + "\n")
            text.append(one_line(run.stopped or run.data.location), self.palette.faint)
        self.query_one("#about", Label).put(text)

    def on_listing_chosen(self) -> None:
        with notify_on_error(self):
            if self.is_active:
                self.app.push_screen(ScoreboardScreen(self.runs()))

    def action_select(self) -> None:
        run = self.run_at_cursor()
        if run in self._chosen:
            self._chosen.remove(run)
        else:
            self._chosen.append(run)
        self._listing.action_step(1)
        self.redraw()

    def action_new(self) -> None:
        from upsolve.tui.screens.new_run import NewRun

        self.app.push_screen(NewRun())

    def action_saved(self) -> None:
        from upsolve.engine.runs.create import start_runs
        from upsolve.engine.runs.saved import jobs_of, load_saved_run

        def play(typed: str | None) -> None:
            def start() -> "Runner":
                saved = load_saved_run(Path(typed or "").expanduser())
                return start_runs(jobs_of(saved, {"db": controller.db}))

            if typed:
                notify(self, "Reading the problems and trying the judge.")
                background(self, lambda: controller.launch(start), self.app.open_runner)

        controller = self.app.controller
        self.app.push_screen(InputDialog("Play a saved run", "Its file:", example="run.toml"), play)

    def action_demo(self) -> None:
        from upsolve.engine.runs.demo import next_steps, start_demo

        def started(runner: "Runner") -> None:
            self._starting = False
            self.app.open_runner(runner, next_steps(runner))

        def failed(error: Exception) -> None:
            self._starting = False
            notify_error(self, error)

        if not self._starting:
            self._starting, controller = True, self.app.controller
            notify(self, "Writing the starter contest and trying the judge.")
            background(
                self,
                lambda: controller.launch(lambda: start_demo(db=controller.db)),
                started,
                failed,
            )
