"""Suggests the commands that finish incomplete runs."""

import functools
from collections.abc import Iterator, Sequence

from upsolve.data.runs import Run, Step
from upsolve.data.text import count
from upsolve.engine.benchmarks.stored import benchmark_for
from upsolve.engine.runs.matching import WITHOUT_DATA
from upsolve.engine.views.batches import at_provider, describe
from upsolve.store import Store, command_for, command_on


def how_to_finish(store: Store, runs: Sequence[Run]) -> Iterator[str]:
    resumable = []
    for run in runs:
        if batches := at_provider(store, run.id):
            yield (
                f"Run {run.id} has {count(len(batches), 'batch', 'batches')} running at the"
                f" provider, or waiting there ({'; '.join(map(describe, batches))}). `resume`"
                f" collects the replies. To cancel: {command_for(store.path, 'cancel', run.id)}"
            )
        problem_type = benchmark_for(run.config, run.judge_config).problem_type
        problem = functools.cache(functools.partial(store.problems.get, run.id, kind=problem_type))
        can_ask, without_model, without_data, ready = run.config.source == "model", 0, 0, 0
        for sample in store.samples.unfinished(run.id):
            if sample.step is not Step.JUDGE and not can_ask:
                without_model += 1
            elif problem(sample.problem).unsupported == WITHOUT_DATA:
                without_data += 1
            else:
                ready += 1
        if ready:
            resumable.append(run)
        if without_data:
            command = command_on(store.path, "resume", [run], "--data", "DATA")
            yield f"To judge {count(without_data, 'sample')} that came without problems: {command}"
        if without_model:
            short = count(without_model, "sample")
            yield f"Run {run.id} has no model to ask, so it stays {short} short."
    if resumable:
        yield f"Continue with: {command_on(store.path, 'resume', resumable)}"
