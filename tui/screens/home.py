"""Past and live runs."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Owner, Run
from upsolve.data.text import count, one_line
from upsolve.engine.config.prices import dollars
from upsolve.engine.views.batches import at_provider
from upsolve.tui.background import background
from upsolve.tui.drawing.colours import BOLD
from upsolve.tui.drawing.formatting import abbreviate, age, bar, fit_label
from upsolve.tui.notices import notify, notify_error, notify_on_error
from upsolve.tui.scoring import Scorecards
from upsolve.tui.screens.dialogs import InputDialog
from upsolve.tui.screens.run_controls import RunControls
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing

if TYPE_CHECKING:
    from upsolve.engine.runner.runner import Runner
    from upsolve.engine.scores import Scorecard

_OWNERS_EVERY_S = 2.0
_WIDE = 120
# Each column's width on a wide screen and on a narrow one. A negative width sets it to the right.
_COLUMNS = {
    "run": (-4, -3),
    "label": (0, 0),  # all that the others leave
    "benchmark": (18, 15),
    "state": (10, 8),
    "done": (-25, -4),
    "score": (-16, -6),
    "cost": (-9, -8),
    "age": (-5, -4),
    "tags": (18, None),
}


class Study(NamedTuple):
    """The heading of a group of runs."""

    name: str
    runs: tuple[int, ...]


class Home(RunControls):
    AUTO_FOCUS = "Listing"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New run", tooltip="Enter models in a benchmark."),
        Binding("space", "select", "Choose", tooltip="Several, for one scoreboard or to compare."),
        Binding("d", "demo", "Demo", show=False, tooltip="It needs no key and no network."),
        Binding("f", "saved", "Play a saved run", show=False, tooltip="From its .toml file."),
        Binding("N", "rename", "Rename", show=False, tooltip="Change what is shown for the run."),
        Binding("T", "tag", "Tag", show=False, tooltip="Add tags, or remove them."),
        Binding("D,delete", "delete", "Delete", show=False, tooltip="It asks first."),
        Binding("escape", "back", "Clear the filter", show=False),
        Binding("p", "pause", "Pause", show=False, tooltip="Start nothing more, or continue."),
        Binding("e", "export", "Export", show=False, tooltip="Write the runs to a file."),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._runs: list[Run] = []
        self._owners: dict[int, Owner] = {}
        self._in_batches: set[int] = set()  # runs
        self._scorecards = Scorecards(self)
        self._chosen: list[int] = []
        self._listing = Listing[Run | Study](self._line, empty="No run fits the filter.")
        self._read_at = 0.0
        self._starting = False

    def body(self) -> ComposeResult:
        yield Label(id="columns")
        yield self._listing
        yield Label(id="about")
        yield Label(id="welcome")

    def runs(self) -> list[int]:
        return list(self._chosen) or self._at_cursor()

    def run_at_cursor(self) -> int:
        return self._at_cursor()[0]

    def _at_cursor(self) -> list[int]:
        if not (item := self._listing.current):
            raise UpsolveError("There is no run here.", "Press n for a new one, or d for the demo.")
        return sorted(item.runs) if isinstance(item, Study) else [item.id]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        possible = bool(self._runs) or action in ("new", "demo", "saved")
        return possible and super().check_action(action, parameters)

    def tick(self, changed: bool) -> None:
        store, now = self.app.store, time.monotonic()
        if is_read := changed or now - self._read_at > (_OWNERS_EVERY_S if self._owners else 60):
            had_runs, self._runs = bool(self._runs), store.runs.all()[::-1]
            self._owners, self._read_at = store.owners.live(), now
            self._in_batches = {run for run in store.batches.runs() if at_provider(store, run)}
            ids = {run.id for run in self._runs}
            self._chosen = [run for run in self._chosen if run in ids]
            if had_runs != bool(self._runs):
                self.refresh_bindings()
        if self._scorecards.tick(self._runs, changed) or is_read:
            self.redraw()

    def redraw(self) -> None:
        for widget in self.query("#columns, Listing, #about, #welcome"):
            widget.display = bool(self._runs) != (widget.id == "welcome")
        self._listing.can_focus = bool(self._runs)
        if bool(self._runs) != bool(self.focused):
            self.set_focus(self._listing if self._runs else None)
        before, items = _key(self._listing.current), _grouped(list(filter(self._fits, self._runs)))
        keys = list(map(_key, items))
        if before in keys or self.filter:
            self._listing.cursor = keys.index(before) if before in keys else 0
        self._listing.show(items)
        self.set_title(
            count(len(self._runs), "run"),
            Text(f"● {len(self._owners)} live" if self._owners else "", self.palette.good),
            f"{len(self._chosen)} chosen" if self._chosen else "",
            self.app.store.path.name,
        )
        columns = self._row(self.app.size.width - 2, " ", *map(Text, _COLUMNS))
        self.query_one("#columns", Label).put(columns)
        self.query_one("#welcome", Label).put(self._welcome())
        self.on_listing_moved()

    def _card(self, run: Run) -> "Scorecard | None":
        return self._scorecards.cards.get(run.id)

    def _fits(self, run: Run) -> bool:
        card, config = self._card(run), run.config
        return not self.filter or self.filter.fits(
            [total.verdict for total in card.verdicts] if card else [],
            *(str(run.id), run.label, run.study, *run.tags),
            *(config.model, config.benchmark, config.language, run.data.location),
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

    def _line(self, run: Run | Study, width: int) -> Text:
        palette = self.palette
        if isinstance(run, Study):
            name = Text(f" {one_line(run.name)}", BOLD + palette.accent)
            name.append(f"  {count(len(run.runs), 'run')} ", palette.faint)
            return name.append("─" * (width - name.cell_len - 1), palette.faint)
        results = [Text()] * 3
        if card := self._card(run):
            share = 1 - card.missing / max(card.samples, 1)
            progress = bar(share, 20, palette).append(" ") if width > _WIDE else Text()
            score, cost = card.leading, card.cost
            prefix = f"{score.name} " if score and width > _WIDE else ""
            tokens = f"{abbreviate(cost.tokens)} tok" if cost.tokens else "–"
            results = [
                progress.append(f"{int(share * 100):>3}%"),
                Text(f"{prefix}{score.value:.1%}" if score else "–"),
                Text(tokens if cost.money is None else dollars(cost.money)),
            ]
        return self._row(
            width,
            "✓" if run.id in self._chosen else " ",
            Text(str(run.id), palette.faint),
            Text(one_line(run.label), BOLD),
            Text(one_line(run.config.benchmark)),
            self._state(run),
            *results,
            Text(age(run.created_at), palette.faint),
            Text(one_line(", ".join(run.tags)), palette.faint),
        )

    def _row(self, width: int, mark: str, *cells: Text) -> Text:
        wanted = (wide if width > _WIDE else narrow for wide, narrow in _COLUMNS.values())
        widths = [size for size in wanted if size is not None]
        widths[1] = max(width - sum(map(abs, widths)) - len(widths), 8)
        row = Text(mark)
        for cell, room in zip(cells, widths, strict=False):
            if room < 0:
                cell = Text.assemble(" " * (-room - cell.cell_len), cell)
            elif cell.cell_len != room:
                cell = Text(fit_label(cell.plain, room), cell.style)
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
        if isinstance(run := self._listing.current, Study):
            text.append(f"{one_line(run.name)} · {count(len(run.runs), 'run')}\n")
            text.append("Enter opens its board, and the other keys act on all.", self.palette.faint)
        elif run:
            target, owner, card = run.target, self._owners.get(run.id), self._card(run)
            parts = [
                run.config.model if run.config.source == "model" else run.config.source,
                run.config.language,
                f"{count(target.samples, 'sample')} × {count(target.attempts, 'attempt')}",
                f"{score.name} {score.value:.1%}" if card and (score := card.leading) else "",
                f"{card.solved}/{card.problems} solved" if card and card.metrics else "",
                ", ".join(run.tags),
                f"process {owner.pid} on {owner.host}" if owner else "",
            ]
            text.append(one_line(" · ".join(filter(None, parts))) + "\n")
            text.append(one_line(run.stopped or run.data.location), self.palette.faint)
        self.query_one("#about", Label).put(text)

    def on_listing_chosen(self) -> None:
        with notify_on_error(self):
            if self.is_active:
                self.app.push_screen(self.app.board_for(self.runs()))

    def action_select(self) -> None:
        runs = self._at_cursor()
        others = [run for run in self._chosen if run not in runs]
        self._chosen = others if set(runs) <= set(self._chosen) else others + runs
        self._listing.action_step(1)
        self.redraw()

    def action_rename(self) -> None:
        from upsolve.tui.screens import housekeeping

        housekeeping.rename(self, self._at_cursor())

    def action_tag(self) -> None:
        from upsolve.tui.screens import housekeeping

        housekeeping.tag(self, self.runs())

    def action_delete(self) -> None:
        from upsolve.tui.screens import housekeeping

        housekeeping.delete(self, self.runs())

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


def _grouped(runs: Sequence[Run]) -> list[Run | Study]:
    """Each study under its heading, the one with the newest run first."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.study, []).append(run)
    if groups.keys() <= {""}:
        return list(runs)
    items: list[Run | Study] = []
    for name, group in groups.items():
        items += [Study(name or "In no study", tuple(run.id for run in group)), *group]
    return items


def _key(item: Run | Study | None) -> int | str | None:
    return item.id if isinstance(item, Run) else item.name if item else None
