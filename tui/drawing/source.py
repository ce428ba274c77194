"""Colours and compares source code within a moment, whatever a model wrote."""

import difflib
import functools
import itertools
import operator

from rich.style import Style
from rich.syntax import Syntax
from rich.text import Span, Text

from upsolve.tui.drawing.deadline import give_up_after

_LIMIT_S = 0.1
_MAX_HIGHLIGHTED_CHARS = 25_000


@functools.lru_cache(maxsize=16)
def highlighted(code: str, language: str, theme: str) -> Text:
    """The code in colour, as far as the lexer gets in time. It is cached, so do not change it."""
    spans, end = [], 0
    if lexer := Syntax("", language or "text").lexer:
        with give_up_after(_LIMIT_S):
            for _, kind, token in lexer.get_tokens_unprocessed(
                f"{code[:_MAX_HIGHLIGHTED_CHARS]}\n"
            ):
                start, end = end, min(end + len(token), len(code))
                spans.append(Span(start, end, _foreground(kind, theme)))
    return Text(code, spans=spans)


@functools.cache
def _foreground(kind: tuple[str, ...], theme: str) -> Style:
    style = Syntax.get_theme(theme).get_style_for_token(kind)
    return Style(color=style.color, bold=style.bold)


def changes(old: list[str], new: list[str]) -> list[str]:
    """The lines of a unified diff. If that is slow, all from the first change to the last."""
    with give_up_after(_LIMIT_S):
        return list(difflib.unified_diff(old, new, n=5, lineterm=""))[2:]
    start = _common_start(old, new)
    old, new = old[start:], new[start:]
    same = _common_start(old[::-1], new[::-1])
    return [
        f"@@ from line {start + 1}: too tangled to compare line by line @@",
        *(f"-{line}" for line in old[: len(old) - same]),
        *(f"+{line}" for line in new[: len(new) - same]),
    ]


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, old, new)))
