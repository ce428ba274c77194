"""Finds the answer in a reply: a whole program, a function, or an assertion."""

from upsolve.engine.benchmarks.extraction.assertions import extract_assertion
from upsolve.engine.benchmarks.extraction.blocks import extract_program, split_reasoning
from upsolve.engine.benchmarks.extraction.functions import extract_function, is_body

__all__ = ["extract_assertion", "extract_function", "extract_program", "is_body", "split_reasoning"]
