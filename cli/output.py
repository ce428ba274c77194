"""Command output: results go to standard output, and messages to standard error."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upsolve.data.errors import UpsolveError
from upsolve.data.text import printable


def say(message: str) -> None:
    with contextlib.suppress(OSError):  # a closed terminal must not end a run
        print(printable(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


@dataclass(frozen=True, slots=True)
class Output:
    headless: bool
    as_json: bool
    results: Path | None

    @classmethod
    def take(cls, given: dict[str, Any]) -> "Output":
        """Remove the output options from a command's, and check them before any work is done."""
        as_json, results = given.pop("as_json"), given.pop("results", None)
        terminal = all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr) if stream)
        screen = terminal and os.environ.get("TERM") != "dumb" and not as_json
        if results:
            from upsolve.store import database_path

            sources = database_path(given.get("db")), given.get("data"), given.get("answers")
            results = writable("--results", results, *sources)
        return cls(given.pop("headless", None) or not screen, as_json, results)

    def write_results(self, lines: Iterable[dict[str, Any]]) -> None:
        if self.results:
            from upsolve.data.files import write_file

            write_file(self.results, (json.dumps(line) + "\n" for line in lines))

    def print_summaries(self, summaries: Sequence[dict[str, Any]]) -> None:
        if self.as_json:
            print_json(summaries[0] if len(summaries) == 1 else {"runs": summaries})
        else:
            from upsolve.cli.printing.tables import print_scores

            print_scores(summaries)


def writable(flag: str, given: str, *sources: str | Path | None) -> Path:
    """Refuse a path that cannot be written, or that is one of the command's own inputs."""
    path = Path(given).expanduser()
    folder = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if path.is_dir() or not (path.exists() or _can_write_in(folder)):
        why = "it is a folder" if path.is_dir() else f"{folder} is no folder that you can write in"
        raise UpsolveError(f"{flag}: {path} cannot be written, as {why}.")
    for source in sources:
        if source and Path(source).expanduser().resolve() == path.resolve():
            raise UpsolveError(f"{flag} would overwrite {source}.")
    return path


def _can_write_in(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK)
