"""Scores by category, difficulty and date."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from upsolve.data.runs import Entry
from upsolve.engine.scores.records import Group, SampleFilter
from upsolve.engine.scores.tally import Tally

_NONE = "(none)"
_LEVELS = ("introductory", "easy", "medium", "interview", "hard", "harder", "hardest")
_MOST_MONTHS = 36


def breakdowns(
    entries: Sequence[Entry], tally: Tally, names: Sequence[str]
) -> dict[str, tuple[Group, ...]]:
    """A problem counts in each of its categories. What no problem has is left out."""
    entries = [entry for entry in entries if entry.id in tally.problems]
    dated = {it.date[:7] for it in entries if _is_iso(it.date)}
    keep = len("2025-01") if len(dated) <= _MOST_MONTHS else len("2025")
    ways: dict[str, Callable[[Entry], Iterable[str]]] = {
        "category": lambda it: it.categories,
        "difficulty": lambda it: [it.difficulty],
        "date": lambda it: [it.date[:keep] if _is_iso(it.date) else it.date],
    }
    made = {}
    for way, labels in ways.items():
        members = defaultdict(set)
        for entry in entries:
            for label in [it for it in labels(entry) if it] or [_NONE]:
                members[label].add(entry.id)
        if members.keys() - {_NONE}:
            made[way] = tuple(
                _group(label, frozenset(members[label]), tally, names)
                for label in sorted(members, key=_order)
            )
    return made


def _group(label: str, problems: frozenset[str], tally: Tally, names: Sequence[str]) -> Group:
    solved = sum(tally.problems[problem].solved for problem in problems)
    metrics = tuple(tally.metrics(names, problems))
    missing = sum(tally.problems[problem].missing for problem in problems)
    return Group(label, len(problems), solved, metrics, SampleFilter(problems=problems), missing)


def _is_iso(date: str) -> bool:
    return bool(re.match(r"\d{4}-\d\d", date))


def _order(label: str) -> tuple[bool, int, str, str]:
    """Easy before hard, 800 before 1200, and the rest by the alphabet."""
    word = label.lower()
    level = _LEVELS.index(word) if word in _LEVELS else len(_LEVELS)
    return label == _NONE, level, re.sub(r"\d+", lambda it: it[0].zfill(12), word), label
