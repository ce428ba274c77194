"""A problem's attempts as displays show them: as JSON, or as headings and texts."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Attempt, Run, Sample
from upsolve.data.suggestions import suggest
from upsolve.data.verdicts import Result
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.config.prices import reply_cost
from upsolve.store import Store

_RESULT_FIELDS = "passed", "total", "cpu_s", "memory_mb"


def attempt_lines(store: Store, run: Run, problem: str) -> Iterator[dict[str, Any]]:
    """Every attempt at a problem. The keys are spelt out, since scripts rely on them."""
    for sample in samples_of(store, run, problem):
        for attempt in store.judgements.attempts(sample.id):
            reply, judged = attempt.reply, attempt.judgement
            result = judged.result if judged else None
            yield {
                "sample": sample.number,
                "attempt": attempt.number,
                "prompt": attempt.prompt,
                "reply": reply.text,
                "reasoning": reply.reasoning,
                "finish": reply.finish,
                "input_tokens": reply.input_tokens,
                "output_tokens": reply.output_tokens,
                "cached_tokens": reply.cached_tokens,
                "cost": reply_cost(reply, run.execution.price),
                "server": reply.server or None,
                "code": judged and judged.code,
                "language": judged and judged.language,
                "verdict": result and result.verdict.value,
                **{name: result and getattr(result, name) for name in _RESULT_FIELDS},
                "message": result and result.message,
                "feedback": judged and judged.feedback,
                "failure": result and result.failure and msgspec.structs.asdict(result.failure),
                "tests": [msgspec.structs.asdict(outcome) for outcome in result.outcomes]
                if result
                else [],
                **_attempt_points(result),
            }


def samples_of(store: Store, run: Run, problem: str) -> list[Sample]:
    """A problem's samples, found by its id or, if unambiguous, its title or another spelling."""
    if samples := store.samples.of_problem(run.id, problem):
        return samples
    plain_id = benchmark_for(run.config, run.judge_config).answer_files.plain_id
    entries, wanted = store.problems.entries(run.id), plain_id(problem).casefold()
    matching = [
        entry.id
        for entry in entries
        if wanted in (plain_id(entry.id).casefold(), plain_id(entry.title).casefold())
    ]
    if len(matching) == 1 and (samples := store.samples.of_problem(run.id, matching[0])):
        return samples
    known = matching or [entry.id for entry in entries]
    raise UpsolveError(f"Run {run.id} has no problem {problem!r}.", suggest(problem, known))


def attempt_sections(attempts: Sequence[Attempt], attempt: Attempt) -> Iterator[tuple[str, str]]:
    """An attempt's code, failure and feedback, as headings and texts."""
    judgement = attempt.judgement
    if judgement and judgement.code:
        first = next(
            other
            for other in attempts
            if other.judgement and other.judgement.code == judgement.code
        )
        same = first.number < attempt.number
        yield "Code", f"(the same as in attempt {first.number})" if same else judgement.code
    else:
        yield "Reply", attempt.reply.text or attempt.reply.reasoning
    if judgement and judgement.result.message:
        yield "The judge said", judgement.result.message
    if judgement and (subtasks := judgement.result.subtasks):
        yield "Subtasks", "\n".join(f"{subtask.title}: {subtask.summary}" for subtask in subtasks)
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


def _attempt_points(result: Result | None) -> dict[str, Any]:
    if not result or result.score is None:
        return {}
    subtasks = list(map(msgspec.structs.asdict, result.subtasks))
    return {"score": result.score, "max_score": result.max_score, "subtasks": subtasks}
