"""Where a command's words go: results to standard output, all else to standard error."""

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
        terminal = all(it.isatty() for it in (sys.stdin, sys.stdout, sys.stderr) if it)
        screen = terminal and os.environ.get("TERM") != "dumb" and not as_json
        if results:
            results = Path(results).expanduser()
            folder = next((it for it in results.absolute().parents if it.exists()), results)
            if results.is_dir() or not (results.exists() or _can_write_in(folder)):
                raise UpsolveError(f"--results: {results} cannot be written.")
            database = given.get("db") or os.environ.get("UPSOLVE_DB") or "upsolve.db"
            for source in (database, given.get("data"), given.get("answers")):
                if source and Path(source).resolve() == results.resolve():
                    raise UpsolveError(f"--results would overwrite {source}.")
        return cls(given.pop("headless", None) or not screen, as_json, results)

    def write_results(self, lines: Iterable[dict[str, Any]]) -> None:
        from upsolve.data.cache import replacing

        if self.results:
            special = self.results.exists() and not self.results.is_file()  # such as a pipe
            with self.results.open("wb") if special else replacing(self.results.resolve()) as file:
                file.writelines(json.dumps(line).encode() + b"\n" for line in lines)

    def print_summaries(self, summaries: Sequence[dict[str, Any]]) -> None:
        if self.as_json:
            print_json(summaries[0] if len(summaries) == 1 else {"runs": summaries})
        else:
            from upsolve.cli.tables import print_scores

            print_scores(summaries)


def _can_write_in(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK)
