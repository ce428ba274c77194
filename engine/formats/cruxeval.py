"""CRUXEval's generations, and the scored file that holds them."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from upsolve.data.config import RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun
from upsolve.data.messages import assistant
from upsolve.data.readers.rows import Row
from upsolve.data.runs import Reply
from upsolve.data.text import storable
from upsolve.data.verdicts import Verdict
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import (
    imported_attempt,
    only_row,
    overall_result,
    single_attempts,
)
from upsolve.engine.formats.writing import ExportSource

_BENCHMARKS = "cruxeval-input", "cruxeval-output"


def _write_generations(exported: ExportSource) -> Iterator[bytes]:
    generations: dict[str, list[str]] = {}
    for sample, attempt in exported.first_attempts(judged=False):
        generations.setdefault(sample.problem, []).append(exported.code(sample, attempt))
    yield json.dumps(generations, indent=4).encode()


def scored(exported: ExportSource) -> dict[str, object]:
    generations: dict[str, list[str]] = {}
    scores: dict[str, list[bool]] = {}
    for sample, attempt in exported.first_attempts(judged=True):
        generations.setdefault(sample.problem, []).append(exported.code(sample, attempt))
        scores.setdefault(sample.problem, []).append(sample.verdicts[0] is Verdict.AC)
    scores = {id: scores[id] for id in sorted(scores, key=lambda id: (len(id), id))}
    return {
        "raw_generations": generations,
        "raw_scored_generations": scores,
        "pass_at_1": _percent(list(scores.values()), 1),
        "pass_at_5": _percent(list(scores.values()), 5),
    }


def _percent(scores: list[list[bool]], k: int) -> float | None:
    """pass@k, rounded at each step as the published files are, so that they compare equal."""
    if not scores or min(map(len, scores)) < k:
        return None
    total = 0.0
    for passes in scores:  # not `sum`, which makes up for rounding from Python 3.12 on
        failed = passes.count(False)
        misses = (1.0 - k / n for n in range(failed + 1, len(passes) + 1))
        total += 1.0 if failed < k else 1.0 - math.prod(misses)
    return total / len(scores) * 100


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
        scores = file.raw_scored_generations.get(id)
        if scores and len(scores) > len(texts):
            raise UpsolveError(
                f"{path}, {id}: `raw_scored_generations` is longer than `raw_generations`."
            )
        for number, text in enumerate(texts):
            # The tool drops some answers' scores, and then the rest cannot be matched up.
            known = scores and (len(scores) == len(texts) or not any(scores))
            right = scores and known and scores[min(number, len(scores) - 1)]
            result = (
                overall_result(Verdict.AC if right else Verdict.WA, test="assertion")
                if known
                else None
            )
            answers.append(
                (storable(id), imported_attempt(1, Reply(assistant(text), is_code=True), result))
            )
    calls = sum(bool(re.match(r"\s*f\(", attempt.reply.text)) for _, attempt in answers)
    run = path.parent.name if path.name == "generations.json" else path.stem
    config = RunConfig(
        benchmark="cruxeval-input" if 2 * calls > len(answers) else "cruxeval-output",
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
    lambda row: bool(row.fields) and all(isinstance(value, list) for value in row.fields.values()),
    _read,
)
