"""Progress without the app: a bar on a terminal, plain lines in a log."""

import contextlib
import datetime
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator

from upsolve.cli.output import say
from upsolve.data.batches import Batch
from upsolve.data.runs import Event
from upsolve.data.text import count, one_line
from upsolve.engine.runner.runner import Runner
from upsolve.engine.views import batches
from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import StoreError

_REFRESH_S = 0.25
_FIRST_SUMMARY_S, _SUMMARY_EVERY_S = 10, 30
_MAX_LINES = 1000  # in one refresh


class _StatusHandler(logging.Handler):
    """Shows the engine's log messages as status, at most every `every_s`, and every warning."""

    def __init__(self, show: Callable[[str], None], every_s: float) -> None:
        super().__init__()
        self._show, self._every_s, self._shown_at = show, every_s, -every_s

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            say(one_line(record.getMessage()))
        elif time.monotonic() - self._shown_at >= self._every_s:
            self._shown_at = time.monotonic()
            self._show(one_line(record.getMessage()))


@contextlib.contextmanager
def preparing(first: str = "Reading the problems and trying the judge") -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        handler = _StatusHandler(say, every_s=10)
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            status = stack.enter_context(Console(stderr=True).status(first))
            handler = _StatusHandler(lambda message: status.update(Text(message)), every_s=0)
        log = logging.getLogger("upsolve")
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        stack.callback(log.removeHandler, handler)
        yield


def follow(scoreboard: Scoreboard, runner: Runner | None = None) -> None:
    """Show progress until the runner ends or, without one, until no run has an owner."""
    for active in runner.active_runs if runner else ():
        problems, config = count(len(active.scope.problems), "problem"), active.benchmark.config
        label = one_line(scoreboard.label(active.run.id))
        say(f"Run {active.run.id}: {label} on {problems} of {config.benchmark}.")
    if any(row.run.execution.script for row in scoreboard.rows):
        say("The replies are scripted. Every verdict comes from the real judge.")
    reported: set[str] = set()
    batch_states: dict[str, str] = {}
    store_error = ""
    # A log needs the standings only now and then, and they are the costly part to read.
    display, within_s = (_bar, _REFRESH_S / 5) if sys.stderr.isatty() else (_log, 0)
    with display(scoreboard) as show, scoreboard.store.waiting_for_locks(_REFRESH_S):
        while True:
            if runner:
                ended = runner.wait(_REFRESH_S)
            else:
                time.sleep(_REFRESH_S)
                ended = False
            with contextlib.suppress(StoreError):  # it is locked for now, and the run goes on
                show(scoreboard.refresh(_MAX_LINES, within_s))
                ended = ended or not (runner or scoreboard.live)
            if ended:
                return
            if runner and runner.trouble != store_error and not runner.wait(0):
                store_error = runner.trouble
                say(store_error or "The database can be written again.")
            for row in scoreboard.rows:
                for batch in row.batches:
                    if batch_states.get(batch.token) != batch.state:
                        batch_states[batch.token] = batch.state
                        say(_batch_line(batch))
                if (failure := row.status.trouble) and failure[:20] not in reported:
                    reported.add(failure[:20])  # the rest may differ each time
                    say(f"Trying again after: {failure} (run {row.run.id})")
            waits = runner and runner.stopping and not runner.aborting and runner.in_flight
            if waits and "stopping" not in reported:
                reported.add("stopping")
                waiting = count(waits, "reply", "replies")
                say(f"Stopping: waiting for {waiting} in flight. Ctrl-C again drops them.")


@contextlib.contextmanager
def _log(scoreboard: Scoreboard) -> Iterator[Callable[[list[Event]], None]]:
    summary_at = time.monotonic() + _FIRST_SUMMARY_S

    def show(events: list[Event]) -> None:
        nonlocal summary_at
        if events:
            say("\n".join(_line(scoreboard, event) for event in events))
        if time.monotonic() > summary_at:
            summary_at = time.monotonic() + _SUMMARY_EVERY_S
            scoreboard.catch_up(math.inf)
            done = f"{scoreboard.done}/{scoreboard.samples} samples"
            say(f"{time.strftime('%H:%M:%S')} {done}, {_state(scoreboard)}")
            for batch in (batch for row in scoreboard.rows for batch in row.batches):
                say(_batch_line(batch))

    yield show


@contextlib.contextmanager
def _bar(scoreboard: Scoreboard) -> Iterator[Callable[[list[Event]], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = BarColumn(24), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as progress:
        task = progress.add_task("", total=None)

        def show(_: list[Event]) -> None:
            scoreboard.catch_up(0 if scoreboard.live else math.inf)
            progress.update(task, total=scoreboard.samples, completed=scoreboard.done)
            with contextlib.suppress(OSError):
                progress.update(task, description=_state(scoreboard), refresh=True)

        yield show


def _state(scoreboard: Scoreboard) -> str:
    eta = (
        ""
        if scoreboard.eta_s is None
        else f"ETA {datetime.timedelta(seconds=round(scoreboard.eta_s))}, "
    )
    asking = sum(len(row.status.asking) for row in scoreboard.rows)
    judging = sum(len(row.status.judging) + row.status.queued for row in scoreboard.rows)
    solved = sum(row.solved for row in scoreboard.rows)
    failing = " (retrying)" if any(row.status.trouble for row in scoreboard.rows) else ""
    if open_batches := [batch for row in scoreboard.rows for batch in row.batches]:
        states = (f"{batches.state_of(batch)}, {batches.age_of(batch)}" for batch in open_batches)
        waiting = f"{count(len(open_batches), 'batch', 'batches')} ({'; '.join(states)})"
        return f"{solved} solved, {waiting}{failing}, {judging} judging"
    return f"{eta}{solved} solved, {asking} asking{failing}, {judging} judging"


def _batch_line(batch: Batch) -> str:
    return f"{time.strftime('%H:%M:%S')} Run {batch.run}, {batches.describe(batch)}"


def _line(scoreboard: Scoreboard, event: Event) -> str:
    clock = time.strftime("%H:%M:%S", time.localtime(event.at))
    label = scoreboard.label(event.run)
    where = f"{label} {event.problem} sample {event.sample} attempt {event.attempt}"
    return one_line(f"{clock} {where}: {event.verdict} {event.detail}")
