"""BigO(Bench)'s eval_results, with a line for each sample."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.complexity import parse_class
from upsolve.data.config import (
    RunConfig,
    RunTarget,
)
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun, ImportedSample
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.profiles import Profile
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import Attempt, Reply, Sample
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.formats.records import (
    ExportSource,
    Format,
    earned,
    imported,
    json_lines,
    keep,
    mark,
    original,
)

NAME = "bigobench"
TASKS = {
    "complexity_prediction": "bigo-predict",
    "complexity_generation": "bigo-generate",
    "complexity_ranking": "bigo-rank",
}
PREDICT, GENERATE, RANK = TASKS.values()
AXES = "time", "space"


class Ours(Struct, omit_defaults=True):
    """What upsolve adds to a line, as the original's own keys stop at the tests."""

    benchmark: str
    settings: str  # a hash, so that one model's file is never taken for another's
    verdict: Verdict
    code: str  # the hash of the program that the rest is about
    measures: dict[str, float | str | None] = {}
    profile: Profile | None = None


def lines(exported: ExportSource) -> Iterator[dict[str, Any]]:
    for sample in exported.samples():
        first = next(iter(exported.attempts(sample)), None)
        if first and (kept := original(NAME, first)):
            yield kept
        elif first and (result := earned(first)):
            yield _line(exported, sample, first, result)
        else:
            exported.left_out += 1


def _line(
    exported: ExportSource, sample: Sample, attempt: Attempt, result: Result
) -> dict[str, Any]:
    problem, settings = exported.problem(sample.problem), exported.run.config
    code, predicts = exported.code(sample, attempt), settings.benchmark == PREDICT
    row = hashlib.md5(f"{problem.id}\n{problem.statement}".encode(), usedforsecurity=False)
    axis = problem.axis if problem.label else settings.variant.get("axis", problem.axis)
    line = {
        "raw": {"task_id": row.hexdigest(), "sample": sample.number},
        "dialog": [_message("user", attempt.prompt), _message("assistant", attempt.reply.text)],
        "problem_name": problem.title,
        "problem_id": problem.id.partition("_")[0],
        "solution_id": f"{problem.id}_{sample.number}",
        **{
            name: getattr(problem, name, None) or problem.origin.get(name, "")
            for name in ("inputs_example", "dataclass_code")
        },
        **{
            f"{it}_complexity_synthetic_ground_truth": problem.categories[0] if it == axis else None
            for it in AXES
        },
        "pass_at_1": 100.0 * (result.verdict in (Verdict.AC, Verdict.BIGO)),
    }
    if predicts:
        line["infered_complexity"] = "".join(code.lower().split())
        line["solution_code"] = problem.code if code else ""
    else:
        ran = result.verdict not in (Verdict.CE, Verdict.NOCODE)
        line["public_pass_at_1"] = 100.0 * (ran and not (result.failure and result.failure.example))
        line["compiles_at_1"] = 100.0 * ran
        line["solution_code" if code else "code_content"] = code
    profile = result.profile and replace(result.profile, curves=())
    ours = Ours(
        *(settings.benchmark, fingerprint(settings), result.verdict, fingerprint(code)),
        *(result.measures, profile),
    )
    return line | {"upsolve": to_builtins(ours)}


def _message(source: str, body: str) -> dict[str, object]:
    return {
        "source": source,
        "body": body,
        "version": "message_v2",
        "destination": None,
        "eot": True,
        "metadata": None,
        "ipython": False,
    }


class _Message(Struct):
    body: str | None = None


class _Raw(Struct):
    sample: Annotated[int, Meta(ge=0, lt=1_000_000)] = 0


class Line(Struct):
    solution_id: str
    problem_name: str
    pass_at_1: float
    raw: _Raw | None = None
    dialog: list[_Message] = []
    time_complexity_synthetic_ground_truth: str | None = None
    space_complexity_synthetic_ground_truth: str | None = None
    infered_complexity: str | None = None  # spelled as the original does
    compiles_at_1: float | None = None
    solution_code: str | None = None
    upsolve: Ours | None = None


def imported_run_of(rows: Iterable[Row], path: Path) -> ImportedRun:
    problems: dict[str, Problem] = {}
    samples: dict[tuple[str, int], ImportedSample] = {}
    kinds = set()
    for row in rows:
        line = row.parse(Line)
        id, _, number = line.solution_id.rpartition("_")
        if not (id and number.isdecimal() and len(number) < 7):
            raise UpsolveError(f"{row.where}: `solution_id` does not end in a sample's number.")
        labels = {it: getattr(line, f"{it}_complexity_synthetic_ground_truth") for it in AXES}
        axis = next((it for it in AXES if parse_class(labels[it] or "")), None)
        if axis is None:
            raise UpsolveError(f"{row.where}: neither ground truth is a complexity class.")
        key = id, line.raw.sample if line.raw else int(number)
        kinds.add((_benchmark(line, path), axis))
        if key in samples or len(kinds) > 1:
            cause = "is there twice" if key in samples else "is of another task than the first"
            raise UpsolveError(f"{row.where}: the sample {line.solution_id} {cause}.")
        problems[id] = Problem(
            id=id, title=line.problem_name, statement="", categories=(labels[axis],)
        )
        samples[key] = ImportedSample(*key, [_attempt(line, keep(NAME, row.fields))])
    benchmark, axis = kinds.pop()
    return ImportedRun(
        config=RunConfig(benchmark=benchmark, variant={"axis": axis}),
        target=RunTarget(samples=max(number for _, number in samples) + 1),
        problems=list(problems.values()),
        samples=list(samples.values()),
    )


def _benchmark(line: Line, path: Path) -> str:
    if line.upsolve and line.upsolve.benchmark in TASKS.values():
        return line.upsolve.benchmark
    if line.compiles_at_1 is None:
        return PREDICT
    return RANK if "complexity_ranking" in path.absolute().parts else GENERATE


def _attempt(line: Line, kept: str) -> Attempt:
    predicts = line.compiles_at_1 is None
    code = (line.infered_complexity if predicts else line.solution_code) or ""
    said = [it.body or "" for it in line.dialog]
    reply = Reply(assistant(said[-1] if said else code), is_code=not said, original=kept)
    result = None  # passing the tests is not yet a verdict: the class has to be measured
    if ours := line.upsolve:
        profile = ours.profile or (Profile() if ours.verdict is Verdict.BIGO else None)
        result = replace(mark(ours.verdict), measures=ours.measures, profile=profile)
    elif not line.pass_at_1:
        failed = Verdict.CE if line.compiles_at_1 == 0 else Verdict.WA
        result = mark(failed if code.strip() else Verdict.NOCODE)
    elif predicts:
        result = mark(Verdict.AC)
    return replace(imported(1, reply, result, code), prompt=said[0] if len(said) > 1 else "")


RESULTS = Format(
    NAME,
    "BigO(Bench)'s eval_results",
    ".jsonl",
    tuple(TASKS.values()),
    lambda exported: json_lines(lines(exported)),
    lambda row: row.has("solution_id", "pass_at_1"),
    lambda path: imported_run_of(read_rows(path), path),
)
