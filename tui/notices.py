"""What the app tells the user in passing. An error becomes a notice, and runs go on."""

import contextlib
from collections.abc import Iterator

from textual.dom import DOMNode

from upsolve.data.errors import UpsolveError
from upsolve.data.text import clip, printable


def tell(node: DOMNode, message: str) -> None:
    if message:
        node.app.notify(printable(clip(message, 300)), markup=False)


def complain(node: DOMNode, error: Exception) -> None:
    said = printable(clip(str(error), 300))
    if isinstance(error, UpsolveError | OSError):
        node.app.notify(said, severity="warning", timeout=8, markup=False)
    else:
        title = f"{type(error).__name__}; runs are not affected"
        node.app.notify(said, title=title, severity="error", timeout=8, markup=False)


@contextlib.contextmanager
def noticing(node: DOMNode) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        complain(node, error)
