"""Builds attempts and runs from what each format's reader finds in a file."""

import json
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from upsolve.data.config import JudgeConfig, RunConfig, RunTarget
from upsolve.data.errors import UpsolveError
from upsolve.data.imported import IMPORTED, ImportedRun, ImportedSample
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.runs import Attempt, Judgement, Reply
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.engine.benchmarks.stored import benchmark_for


def only_row(path: Path) -> Row:
    """Read a file that must be exactly one JSON object."""
    first, *more = islice(read_rows(path), 2)
    if more:
        raise UpsolveError(f"{more[0].where}: the file should be one JSON object, not several.")
    return Row(first.fields, str(path))


def encode_original(format: str, entry: object) -> str:
    """Encode an entry for `Reply.original`, so that it can be written back as it came."""
    return json.dumps({format: entry}, default=str)


def imported_attempt(
    number: int,
    reply: Reply,
    result: Result | None,
    code: str | None = None,
    config: JudgeConfig | None = None,
) -> Attempt:
    judgement = None
    if result:
        judgement = Judgement(
            code=reply.text if code is None else code,
            language=reply.language,
            result=result,
            feedback="",
            environment=IMPORTED,
            config=config,
        )
    return Attempt(number, "", reply, judgement)


def overall_result(verdict: Verdict, detail: str = "", test: str = "tests") -> Result:
    """Build the result for a format that gives one verdict for all tests."""
    failure = None if verdict is Verdict.AC else Failure(test, False, stderr=detail)
    return Result(verdict, "", 1, (Outcome(test, verdict, 0.0, 0.0),), failure)


def single_attempts(config: RunConfig, answers: Iterable[tuple[str, Attempt]]) -> ImportedRun:
    """Build a run in which each answer is a sample of its own."""
    counts: dict[str, int] = {}
    samples = []
    for problem, attempt in answers:
        counts[problem] = counts.get(problem, 0) + 1
        samples.append(ImportedSample(problem, counts[problem] - 1, [attempt]))
    return ImportedRun(
        config=config,
        target=RunTarget(samples=max(counts.values(), default=1)),
        problems=[Problem(id=id, title=id, statement="") for id in counts],
        samples=samples,
    )


def from_samples(
    format: str,
    config: RunConfig,
    path: Path,
    result_of: Callable[[Row], Result | None] = lambda _: None,
) -> ImportedRun:
    """Import a file that the benchmark itself can read as answers."""
    benchmark = benchmark_for(config, JudgeConfig())
    answers = []
    for answer in benchmark.answer_files.read(path):
        reply = Reply(
            assistant(answer.text),
            is_code=answer.is_code,
            original=encode_original(format, answer.fields),
        )
        result = result_of(Row(answer.fields, answer.where))
        answers.append((answer.problem, imported_attempt(1, reply, result)))
    return single_attempts(config, answers)
