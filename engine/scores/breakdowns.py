"""Scores by category, difficulty and date."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from upsolve.data.dates import iso_date
from upsolve.data.runs import Entry
from upsolve.data.text import count
from upsolve.engine.scores.points import Shares, point_metrics
from upsolve.engine.scores.records import Group, SampleFilter
from upsolve.engine.scores.tally import Tally

_NONE = "(none)"
_LEVELS = ("introductory", "easy", "medium", "interview", "hard", "harder", "hardest")
_MOST_MONTHS = 36


def breakdowns(
    entries: Sequence[Entry], tally: Tally, names: Sequence[str], shares: Shares
) -> dict[str, tuple[Group, ...]]:
    """The groups of each dimension that some problem has. A problem is in all its categories."""
    entries = [entry for entry in entries if entry.id in tally.problems]
    months = {date[:7] for entry in entries if "-" in (date := iso_date(entry.date))}
    date_length = len("2025-01") if len(months) <= _MOST_MONTHS else len("2025")
    dimensions: dict[str, Callable[[Entry], Iterable[str]]] = {
        "category": lambda entry: entry.categories,
        "difficulty": lambda entry: [entry.difficulty],
        "date": lambda entry: [iso_date(entry.date)[:date_length] or entry.date],
    }
    groups = {}
    for dimension, labels in dimensions.items():
        members = defaultdict(set)
        for entry in entries:
            for label in [label for label in labels(entry) if label] or [_NONE]:
                members[label].add(entry.id)
        if members.keys() - {_NONE}:
            groups[dimension] = tuple(
                _group(label, frozenset(members[label]), tally, names, shares)
                for label in sorted(members, key=_sort_key)
            )
    return groups


def date_notes(entries: Sequence[Entry]) -> Iterator[str]:
    if unread := [entry for entry in entries if entry.date and not iso_date(entry.date)]:
        yield (
            f"Scores by month leave out {count(len(unread), 'problem')} whose date is ambiguous"
            f" or unreadable, such as {unread[0].date[:40]!r}. Write dates as 2024-08-31."
        )


def _group(
    label: str, problems: frozenset[str], tally: Tally, names: Sequence[str], shares: Shares
) -> Group:
    solved = sum(tally.problems[problem].solved for problem in problems)
    metrics = (*point_metrics(shares, tally, problems)[:1], *tally.metrics(names, problems))
    missing = sum(tally.problems[problem].missing for problem in problems)
    return Group(label, len(problems), solved, metrics, SampleFilter(problems=problems), missing)


def _sort_key(label: str) -> tuple[bool, int, str, str]:
    """Easy before hard, 800 before 1200, and the rest by the alphabet."""
    word = label.lower()
    level = _LEVELS.index(word) if word in _LEVELS else len(_LEVELS)
    return label == _NONE, level, re.sub(r"\d+", lambda digits: digits[0].zfill(12), word), label
