"""Finds the samples that a metric or a row of scores rests on."""

from collections.abc import Callable, Iterator

from upsolve.data.runs import Run, Sample
from upsolve.data.verdicts import Verdict
from upsolve.engine.estimators import summarize
from upsolve.engine.scores.points import is_counted
from upsolve.engine.scores.records import SampleFilter
from upsolve.store import Store


def matching_samples(
    store: Store, run: Run, sample_filter: SampleFilter
) -> Iterator[tuple[Sample, bool | None]]:
    """Each sample in the problems' order, with whether it counts as a success there.

    None stands for a sample that is missing from the metric, or is ENV.
    """
    family, _, number = sample_filter.score.partition("@")
    succeeded = _success_test(store, run, family, number)
    last = None
    if family == "solved":
        last = int(number) - 1
    elif family == "refine" and run.target.until_solved:
        last = 0
    for sample in store.samples.in_order([run.id]):
        if sample_filter.problems is not None and sample.problem not in sample_filter.problems:
            continue
        if last is not None and sample.number > last:
            continue
        if sample_filter.verdict not in (None, sample.verdict):
            continue
        if not sample_filter.retried:
            yield sample, succeeded(sample)
        elif retries := [
            accepted
            for verdict, accepted in summarize(sample).retries
            if verdict is sample_filter.retried
        ]:
            yield sample, any(retries)


def _success_test(
    store: Store, run: Run, family: str, number: str
) -> Callable[[Sample], bool | None]:
    if family in ("pass", "refine"):
        return lambda sample: summarize(sample).bounds.within(
            1 if family == "pass" else int(number)
        )
    reached = set()
    if family == "threshold":
        shares = store.judgements.test_shares(run.id)
        reached = {sample for sample, _, share, _ in shares if share >= float(number)}

    def succeeded(sample: Sample) -> bool | None:
        if sample.verdict is Verdict.AC or sample.id in reached:
            return True
        return False if is_counted(sample) else None

    return succeeded
