"""Slow work in a thread, with its result handed back to the screen."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable
from typing import TypeVar

from textual.dom import DOMNode

from upsolve.tui.notices import complain, noticing

T = TypeVar("T")


def background(
    node: DOMNode,
    work: Callable[[], T],
    done: Callable[[T], object],
    failed: Callable[[Exception], object] | None = None,
) -> None:
    """Unlike one of Textual's thread workers, this never holds up quitting."""
    app = node.app

    def deliver(finish: Callable[[], object]) -> None:
        with noticing(app):
            if node.is_attached:
                finish()

    def run() -> None:
        finish: Callable[[], object]
        try:
            finish = functools.partial(done, work())
        except Exception as error:
            finish = functools.partial(failed or functools.partial(complain, app), error)
        with contextlib.suppress(RuntimeError):  # the app has gone
            app.call_later(deliver, finish)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
