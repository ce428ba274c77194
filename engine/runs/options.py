"""Options, with those of the installed benchmarks among them."""

from typing import Any

from upsolve.engine.benchmarks.registry import benchmark_options
from upsolve.engine.config.options import Options


def read_options(**given: Any) -> Options:
    return Options(given, benchmark_options())
