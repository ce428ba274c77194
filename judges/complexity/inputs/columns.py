"""Infers what kind of values a field of the input holds, and generates more of them."""

import itertools
import random
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, TypeVar

from upsolve.judges.complexity.inputs.lines import is_integer, is_number

T = TypeVar("T")
Family: TypeAlias = Literal["random", "ascending", "descending", "equal", "example"]
FAMILIES: tuple[Family, ...] = ("random", "ascending", "descending", "equal", "example")
Role: TypeAlias = Literal[
    "integers", "indices", "a permutation", "parents", "decimals", "words", "names", "choices"
]

# The range does not depend on the size, so that work on one value stays constant.
_VALUES = range(1000, 10_000)
_SURELY_SORTED = 6  # fewer values than this may be in order by chance


@dataclass(frozen=True, slots=True)
class Column:
    """The values of one field in all rows, or the items of a list."""

    role: Role
    seen: tuple[str, ...]  # in the examples
    bound: str = ""  # the size that indices and parents stay within
    base: int = 1  # the first index
    order: Literal["", "perhaps sorted", "sorted"] = ""
    distinct: bool = False  # the statement says that no value repeats

    @property
    def title(self) -> str:
        name = f"{self.role} up to {self.bound}" if self.role == "indices" else self.role
        name = f"distinct {name}" if self.distinct else name
        return f"sorted {name}" if self.order == "sorted" else name


def node_name(number: int) -> str:
    return "".join(chr(ord("a") + number // 26**place % 26) for place in (2, 1, 0))


def infer_column(samples: Sequence[list[str]], sizes: Sequence[Mapping[str, int]]) -> Column:
    """Infer a column from its values in each case (`samples`) and that case's `sizes`."""
    seen = tuple(token for sample in samples for token in sample)[:2000] or ("1",)
    if not all(map(is_number, seen)):
        few = len(set(seen)) <= 3 and len(seen) >= 2 * len(set(seen))
        if set(seen) <= {"true", "false", "null"} or (few and len(set(seen)) > 1):
            return Column("choices", seen)
        letters = all(len(token) == 1 for token in seen)
        return Column(
            "choices" if letters and (few or not "".join(seen).islower()) else "words", seen
        )
    numbers = [[float(token) for token in sample if is_number(token)] for sample in samples]
    column = Column("integers", seen)
    if all(values == sorted(values) for values in numbers) and len(set(seen)) > 2:
        counting = all(b - a == 1 for values in numbers for a, b in itertools.pairwise(values))
        sure = max(map(len, numbers)) >= _SURELY_SORTED and not counting
        column = replace(column, order="sorted" if sure else "perhaps sorted")
    if not all(map(is_integer, seen)):
        return replace(column, role="decimals")
    if set(seen) <= {"-1", "0", "1"} and len(set(seen)) > 1:
        return replace(column, role="choices")
    base = 0 if "0" in seen else 1
    column = replace(column, base=base)
    for name in sizes[0]:
        cases = [
            (values, size[name]) for values, size in zip(numbers, sizes, strict=True) if values
        ]
        if not cases:
            break
        if len(seen) > 2 and all(_are_parents(values, size) for values, size in cases):
            rooted = len(cases[0][0]) == cases[0][1]
            zero = any(0 in values[rooted:] for values, _ in cases)
            return Column("parents", seen, name, base=0 if zero else 1)
        if len(seen) > 1 and all(
            len(values) == size and sorted(values) == list(range(base, base + size))
            for values, size in cases
        ):
            return Column("a permutation", seen, name, base)
        if all(min(values) >= 0 and max(values) <= size for values, size in cases):
            return replace(column, role="indices", bound=name, base=base)
    return column


def _are_parents(values: list[float], size: int) -> bool:
    if len(values) == size and values[0] in (0, -1):
        values = values[1:]
    return len(values) == size - 1 and all(
        0 <= parent <= node for node, parent in enumerate(values, 1)
    )


class ValueGenerator:
    """Generates the values of one input. Each column has its own random seed."""

    def __init__(self, family: Family, sizes: Mapping[str, int]) -> None:
        self.family, self.sizes = family, sizes
        self._seeds = itertools.count()

    def rng(self) -> random.Random:
        return random.Random(next(self._seeds))

    def values(self, column: Column, count: int) -> list[str]:
        family, role = self.family, column.role
        if role == "parents":
            parents = [
                str(parent + column.base) for parent in self.parents(self.sizes[column.bound])
            ]
            return [column.seen[0]] * (count - len(parents)) + parents[:count]
        if role in ("words", "names"):
            return self._words(column, count)
        if role == "choices":
            return self._picks(column.seen, count)
        if family == "example" and role != "a permutation" and not column.distinct:
            tokens = _cycled(column.seen, count)
            if role == "indices":
                size = self.sizes[column.bound]
                tokens = [str((int(token) - column.base) % size + column.base) for token in tokens]
            return sorted(tokens, key=float) if column.order else tokens
        numbers = self._numbers(column, count)
        if family == "ascending" or column.order == "sorted":
            numbers.sort()
        elif family == "descending":
            numbers.sort(reverse=True)
        if role == "decimals":
            return [f"{number / 100:.2f}" for number in numbers]
        return list(map(str, numbers))

    def _numbers(self, column: Column, count: int) -> list[int]:
        pool, rng = _VALUES, self.rng()
        if column.bound:
            pool = range(column.base, column.base + self.sizes[column.bound])
        if self.family == "equal" and not column.distinct:
            if column.role == "a permutation":  # one long cycle
                return _cycled([*pool[1:], pool[0]], count)
            return [pool[len(pool) // 2]] * count
        if count > len(pool):
            numbers = rng.choices(pool, k=count)
        elif self.family == "random" or column.bound:
            numbers = rng.sample(pool, count)
        else:  # the same in every column, so that a command can name what another one added
            # From the top, since values that rose with their count would look like a log factor.
            numbers = list(pool[len(pool) - count :])
        if self.family == "random" and any(token.startswith("-") for token in column.seen):
            return [number * rng.choice((1, -1)) for number in numbers]
        return numbers

    def _words(self, column: Column, count: int) -> list[str]:
        if self.family in ("example", "equal") and not column.distinct:
            return _cycled(column.seen[: 1 if self.family == "equal" else None], count)
        alphabet, longest = _alphabet("".join(column.seen) or "a"), max(map(len, column.seen))
        same = len(set(map(len, column.seen))) == 1 and len(column.seen) > 2
        length = longest if same else min(max(longest, 5), 12)
        rng = self.rng() if self.family == "random" else random.Random(0)
        words = ["".join(rng.choices(alphabet, k=length)) for _ in range(count)]
        return (
            words if self.family == "random" else sorted(words, reverse=self.family != "ascending")
        )

    def _picks(self, seen: Sequence[str], count: int) -> list[str]:
        if self.family == "example":
            return _cycled(seen, count)
        if self.family == "equal":
            return [Counter(seen).most_common(1)[0][0]] * count
        if self.family == "random":
            return self.rng().choices(seen, k=count)
        return sorted(_cycled(sorted(set(seen)), count), reverse=self.family == "descending")

    def text(self, column: Column, length: int) -> str:
        seen = "".join(column.seen)
        if self.family == "example":
            return "".join(_cycled(max(column.seen, key=len), length))
        if all(map(_is_balanced, column.seen)) and self.family in ("random", "descending"):
            return _brackets(seen, length, self.rng() if self.family == "random" else None)
        wide = self.family == "random" and _alphabet(seen) != sorted(set(seen))
        if not wide:
            return "".join(self._picks(seen, length))
        # Spaces and punctuation keep their share, so that a sentence gains words.
        marks, rng = [char for char in seen if not char.isalpha()], self.rng()
        return "".join(
            rng.choice(marks) if rng.random() * len(seen) < len(marks) else char
            for char in self._picks(_alphabet(seen), length)
        )

    def parents(self, size: int) -> list[int]:
        """A tree from 0 to size - 1, as the parent of each node after the root."""
        nodes, rng = range(1, size), self.rng()
        if self.family == "random":
            return [rng.randrange(node) for node in nodes]
        if self.family == "equal":
            return [0] * len(nodes)
        return [(node - 1) // 2 if self.family == "example" else node - 1 for node in nodes]

    def binary_tree(self, size: int) -> list[str]:
        """A search tree, level by level with "null" for a missing child: random, a path or full."""
        tokens, rng = [], self.rng()
        spans = [(0, size)]
        for low, high in spans:
            if low == high:
                tokens.append("null")
                continue
            roots = {"random": rng.randrange(low, high), "ascending": low, "descending": high - 1}
            root = roots.get(self.family, (low + high) // 2)
            tokens.append("1" if self.family == "equal" else str(root + 1))
            spans += (low, root), (root + 1, high)
        while tokens[-1] == "null":
            tokens.pop()
        return tokens

    def pairs(self, size: int, count: int, ordered: bool) -> list[tuple[int, int]]:
        """Edges that connect the nodes if there are enough of them. They also serve as ranges."""
        pairs, rng = list(zip(self.parents(size), range(1, size), strict=True)), self.rng()
        if count < len(pairs):
            pairs = rng.sample(pairs, count) if self.family == "random" else pairs[-count:]
        if len(pairs) < count and not ordered and self.family == "ascending":
            pairs.append((size - 1, 0))  # one long cycle
        while len(pairs) < count:
            low, high = sorted(rng.sample(range(size), 2))
            flipped = not ordered and self.family == "random" and rng.random() < 0.5
            pairs.append((high, low) if flipped else (low, high))
        return pairs[::-1] if self.family == "descending" else pairs


def _cycled(items: Sequence[T], count: int) -> list[T]:
    return list(itertools.islice(itertools.cycle(items), count))


def _alphabet(seen: str) -> list[str]:
    """The letters to draw from: a whole alphabet if many occur, else only those (as in ACGT)."""
    alphabet = set(seen)
    for letters, minimum in ((string.ascii_lowercase, 4), (string.ascii_uppercase, 7)):
        too_short_to_tell = len(seen) < 3 and seen.islower() and letters.islower()
        if len(alphabet & set(letters)) >= minimum or too_short_to_tell:
            alphabet |= set(letters)
    return sorted(alphabet)


def _is_balanced(text: str) -> bool:
    depths = list(itertools.accumulate((char in "([{") - (char in ")]}") for char in text))
    return set(text) <= set("()[]{}") and min(depths) >= 0 == depths[-1]


def _brackets(seen: str, length: int, rng: random.Random | None) -> str:
    kinds = [pair for pair in ("()", "[]", "{}") if pair[0] in seen]
    text = ""
    unclosed: list[str] = []
    for left in range(length, 0, -1):
        if len(unclosed) >= left or (unclosed and rng and rng.random() < 0.5):
            text += unclosed.pop()
        else:
            pair = kinds[left % len(kinds)]
            text += pair[0]
            unclosed.append(pair[1])
    return text
