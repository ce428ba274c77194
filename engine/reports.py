"""What is printed or written about a run: its summary, and a line for each sample."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from upsolve.data.problems import Solution
from upsolve.data.runs import Attempt, Run, Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks import benchmark_type
from upsolve.engine.scores import Tally
from upsolve.store import Store


def summary(store: Store, run: Run) -> dict[str, Any]:
    tally = Tally(store.samples.of_run(run.id), until_solved=run.plan.until_solved)
    settings, judging = run.settings, run.plan.judging
    state = "finished" if not tally.missing else "stopped" if run.stopped else "unfinished"
    caveats = {
        "hidden tests were fed back": settings.feedback == "full",
        "time limits were ignored": judging.ignore_time_limits,
        f"time limits were multiplied by {judging.time_factor:g}": judging.time_factor != 1,
    }
    return {
        "run": run.id,
        "benchmark": settings.benchmark,
        "problems": len(tally.problems),
        "samples": tally.samples,
        "verdicts": {it.value: tally.verdicts[it] for it in Verdict if tally.verdicts[it]},
        "scores": tally.scores(),
        "name": run.label,
        "model": settings.model if settings.source == "model" else None,
        "key": run.key,
        "state": "live" if store.owners.get(run.id) else state,
        "stopped": run.stopped or None,
        "solved": len(tally.solved),
        "missing": tally.missing,
        "flagged": tally.flagged,
        "tokens": tally.tokens,
        "comparable": not any(caveats.values()),
        "caveats": [caveat for caveat, applies in caveats.items() if applies],
        "time_factor": judging.time_factor,
        "ignore_time_limits": judging.ignore_time_limits,
    }


def record(store: Store, run: Run) -> dict[str, Any]:
    """What is needed to trust the run's numbers."""
    return {
        "version": run.version,
        "created_at": run.created_at,
        "data_hash": run.data_hash,
        "settings": msgspec.structs.asdict(run.settings),
        "plan": msgspec.to_builtins(run.plan),
        "judges": [msgspec.json.decode(text) for text in store.attempts.judges(run.id)],
    }


def result_lines(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    given = run.settings.source != "model"
    for sample in store.samples.in_order([run.id], as_given=given):
        figures = store.attempts.figures(sample)
        line = {
            "problem": sample.problem,
            "sample": sample.number,
            "attempts": sample.attempts,
            "verdict": sample.verdict,
            "passed": figures.passed,
            "total": figures.total,
            "cpu_s": figures.cpu_s,
            "memory_mb": figures.memory_mb,
            "run": run.id,
            "name": run.label,
        }
        if sample.verdict and sample.verdict.is_fault:
            line["reason"] = store.attempts.fault_reason(sample)
        if sample.flagged:
            line["flagged"] = True
        if run.settings.source == "solutions":
            line |= _expectation(store, run, sample)
        yield line


def sections(attempts: Sequence[Attempt], attempt: Attempt) -> Iterator[tuple[str, str]]:
    """An attempt's story, as headings and texts."""
    judgement = attempt.judgement
    if judgement and judgement.code:
        yield "Code", judgement.code
    else:
        yield "Reply", attempt.reply.text or attempt.reply.reasoning
    if judgement and judgement.result.message:
        yield "The judge said", judgement.result.message
    if judgement and (failure := judgement.result.failure):
        parts = {
            f"Input of {failure.test}": failure.input,
            "Expected output": failure.expected,
            "Output": failure.output or "(nothing)",
            "Standard error": failure.stderr,
            "The checker said": failure.note,
            "The program": failure.ending,
        }
        yield from ((heading, text) for heading, text in parts.items() if text)
    if attempt.number < len(attempts):
        yield "Feedback that was sent", attempts[attempt.number].prompt


def _expectation(store: Store, run: Run, sample: Sample) -> dict[str, Any]:
    kind = benchmark_type(run.settings.benchmark).problem_type
    solutions = store.runs.problem(run.id, sample.problem, kind).solutions
    solution: Solution | None = next((it for it in solutions if it.name == sample.label), None)
    judgement = store.attempts.of_sample(sample.id)[0].judgement
    seen = set()
    if judgement and sample.verdict:
        seen = {sample.verdict, *(outcome.verdict for outcome in judgement.result.outcomes)}
    return {
        "solution": sample.label,
        "expected": solution and solution.expected,
        "agrees": bool(solution and solution.fits(seen)),
        "seen": sorted(seen),
    }
