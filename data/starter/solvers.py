"""The reference solvers, which give the hidden tests their answers."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable
from itertools import accumulate, pairwise
from operator import mul

MODULUS = 10**9 + 7


def _numbers(text: str) -> list[int]:
    return list(map(int, text.split()))


def _triples(numbers: list[int]) -> list[tuple[int, int, int]]:
    return list(zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=True))


def _ferry(text: str) -> int:
    people, seats, minutes = _numbers(text)
    loads = (people + seats - 1) // seats
    return (2 * loads - 1) * minutes


def _tide(text: str) -> int:
    _, *levels = _numbers(text)
    best = run = 1
    for before, after in pairwise(levels):
        run = run + 1 if after > before else 1
        best = max(best, run)
    return best


def _eggs(text: str) -> int:
    _, box, *baskets = _numbers(text)
    spare = Counter(eggs % box for eggs in baskets)
    ordered = sum(count * spare[-left % box] for left, count in spare.items())
    with_itself = sum(count for left, count in spare.items() if 2 * left % box == 0)
    return (ordered - with_itself) // 2


def _crane(text: str) -> int:
    pile = []
    for position, move in enumerate(text.strip(), 1):
        if move.isupper():
            pile.append(move)
        elif not pile or pile.pop() != move.upper():
            return position
    return 0


def _barge(text: str) -> int:
    _, days, *weights = _numbers(text)
    totals = [0, *accumulate(weights)]

    def enough(capacity: int) -> bool:
        moved = 0
        for _ in range(days):
            moved = bisect_right(totals, totals[moved] + capacity) - 1
        return moved == len(weights)

    return bisect_left(range(totals[-1]), True, key=enough)


def _causeways(text: str) -> str:
    islands, _, *numbers = _numbers(text)
    group = [[island] for island in range(islands + 1)]
    tide = [0] * (islands + 1)
    # Let the sea fall: an island's answer is the height at which its group joins the harbour's.
    for one, other, height in sorted(_triples(numbers), key=lambda causeway: -causeway[2]):
        small, large = sorted((group[one], group[other]), key=len)
        if small is large:
            continue
        if group[1] is small or group[1] is large:
            for island in large if group[1] is small else small:
                tide[island] = height
        large.extend(small)
        for island in small:
            group[island] = large
    return " ".join(map(str, tide[2:]))


def _berth(text: str) -> int:
    offers = sorted(_triples(_numbers(text)[1:]))
    arrivals = [arrival for arrival, _, _ in offers]
    best_from = [0] * (len(offers) + 1)
    for index in reversed(range(len(offers))):
        _, departure, fee = offers[index]
        taken = fee + best_from[bisect_left(arrivals, departure)]
        best_from[index] = max(best_from[index + 1], taken)
    return best_from[0]


def _foghorn(text: str) -> int:
    length, call = text.split()
    size = len(call)
    # A state is the length of the longest start of the call that the signal ends with.
    step = [[0] * size for _ in range(size)]
    for state in range(size):
        for blast in "SL":
            heard = call[:state] + blast
            after = max(k for k in range(state + 2) if heard.endswith(call[:k]))
            if after < size:
                step[state][after] += 1
    ways = [[1] + [0] * (size - 1)]
    for bit in reversed(f"{int(length):b}"):
        if bit == "1":
            ways = _product(ways, step)
        step = _product(step, step)
    return sum(ways[0]) % MODULUS


def _product(left: list[list[int]], right: list[list[int]]) -> list[list[int]]:
    columns = list(zip(*right, strict=True))
    return [[sum(map(mul, row, column)) % MODULUS for column in columns] for row in left]


def _stalls(text: str) -> int:
    _, target, *takings = _numbers(text)
    seen: Counter[int] = Counter()
    stretches = 0
    for total in accumulate(takings, initial=0):
        stretches += seen[total - target]
        seen[total] += 1
    return stretches


_SOLVERS: dict[str, Callable[[str], int | str]] = {
    "A": _ferry,
    "B": _tide,
    "C": _eggs,
    "D": _crane,
    "E": _barge,
    "F": _causeways,
    "G": _berth,
    "H": _foghorn,
    "I": _stalls,
}


def solve(problem_id: str, text: str) -> str:
    return f"{_SOLVERS[problem_id](text)}\n"
