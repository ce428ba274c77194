"""Where a program's output first differs from the expected one."""

import re
from itertools import zip_longest
from typing import NamedTuple

from upsolve.data.problems import Checker, Tokens
from upsolve.judges.contest.output_diff import matches

_WORD = re.compile(r"\S+")
_CUT = re.compile(r"\n\.\.\. [\d,]+ \w+ cut \.\.\.\n")


class DifferingWords(NamedTuple):
    """A span of each text. An empty one is at the end of a text that stops short."""

    expected: tuple[int, int]
    output: tuple[int, int]


def is_clipped(text: str) -> bool:
    return _CUT.search(text) is not None


def first_difference(expected: str, output: str, checker: Checker | None) -> DifferingWords | None:
    """The first words that differ for the checker. None if there are none, or they may be cut."""
    rule = checker if isinstance(checker, Tokens) else Tokens()
    heads = [_CUT.split(text, maxsplit=1)[0] for text in (expected, output)]
    words = re.compile(r"\S+|\s") if rule.exact_space else _WORD
    for pair in zip_longest(*map(words.finditer, heads)):
        spans = [
            found.span() if found else (len(head.rstrip()),) * 2
            for found, head in zip(pair, heads, strict=True)
        ]
        for found, head, text in zip(pair, heads, (expected, output), strict=True):
            if len(head) < len(text) and (not found or found.end() == len(head)):
                return None
        expected_word, output_word = (found[0] if found else "" for found in pair)
        if expected_word != output_word and not matches(
            rule, output_word.encode(), expected_word.encode()
        ):
            return DifferingWords(*spans)
    return None
