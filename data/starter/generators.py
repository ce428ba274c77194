"""The hidden tests' inputs. Small ones come first, so that a wrong program fails early."""

import random
from collections.abc import Callable, Iterable, Iterator

BILLION = 10**9


class StableRandom:
    """Random values built on `random()` alone, the one method that is the same in every Python."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random

    def randint(self, low: int, high: int) -> int:
        return low + int(self._random() * (high - low + 1))

    def randints(self, count: int, low: int, high: int) -> list[int]:
        draw, span = self._random, high - low + 1
        return [low + int(draw() * span) for _ in range(count)]

    def word(self, length: int, letters: str) -> str:
        return "".join(letters[index] for index in self.randints(length, 0, len(letters) - 1))


def _lines(*rows: Iterable[object]) -> str:
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def _ferry(rng: StableRandom) -> Iterator[str]:
    yield "1 1 1\n"
    yield "12 4 7\n"
    yield "13 4 7\n"
    yield f"5 {BILLION} 9\n"
    yield f"{BILLION} {BILLION} {BILLION}\n"
    yield f"{BILLION} 1 {BILLION}\n"
    for _ in range(2):
        yield _lines([rng.randint(1, BILLION), rng.randint(2, 99), rng.randint(1, BILLION)])


def _tide(rng: StableRandom) -> Iterator[str]:
    for levels in (
        [0],
        [4, 4, 4, 4],
        [9, 5, 0, -5],
        [3, -3, -2, -1],
        [-BILLION, 0, BILLION, -BILLION],
        rng.randints(1000, -BILLION, BILLION),
        rng.randints(5000, 0, 9),
        list(range(-100_000, 100_000)),
    ):
        yield _lines([len(levels)], levels)


def _eggs(rng: StableRandom) -> Iterator[str]:
    for box, baskets in (
        (5, [5]),
        (6, [6, 12, 3, 9, 3]),
        (7, [1, 1, 2]),
        (BILLION, [BILLION, BILLION, BILLION - 1, 1]),
        (97, rng.randints(1000, 1, BILLION)),
        (101, rng.randints(200_000, 1, 999)),
        (2, [1] * 200_000),
        (1, rng.randints(100, 1, 9)),
    ):
        yield _lines([len(baskets), box], baskets)


def _crane(rng: StableRandom) -> Iterator[str]:
    loads = rng.word(100_000, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    unloads = loads[::-1].lower()
    for log in (
        "Z",
        "ABab",
        "AABbaCca",
        "q",
        "AaBbb",
        loads + unloads,
        loads[:-1] + unloads[1:] + "a",
        "A" * 100_000 + "a" * 99_999 + "b",
    ):
        yield log + "\n"


def _barge(rng: StableRandom) -> Iterator[str]:
    for days, weights in (
        (1, [7]),
        (4, [2, 9, 4, 1]),
        (1, [2, 9, 4, 1]),
        (3, [1, 1, 50, 1, 1]),
        (7, rng.randints(100, 1, 100)),
        (3, rng.randints(2000, 1, BILLION)),
        (150, rng.randints(20_000, 1, BILLION)),
        (2, [BILLION] * 20_000),
    ):
        yield _lines([len(weights), days], weights)


def _causeways(rng: StableRandom) -> Iterator[str]:
    def random_graph(islands: int, count: int, height: int) -> list[tuple[int, int, int]]:
        starts = rng.randints(count, 1, islands)
        return [
            (start, (start + rng.randint(0, islands - 2)) % islands + 1, rng.randint(1, height))
            for start in starts
        ]

    # Listed from its far end, a chain makes relaxing every causeway in turn gain one island a pass.
    chain = [(island, island + 1, 99_999 - island) for island in range(39_999, 0, -1)]
    for islands, causeways in (
        (2, []),
        (2, [(2, 1, BILLION)]),
        (2, [(1, 2, 3), (1, 2, 8), (1, 2, 5)]),
        (4, [(1, 2, 1), (1, 3, 9), (3, 2, 9), (2, 4, 7)]),
        (30, random_graph(30, 40, 5)),
        (300, random_graph(300, 2000, BILLION)),
        (8000, random_graph(8000, 20_000, BILLION)),
        (40_000, chain),
    ):
        yield _lines([islands, len(causeways)], *causeways)


def _berth(rng: StableRandom) -> Iterator[str]:
    def random_offers(count: int, last: int, stay: int, fee: int) -> list[tuple[int, int, int]]:
        arrivals = rng.randints(count, 0, last - stay)
        return [(hour, hour + rng.randint(1, stay), rng.randint(1, fee)) for hour in arrivals]

    for offers in (
        [(0, BILLION, BILLION)],
        [(1, 2, 5), (1, 2, 7), (1, 2, 6)],
        [(0, 9, 10), (0, 4, 6), (5, 9, 6)],
        [(2, 3, 1), (0, 1, 1), (1, 2, 1)],
        random_offers(200, 60, 8, 20),
        random_offers(2000, BILLION, BILLION // 100, BILLION),
        random_offers(50_000, 99_999, 50_000, 9999),
        [(hour, hour + 1, BILLION) for hour in range(50_000)],
    ):
        yield _lines([len(offers)], *offers)


def _foghorn(rng: StableRandom) -> Iterator[str]:
    for blasts, call in (
        (1, "S"),
        (3, "SLSLS"),
        (10, "SSL"),
        (40, "SLSLL"),
        (1000, "LSLLSLSL"),
        (10**18, "SL"),
        (10**18, "L" * 16),
        (2**59 - 1, rng.word(16, "SL")),
        (10**18 - 1, "SLSSLSLSSLSSLSLS"),
    ):
        yield f"{blasts}\n{call}\n"


def _stalls(rng: StableRandom) -> Iterator[str]:
    """The first three are short, and the third to the fifth have only positive takings."""
    for target, takings in (
        (0, [2, -2, 0, 2, -2]),
        (3, rng.randints(200, -4, 4)),
        (12, rng.randints(150, 1, 6)),
        (40, rng.randints(150_000, 1, 9)),
        (50_000, [1] * 150_000),
        (7, rng.randints(150_000, -9, 9)),
        (0, [0] * 150_000),
    ):
        yield _lines([len(takings), target], takings)


_GENERATORS: dict[str, Callable[[StableRandom], Iterator[str]]] = {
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


def hidden_inputs(problem_id: str) -> Iterator[str]:
    return _GENERATORS[problem_id](StableRandom(seed=ord(problem_id)))
