"""Each attempt at one problem: its code, its verdict and the feedback that was sent."""

from collections.abc import Iterator
from typing import ClassVar

from rich.syntax import Syntax
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from upsolve.data.runs import Run, Sample
from upsolve.data.text import clip, one_line, printable
from upsolve.engine import reports
from upsolve.store import Store
from upsolve.tui.marks import verdict_style


class AttemptsScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "app.pop_screen", "Back")]

    def __init__(self, store: Store, run: Run, problem: str) -> None:
        super().__init__()
        self._store, self._run, self._problem = store, run, problem

    def compose(self) -> ComposeResult:
        yield Static(one_line(f"{self._run.label} · {self._problem}"), id="status", markup=False)
        with VerticalScroll():
            for sample in self._store.samples.of_problem(self._run.id, self._problem):
                yield from self._sample(sample)
        yield Footer()

    def _sample(self, sample: Sample) -> Iterator[Static]:
        attempts = self._store.attempts.of_sample(sample.id)
        if sample.fault or not attempts:
            reason = self._store.attempts.fault_reason(sample) or "No reply yet."
            yield Static(printable(reason), markup=False)
        for attempt in attempts:
            result = attempt.judgement.result if attempt.judgement else None
            said = one_line(f"{result.verdict} {result.summary}") if result else "not judged yet"
            title = f"Sample {sample.number}, attempt {attempt.number}: {said}"
            yield Static(Text(title, verdict_style(result.verdict if result else None)), classes="attempt")
            for heading, text in reports.sections(attempts, attempt):
                yield Static(heading, classes="heading", markup=False)
                shown = printable(clip(text, 20_000)).rstrip()
                if heading == "Code" and attempt.judgement:
                    yield Static(Syntax(shown, attempt.judgement.language, line_numbers=True))
                else:
                    yield Static(shown, markup=False)
