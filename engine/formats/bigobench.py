"""BigO(Bench)'s eval_results, with a line for each sample."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.complexity import parse_class
from upsolve.data.config import RunConfig, RunTarget
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun, ImportedSample
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.profiles import Profile
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import Attempt, Reply, Sample
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.reading import encode_original, imported_attempt, overall_result
from upsolve.engine.formats.writing import ExportSource, json_lines, original_entry, scored_result

NAME = "bigobench"
TASKS = {
    "complexity_prediction": "bigo-predict",
    "complexity_generation": "bigo-generate",
    "complexity_ranking": "bigo-rank",
}
PREDICT, GENERATE, RANK = TASKS.values()
AXES = "time", "space"


class UpsolveFields(Struct, omit_defaults=True):
    """What upsolve adds to a line, since the original's keys cover only the tests."""

    benchmark: str
    settings: str  # a hash, so that one model's file is never taken for another's
    verdict: Verdict
    code: str  # the hash of the program that the rest is about
    measures: dict[str, float | str | None] = {}
    profile: Profile | None = None


def lines(exported: ExportSource) -> Iterator[dict[str, Any]]:
    for sample in exported.samples():
        first = next(iter(exported.attempts(sample)), None)
        if first and (entry := original_entry(NAME, first)):
            yield entry
        elif first and (result := scored_result(first)):
            yield _line(exported, sample, first, result)
        else:
            exported.left_out += 1


def _line(
    exported: ExportSource, sample: Sample, attempt: Attempt, result: Result
) -> dict[str, Any]:
    problem, config = exported.problem(sample.problem), exported.run.config
    code, predicts = exported.code(sample, attempt), config.benchmark == PREDICT
    row = hashlib.md5(f"{problem.id}\n{problem.statement}".encode(), usedforsecurity=False)
    axis = problem.axis if problem.label else config.variant.get("axis", problem.axis)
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
            f"{name}_complexity_synthetic_ground_truth": problem.categories[0]
            if name == axis
            else None
            for name in AXES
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
    extension = UpsolveFields(
        benchmark=config.benchmark,
        settings=fingerprint(config),
        verdict=result.verdict,
        code=fingerprint(code),
        measures=result.measures,
        profile=profile,
    )
    return line | {"upsolve": to_builtins(extension)}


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
    upsolve: UpsolveFields | None = None


def imported_run_of(rows: Iterable[Row], path: Path) -> ImportedRun:
    problems: dict[str, Problem] = {}
    samples: dict[tuple[str, int], ImportedSample] = {}
    tasks = set()
    for row in rows:
        line = row.parse(Line)
        id, _, number = line.solution_id.rpartition("_")
        if not (id and number.isdecimal() and len(number) < 7):
            raise UpsolveError(f"{row.where}: `solution_id` does not end in a sample's number.")
        labels = {name: getattr(line, f"{name}_complexity_synthetic_ground_truth") for name in AXES}
        axis = next((name for name in AXES if parse_class(labels[name] or "")), None)
        if axis is None:
            raise UpsolveError(f"{row.where}: neither ground truth is a complexity class.")
        key = id, line.raw.sample if line.raw else int(number)
        tasks.add((_benchmark(line, path), axis))
        if key in samples or len(tasks) > 1:
            cause = "is there twice" if key in samples else "is of another task than the first"
            raise UpsolveError(f"{row.where}: the sample {line.solution_id} {cause}.")
        problems[id] = Problem(
            id=id, title=line.problem_name, statement="", categories=(labels[axis],)
        )
        samples[key] = ImportedSample(*key, [_attempt(line, encode_original(NAME, row.fields))])
    benchmark, axis = tasks.pop()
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


def _attempt(line: Line, original: str) -> Attempt:
    predicts = line.compiles_at_1 is None
    code = (line.infered_complexity if predicts else line.solution_code) or ""
    texts = [message.body or "" for message in line.dialog]
    reply = Reply(assistant(texts[-1] if texts else code), is_code=not texts, original=original)
    result = None  # passing the tests is not yet a verdict: the class has to be measured
    if extension := line.upsolve:
        profile = extension.profile or (Profile() if extension.verdict is Verdict.BIGO else None)
        result = replace(
            overall_result(extension.verdict), measures=extension.measures, profile=profile
        )
    elif not line.pass_at_1:
        failed = Verdict.CE if line.compiles_at_1 == 0 else Verdict.WA
        result = overall_result(failed if code.strip() else Verdict.NOCODE)
    elif predicts:
        result = overall_result(Verdict.AC)
    return replace(
        imported_attempt(1, reply, result, code), prompt=texts[0] if len(texts) > 1 else ""
    )


RESULTS = Format(
    NAME,
    "BigO(Bench)'s eval_results",
    ".jsonl",
    tuple(TASKS.values()),
    lambda exported: json_lines(lines(exported)),
    lambda row: row.has("solution_id", "pass_at_1"),
    lambda path: imported_run_of(read_rows(path), path),
)
