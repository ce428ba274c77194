"""The boxes of the form, and the keys that move between them."""

import glob
import os
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.suggester import Suggester
from textual.widgets import Input, Select

from upsolve.tui.form import Field


class Choice(Select[str], inherit_bindings=False):
    """A drop-down list that leaves the up and down keys to the form."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,space", "show_overlay", "Choose"),
        Binding("left", "cycle(-1)", show=False),
        Binding("right", "cycle(1)", show=False),
    ]

    def __init__(self, field: Field, value: str) -> None:
        self._choices = field.choices
        options = [(choice, choice) for choice in field.choices]
        super().__init__(options, allow_blank=False, value=value, compact=True, id=field.name)

    def action_cycle(self, by: int) -> None:
        self.value = self._choices[(self._choices.index(str(self.value)) + by) % len(self._choices)]


class Fields(VerticalScroll, can_focus=False):
    # With priority the focus moves at once, so keys that are typed ahead reach the right field.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,shift+tab", "move(-1)", "Field above", show=False, priority=True),
        Binding("down,tab", "move(1)", "Field below", show=False, priority=True),
        Binding("enter", "enter", show=False, priority=True),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "enter":
            return isinstance(self.screen.focused, Input)
        return not any(choice.expanded for choice in self.query(Choice))

    def action_move(self, by: int) -> None:
        self.screen.focus_next() if by > 0 else self.screen.focus_previous()

    def action_enter(self) -> None:
        self.action_move(1)


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        typed = os.path.expanduser(value)
        found = min(glob.iglob(glob.escape(typed) + "*"), default="")
        return value + found[len(typed) :] if found.isprintable() and found else None


def editor_for(field: Field, value: str) -> Input | Choice:
    if field.choices:
        return Choice(field, value or field.choices[0])
    editor = Input(
        value,
        placeholder=field.hint,
        id=field.name,
        password=field.name == "api_key",
        suggester=PathSuggester() if field.name == "data" else None,
        compact=True,
    )
    editor.cursor_blink = False
    return editor
