"""Progress without the app: a bar on a terminal, plain lines in a log."""

import contextlib
import datetime
import logging
import math
import sys
import time
from collections.abc import Callable, Iterator

from upsolve.cli.output import say
from upsolve.data.runs import Event
from upsolve.data.text import count, one_line
from upsolve.engine.runner.runner import Runner
from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import StoreError

_REFRESH_S = 0.25
_FIRST_SUM_UP_S, _SUM_UP_EVERY_S = 10, 30
_MOST_LINES = 1000  # in one refresh


class _Doings(logging.Handler):
    """Passes on what the engine says it is doing, at most once in a while."""

    def __init__(self, show: Callable[[str], None], every_s: float) -> None:
        super().__init__()
        self._show, self._every_s, self._shown = show, every_s, -every_s

    def emit(self, record: logging.LogRecord) -> None:
        if time.monotonic() - self._shown >= self._every_s:
            self._shown = time.monotonic()
            self._show(one_line(record.getMessage()))


@contextlib.contextmanager
def preparing(first: str = "Reading the problems and trying the judge") -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        doings = _Doings(say, every_s=10)
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            status = stack.enter_context(Console(stderr=True).status(first))
            doings = _Doings(lambda doing: status.update(Text(doing)), every_s=0)
        log = logging.getLogger("upsolve")
        log.setLevel(logging.INFO)
        log.addHandler(doings)
        stack.callback(log.removeHandler, doings)
        yield


def follow(board: Scoreboard, runner: Runner | None = None) -> None:
    """Show progress until the session ends or, without one, until no run has an owner."""
    for active in runner.active_runs if runner else ():
        problems, config = count(len(active.scope.problems), "problem"), active.benchmark.config
        label = one_line(board.label(active.run.id))
        say(f"Run {active.run.id}: {label} on {problems} of {config.benchmark}.")
    if any(row.run.execution.script for row in board.rows):
        say("The replies are scripted. Every verdict comes from the real judge.")
    told: set[str] = set()
    trouble = ""
    # A log needs the standings only now and then, and reading them is most of what it would cost.
    display, within_s = (_bar, _REFRESH_S / 5) if sys.stderr.isatty() else (_log, 0)
    with display(board) as show, board.store.waiting_for_locks(_REFRESH_S):
        while True:
            if runner:
                ended = runner.wait(_REFRESH_S)
            else:
                time.sleep(_REFRESH_S)
                ended = False
            with contextlib.suppress(StoreError):  # it is locked for now, and the run goes on
                show(board.refresh(_MOST_LINES, within_s))
                ended = ended or not (runner or board.live)
            if ended:
                return
            if runner and runner.trouble != trouble and not runner.wait(0):
                trouble = runner.trouble
                say(trouble or "The database can be written again.")
            for row in board.rows:
                if (failure := row.status.trouble) and failure[:20] not in told:
                    told.add(failure[:20])  # the rest may differ each time
                    say(f"Trying again after: {failure} (run {row.run.id})")
            waits = runner and runner.stopping and not runner.aborting and runner.in_flight
            if waits and "stopping" not in told:
                told.add("stopping")
                waiting = count(waits, "reply", "replies")
                say(f"Stopping: waiting for {waiting} in flight. Ctrl-C again drops them.")


@contextlib.contextmanager
def _log(board: Scoreboard) -> Iterator[Callable[[list[Event]], None]]:
    sum_up_at = time.monotonic() + _FIRST_SUM_UP_S

    def show(events: list[Event]) -> None:
        nonlocal sum_up_at
        if events:
            say("\n".join(_line(board, event) for event in events))
        if time.monotonic() > sum_up_at:
            sum_up_at = time.monotonic() + _SUM_UP_EVERY_S
            board.catch_up(math.inf)
            say(
                f"{time.strftime('%H:%M:%S')} {board.done}/{board.samples} samples, {_state(board)}"
            )

    yield show


@contextlib.contextmanager
def _bar(board: Scoreboard) -> Iterator[Callable[[list[Event]], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = BarColumn(24), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as progress:
        task = progress.add_task("", total=None)

        def show(_: list[Event]) -> None:
            board.catch_up(0 if board.live else math.inf)
            progress.update(task, total=board.samples, completed=board.done)
            with contextlib.suppress(OSError):
                progress.update(task, description=_state(board), refresh=True)

        yield show


def _state(board: Scoreboard) -> str:
    eta = "" if board.eta_s is None else f"ETA {datetime.timedelta(seconds=round(board.eta_s))}, "
    asking = sum(len(row.status.asking) for row in board.rows)
    judging = sum(len(row.status.judging) + row.status.queued for row in board.rows)
    solved = sum(row.solved for row in board.rows)
    failing = " (retrying)" * any(row.status.trouble for row in board.rows)
    return f"{eta}{solved} solved, {asking} asking{failing}, {judging} judging"


def _line(board: Scoreboard, event: Event) -> str:
    clock = time.strftime("%H:%M:%S", time.localtime(event.at))
    where = (
        f"{board.label(event.run)} {event.problem} sample {event.sample} attempt {event.attempt}"
    )
    return one_line(f"{clock} {where}: {event.verdict} {event.detail}")
