"""The app's notifications. An error becomes a notice, and runs go on."""

import contextlib
import logging
from collections.abc import Iterator

from textual.app import App
from textual.dom import DOMNode

from upsolve.data.errors import UpsolveError
from upsolve.data.text import clip, printable


class WarningNotifier(logging.Handler):
    """Shows the warnings that a command would print."""

    def __init__(self, app: App[None]) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(clip(record.getMessage(), 300))
        self._app.notify(message, severity="warning", timeout=20, markup=False)


def notify(node: DOMNode, message: str) -> None:
    if message:
        node.app.notify(printable(clip(message, 300)), markup=False)


def notify_error(node: DOMNode, error: Exception) -> None:
    message = printable(clip(str(error), 300))
    if isinstance(error, UpsolveError | OSError):
        node.app.notify(message, severity="warning", timeout=8, markup=False)
    else:
        title = f"{type(error).__name__}; runs are not affected"
        node.app.notify(message, title=title, severity="error", timeout=8, markup=False)


@contextlib.contextmanager
def notify_on_error(node: DOMNode) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        notify_error(node, error)
