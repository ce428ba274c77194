"""Slow work in a thread, with its result handed back to the screen."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable
from typing import TypeVar

from textual.dom import DOMNode

from upsolve.tui.notices import notify_error, notify_on_error

T = TypeVar("T")


def background(
    node: DOMNode,
    work: Callable[[], T],
    done: Callable[[T], object],
    failed: Callable[[Exception], object] | None = None,
) -> None:
    """Run `work` in a daemon thread, which unlike Textual's workers never holds up quitting."""
    app = node.app

    def deliver(finish: Callable[[], object]) -> None:
        with notify_on_error(app):
            if node.is_attached:
                finish()

    def run() -> None:
        finish: Callable[[], object]
        try:
            finish = functools.partial(done, work())
        except Exception as error:
            finish = functools.partial(failed or functools.partial(notify_error, app), error)
        with contextlib.suppress(RuntimeError):  # the app has gone
            app.call_later(deliver, finish)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
