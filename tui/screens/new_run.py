"""The form for a new run."""

import threading
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.timer import Timer
from textual.widgets import Input, Select, Static

from upsolve.data.errors import UpsolveError
from upsolve.data.text import one_line
from upsolve.store import database_path
from upsolve.tui.background import background
from upsolve.tui.drawing.colours import BOLD
from upsolve.tui.drawing.page import Page
from upsolve.tui.form import FIELDS, Form
from upsolve.tui.notices import notify
from upsolve.tui.screens.base import View
from upsolve.tui.widgets.fields import Fields, editor_for
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Pager

_DEBOUNCE_S = 0.15


class FormCheck(NamedTuple):
    command: str = ""
    prompt: str = ""
    error: str = ""
    estimate: str = ""
    download: str = ""
    is_ready: bool = False


class NewRun(View):
    AUTO_FOCUS = "#benchmark"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "Start", priority=True, tooltip="Start the run, and watch it."),
        Binding("ctrl+r", "estimate", "Estimate", priority=True, tooltip="Requests and cost."),
        Binding("ctrl+y", "copy", "Copy command", priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._checked = FormCheck()
        self._timer: Timer | None = None
        self._checks = 0
        self._reading = threading.Lock()
        self._starting = False

    def body(self) -> ComposeResult:
        with Container(id="form"):
            with Fields(id="fields"):
                for field in FIELDS:
                    name = Static(field.label, classes="name")
                    editor = editor_for(field, self.app.last_form.get(field.name, ""))
                    yield Horizontal(name, editor, classes="field", id=f"{field.name}-row")
            yield Pager(id="preview")
        yield Label(id="check")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "filter"

    def _values(self) -> dict[str, str]:
        editors = (self.query_one(f"#{field.name}") for field in FIELDS)
        return {
            str(editor.id): str(editor.value)
            for editor in editors
            if isinstance(editor, Input | Select)
        }

    def _form(self) -> Form:
        return Form(self._values(), self.app.store.path)

    @on(Input.Changed)
    @on(Input.Blurred, "#data")
    @on(Select.Changed)
    def _edited(self) -> None:
        # Not the key: in the next form it could go, unnoticed, to another server.
        self.app.last_form = self._values() | {"api_key": ""}
        form = self._form()
        for field in FIELDS:
            self.query_one(f"#{field.name}-row").display = form.asks_for(field)
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(_DEBOUNCE_S, self._check)

    def _check(self) -> None:
        self._checks = check = self._checks + 1
        form, with_db = self._form(), self.app.store.path != database_path()
        folders = not self.query_one("#data").has_focus  # half a path may name a huge folder

        def run_check() -> FormCheck:
            found = FormCheck()
            try:
                found = found._replace(command=form.command_line(with_db=with_db))
                found = found._replace(download=form.download_notice())
                found = found._replace(prompt=form.first_prompt(folders=folders))
                if form.lacks_model():
                    return found
                form.check()
                found = found._replace(is_ready=True)
                if folders and form.has_cost() and form.is_downloaded():
                    self.app.call_later(show, found)  # the estimate reads all the data
                    with self._reading:
                        if check == self._checks:
                            found = found._replace(estimate=form.estimate()[1])
            except (UpsolveError, OSError) as error:
                return found._replace(error=str(error))
            return found

        def show(checked: FormCheck) -> None:
            if check == self._checks:
                self._checked = checked
                self.redraw()

        background(self, run_check, show)

    def on_descendant_focus(self) -> None:
        hint = ""
        for field in FIELDS:
            row = self.query_one(f"#{field.name}-row")
            row.query_one(".name").set_class(row.has_focus_within, "-current")
            if row.has_focus_within and field.choices and field.hint:  # others have a placeholder
                hint = f"{field.label}: {field.hint}"
        self.query_one(Pager).border_title = Text(hint)

    def redraw(self) -> None:
        self.set_title("New run")
        self.query_one(Pager).show(self._page_lines)
        status = Text("Name a model to begin." if self._checked.command else "", self.palette.faint)
        if self._checked.is_ready:
            status = Text("✓ Ready. Ctrl-S starts.", self.palette.good)
        if self._starting:
            status = Text("… Reading the problems and trying the judge.", self.palette.busy)
        elif self._checked.error:
            status = Text(f"✗ {one_line(self._checked.error)}", self.palette.bad)
        self.query_one("#check", Label).put(status)

    def _page_lines(self, width: int) -> list[Text]:
        page = Page(self.palette, width - 1)
        if self._checked.estimate:
            page.text(self._checked.estimate, BOLD)
        if self._checked.command:
            page.text(f"$ {self._checked.command}", self.palette.accent)
        page.section("Download", self._checked.download)
        page.heading("First prompt")
        if self._checked.prompt:
            page.text(self._checked.prompt)
        else:
            page.note("It shows here once Data names a file. Ctrl-R fetches published data.")
        return page.lines

    def action_estimate(self) -> None:
        def show(estimate: tuple[str, str]) -> None:
            if check == self._checks:
                self._checked = self._checked._replace(
                    prompt=estimate[0], estimate=estimate[1], download=""
                )
                self.redraw()

        check = self._checks
        notify(self, "Reading the problems, to show the cost. Nothing is sent to a model.")
        background(self, self._form().estimate, show)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._checked.command)
        notify(self, "Copied the command.")

    def action_start(self) -> None:
        def failed(error: Exception) -> None:
            self._starting, self._checked = False, self._checked._replace(error=str(error))
            self.redraw()

        form, controller = self._form(), self.app.controller
        if self._checked.is_ready and form.has_cost() and not form.is_downloaded():
            self.action_estimate()  # the cost shows before anything is bought
        elif not self._starting:
            self._starting = True
            self._checks += 1
            self.redraw()
            background(
                self,
                lambda: controller.launch(form.start, form.options().command.api_key),
                self.app.open_runner,
                failed,
            )
