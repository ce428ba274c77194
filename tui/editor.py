"""Hands the terminal to the user's editor for a while."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from textual.app import App

from upsolve.data.errors import UpsolveError
from upsolve.data.text import read_text


def edit(app: App[None], text: str, name: str) -> str:
    command = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    if not command or not shutil.which(command[0]):
        raise UpsolveError(f"There is no editor called {shlex.join(command)}.", "Set $EDITOR.")
    with tempfile.TemporaryDirectory(prefix="upsolve-") as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8")
        before = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the editor's now
        try:
            with contextlib.nullcontext() if app.is_headless else app.suspend():
                status = subprocess.call([*command, path])
        finally:
            signal.signal(signal.SIGINT, before)
        if status:
            raise UpsolveError(f"The editor ended with status {status}, so nothing was judged.")
        return read_text(path)
