"""CRUXEval's generations, and the scored file that holds them."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from upsolve.data.config import (
    RunConfig,
)
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun
from upsolve.data.messages import assistant
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.data.verdicts import Verdict
from upsolve.engine.formats.records import (
    ExportSource,
    Format,
    imported,
    mark,
    only_row,
    single_attempts,
)

_BENCHMARKS = "cruxeval-input", "cruxeval-output"


def _write_generations(exported: ExportSource) -> Iterator[bytes]:
    generations: dict[str, list[str]] = {}
    for sample, attempt in exported.first_attempts(judged=False):
        generations.setdefault(sample.problem, []).append(exported.code(sample, attempt))
    yield json.dumps(generations, indent=4).encode()


def scored(exported: ExportSource) -> dict[str, object]:
    generations: dict[str, list[str]] = {}
    marks: dict[str, list[bool]] = {}
    for sample, attempt in exported.first_attempts(judged=True):
        generations.setdefault(sample.problem, []).append(exported.code(sample, attempt))
        marks.setdefault(sample.problem, []).append(sample.verdicts[0] is Verdict.AC)
    marks = {id: marks[id] for id in sorted(marks, key=lambda id: (len(id), id))}
    return {
        "raw_generations": generations,
        "raw_scored_generations": marks,
        "pass_at_1": _percent(list(marks.values()), 1),
        "pass_at_5": _percent(list(marks.values()), 5),
    }


def _percent(marks: list[list[bool]], k: int) -> float | None:
    """pass@k, rounded at each step as the published files are, so that they compare equal."""
    if not marks or min(map(len, marks)) < k:
        return None
    total = 0.0
    for its in marks:  # not `sum`, which makes up for rounding from Python 3.12 on
        failed = its.count(False)
        misses = (1.0 - k / n for n in range(failed + 1, len(its) + 1))
        total += 1.0 if failed < k else 1.0 - math.prod(misses)
    return total / len(marks) * 100


class _File(Struct):
    raw_generations: dict[str, list[str]]
    raw_scored_generations: dict[str, list[bool]] = {}


def _read(path: Path) -> ImportedRun:
    row = only_row(path)
    if not row.has("raw_generations"):
        row = Row({"raw_generations": row.fields}, row.where)
    file = row.parse(_File)
    answers = []
    for id, texts in file.raw_generations.items():
        marks = file.raw_scored_generations.get(id)
        if marks and len(marks) > len(texts):
            raise UpsolveError(f"{path}, {id}: there are more marks than answers.")
        for number, text in enumerate(texts):
            # The tool drops some answers' marks, and then nothing says which mark is whose.
            known = marks and (len(marks) == len(texts) or not any(marks))
            right = marks and known and marks[min(number, len(marks) - 1)]
            result = mark(Verdict.AC if right else Verdict.WA, test="assertion") if known else None
            answers.append(
                (storable(id), imported(1, Reply(assistant(text), is_code=True), result))
            )
    calls = sum(bool(re.match(r"\s*f\(", attempt.reply.text)) for _, attempt in answers)
    run = path.parent.name if path.name == "generations.json" else path.stem
    config = RunConfig(
        benchmark=_BENCHMARKS[2 * calls <= len(answers)],
        variant={"cot": True} if "+cot_temp" in run else {},
        model=run.partition("_temp")[0] if "_temp" in run else "",
        name=run if "_temp" in run else "",
    )
    return single_attempts(config, answers)


SCORED = Format(
    "cruxeval",
    "CRUXEval's scored results",
    ".json",
    _BENCHMARKS,
    lambda exported: [json.dumps(scored(exported)).encode()],
    lambda row: row.has("raw_generations"),
    _read,
)
GENERATIONS = Format(
    "cruxeval-generations",
    "CRUXEval's generations",
    "_generations.json",
    _BENCHMARKS,
    _write_generations,
    lambda row: bool(row.fields) and all(isinstance(it, list) for it in row.fields.values()),
    _read,
)
