"""Adds a file's samples to a stored run, without duplicates."""

import functools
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
    """Return the imported run with its problem ids replaced by those of `problems`."""
    ids = {problem.id: problem.id for problem in imported_run.problems}
    ids |= {
        id: problem.id
        for id, problem in match_problems(benchmark, imported_run.problems, problems).items()
    }
    return replace(
        imported_run,
        problems=[replace(problem, id=ids[problem.id]) for problem in imported_run.problems],
        samples=[replace(sample, problem=ids[sample.problem]) for sample in imported_run.samples],
        finished=frozenset(ids[id] for id in imported_run.finished),
    )


def code_of(benchmark: Benchmark[P], problem: P, attempt: Attempt) -> str:
    """The answer in a reply, whether or not it has been judged."""
    reply = attempt.reply
    if attempt.judgement or reply.is_code:
        return attempt.judgement.code if attempt.judgement else reply.text
    language = reply.language or benchmark.language(problem)
    return benchmark.find_answer(problem, reply.text, language) or ""


class Overlap:
    """Pairs a file's samples with a run's, by the text of their replies and not by number."""

    def __init__(
        self, store: Store, run: int, benchmark: Benchmark[Any], imported_run: ImportedRun
    ) -> None:
        self.pairs: list[tuple[ImportedSample, Sample | None]] = []
        unpaired: dict[str, list[tuple[Sample, list[tuple[str, str]]]]] = {}
        for imported in imported_run.samples:
            if imported.problem not in unpaired:
                unpaired[imported.problem] = list(
                    _stored_texts(store, run, benchmark, imported.problem)
                )
            stored = unpaired[imported.problem]
            match = next(
                (candidate for candidate in stored if _matches(imported, candidate[1])), None
            )
            if match:
                stored.remove(match)
            self.pairs.append((imported, match[0] if match else None))
        # Whether, on some problem, the file and the run each have a sample that the other lacks.
        self.clashes = any(
            unpaired[imported.problem] for imported, match in self.pairs if not match
        )

    @property
    def new_replies(self) -> int:
        """How many of the file's replies the run lacks."""
        counts = ((imported, len(match.verdicts) if match else 0) for imported, match in self.pairs)
        return sum(len(imported.attempts[number:]) for imported, number in counts)


def _stored_texts(
    store: Store, run: int, benchmark: Benchmark[Any], id: str
) -> Iterator[tuple[Sample, list[tuple[str, str]]]]:
    samples = [sample for sample in store.samples.of_problem(run, id) if sample.verdicts]
    problem = store.problems.get(run, id, benchmark.problem_type) if samples else None
    for sample in samples:
        attempts = store.judgements.attempts(sample.id)
        yield (
            sample,
            [(attempt.reply.text, code_of(benchmark, problem, attempt)) for attempt in attempts],
        )


def _matches(imported: ImportedSample, stored_texts: list[tuple[str, str]]) -> bool:
    return all(
        attempt.reply.text in texts
        for attempt, texts in zip(imported.attempts, stored_texts, strict=False)
    )


def continue_from(
    store: Store,
    run: int,
    benchmark: Benchmark[Any],
    target: RunTarget,
    overlap: Overlap,
    problems: Mapping[str, Problem],
) -> None:
    """Add what the run lacks, so that its conversations can go on from there."""
    for imported, sample in overlap.pairs:
        if sample is None:
            others = store.samples.of_problem(run, imported.problem)
            sample = next((other for other in others if not other.verdicts), None)
            sample = sample or store.samples.add_single(run, imported.problem, len(others), "")
        if len(imported.attempts) <= len(sample.verdicts):
            continue
        problem = problems[imported.problem]
        prompt = "" if problem.unsupported else benchmark.prompt(problem)
        attempts = []
        for attempt in imported.attempts:
            attempts.append(replace(attempt, prompt=prompt))
            prompt = ""
            if (judgement := attempt.judgement) and not judgement.result.verdict.is_fault:
                if judgement.result.verdict is not Verdict.AC:
                    prompt = benchmark.feedback(
                        problem, judgement.result, benchmark.language(problem)
                    )
                attempts[-1] = replace(attempts[-1], judgement=replace(judgement, feedback=prompt))
        continues = not imported.closed and len(attempts) < target.attempts and prompt
        if continues and sample.number < target.samples and not problem.unsupported:
            # Judge it again: a file lacks the failing test that the next feedback quotes.
            attempts[-1] = replace(attempts[-1], judgement=None)
        allowed = max(target.attempts, len(attempts))
        store_sample(store, sample, replace(imported, attempts=attempts, allowed=allowed))


def store_sample(store: Store, sample: Sample, imported: ImportedSample) -> None:
    """Store the imported attempts that the sample lacks."""
    new = imported.attempts[len(sample.verdicts) :]
    if imported.max_turns:
        sample = replace(sample, allowed=imported.allowed, max_turns=imported.max_turns)
        sample = functools.reduce(
            store.replies.copy_turn, imported.turns, store.samples.save(sample)
        )
        sample = functools.reduce(store.replies.add_result, imported.unsent, sample)
    else:
        for attempt in new:
            sent = [user(attempt.prompt)] if attempt.prompt else []
            sample = store.replies.add(sample, sent, attempt.reply)
    for attempt in new:  # last, so that feedback which differs from what was sent is flagged
        if attempt.judgement:
            sample = store.judgements.add(sample, attempt.number, attempt.judgement)
    if imported.fault:
        sample = store.judgements.add_fault(sample, imported.fault.verdict, imported.fault.message)
    if (sample.allowed, sample.closed) != (imported.allowed, imported.closed):
        store.samples.save(replace(sample, allowed=imported.allowed, closed=imported.closed))
