"""The form for a new run."""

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
from upsolve.tui.drawing.page import Page
from upsolve.tui.form import FIELDS, Form
from upsolve.tui.notices import tell
from upsolve.tui.screens.base import View
from upsolve.tui.widgets.fields import Fields, editor_for
from upsolve.tui.widgets.label import Label
from upsolve.tui.widgets.scrolling import Pager

_SETTLE_S = 0.15


class Findings(NamedTuple):
    command: str = ""
    prompt: str = ""
    fault: str = ""
    estimate: str = ""


class NewRun(View):
    AUTO_FOCUS = "#benchmark"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "start", "Start", priority=True, tooltip="Start the run, and watch it."),
        Binding("ctrl+r", "estimate", "Estimate", priority=True, tooltip="Requests and cost."),
        Binding("ctrl+y", "copy", "Copy command", priority=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._findings = Findings()
        self._timer: Timer | None = None
        self._checks = 0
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
        return {str(it.id): str(it.value) for it in editors if isinstance(it, Input | Select)}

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
        self._timer = self.set_timer(_SETTLE_S, self._check)

    def _check(self) -> None:
        self._checks = check = self._checks + 1
        form, with_db = self._form(), self.app.store.path != database_path()
        folders = not self.query_one("#data").has_focus  # half a path may name a huge folder

        def look() -> Findings:
            found = Findings()
            try:
                found = found._replace(command=form.command_line(with_db=with_db))
                found = found._replace(prompt=form.first_prompt(folders=folders))
                form.check()
            except (UpsolveError, OSError) as error:
                return found._replace(fault=str(error))
            return found

        def show(findings: Findings) -> None:
            if check == self._checks:
                self._findings = findings
                self.redraw()

        background(self, look, show)

    def on_descendant_focus(self) -> None:
        hint = ""
        for field in FIELDS:
            row = self.query_one(f"#{field.name}-row")
            row.query_one(".name").set_class(row.has_focus_within, "-current")
            if row.has_focus_within and field.choices and field.hint:  # others have a placeholder
                hint = f"{field.label}: {field.hint}"
        self.query_one(Pager).border_title = Text(hint)

    def redraw(self) -> None:
        self.entitle("New run")
        self.query_one(Pager).show(self._write)
        said = Text("✓ Ready. Ctrl-S starts." * bool(self._findings.command), self.ink.good)
        if self._starting:
            said = Text("… Reading the problems and trying the judge.", self.ink.busy)
        elif self._findings.fault:
            said = Text(f"✗ {one_line(self._findings.fault)}", self.ink.bad)
        self.query_one("#check", Label).put(said)

    def _write(self, width: int) -> list[Text]:
        page = Page(self.ink, width - 1)
        page.section("Command", self._findings.command)
        page.section("Estimate", self._findings.estimate)
        page.heading("First prompt")
        if self._findings.prompt:
            page.text(self._findings.prompt)
        else:
            page.note("It shows here once Data names a file. Ctrl-R fetches published data.")
        return page.lines

    def action_estimate(self) -> None:
        def show(made: tuple[str, str]) -> None:
            if check == self._checks:
                self._findings = self._findings._replace(prompt=made[0], estimate=made[1])
                self.redraw()

        check = self._checks
        tell(self, "Reading the problems. Nothing is sent to a model.")
        background(self, self._form().estimate, show)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._findings.command)
        tell(self, "Copied the command.")

    def action_start(self) -> None:
        def failed(error: Exception) -> None:
            self._starting, self._findings = False, self._findings._replace(fault=str(error))
            self.redraw()

        if not self._starting:
            form, controller = self._form(), self.app.controller
            self._starting = True
            self._checks += 1
            self.redraw()
            background(
                self,
                lambda: controller.launch(form.start, form.options().command.api_key),
                self.app.open_runner,
                failed,
            )
