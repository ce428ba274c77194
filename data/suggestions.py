"""Hints for error messages."""

import difflib
from collections.abc import Collection, Iterable


def did_you_mean(wrong: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    near = difflib.get_close_matches(wrong, known, 1, cutoff)
    return f"Did you mean {near[0]}?" if near else ""


def suggest(wrong: str, known: Collection[str]) -> str:
    """For a data set's own names: the nearest, or else some of those that it has."""
    if near := difflib.get_close_matches(wrong, known, 1):
        return f"Did you mean {near[0]!r}?"
    some = sorted(known, key=lambda name: (len(name), name))[:8]
    return f"It has: {', '.join(some)}{', ...' if len(known) > 8 else '.'}" if some else ""


def install_extra(name: str) -> str:
    return (
        f"Install upsolve[{name}]: in upsolve's own folder, give '.[{name}]' to the pip, pipx or"
        " uv that installed it."
    )
