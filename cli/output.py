"""Command output: results go to standard output, and messages to standard error."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upsolve.data.files import writable, write_json_lines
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
            write_json_lines(self.results, lines)

    def print_summaries(self, summaries: Sequence[dict[str, Any]]) -> None:
        if self.as_json:
            print_json(summaries[0] if len(summaries) == 1 else {"runs": summaries})
        else:
            from upsolve.cli.printing.tables import print_scores

            print_scores(summaries)
