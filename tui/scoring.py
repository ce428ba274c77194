"""Keeps the scorecards of a screen's runs up to date, in a thread."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from upsolve.data.runs import Run
from upsolve.store import Store
from upsolve.tui.notices import notify_error
from upsolve.tui.screens.base import View

if TYPE_CHECKING:
    from upsolve.engine.scores import Scorecard

_PAUSE = 10  # times as long as scoring took, before live runs are scored again


class Scorecards:
    def __init__(self, view: View) -> None:
        self.cards: dict[int, Scorecard] = {}
        self._view = view
        self._scored: dict[int, tuple[Run, int]] = {}  # the run and its last change, when scored
        self._outdated, self._has_news, self._next_at = True, False, 0.0

    def tick(self, runs: Sequence[Run], changed: bool) -> bool:
        """Score what has changed, in this order. Returns whether there are new cards."""
        self._outdated |= changed
        if self._outdated and runs and time.monotonic() > self._next_at:
            self._outdated, self._next_at = False, float("inf")
            self._view.call_after_refresh(
                self._view.with_store,
                lambda store: self._score(store, runs),
                self._done,
                self._failed,
            )
        has_news, self._has_news = self._has_news, False
        return has_news

    def _score(self, store: Store, runs: Sequence[Run]) -> float:
        """Score the runs that have changed, and return the CPU seconds that it took."""
        from upsolve.engine.scores import scorecard

        began = time.thread_time()
        for run in runs:
            if self._scored.get(run.id) != (state := (run, store.samples.last_change(run.id))):
                self.cards[run.id] = scorecard(store, run, full=False)
                self._scored[run.id], self._has_news = state, True
        return time.thread_time() - began

    def _done(self, took_s: float) -> None:
        is_live = bool(self._view.app.store.owners.live())
        self._next_at = time.monotonic() + _PAUSE * took_s * is_live

    def _failed(self, error: Exception) -> None:
        notify_error(self._view, error)
        self._next_at = time.monotonic() + 30
