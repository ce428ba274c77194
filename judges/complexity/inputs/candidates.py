"""The shapes that the examples may have, the likeliest first, each tested on the program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from upsolve.judges.complexity.inputs.coverage import repair, with_needed_bounds
from upsolve.judges.complexity.inputs.layout_search import find_layouts
from upsolve.judges.complexity.inputs.layouts import Match
from upsolve.judges.complexity.inputs.lines import split
from upsolve.judges.complexity.inputs.literals import literal_layouts
from upsolve.judges.complexity.inputs.probing import Prober
from upsolve.judges.complexity.inputs.shapes import Assumptions, Shape, infer_shape, per_case
from upsolve.judges.complexity.inputs.statements import Constraints
from upsolve.judges.complexity.meters.measurement import Measurement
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
    lines = [split(text, runs[text].call_stacks if text in runs else {}) for text in examples]
    if any(lines) and not method:
        yield from find_layouts(list(filter(None, lines)))[:_MAX_MATCHES]


def candidates(
    found: Iterator[Match], prober: Prober | None, constraints: Constraints, cases_grow: bool
) -> Iterator[Candidate]:
    """Without a prober, the examples' text alone decides."""
    deferred = None
    for rank, match in enumerate(found):
        if deferred and len(match.layout.count_slots) <= len(deferred.shape.layout.count_slots):
            continue
        assumptions = Assumptions(cases_grow)
        if prober:
            if match.layout.count_slots and prober.reads_no_counts():
                continue
            if prober.takes_longer_lines(match):
                continue
            assumptions = replace(assumptions, digit_strings=list(prober.digit_strings(match)))
            assumptions = replace(assumptions, commands=list(prober.commands(match, assumptions)))
        shape = constraints.shape(match, assumptions)
        if not shape.size_names or (prober and prober.ignores_wider_rows(shape)):
            continue
        if (
            prober
            and len(match.cases) == 1
            and len(shape.size_names) == 2
            and not shape.count_slots
        ):
            apart = constraints.shape(match, replace(assumptions, unequal=True))
            if apart.size_names != shape.size_names and prober.takes_unequal_lengths(apart):
                shape = apart
        pinned = shape.pinned
        if prober and rank < _MAX_REPAIRED:
            shape = repair(prober, shape)
        elif prober and not prober.accepts_shape(shape, ["random", "example"]):
            continue
        single = None
        if not cases_grow and (lines := per_case(match)):
            strings = [(0, field) for _, field in assumptions.digit_strings]
            single = infer_shape(lines, Assumptions(digit_strings=strings))
        confirmed = not prober or prober.accepts_shape(shape)
        varies = shape.pinned == pinned and (not prober or prober.accepts_shape(shape, ["random"]))
        if prober and confirmed:
            shape = with_needed_bounds(prober, shape)
        candidate = Candidate(shape, single, confirmed)
        if confirmed and shape.free_numbers and not varies:
            deferred = deferred or candidate  # a number that must not change may be a count
        else:
            yield candidate
    if deferred:
        yield deferred
