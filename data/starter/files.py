"""Write the starter contest to the cache, as an ordinary data set and ordinary replay files."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

import msgspec

from upsolve.data.cache import Cache, fingerprint, is_intact, write_entry
from upsolve.data.errors import UpsolveError
from upsolve.data.starter.generators import hidden_inputs
from upsolve.data.starter.solvers import solve
from upsolve.data.starter.specs import LANGUAGES, PROBLEM_IDS, Language, ProblemSpec, read_spec

ATTEMPTS = 3
AGENT = "agent"  # the contestant that has tools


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
    specs = {problem_id: read_spec(problem_id) for problem_id in PROBLEM_IDS}
    starter = Starter(
        problems=folder / "starter.jsonl",
        scripts={name: folder / language / f"{name}.jsonl" for name in specs["A"].replies},
    )
    _write_once(starter.problems, _problem_rows(specs))
    for name, path in starter.scripts.items():
        _write_once(path, _script_rows(specs, name, language))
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
        write_entry(path, b"".join(msgspec.json.encode(row) + b"\n" for row in rows))


def _problem_rows(specs: dict[str, ProblemSpec]) -> Iterator[object]:
    for problem_id, spec in specs.items():
        yield {
            "id": problem_id,
            "title": spec.title,
            "source": "upsolve starter contest",
            "problem_label": problem_id,
            "tags": spec.tags,
            "type": "traditional",
            "time_limit_ms": 1000,
            "memory_limit_mb": 256,
            "description": _unwrapped(spec.description),
            "input": _unwrapped(spec.input),
            "output": _unwrapped(spec.output),
            "note": _unwrapped(spec.note),
            "examples": spec.examples,
            "test_cases": [(text, solve(problem_id, text)) for text in hidden_inputs(problem_id)],
        } | ({"test_groups": spec.test_groups} if spec.test_groups else {})


def _unwrapped(text: str) -> str:
    """A line for each paragraph, since the screen wraps at its own width."""
    return "\n\n".join(paragraph.replace("\n", " ") for paragraph in text.split("\n\n"))


def _script_rows(specs: dict[str, ProblemSpec], name: str, language: Language) -> Iterator[object]:
    for problem_id, spec in specs.items():
        for reply in spec.replies[name]:
            calls = list(spec.tool_calls(reply, language))
            yield {
                "problem": problem_id,
                "reply": spec.text(reply, language),
                "delay_s": reply.delay_s,
                "expect": spec.verdict(reply),
            } | ({"reasoning": reply.think, "tool_calls": calls} if calls else {})
