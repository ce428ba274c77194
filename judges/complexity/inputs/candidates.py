"""The shapes that the examples may have, in the order in which the program bears them out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from upsolve.judges.complexity.inputs.coverage import repaired, with_needed_bounds
from upsolve.judges.complexity.inputs.layout_search import find_layouts
from upsolve.judges.complexity.inputs.layouts import Match
from upsolve.judges.complexity.inputs.lines import split
from upsolve.judges.complexity.inputs.literals import literal_layouts
from upsolve.judges.complexity.inputs.shapes import Doubts, Shape, infer_shape, per_case
from upsolve.judges.complexity.inputs.statements import Promises
from upsolve.judges.complexity.inputs.trials import Trials
from upsolve.judges.complexity.meters.base import Measurement
from upsolve.judges.complexity.meters.solutions import Method

_MAX_MATCHES, _MAX_REPAIRED = 48, 3


class Candidate(NamedTuple):
    shape: Shape
    per_case: Shape | None  # if each line may be a test case of its own
    confirmed: bool  # the program reads small inputs of this shape as it reads the example


def matches(
    examples: Sequence[str], runs: dict[str, Measurement], method: Method | None
) -> Iterator[Match]:
    yield from literal_layouts(examples, method.nodes if method else None)
    lines = [split(text, runs[text].readers if text in runs else {}) for text in examples]
    if any(lines) and not method:
        yield from find_layouts(list(filter(None, lines)))[:_MAX_MATCHES]


def candidates(
    found: Iterator[Match], trials: Trials | None, promises: Promises, cases_grow: bool
) -> Iterator[Candidate]:
    """Without trials, the examples' text alone decides."""
    deferred = None
    for rank, match in enumerate(found):
        if deferred and len(match.layout.announced) <= len(deferred.shape.layout.announced):
            continue
        doubts = Doubts(cases_grow)
        if trials:
            if match.layout.announced and trials.reads_no_counts():
                continue
            if trials.takes_longer_lines(match):
                continue
            doubts = replace(doubts, digit_strings=list(trials.digit_strings(match)))
            doubts = replace(doubts, commands=list(trials.commands(match, doubts)))
        shape = promises.shape(match, doubts)
        if not shape.names or (trials and trials.ignores_wider_rows(shape)):
            continue
        if trials and len(match.cases) == 1 and len(shape.names) == 2 and not shape.counts:
            apart = promises.shape(match, replace(doubts, unequal=True))
            if apart.names != shape.names and trials.takes_unequal_lengths(apart):
                shape = apart
        held = shape.held
        if trials and rank < _MAX_REPAIRED:
            shape = repaired(trials, shape)
        elif trials and not trials.fits(shape, ["random", "example"]):
            continue
        single = None
        if not cases_grow and (lines := per_case(match)):
            strings = [(0, field) for _, field in doubts.digit_strings]
            single = infer_shape(lines, Doubts(digit_strings=strings))
        confirmed = not trials or trials.fits(shape)
        varies = shape.held == held and (not trials or trials.fits(shape, ["random"]))
        if trials and confirmed:
            shape = with_needed_bounds(trials, shape)
        candidate = Candidate(shape, single, confirmed)
        if confirmed and shape.numbers and not varies:
            deferred = deferred or candidate  # a number that must not change may be a count
        else:
            yield candidate
    if deferred:
        yield deferred
