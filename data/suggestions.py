"""Hints for error messages."""

import difflib
from collections.abc import Collection, Iterable


def did_you_mean(wrong: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    matches = difflib.get_close_matches(wrong, known, 1, cutoff)
    return f"Did you mean {matches[0]}?" if matches else ""


def suggest(wrong: str, known: Collection[str]) -> str:
    """A hint with the nearest of a data set's names, or else with a few of them."""
    if matches := difflib.get_close_matches(wrong, known, 1):
        return f"Did you mean {matches[0]!r}?"
    examples = sorted(known, key=lambda name: (len(name), name))[:8]
    return f"It has: {', '.join(examples)}{', ...' if len(known) > 8 else '.'}" if examples else ""
