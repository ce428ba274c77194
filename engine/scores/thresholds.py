"""The threshold score: the share of problems on which some attempt passed enough of the tests."""

from collections import Counter
from collections.abc import Sequence

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.engine.scores.intervals import Part
from upsolve.engine.scores.records import Metric
from upsolve.engine.scores.tally import Tally, metric
from upsolve.store import Store, command_for


class TestsNotRun(UpsolveError):
    """Judging stopped at a failing test, so the share of tests that pass is not known."""

    __test__ = False


def threshold_metrics(
    store: Store, run: Run, tally: Tally, thresholds: Sequence[float]
) -> list[Metric]:
    for threshold in thresholds:
        if not 0 < threshold <= 1:
            raise UpsolveError(
                f"--threshold cannot be {threshold:g}.",
                "It is a share of the tests, above 0 and at most 1, such as 0.9.",
            )
    best: dict[str, float] = {}
    cut_short = 0
    for _, problem, share, cut in store.judgements.test_shares(run.id):
        best[problem] = max(best.get(problem, 0), share)
        cut_short += cut
    if cut_short:
        command = command_for(store.path, "rejudge", run.id, "--all-tests")
        raise TestsNotRun(
            f"A threshold score needs every test to have run, and {count(cut_short, 'attempt')}"
            f" of run {run.id} stopped at a failing test.",
            f"This runs them all and asks no model: {command}",
        )
    env = sum(summary.env for summary in tally.problems.values())
    metrics = []
    for threshold in sorted(set(thresholds)):
        parts: Counter[Part] = Counter()
        missing = 0
        for problem, summary in tally.problems.items():
            reached = best.get(problem, 0) >= threshold
            if summary.missing and not reached:
                missing += summary.missing
            elif not summary.env:
                parts[reached, 1] += 1
        if parts:
            metrics.append(metric(f"threshold@{threshold:.12g}", parts, missing, env))
    return metrics
