"""Takes the samples of a file into a stored run, without ever holding one of them twice."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from upsolve.data.config import RunTarget
from upsolve.data.imported import ImportedRun, ImportedSample
from upsolve.data.messages import user
from upsolve.data.problems import Problem
from upsolve.data.runs import Attempt, Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.base import Benchmark, P
from upsolve.engine.runs.matching import Named, match_problems
from upsolve.store import Store


def renamed(
    benchmark: Benchmark[Any], imported_run: ImportedRun, problems: Sequence[Named]
) -> ImportedRun:
    """With the ids that these problems have."""
    ids = {it.id: it.id for it in imported_run.problems}
    ids |= {
        id: it.id for id, it in match_problems(benchmark, imported_run.problems, problems).items()
    }
    return replace(
        imported_run,
        problems=[replace(it, id=ids[it.id]) for it in imported_run.problems],
        samples=[replace(it, problem=ids[it.problem]) for it in imported_run.samples],
        finished=frozenset(ids[it] for it in imported_run.finished),
    )


def code_of(benchmark: Benchmark[P], problem: P, attempt: Attempt) -> str:
    """The answer in a reply, whether or not it has been judged."""
    reply = attempt.reply
    if attempt.judgement or reply.is_code:
        return attempt.judgement.code if attempt.judgement else reply.text
    language = reply.language or benchmark.language(problem)
    return benchmark.extract(problem, reply.text, language) or ""


class Overlap:
    """How a file's samples line up with a run's. They pair by what was said, not by number."""

    def __init__(
        self, store: Store, run: int, benchmark: Benchmark[Any], imported_run: ImportedRun
    ) -> None:
        self.pairs: list[tuple[ImportedSample, Sample | None]] = []
        self.clashes = False  # on some problem, each has a conversation that the other lacks
        unpaired: dict[str, list[tuple[Sample, list[tuple[str, str]]]]] = {}
        for played in imported_run.samples:
            if played.problem not in unpaired:
                unpaired[played.problem] = list(_said(store, run, benchmark, played.problem))
            stored = unpaired[played.problem]
            twin = next((it for it in stored if _agrees(played, it[1])), None)
            if twin:
                stored.remove(twin)
            self.pairs.append((played, twin[0] if twin else None))
        self.clashes = any(unpaired[it.problem] for it, twin in self.pairs if not twin)

    @property
    def news(self) -> int:
        """How many of the file's replies the run lacks."""
        held = ((played, len(twin.verdicts) if twin else 0) for played, twin in self.pairs)
        return sum(len(played.attempts[number:]) for played, number in held)


def _said(
    store: Store, run: int, benchmark: Benchmark[Any], id: str
) -> Iterator[tuple[Sample, list[tuple[str, str]]]]:
    samples = [it for it in store.samples.of_problem(run, id) if it.verdicts]
    problem = store.problems.get(run, id, benchmark.problem_type) if samples else None
    for sample in samples:
        attempts = store.judgements.attempts(sample.id)
        yield sample, [(it.reply.text, code_of(benchmark, problem, it)) for it in attempts]


def _agrees(played: ImportedSample, said: list[tuple[str, str]]) -> bool:
    return all(it.reply.text in texts for it, texts in zip(played.attempts, said, strict=False))


def continue_from(
    store: Store,
    run: int,
    benchmark: Benchmark[Any],
    target: RunTarget,
    overlap: Overlap,
    problems: Mapping[str, Problem],
) -> None:
    """Add what the run lacks, so that its conversations can go on from there."""
    for played, sample in overlap.pairs:
        if sample is None:
            others = store.samples.of_problem(run, played.problem)
            sample = next((it for it in others if not it.verdicts), None)
            sample = sample or store.samples.add_single(run, played.problem, len(others), "")
        if len(played.attempts) <= len(sample.verdicts):
            continue
        problem = problems[played.problem]
        prompt = "" if problem.unsupported else benchmark.prompt(problem)
        attempts = []
        for attempt in played.attempts:
            attempts.append(replace(attempt, prompt=prompt))
            prompt = ""
            if (made := attempt.judgement) and not made.result.verdict.is_fault:
                if made.result.verdict is not Verdict.AC:
                    prompt = benchmark.feedback(problem, made.result, benchmark.language(problem))
                attempts[-1] = replace(attempts[-1], judgement=replace(made, feedback=prompt))
        goes_on = not played.closed and len(attempts) < target.attempts and prompt
        if goes_on and sample.number < target.samples and not problem.unsupported:
            # A file lacks the evidence that feedback quotes.
            attempts[-1] = replace(attempts[-1], judgement=None)
        allowed = max(target.attempts, len(attempts))
        write(store, sample, replace(played, attempts=attempts, allowed=allowed))


def write(store: Store, sample: Sample, played: ImportedSample) -> None:
    """Store those of its attempts that the sample lacks."""
    new = played.attempts[len(sample.verdicts) :]
    for attempt in new:
        sample = store.replies.add(
            sample, [user(attempt.prompt)] if attempt.prompt else [], attempt.reply
        )
    for attempt in new:  # last, so that feedback which differs from what was sent is flagged
        if attempt.judgement:
            sample = store.judgements.add(sample, attempt.number, attempt.judgement)
    if played.fault:
        sample = store.judgements.add_fault(sample, played.fault.verdict, played.fault.message)
    if (sample.allowed, sample.closed) != (played.allowed, played.closed):
        store.samples.save(replace(sample, allowed=played.allowed, closed=played.closed))
