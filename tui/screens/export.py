"""Asks for a format and a file, and writes runs."""

import functools
import os
from collections.abc import Sequence

from upsolve.data.files import writable, write_file
from upsolve.data.text import count
from upsolve.engine import formats
from upsolve.engine.formats import tables
from upsolve.engine.formats.figure import write_plot
from upsolve.engine.formats.scoresheet import Scoresheet
from upsolve.tui.background import background
from upsolve.tui.notices import notify
from upsolve.tui.screens.base import View
from upsolve.tui.screens.dialogs import InputDialog, PickDialog

_REPORT, _LATEX, _PLOT = "report", "latex", "plot"
_FILES = {_REPORT: "report.html", _LATEX: "table.tex", _PLOT: "figure.pdf"}


def export(view: View, run_id: int, all_ids: Sequence[int]) -> None:
    app = view.app
    run, runs = app.store.runs.get(run_id), list(map(app.store.runs.get, all_ids))
    available = {spec.name: spec for spec in formats.formats_for(run)}

    def write(format: str, typed: str) -> str:
        from upsolve.engine.formats.report import write_report

        path = writable("The export", typed, app.store.path, *(each.data.location for each in runs))
        notes = []
        with app.store.another() as store:
            if format == _REPORT:
                write_report(store, runs, path)
            elif format == _LATEX:
                write_file(path, [Scoresheet(store, runs).text(_LATEX)])
            elif format == _PLOT:
                notes = write_plot(store, runs, path).notes
            else:
                chosen = runs if format in tables.WRITERS else [run]
                if left_out := formats.export_runs(store, chosen, format, path)[1]:
                    notes = [f"It lacks {count(left_out, 'sample')} with a fault or no verdict."]
        return " ".join([f"Wrote {path.absolute()}.", *notes])

    def ask_for_file(format: str | None, taken: str = "") -> None:
        if format:
            question = f"{taken} exists. Enter replaces it." if taken else "Enter writes this file."
            stem = "runs" if format in tables.WRITERS and len(runs) > 1 else f"run-{run.id}"
            usual = _FILES.get(format) or stem + available[format].suffix
            answered = functools.partial(write_unless_taken, format, taken)
            app.push_screen(InputDialog(f"Export as {format}", question, taken or usual), answered)

    def write_unless_taken(format: str, allowed: str, typed: str | None) -> None:
        if typed and typed != allowed and os.path.lexists(os.path.expanduser(typed)):
            ask_for_file(format, typed)
        elif typed:
            background(app, lambda: write(format, typed), lambda message: notify(app, message))

    these = count(len(runs), "run")
    choices = {
        name: spec.title
        if name in tables.WRITERS or len(runs) == 1
        else f"run {run.id} alone: {spec.title}"
        for name, spec in available.items()
    }
    choices[_LATEX], choices[_PLOT] = "a table of scores for a paper", "a figure for a paper"
    choices[_REPORT] = f"one HTML page on {these}, with charts and code"
    title = f"Export {these}" if len(runs) > 1 else f"Export run {run.id} ({run.label})"
    app.push_screen(PickDialog(title, choices), ask_for_file)
