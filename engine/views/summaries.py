"""What is printed or written about a run: its summary, and a line for each sample."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Solution
from upsolve.data.runs import Attempt, Run, Sample
from upsolve.data.suggestions import suggest
from upsolve.data.text import count
from upsolve.engine.benchmarks.base import benchmark_for
from upsolve.engine.scores import Comparison, Metric, Scorecard, scorecard
from upsolve.store import Store

_FIGURES = "passed", "total", "cpu_s", "memory_mb"


def summary(store: Store, run: Run) -> dict[str, Any]:
    return summary_of(store, scorecard(store, run, full=False))


def summary_of(store: Store, card: Scorecard) -> dict[str, Any]:
    run = card.run
    config, judge_configs = run.config, card.judge_configs
    factors = [judge_config.time_factor for judge_config in judge_configs]
    state = "finished" if not card.missing else "stopped" if run.stopped else "unfinished"
    made = {
        "run": run.id,
        "benchmark": config.benchmark,
        "problems": card.problems,
        "samples": card.samples,
        "verdicts": {it.verdict.value: it.samples for it in card.verdicts},
        **_figures(card.metrics),
        "name": run.label,
        "model": config.model or None if config.source in ("model", "imported") else None,
        "variant": config.variant,
        "language": config.language,
        "data": run.data.location or None,
        "key": run.key,
        "state": "live" if store.owners.get(run.id) else state,
        "stopped": run.stopped or None,
        "solved": card.solved,
        "missing": card.missing,
        "env_problems": card.env_problems,
        "truncated": card.truncated,
        "flagged": card.flagged,
        "tokens": card.cost.tokens,
        "cost": card.cost.money,
        "spend": {name.replace("money", "cost"): it for name, it in _plain(card.cost).items()},
        "comparable": not card.caveats,
        "caveats": list(card.caveats),
        "notes": list(card.notes),
        "time_factor": max(factors, key=lambda factor: abs(math.log(factor))),
        "ignore_time_limits": any(each.ignore_time_limits for each in judge_configs),
    }
    return made | {name: number for name, number in card.counts.items() if name not in made}


def details_of(card: Scorecard) -> dict[str, Any]:
    """What a full scorecard adds to the summary."""
    return {
        "breakdowns": {
            way: [_plain(it, "metrics") | _figures(it.metrics) for it in groups]
            for way, groups in card.breakdowns.items()
        },
        "repair": {
            "mends": [_plain(it) for it in card.repair.rates],
            "trades": [_plain(it) for it in card.repair.versus_resampling],
            "note": card.repair.note or None,
        },
    }


def comparison_of(comparison: Comparison) -> dict[str, Any]:
    return {
        "base": comparison.base.id,
        "other": comparison.other.id,
        "problems": comparison.problems,
        "differences": {it.name: _plain(it, "name") for it in comparison.differences},
        "flips": [_plain(it) for it in comparison.flips],
        "warnings": list(comparison.warnings),
    }


def _figures(metrics: Sequence[Metric]) -> dict[str, Any]:
    made: dict[str, Any] = {
        "scores": {it.name: it.value for it in metrics},
        "intervals": {it.name: list(it.interval) for it in metrics if it.interval},
        "missing_by_score": {it.name: it.missing for it in metrics if it.missing},
    }
    if over_all := {it.name: it.over_all for it in metrics if it.over_all is not None}:
        made["scores_over_all"] = over_all
    return made


def _plain(row: msgspec.Struct, *without: str) -> dict[str, Any]:
    fields = msgspec.structs.asdict(row)
    return {
        name: value for name, value in fields.items() if name not in ("sample_filter", *without)
    }


def record(store: Store, run: Run) -> dict[str, Any]:
    """What is needed to trust the run's numbers."""
    return {
        "version": run.version,
        "created_at": run.created_at,
        "data_hash": run.data_hash,
        "settings": msgspec.structs.asdict(run.config),
        "plan": _plan(store, run),
        "servers": store.replies.servers(run.id),
        "judge_options": list(map(_every_field, store.judgements.configs(run.id))),
        "judges": [msgspec.json.decode(text) for text in store.judgements.environments(run.id)],
    }


def _plan(store: Store, run: Run) -> dict[str, Any]:
    """The run's target and its defaults for `resume`, as one object."""
    files = store.tool_files.get(run.id)
    return {
        **_every_field(run.data),
        **_every_field(run.execution),
        **_every_field(run.target),
        "judging": _every_field(run.judge_config),
        "files": files.paths,
        "header": files.header,
        "filed": {id: _every_field(extent) for id, extent in files.extents.items()},
    }


def _every_field(record: msgspec.Struct) -> dict[str, Any]:
    return {
        field.encode_name: msgspec.to_builtins(getattr(record, field.name))
        for field in msgspec.structs.fields(record)
    }


def facts(store: Store, run: Run) -> Iterator[tuple[str, str]]:
    """The record, as names and texts for people."""
    made = record(store, run)
    known = {"run": run.id, "key": run.key, "version": run.version, "stopped": run.stopped}
    known |= made["settings"] | made["plan"] | {"data_hash": run.data_hash, "prompt": ""}
    known |= {"judging": msgspec.to_builtins(run.judge_config), "filed": None, "outdated": None}
    for name, fact in known.items():
        if fact is not False and fact not in ("", None, {}, (), []):
            yield name.replace("_", " "), str(fact)
    for url, replies in made["servers"].items():
        yield "server", f"{url} ({count(replies, 'reply', 'replies')})"
    for judge in made["judges"]:
        yield "judge", ", ".join(f"{name} {fact}" for name, fact in judge.items() if fact)


def result_lines(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    given = run.config.source != "model"
    for sample in store.samples.in_order([run.id], as_given=given):
        metrics = store.judgements.totals(sample)
        line = {
            "problem": sample.problem,
            "sample": sample.number,
            "attempts": sample.attempts,
            "verdict": sample.verdict,
            "passed": metrics.passed,
            "total": metrics.total,
            "cpu_s": metrics.cpu_s,
            "memory_mb": metrics.memory_mb,
            "run": run.id,
            "name": run.label,
        }
        if sample.verdict and sample.verdict.is_fault:
            line["reason"] = store.judgements.fault_reason(sample)
        if sample.flagged:
            line["flagged"] = True
        if run.config.source == "solutions":
            line |= _expectation(store, run, sample)
        yield line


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
                "server": reply.server or None,
                "code": judged and judged.code,
                "language": judged and judged.language,
                "verdict": result and result.verdict.value,
                **{it: result and getattr(result, it) for it in _FIGURES},
                "message": result and result.message,
                "feedback": judged and judged.feedback,
                "failure": result and result.failure and msgspec.structs.asdict(result.failure),
                "tests": [msgspec.structs.asdict(it) for it in result.outcomes] if result else [],
            }


def samples_of(store: Store, run: Run, problem: str) -> list[Sample]:
    """By the problem's id or, if that leaves no doubt, by its title or another spelling."""
    if samples := store.samples.of_problem(run.id, problem):
        return samples
    plain = benchmark_for(run.config, run.judge_config).answer_files.plain_id
    entries, wanted = store.problems.entries(run.id), plain(problem).casefold()
    fitting = [
        it.id for it in entries if wanted in (plain(it.id).casefold(), plain(it.title).casefold())
    ]
    if len(fitting) == 1 and (samples := store.samples.of_problem(run.id, fitting[0])):
        return samples
    known = fitting or [entry.id for entry in entries]
    raise UpsolveError(f"Run {run.id} has no problem {problem!r}.", suggest(problem, known))


def sections(attempts: Sequence[Attempt], attempt: Attempt) -> Iterator[tuple[str, str]]:
    """An attempt's story, as headings and texts."""
    judgement = attempt.judgement
    if judgement and judgement.code:
        first = next(it for it in attempts if it.judgement and it.judgement.code == judgement.code)
        same = first.number < attempt.number
        yield "Code", f"(the same as in attempt {first.number})" if same else judgement.code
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
    kind = benchmark_for(run.config, run.judge_config).problem_type
    solutions = store.problems.get(run.id, sample.problem, kind).solutions
    solution: Solution | None = next((it for it in solutions if it.name == sample.label), None)
    judgement = store.judgements.attempts(sample.id)[0].judgement
    seen = set()
    if judgement and sample.verdict:
        seen = {sample.verdict, *(outcome.verdict for outcome in judgement.result.outcomes)}
    return {
        "solution": sample.label,
        "expected": solution and solution.expected,
        "agrees": bool(solution and solution.fits(seen)),
        "seen": sorted(seen),
    }
