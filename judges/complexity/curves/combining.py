"""Combines each counter's growth along n, along m and along both into one complexity class."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from upsolve.data.complexity import Complexity, Growth
from upsolve.judges.complexity.meters.measurement import Counter

Growths: TypeAlias = Mapping[Counter, Growth]

_CONSTANT = Growth()


def worst(curves: Iterable[Growths]) -> Growths:
    result: dict[Counter, Growth] = {}
    for growths in curves:
        for counter, growth in growths.items():
            result[counter] = max(growth, result.get(counter, _CONSTANT))
    return result


def one_size(growths: Growths) -> Complexity:
    return Complexity.of(n=max(growths.values(), default=_CONSTANT))


def two_sizes(along_n: Growths, along_m: Growths, along_both: Growths) -> Complexity:
    """A counter is a product of n and m if growing both multiplies its growths, else a sum."""
    total, unclear = Complexity(), []
    counters = {**along_n, **along_m, **along_both}
    triples = {
        tuple(growths.get(counter, _CONSTANT) for growths in (along_n, along_m, along_both))
        for counter in counters
    }
    for n, m, both in sorted(triples):
        if both == n.times(m) or (both > max(n, m) and both.doublings):
            total += Complexity.of(n=n, m=m) if any(n.times(m)) else Complexity.of(n=both)
        elif both <= max(n, m):
            # Growing both sizes gives a shorter curve, which can miss a log factor.
            product = both.power == n.power + m.power and n.power and m.power
            total += Complexity.of(n=n, m=m) if product else Complexity.of(n=n) + Complexity.of(m=m)
        elif any(n) and any(m) and both.power == n.power + m.power and n.logs and m.logs:
            n_once, m_once = n._replace(logs=0), m._replace(logs=0)
            total += Complexity.of(n=n, m=m_once) + Complexity.of(n=n_once, m=m)
        else:
            unclear.append(_split_growth(n, m, both))
    # Such work needs both sizes to be large, as min(n, m) does. It counts only if it dominates.
    clear = total.diagonal
    return sum((term for term in unclear if term.diagonal > clear), total)


def _split_growth(n: Growth, m: Growth, both: Growth) -> Complexity:
    """Divide between n and m the growth that shows only when both sizes grow."""
    if both == Growth(power=1):  # as in a merge, which stops when either list ends
        return Complexity.of(n=both) + Complexity.of(m=both)
    powers = [n.power, m.power]
    if sum(powers) > both.power:
        powers = [both.power / 2] * 2 if both.power == 2 else [both.power, 0]
    while (missing := both.power - sum(powers)) > 0:
        powers[powers[1] <= powers[0]] += min(missing, 1)
    # As in m log n, a log belongs to the size that the work is not already linear in.
    on_m = powers[0] > powers[1] or (m.logs > n.logs)
    return Complexity.of(
        n=Growth(power=powers[0], logs=0 if on_m else both.logs),
        m=Growth(power=powers[1], logs=both.logs if on_m else 0),
    )


def logs_of_n(complexity: Complexity) -> Complexity:
    """Write log m as log n, as is usual where m counts a graph's edges and so is at most n^2."""
    total = Complexity()
    for term in map(dict, complexity.terms):
        n, m = term.get("n", _CONSTANT), term.get("m", _CONSTANT)
        total += Complexity.of(n=n._replace(logs=n.logs + m.logs), m=m._replace(logs=0))
    return total
