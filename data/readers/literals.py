"""Reads Python text from outside without running it."""

import ast
import functools
import threading
import warnings

NOT_LITERAL = object()
_MAX_CHARS = 1_000_000
_PARSING = threading.Lock()  # Python 3.11's parser keeps one recursion count for all threads
_PARSE_ERRORS = (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError)

# The parser would print its warnings about a model's code on our terminal.
warnings.filterwarnings("ignore", module="<unknown>")


@functools.lru_cache(maxsize=16)  # samples repeat each other; callers never change a tree
def parsed(source: str) -> ast.Module | None:
    try:
        with _PARSING:
            return ast.parse(source) if len(source) <= _MAX_CHARS else None
    except _PARSE_ERRORS:
        return None


def expression(source: str) -> ast.expr | None:
    match parsed(source.strip()):
        case ast.Module(body=[ast.Expr(value=value)]):
            return value
    return None


def literal(source: str) -> object:
    try:
        return ast.literal_eval(node) if (node := expression(source)) else NOT_LITERAL
    except _PARSE_ERRORS:
        return NOT_LITERAL
