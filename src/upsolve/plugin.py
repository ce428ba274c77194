"""The public interface for a benchmark of one's own. The manual's page on plug-ins describes it."""

from upsolve.data.problems import Problem
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.contest import Contest
from upsolve.engine.benchmarks.parts import Defaults
from upsolve.engine.benchmarks.spec import BenchmarkOption
from upsolve.engine.benchmarks.unit_tested import Task, UnitTested

__all__ = [
    "Benchmark",
    "BenchmarkOption",
    "Contest",
    "Defaults",
    "Problem",
    "Result",
    "Row",
    "Task",
    "UnitTested",
    "Verdict",
    "read_rows",
]
