"""Finds the answer in a reply: a whole program, a function, or an assertion."""

from upsolve.engine.extraction.assertions import extract_assertion
from upsolve.engine.extraction.blocks import extract_program, split_reasoning
from upsolve.engine.extraction.functions import extract_function, is_body

__all__ = ["extract_assertion", "extract_function", "extract_program", "is_body", "split_reasoning"]
