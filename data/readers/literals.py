"""Reads Python text from outside without running it."""

import ast
import functools
import os
import threading
import warnings

NOT_LITERAL = object()
_MAX_CHARS = 1_000_000
_PARSING = threading.Lock()  # Python 3.11's parser keeps one recursion count for all threads
_PARSE_ERRORS = (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError)

if hasattr(os, "register_at_fork"):  # or a child could start with the lock held for ever
    os.register_at_fork(
        before=_PARSING.acquire, after_in_parent=_PARSING.release, after_in_child=_PARSING.release
    )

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


def long_literal(source: str) -> object:
    """Like `literal`, for a row's field, which has no limit of its own and is read only once."""
    try:
        with _PARSING:
            return ast.literal_eval(source)
    except _PARSE_ERRORS:
        return NOT_LITERAL
