"""Write the starter contest to the cache, as an ordinary data set and ordinary replay files."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

import msgspec

from upsolve.data.cache import Cache, fingerprint, is_intact, keep
from upsolve.data.errors import UpsolveError
from upsolve.data.starter.generators import hidden_inputs
from upsolve.data.starter.sheets import LANGUAGES, PROBLEM_IDS, Language, Sheet, read_sheet
from upsolve.data.starter.solvers import solve

ATTEMPTS = 3


class Starter(msgspec.Struct, frozen=True):
    problems: Path  # JSON Lines of ICPC-Eval rows
    scripts: dict[str, Path]  # each contestant's replay file, named after the contestant


def write_starter(cache: Cache, language: str) -> Starter:
    """Make whichever of the contest's files are not yet in the cache."""
    if language not in LANGUAGES:
        raise UpsolveError(
            f"The starter contest has no replies in {language}.", hint="Choose cpp or python."
        )
    folder = cache.root / "starter" / _content_hash()
    sheets = {problem_id: read_sheet(problem_id) for problem_id in PROBLEM_IDS}
    starter = Starter(
        problems=folder / "starter.jsonl",
        scripts={name: folder / language / f"{name}.jsonl" for name in sheets["A"].replies},
    )
    _write_once(starter.problems, _problem_rows(sheets))
    for name, path in starter.scripts.items():
        _write_once(path, _script_rows(sheets, name, language))
    return starter


def _content_hash() -> str:
    return fingerprint(
        {
            file.name: file.read_bytes()
            for file in files(__package__).iterdir()
            if file.name.endswith((".py", ".toml"))
        }
    )


def _write_once(path: Path, rows: Iterable[object]) -> None:
    if not is_intact(path):
        keep(path, b"".join(msgspec.json.encode(row) + b"\n" for row in rows))


def _problem_rows(sheets: dict[str, Sheet]) -> Iterator[object]:
    for problem_id, sheet in sheets.items():
        yield {
            "id": problem_id,
            "title": sheet.title,
            "source": "upsolve starter contest",
            "problem_label": problem_id,
            "tags": sheet.tags,
            "type": "traditional",
            "time_limit_ms": 1000,
            "memory_limit_mb": 256,
            "description": _unwrapped(sheet.description),
            "input": _unwrapped(sheet.input),
            "output": _unwrapped(sheet.output),
            "note": _unwrapped(sheet.note),
            "examples": sheet.examples,
            "test_cases": [(text, solve(problem_id, text)) for text in hidden_inputs(problem_id)],
        }


def _unwrapped(text: str) -> str:
    """A line for each paragraph, since the screen wraps at its own width."""
    return "\n\n".join(it.replace("\n", " ") for it in text.split("\n\n"))


def _script_rows(sheets: dict[str, Sheet], name: str, language: Language) -> Iterator[object]:
    for problem_id, sheet in sheets.items():
        for reply in sheet.replies[name]:
            yield {
                "problem": problem_id,
                "reply": sheet.text(reply, language),
                "delay_s": reply.delay_s,
                "expect": sheet.verdict(reply),
            }
