"""What differs between two runs besides the model, and so may explain a difference in scores."""

from collections.abc import Iterator
from itertools import product

from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.engine.config.comparability import OptionDifference, differences, shown
from upsolve.engine.scores.scorecards import judge_configs_of
from upsolve.store import Store


def mismatches(store: Store, base: Run, other: Run) -> list[str]:
    return list(dict.fromkeys([*_in_data(store, base, other), *_in_options(store, base, other)]))


def _in_data(store: Store, base: Run, other: Run) -> Iterator[str]:
    ours, theirs = store.problems.states(base.id), store.problems.states(other.id)
    # A run that was imported without its data has no statements or tests to compare.
    has_data = {run.config.source != "imported" or bool(run.data.location) for run in (base, other)}
    shared = [(ours[id], theirs[id]) for id in ours if id in theirs and len(has_data) == 1]
    if reworded := sum(a.key != b.key for a, b in shared):
        yield f"The data differs: {count(reworded, 'problem')} with one id but two statements."
    elif bool(base.data_hash) != bool(other.data_hash):
        unknown = other if base.data_hash else base
        yield f"The data may differ: run {unknown.id} was imported without its data."
    elif base.data_hash != other.data_hash:
        yield "The data differs: the runs were made from different data sets or versions."
    if retested := sum(a.body != b.body for a, b in shared):
        yield f"The data's tests, limits or labels differ on {count(retested, 'problem')}."


def _in_options(store: Store, base: Run, other: Run) -> Iterator[str]:
    settings = differences(base.config, other.config)
    if base.config.benchmark != other.config.benchmark:
        settings.insert(
            0, OptionDifference("benchmark", base.config.benchmark, other.config.benchmark)
        )
    pairs = product(judge_configs_of(store, base), judge_configs_of(store, other))
    for what, found in (
        ("settings", settings),
        ("judge options", [difference for pair in pairs for difference in differences(*pair)]),
        ("limits", differences(base.target, other.target)),
    ):
        for name, ours, theirs in found:
            if name == "prompt":  # too long to quote
                yield "The prompts differ: the runs have different templates."
            else:
                yield (
                    f"The {what} differ: {name} is {shown(ours)} in run {base.id}"
                    f" and {shown(theirs)} in run {other.id}."
                )
