"""The step before any benchmark reads a reply: set its thinking and special tokens aside."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from upsolve.data.marks import FAMILIES, Family, Mark, declared_family
from upsolve.engine.benchmarks.extraction.quoting import MarkFinder, is_mentioned, line_around

_CAN_BE_CODE = re.compile(r"<\w+>|\[\w+\]")  # as in vector<thought> or state[THINK]
_ENDS_A_LINE = re.compile(r"(?:```|[.!?:]) ?\Z")


class SplitReply(NamedTuple):
    answer: str
    thinking: str = ""
    boxed: str = ""  # the part of the answer in its last box, unless that is within a code block
    after_end: str = ""  # from the end token on


def split_reply(text: str, declared: tuple[str, ...] = ()) -> SplitReply:
    """`declared` are the values of --mark."""
    return _Splitter(text, _roles(declared)).split()


@dataclass(frozen=True)
class _Roles:
    finder: MarkFinder
    thinking: dict[Mark, set[Mark]]  # by opening mark, those that close it
    boxes: dict[Mark, set[Mark]]
    thinking_closers: set[Mark]
    box_closers: set[Mark]
    ends: set[Mark]
    finals: set[Mark]


@functools.cache
def _roles(declared: tuple[str, ...]) -> _Roles:
    families: list[Family] = [*FAMILIES.values(), *map(declared_family, declared)]
    thinking = _closers_by_opener(family.thinking for family in families)
    boxes = _closers_by_opener(family.box for family in families)
    return _Roles(
        MarkFinder(mark for family in families for marks in family for mark in marks),
        thinking,
        boxes,
        thinking_closers=set().union(*thinking.values()),
        box_closers=set().union(*boxes.values()),
        ends={mark for family in families for mark in family.ends},
        finals={mark for family in families for mark in family.final},
    )


def _closers_by_opener(groups: Iterable[tuple[Mark, ...]]) -> dict[Mark, set[Mark]]:
    closers = defaultdict[Mark, set[Mark]](set)
    for opener, *others in filter(None, groups):
        closers[opener].update(others)
    return dict(closers)


class _Splitter:
    def __init__(self, text: str, roles: _Roles) -> None:
        self._text, self._roles = text, roles
        self._answer: list[str] = []
        self._thinking: list[str] = []
        self._position = 0  # what is before it has been put in one of the two
        self._opener: Mark | None = None  # of the thinking that is under way
        self._box_start: int | None = None  # these count pieces of the answer
        self._box = slice(0, 0)
        self._has_final = False
        self._last_start = functools.cache(text.rfind)

    def split(self) -> SplitReply:
        stop = len(self._text)
        for mark, start, end in self._roles.finder.unquoted(self._text):
            if self._closes_thinking(mark, start, end):
                self._take(start, end)
                self._opener = None
            elif self._is_text(mark, start, end):
                continue
            elif mark in self._roles.finals:
                self._take(start, end)
                if not self._has_final:
                    self._all_was_thinking()
                self._opener, self._has_final = None, True
                self._answer += ["\n"] if self._answer else []
            elif mark in self._roles.ends:
                stop = start
                break
            elif not self._opener:
                self._take(start, end)
                self._follow(mark)
        self._take(stop, stop)
        if self._box_start is not None:  # the reply ends inside it
            self._box = slice(self._box_start, None)
        in_block = "".join(self._answer[: self._box.start]).count("```") % 2
        return SplitReply(
            answer="".join(self._answer),
            thinking="\n".join(self._thinking),
            boxed="" if in_block else "".join(self._answer[self._box]),
            after_end=self._text[stop:],
        )

    def _follow(self, mark: Mark) -> None:
        """Act on a mark that stands in the answer."""
        if mark in self._roles.thinking:
            self._opener = mark
            if self._answer and _ENDS_A_LINE.search(self._answer[-1][-4:]):
                self._answer.append("\n")  # so that what follows is not stuck to it
        elif mark in self._roles.thinking_closers:  # the prompt opened it
            self._all_was_thinking()
        elif mark in self._roles.box_closers and self._box_start is not None:
            self._box, self._box_start = slice(self._box_start, len(self._answer)), None
        elif mark in self._roles.boxes:
            self._box_start = len(self._answer)

    def _take(self, start: int, end: int) -> None:
        """Keep the text up to a mark, and pass over the mark."""
        if piece := self._text[self._position : start]:
            (self._thinking if self._opener else self._answer).append(piece)
        self._position = end

    def _all_was_thinking(self) -> None:
        self._thinking += self._answer
        self._answer, self._box, self._box_start = [], slice(0, 0), None

    def _closes_thinking(self, mark: Mark, start: int, end: int) -> bool:
        if not self._opener or mark not in self._roles.thinking[self._opener]:
            return False
        return not (self._comes_after(end, [mark]) and is_mentioned(self._text, start, end))

    def _comes_after(self, position: int, marks: Iterable[Mark]) -> bool:
        return any(isinstance(mark, str) and self._last_start(mark) >= position for mark in marks)

    def _is_text(self, mark: Mark, start: int, end: int) -> bool:
        """Whether an unquoted mark is only a word of a sentence, or a piece of code or HTML."""
        if mark in self._roles.box_closers and self._box_start is not None:
            return False
        is_closed = self._comes_after(end, self._roles.thinking.get(mark, ()))
        if is_mentioned(self._text, start, end, plainly=is_closed):
            return True
        if not isinstance(mark, str):
            return False
        before, after = line_around(self._text, start, end)
        if mark.startswith("</"):  # as in <s>struck out</s>, whose opening was not taken as a mark
            since_last_mark = before[max(0, len(before) - (start - self._position)) :]
            return mark.replace("/", "", 1) in since_last_mark[1:]
        if not (_CAN_BE_CODE.fullmatch(mark) and re.match(r"[\w\]]", before[-1:])):
            return False
        if mark in self._roles.thinking:
            return not is_closed and bool(re.search(r"[=;{(]", before + after[:40]))
        return after.rstrip().endswith((";", "{"))
