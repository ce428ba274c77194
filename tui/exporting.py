"""Asks for a format and a file, and writes a run."""

import functools
import os
from pathlib import Path

from upsolve.data.text import count
from upsolve.engine import exchange
from upsolve.store import Store
from upsolve.tui.dialogs import Ask, Pick
from upsolve.tui.view import View, background, tell


def export(view: View, run_id: int) -> None:
    app = view.app
    run = app.store.runs.get(run_id)
    formats = {it.name: it for it in exchange.formats_for(run)}

    def write(format: str, typed: str) -> str:
        path = Path(typed).expanduser()
        with Store(app.store.path) as store:
            left_out = exchange.export(store, run, format, path)
        rest = f" The format cannot hold {count(left_out, 'sample')}." * bool(left_out)
        return f"Wrote {path.absolute()}.{rest}"

    def ask_for_file(format: str | None, taken: str = "") -> None:
        if format:
            question = f"{taken} exists. Enter replaces it." if taken else "To which file?"
            usual = taken or f"run-{run.id}{formats[format].suffix}"
            answered = functools.partial(write_unless_taken, format, taken)
            app.push_screen(Ask(f"Export as {format}", question, usual), answered)

    def write_unless_taken(format: str, allowed: str, typed: str | None) -> None:
        if typed and typed != allowed and os.path.lexists(os.path.expanduser(typed)):
            ask_for_file(format, typed)
        elif typed:
            background(app, lambda: write(format, typed), lambda said: tell(app, said))

    choices = {name: it.title for name, it in formats.items()}
    app.push_screen(Pick(f"Export run {run.id} ({run.label})", choices), ask_for_file)
