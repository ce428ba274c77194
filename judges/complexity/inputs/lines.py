"""Splits an example into lines of tokens, and writes other tokens in a line's notation."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,18})")
_COMMAS = re.compile(
    r"(?P<opening>[\[(]?)(?P<values>(-?\w+(\.\d+)?(?P<comma>, ?))+-?\w+(\.\d+)?)(?P<closing>[\])]?)"
)


def plain_whitespace(text: str) -> str:
    """Text with one kind of line end, and without the no-break spaces of web pages."""
    return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def is_integer(token: str) -> bool:
    return _INTEGER.fullmatch(token) is not None


def is_number(token: str) -> bool:
    return is_integer(token) or re.fullmatch(r"-?[0-9]*\.[0-9]+", token) is not None


class Notation(NamedTuple):
    """What stands around and between a line's values, as in `[4, 1, 7]`."""

    opening: str = ""
    between: str = " "
    closing: str = ""
    quoted: tuple[bool, ...] = ()  # for each token; the last applies to any further tokens
    breaks: tuple[int, ...] = ()  # in a record of several lines, the tokens that begin a line

    def write(self, tokens: Sequence[str]) -> str:
        if any(self.quoted):
            last = len(self.quoted) - 1
            tokens = [
                json.dumps(token) if self.quoted[min(position, last)] else token
                for position, token in enumerate(tokens)
            ]
        spans = zip((0, *self.breaks), (*self.breaks, None), strict=True)
        text = "\n".join(self.between.join(tokens[start:stop]) for start, stop in spans)
        return self.opening + text + self.closing


class Line(list[str]):
    """A line's tokens."""

    notation = Notation()
    call_stacks: tuple[int, ...] = ()  # for each token, a hash of the call stack that read it
    after_blank = False

    @classmethod
    def of(cls, tokens: Sequence[str], notation: Notation) -> "Line":
        line = cls(tokens)
        line.notation = notation
        return line


def split(example: str, call_stacks: Mapping[int, int] = {}) -> list[Line]:
    """The lines that are not blank. `call_stacks` is as in `Measurement`."""
    lines, offset, blank, call_stack = [], 0, False, 0
    several_stacks = len(set(call_stacks.values())) > 1  # else it reads all input at once
    for text in example.encode().split(b"\n"):
        if line := _line(text.decode().strip()):
            if several_stacks:
                starts = [offset + token.start() for token in re.finditer(rb"\S+", text)]
                line.call_stacks = tuple(
                    call_stack := call_stacks.get(start, call_stack) for start in starts
                )
            line.after_blank = blank
            lines.append(line)
        offset, blank = offset + len(text) + 1, not line
    return lines


def _line(text: str) -> Line:
    if not (match := _COMMAS.fullmatch(text)):
        return Line(text.split())
    notation = Notation(match["opening"], match["comma"], match["closing"])
    return Line.of(re.split(", ?", match["values"]), notation)


def merged(lines: Sequence[Line]) -> Line:
    """One record from several lines."""
    breaks = tuple(sum(map(len, lines[:count])) for count in range(1, len(lines)))
    record = Line.of([token for line in lines for token in line], Notation(breaks=breaks))
    record.call_stacks = tuple(call_stack for line in lines for call_stack in line.call_stacks)
    record.after_blank = lines[0].after_blank
    return record
