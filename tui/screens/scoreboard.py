"""The standings, above the feed of verdicts and the status."""

import asyncio
import datetime
import math
import time
from collections.abc import Sequence
from typing import ClassVar

import psutil
from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from upsolve.data.runs import Event
from upsolve.data.text import clip, count, one_line, printable
from upsolve.engine.scores.humans import match_tasks, place, warnings_on
from upsolve.engine.views.batches import describe
from upsolve.engine.views.scoreboard import FEED_LINES, Cell, Scoreboard
from upsolve.tui.drawing.cells import cell_detail, legend_lines
from upsolve.tui.drawing.colours import BOLD
from upsolve.tui.drawing.formatting import abbreviate, bar, fit_label, format_time, problem_name
from upsolve.tui.drawing.page import Page
from upsolve.tui.notices import notify_on_error
from upsolve.tui.screens.run_controls import RunControls
from upsolve.tui.widgets.grid import Grid
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Listing, Pager

_BATCH_LINES = 4
_SLICE_S = 0.005  # of reading, between two chances to answer a key
# Nobody can read more verdicts at a time, and drawing them slows the judges.
_MANY_VERDICTS, _THROTTLE_S = 10, 0.9
_LOAD_EVERY_S = 2.0
_ALWAYS_LINES = 3  # the title, the line about the cursor, and the footer
_STATUS_LINES, _LEAST_FEED_LINES = 9, 3


class ScoreboardScreen(RunControls):
    AUTO_FOCUS = "Grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("plus,m", "more", "More attempts", show=False, tooltip="One more at this problem."),
        Binding("b", "board", "Study board", show=False, tooltip="A score for each setting."),
        Binding("t", "teams", "Teams", tooltip="The runs among the teams of --standings."),
    ]

    def __init__(self, runs: Sequence[int], closing_message: str = "") -> None:
        super().__init__()
        self.board = Scoreboard(self.app.store, runs)
        self._closing_message = closing_message
        self._events: list[Event] = []  # newest first
        self._grid = Grid(self.board)
        self._feed = Listing(self._feed_line, id="feed")
        self._load, self._load_at = (0.0, 0), 0.0
        self._throttled_until = 0.0
        self._catching_up = False
        self._latest = Pager(id="latest")
        self._last_cursor: tuple[int, str | None] | None = None
        self._latest_shown: tuple[int, str | None, Cell | None] | None = None

    def body(self) -> ComposeResult:
        yield self._grid
        yield Label(id="cursor")
        yield Label(id="legend")
        yield Static(id="notice", markup=False)
        status = Label(id="status")
        self._feed.border_title, status.border_title = "Verdicts", "Now"
        self._latest.border_title = "Under the cursor"
        yield Horizontal(self._feed, self._latest, status, id="below")
        yield Label(id="brief")

    def runs(self) -> list[int]:
        return sorted(row.run.id for row in self.board.rows)

    def run_at_cursor(self) -> int:
        return self._grid.row.run.id

    def tick(self, changed: bool) -> None:
        if due := time.monotonic() - self._load_at > _LOAD_EVERY_S:
            self._load, self._load_at = machine_load(), time.monotonic()
        controller = self.app.controller
        if time.monotonic() < self._throttled_until and (controller.live or not controller.runners):
            self.app.force_refresh()
        elif changed or (due and self.board.live):  # an owner that is killed writes nothing
            fresh = self.board.refresh(within_s=_SLICE_S)
            if len(fresh) >= _MANY_VERDICTS and self._events:
                self._throttled_until = time.monotonic() + _THROTTLE_S
            runs, events = set(self.runs()), fresh[::-1] + self._events
            self._events = [event for event in events if event.run in runs][:FEED_LINES]
            self.redraw()
            self._catch_up_soon()
        elif due:
            self._show_status()
        self._show_latest()

    def _show_latest(self) -> None:
        """Show the attempts under the cursor once that rests, so that no key waits for them."""
        row, problem = self._grid.row, self._grid.problem
        wanted = row.run.id, problem, row.cells.get(problem or "")
        moving, self._last_cursor = wanted[:2] != self._last_cursor, wanted[:2]
        if moving or wanted == self._latest_shown or not self._latest.display:
            return
        self._latest_shown, store = wanted, self.app.store
        samples = store.samples.of_problem(row.run.id, problem or "")
        attempts = store.judgements.attempts(samples[0].id) if samples else []
        judged = [attempt.judgement for attempt in attempts if attempt.judgement]

        def write(width: int) -> list[Text]:
            page = Page(palette := self.palette, width - 1)
            for number, result in enumerate((judgement.result for judgement in judged), 1):
                gutter = Text(f"#{number} ").append(
                    f"{result.verdict} ", palette.verdict(result.verdict)
                )
                page.line(Text(one_line(result.summary), palette.faint), gutter)
            if judged and judged[-1].code:
                page.heading("Latest code")
                page.code(clip(judged[-1].code, 2000), judged[-1].language)
            elif not judged:
                page.note("No verdict yet.")
            return page.lines

        self._latest.show(write)

    def _catch_up_soon(self) -> None:
        if self.board.behind and not self._catching_up:
            self._catching_up = True
            self.run_worker(self._catch_up())

    async def _catch_up(self) -> None:
        # Not `set_timer`: on a busy machine Textual skips a timer this short, and never runs it.
        with notify_on_error(self):
            while self.board.behind:
                await asyncio.sleep(_SLICE_S / 4)
                self.board.catch_up(_SLICE_S)
                self.app.force_refresh()
        self._catching_up = False

    def redraw(self) -> None:
        board, (width, height) = self.board, self.app.size
        notice, box = self._notice(), self.query_one("#notice", Static)
        if box.content != notice or box.display != bool(notice):
            box.display = bool(notice)
            box.update(notice)
        legend = legend_lines(board, width - 2, self.palette)
        self.query_one("#legend", Label).put(Text("\n").join(legend))
        self.query_one("#legend").styles.height = len(legend)
        notice_lines = sum(math.ceil(cell_len(line) / (width - 2)) for line in notice.splitlines())
        self._lay_out(width, height - _ALWAYS_LINES - len(legend) - notice_lines)
        self._show_feed()
        scripted = any(row.run.execution.script for row in board.rows)
        self.set_title(
            ", ".join(dict.fromkeys(row.run.config.benchmark for row in board.rows)),
            self._state(),
            "only the replies are scripted" if scripted else "",
        )
        self.on_grid_moved()
        self._show_status()

    def _lay_out(self, width: int, lines: int) -> None:
        """Give the grid its lines first. If few are left, shrink the status, then hide the feed."""
        problems = [id for id in self.board.problems if not self.filter or self._fits(id)]
        wanted = self._grid.show(problems, width, lines - _STATUS_LINES)
        is_tight = wanted > lines - _STATUS_LINES
        self._grid.styles.height = max(min(wanted, lines - is_tight), 2)
        self.query_one("#status").display = not is_tight
        self.query_one("#brief").display = is_tight
        self.query_one("#below").display = lines - is_tight - wanted >= _LEAST_FEED_LINES

    def _fits(self, problem: str) -> bool:
        entry = self.board.problems[problem]
        cells = [row.cells[problem] for row in self.board.rows if problem in row.cells]
        verdicts = (verdict for cell in cells for verdict in cell.verdicts)
        return self.filter.fits(verdicts, problem, entry.title, entry.difficulty, *entry.categories)

    def _show_feed(self) -> None:
        def fits(event: Event) -> bool:
            entry = self.board.problems.get(event.problem)
            about = (entry.title, entry.difficulty, *entry.categories) if entry else ()
            return self.filter.fits([event.verdict], event.problem, *about)

        feed = self._feed
        events = list(filter(fits, self._events)) if self.filter else self._events
        feed.empty = "No recent verdict fits the filter." if self._events else "No verdict yet."
        if events != feed.items:
            keep_cursor = feed.has_focus and feed.current in events  # on the same event
            feed.show(events, events.index(feed.current) if keep_cursor and feed.current else None)

    def _state(self) -> Text:
        board, palette = self.board, self.palette
        statuses = [row.status for row in board.rows if row.owner]
        if not statuses:
            if board.behind:
                return Text("reading", palette.faint)
            return (
                Text("finished", palette.good) if board.done == board.samples else Text("stopped")
            )
        if all(status.stopping for status in statuses):
            return Text("stopping", palette.busy)
        if self._paused:
            return Text.assemble(("paused", palette.busy + BOLD), ": p continues")
        return Text("● live", palette.good + BOLD)

    @property
    def _paused(self) -> bool:
        return all(row.status.paused for row in self.board.rows if row.owner)

    def _notice(self) -> str:
        board = self.board
        troubles = {row.run.stopped or row.status.trouble: row.run.label for row in board.rows}
        lines = [
            one_line(f"{label}: {message}")[:300] for message, label in troubles.items() if message
        ][:2]
        lines += [
            one_line(runner.trouble) for runner in self.app.controller.live if runner.trouble
        ][:1]
        batches = [(row.run.label, batch) for row in board.rows for batch in row.batches]
        lines += [
            one_line(f"{label}, {describe(batch)}") for label, batch in batches[:_BATCH_LINES]
        ]
        if more := batches[_BATCH_LINES:]:
            lines.append(f"And {count(len(more), 'more batch', 'more batches')}.")
        agents = [one_line(row.run.label) for row in board.rows if row.run.config.agent]
        if 0 < len(agents) < len(board.rows):
            lines.append(
                f"Not like for like: only {', '.join(agents)} can run code before submitting."
            )
        lines += self._among_humans()
        if not board.behind and board.done == board.samples:
            lines += printable(self._closing_message).splitlines()
        elif not board.behind and not board.live:
            lines.append(f"{count(board.samples - board.done, 'sample')} to go. Press r to resume.")
        return "\n".join(lines)

    def _among_humans(self) -> list[str]:
        if not (humans := self.app.humans) or self.board.behind:
            return []
        entries, ranks = list(self.board.problems.values()), []
        for row in self.board.rows:
            earned = {problem: cell.standing for problem, cell in row.cells.items()}
            ranks.append(place(humans, row.run, entries, earned))
        places = ", ".join(f"{rank.run.label} {rank.places}" for rank in ranks)
        warnings = warnings_on(humans, ranks)
        more = f" {count(len(warnings), 'warning')}: press t." if warnings else ""
        return [one_line(f"Places among {count(len(humans.teams), 'team')}: {places}.{more}")]

    def _show_status(self) -> None:
        board, palette = self.board, self.palette
        statuses = [row.status for row in board.rows]
        going = board.live and not self._paused and board.done < board.samples
        eta = board.eta_s if going else None
        judging, queued = (
            sum(len(status.judging) + len(status.testing) for status in statuses),
            sum(status.queued for status in statuses),
        )
        in_flight = sum(len(status.asking) for status in statuses)
        in_flight += sum(batch.requests for row in board.rows for batch in row.batches)
        values = {
            "samples": f"{board.done:,}/{board.samples:,}",
            "in flight": f"{in_flight:,}",
            "judging": f"{judging}, {queued:,} queued",
            "tokens": abbreviate(sum(row.tokens for row in board.rows)),
            "ETA": "–" if eta is None else str(datetime.timedelta(seconds=round(eta))),
            "CPU, RAM": f"{self._load[0]:.0f}%, {self._load[1] / 2**30:.1f} GB",
        }
        lines = [
            Text.assemble((name, palette.faint), value.rjust(23 - len(name)))
            for name, value in values.items()
        ]
        progress = bar(board.done / max(board.samples, 1), 23, palette)
        self.query_one("#status", Label).put(Text("\n").join([progress, *lines]))
        names = list(values)[:-1] if board.live else ["samples", "tokens"]
        brief = (Text.assemble((f"{name} ", palette.faint), values[name]) for name in names)
        self.query_one("#brief", Label).put(Text("  ").join(brief))

    def _feed_line(self, event: Event, width: int) -> Text:
        palette, rows = self.palette, self.board.rows
        text = Text.assemble(
            (format_time(event.at) + " " if width > 60 else "", palette.faint),
            (f"{event.verdict:<{6 if width > 60 else 3}} ", palette.verdict(event.verdict) + BOLD),
        )
        if len(rows) > 1:
            names = min(max(len(row.run.label) for row in rows), width // 4)
            text.append(fit_label(self.board.label(event.run), names) + " ")
        several = any(row.run.target.samples > 1 for row in self.board.rows)
        sample = f"s{event.sample} " if several else ""
        text.append(one_line(f"{event.problem} {sample}#{event.attempt} "))
        text.append(one_line(event.detail), palette.faint)
        text.truncate(width, overflow="ellipsis")
        return text

    def on_grid_moved(self) -> None:
        row, problem, palette = self._grid.row, self._grid.problem, self.palette
        text = Text("No problem fits the filter.", palette.faint)
        if problem is not None:
            entry, cell = self.board.problems[problem], row.cells.get(problem)
            text = Text.assemble((problem_name(entry), BOLD))
            text.append(f" · {one_line(row.run.label)}")
            if cell:
                text.append(" · ").append_text(cell_detail(cell, palette))
            if humans := self.app.humans:
                task = match_tasks(humans, list(self.board.problems.values())).get(problem)
                solvers = task and f"{humans.solvers(task)} of {len(humans.teams)} teams solved it"
                text.append(f" · {solvers or 'not in the standings'}")
            text.append(
                one_line("".join(f" · {category}" for category in entry.categories)), palette.faint
            )
        self.query_one("#cursor", Label).put(text)

    def on_grid_chosen(self) -> None:
        if self._grid.problem in self._grid.row.cells:
            self.app.open_problem(self.run_at_cursor(), self._grid.problem)

    def on_listing_chosen(self, chosen: Listing.Chosen) -> None:
        event: Event = chosen.item
        self.app.open_problem(event.run, event.problem, event.sample, event.attempt)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "teams":
            return self.app.humans is not None
        return super().check_action(action, parameters)

    def action_board(self) -> None:
        self.app.open_study(self.runs())

    def action_teams(self) -> None:
        from upsolve.tui.screens.teams import Teams

        self.app.push_screen(Teams(self.runs()))

    def action_more(self) -> None:
        run, problem, controller = self.run_at_cursor(), self._grid.problem, self.app.controller
        if problem is not None:
            self.control(lambda: controller.more_attempts(run, problem))


def machine_load() -> tuple[float, int]:
    """The share of CPU time in use since the last call, in percent, and the bytes in use."""
    memory = psutil.virtual_memory()
    return psutil.cpu_percent(), memory.total - memory.available
