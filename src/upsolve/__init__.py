"""Enter language models in programming contests and code benchmarks."""

__version__ = "0.1.0"
