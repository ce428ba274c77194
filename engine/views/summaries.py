"""What is printed or written about a run: its summary, and a line for each sample."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from upsolve.data.runs import Run, Sample
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.models import is_served
from upsolve.engine.scores import Comparison, Metric, Scorecard, scorecard
from upsolve.engine.scores.points import max_scores, sample_points
from upsolve.engine.views.batches import at_provider, batch_fields
from upsolve.engine.views.expectations import expectation
from upsolve.engine.views.provenance import provenance
from upsolve.store import Store


def summary(store: Store, run: Run) -> dict[str, Any]:
    return summary_of(store, scorecard(store, run, full=False))


def summary_of(store: Store, card: Scorecard) -> dict[str, Any]:
    run = card.run
    config, judge_configs = run.config, card.judge_configs
    factors = [judge_config.time_factor for judge_config in judge_configs]
    state = "finished" if not card.missing else "stopped" if run.stopped else "unfinished"
    fields = {
        "run": run.id,
        "benchmark": config.benchmark,
        "problems": card.problems,
        "samples": card.samples,
        "verdicts": {total.verdict.value: total.samples for total in card.verdicts},
        **_metric_fields(card.metrics),
        "name": run.name,
        "label": run.label,
        "tags": list(run.tags),
        "study": run.study or None,
        "settings": msgspec.structs.asdict(config),
        "model": config.model or None if config.source in ("model", "imported") else None,
        "api": config.api if config.source == "model" and is_served(config.model) else None,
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
        "spend": {
            name.replace("money", "cost"): value for name, value in _row_fields(card.cost).items()
        },
        "comparable": not card.caveats,
        "caveats": list(card.caveats),
        "notes": list(card.notes),
        "time_factor": max(factors, key=lambda factor: abs(math.log(factor))),
        "ignore_time_limits": any(
            judge_config.ignore_time_limits for judge_config in judge_configs
        ),
    }
    if batches := at_provider(store, run.id):
        fields["batches"] = list(map(batch_fields, batches))
    if card.agent:
        fields["agent"] = _row_fields(card.agent)
    return fields | {name: number for name, number in card.counts.items() if name not in fields}


def final_summary(store: Store, run: Run, rejudged_since: int | None = None) -> dict[str, Any]:
    """The summary at a command's end, with what a check found or a rejudge changed."""
    fields = summary(store, run)
    if run.config.source == "solutions":
        fields["disagreements"] = sum(not line["agrees"] for line in result_lines(store, run))
    elif rejudged_since is not None:
        judged = list(store.judgements.rejudged(run.id, rejudged_since))
        changed = [change._asdict() for change in judged if change.before != change.after]
        fields |= {"rejudged": len(judged), "changed": changed}
    return fields


def whole_run(store: Store, run: Run) -> dict[str, Any]:
    return summary(store, run) | provenance(store, run) | {"results": [*result_lines(store, run)]}


def comparisons_of(
    store: Store, runs: Sequence[Run], pairs: Sequence[Comparison]
) -> dict[str, Any]:
    return {
        "runs": [summary(store, run) for run in runs],
        "comparisons": list(map(comparison_of, pairs)),
    }


def details_of(card: Scorecard) -> dict[str, Any]:
    """What a full scorecard adds to the summary."""
    return {
        "breakdowns": {
            dimension: [
                _row_fields(group, "metrics") | _metric_fields(group.metrics) for group in groups
            ]
            for dimension, groups in card.breakdowns.items()
        },
        "repair": {
            "mends": [_row_fields(rate) for rate in card.repair.rates],
            "trades": [_row_fields(row) for row in card.repair.versus_resampling],
            "note": card.repair.note or None,
        },
    }


def comparison_of(comparison: Comparison) -> dict[str, Any]:
    return {
        "base": comparison.base.id,
        "other": comparison.other.id,
        "problems": comparison.problems,
        "differences": {
            difference.name: _row_fields(difference, "name")
            for difference in comparison.differences
        },
        "flips": [_row_fields(flip) for flip in comparison.flips],
        "warnings": list(comparison.warnings),
        "equal_tokens": [_row_fields(row) for row in comparison.equal_tokens],
    }


def _metric_fields(metrics: Sequence[Metric]) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "scores": {metric.name: metric.value for metric in metrics},
        "intervals": {metric.name: list(metric.interval) for metric in metrics if metric.interval},
        "missing_by_score": {metric.name: metric.missing for metric in metrics if metric.missing},
    }
    if over_all := {
        metric.name: metric.over_all for metric in metrics if metric.over_all is not None
    }:
        fields["scores_over_all"] = over_all
    return fields


def _row_fields(row: msgspec.Struct, *without: str) -> dict[str, Any]:
    fields = msgspec.structs.asdict(row)
    return {
        name: value for name, value in fields.items() if name not in ("sample_filter", *without)
    }


def result_lines(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    given, full = run.config.source != "model", max_scores(store, run.id)
    for sample in store.samples.in_order([run.id], as_given=given):
        totals = store.judgements.totals(sample)
        line = {
            "problem": sample.problem,
            "sample": sample.number,
            "attempts": sample.attempts,
            "turns": sample.turns,
            "tool_calls": sample.tool_calls,
            "verdict": sample.verdict,
            "passed": totals.passed,
            "total": totals.total,
            "cpu_s": totals.cpu_s,
            "memory_mb": totals.memory_mb,
            "run": run.id,
            "name": run.name,
            "label": run.label,
        }
        if sample.problem in full:
            line |= _points(store, sample, full[sample.problem])
        if sample.verdict and sample.verdict.is_fault:
            line["reason"] = store.judgements.fault_reason(sample)
        if sample.flagged:
            line["flagged"] = True
        if run.config.source == "solutions":
            line |= _expectation(store, run, sample)
        yield line


def _points(store: Store, sample: Sample, max_score: float) -> dict[str, Any]:
    """The score is None until an attempt has a verdict, and after a fault."""
    is_known = sample.verdict is not None and not sample.verdict.is_fault
    earned = sample_points(store, sample, max_score)
    return {
        "score": earned.score if is_known else None,
        "max_score": max_score,
        "best_attempt_score": earned.best_attempt if is_known else None,
        "subtasks": list(map(msgspec.structs.asdict, earned.subtasks)),
    }


def _expectation(store: Store, run: Run, sample: Sample) -> dict[str, Any]:
    problem_type = benchmark_for(run.config, run.judge_config).problem_type
    problem = store.problems.get(run.id, sample.problem, problem_type)
    judgement = store.judgements.attempts(sample.id)[0].judgement
    return expectation(
        problem, sample.label, sample.verdict, judgement.result if judgement else None
    )
