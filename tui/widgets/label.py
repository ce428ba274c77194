"""A label that is cheap to update."""

from rich.text import Text
from textual.widgets import Static


class Label(Static):
    """A text of fixed size, so that a change costs no layout."""

    def put(self, text: Text) -> None:
        if text != self.content:
            self.update(text, layout=False)
