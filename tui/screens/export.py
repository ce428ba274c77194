"""Asks for a format and a file, and writes a run."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from upsolve.data.text import count
from upsolve.engine import formats
from upsolve.store import Store
from upsolve.tui.background import background
from upsolve.tui.notices import notify
from upsolve.tui.screens.base import View
from upsolve.tui.screens.dialogs import InputDialog, PickDialog

_REPORT = "report"


def export(view: View, run_id: int, report_runs: Sequence[int]) -> None:
    app = view.app
    run = app.store.runs.get(run_id)
    available = {spec.name: spec for spec in formats.formats_for(run)}

    def write(format: str, typed: str) -> str:
        from upsolve.engine.formats.report import write_report

        path, left_out = Path(typed).expanduser(), 0
        with Store(app.store.path) as store:
            if format == _REPORT:
                write_report(store, [store.runs.get(id) for id in report_runs], path)
            else:
                left_out = formats.export(store, run, format, path)
        rest = f" The format cannot hold {count(left_out, 'sample')}." if left_out else ""
        return f"Wrote {path.absolute()}.{rest}"

    def ask_for_file(format: str | None, taken: str = "") -> None:
        if format:
            question = f"{taken} exists. Enter replaces it." if taken else "Enter writes this file."
            usual = (
                "report.html" if format == _REPORT else f"run-{run.id}{available[format].suffix}"
            )
            answered = functools.partial(write_unless_taken, format, taken)
            app.push_screen(InputDialog(f"Export as {format}", question, taken or usual), answered)

    def write_unless_taken(format: str, allowed: str, typed: str | None) -> None:
        if typed and typed != allowed and os.path.lexists(os.path.expanduser(typed)):
            ask_for_file(format, typed)
        elif typed:
            background(app, lambda: write(format, typed), lambda message: notify(app, message))

    choices = {name: spec.title for name, spec in available.items()}
    choices[_REPORT] = f"one HTML page on {count(len(report_runs), 'run')}, with charts and code"
    app.push_screen(PickDialog(f"Export run {run.id} ({run.label})", choices), ask_for_file)
