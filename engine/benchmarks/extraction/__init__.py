"""Finds the answer in a reply: a whole program, a function, or an assertion.

`split_reply` comes first, for every benchmark. The extractors are given what it leaves.
"""

from upsolve.engine.benchmarks.extraction.assertions import extract_assertion
from upsolve.engine.benchmarks.extraction.functions import extract_function, is_body
from upsolve.engine.benchmarks.extraction.programs import extract_program
from upsolve.engine.benchmarks.extraction.thinking import SplitReply, split_reply

__all__ = [
    "SplitReply",
    "extract_assertion",
    "extract_function",
    "extract_program",
    "is_body",
    "split_reply",
]
