"""Scores, from what is stored. A sample with no outcome yet is left out, never counted as failed.

`scorecard` scores a run, `compare` pairs runs, and `matching_samples` finds the samples of a
metric's or row's `sample_filter`. They read a whole run, so a screen calls them in a thread.
"""

from upsolve.engine.scores.comparison import compare
from upsolve.engine.scores.filters import matching_samples
from upsolve.engine.scores.names import headlines
from upsolve.engine.scores.records import (
    Comparison,
    Cost,
    Difference,
    Flip,
    Group,
    Metric,
    Repair,
    RepairRate,
    RepairVsResample,
    SampleFilter,
    Scorecard,
    VerdictCount,
)
from upsolve.engine.scores.scorecards import scorecard

__all__ = [
    "Comparison",
    "Cost",
    "Difference",
    "Flip",
    "Group",
    "Metric",
    "Repair",
    "RepairRate",
    "RepairVsResample",
    "SampleFilter",
    "Scorecard",
    "VerdictCount",
    "compare",
    "headlines",
    "matching_samples",
    "scorecard",
]
