"""What Python's built-in and library calls cost, as the number of items that they touch.

A price is a function of the arguments (the receiver first) and the result. It is called after
the call, and by then an iterator among the arguments has been replaced by a range of the same
length as what was taken from it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import log2
from typing import Any, NamedTuple

WORD_BITS = 128  # up to here an integer counts as one machine word
SCAN, COPY, COMPARE = 1.5, 0.1, 3.0  # steps for each item


_SIZED = frozenset((list, tuple, str, bytes, set, dict))


class Price(NamedTuple):
    items: Callable[[Sequence[Any], Any], float]
    steps: float = SCAN
    text: bool = False  # characters: numbers gain digits, which must not pass for a log factor
    consumes: slice = slice(0)  # which arguments it iterates over
    unsure: bool = False  # the true cost may be higher


def size(value: Any) -> int:
    kind = type(value)
    if kind is int:
        bits: int = value.bit_length()
        return bits // 8 if bits > WORD_BITS else 0
    if kind in _SIZED:
        return len(value)
    if kind.__module__ == "numpy":
        return int(getattr(value, "size", 0))
    if kind.__name__ == "Fraction":
        return size(value.numerator) + size(value.denominator)
    for base in kind.__mro__:  # asking the program's own __len__ could have effects
        if base.__module__ != "__main__" and "__len__" in vars(base):
            try:
                return int(vars(base)["__len__"](value))
            except (OverflowError, TypeError):
                return 0
    return 0


def _deep(value: Any, seen: set[int]) -> int:
    if type(value) in (int, float, str) or id(value) in seen:
        return 1
    seen.add(id(value))
    inner = getattr(value, "__dict__", value)
    if isinstance(inner, dict):
        return 1 + sum(_deep(it, seen) for it in inner.values())
    if isinstance(inner, (list, tuple, set, frozenset)):
        return 1 + sum(_deep(it, seen) for it in inner)
    return 1 + size(value)


def _sorting(count: float) -> float:
    return count * log2(count + 1)


def _first(given: Sequence[Any], _: Any) -> float:
    return size(given[0]) if given else 0


def _rest(given: Sequence[Any], _: Any) -> float:
    return sum(map(size, given[1:]))


def _all(given: Sequence[Any], _: Any) -> float:
    return sum(map(size, given))


def _made(_: Sequence[Any], result: Any) -> float:
    return size(result)


def _largest(given: Sequence[Any], result: Any) -> float:
    return max(map(size, (*given, result)))


def _changed(given: Sequence[Any], result: Any) -> float:
    return 0 if given and result is given[0] else size(result)


def _printed(given: Sequence[Any], _: Any) -> float:
    return sum(_deep(it, set()) if isinstance(it, list) else size(it) for it in given)


def _summed(given: Sequence[Any], result: Any) -> float:
    # Adding lists copies the total so far each time.
    return size(given[0]) * (1 + size(result) / 2)


def _popped(given: Sequence[Any], _: Any) -> float:
    if len(given) < 2:
        return 0
    place = int(given[1])
    return max(0, size(given[0]) - place if place >= 0 else -place - 1)


def _searched(given: Sequence[Any], result: Any) -> float:
    bounds = [it for it in given[2:4] if isinstance(it, int)]
    start, stop, _ = slice(*[*bounds, None, None][:2]).indices(size(given[0]))
    return max(0, (stop if result < 0 else result + 1) - start)


def _counted(given: Sequence[Any], _: Any) -> float:
    return _searched(given, -1)


def _searched_back(given: Sequence[Any], result: Any) -> float:
    return (
        _counted(given, result) if result < 0 else _searched((*given[:2], result, *given[3:]), -1)
    )


def _rotated(given: Sequence[Any], _: Any) -> float:
    length = size(given[0]) or 1
    turn = int(given[1]) % length if len(given) > 1 else 1
    return min(turn, length - turn)


def _skipped(given: Sequence[Any], _: Any) -> float:
    return min(size(given[0]), int(given[1] or 0)) if len(given) > 2 else 0


def _selected(given: Sequence[Any], result: Any) -> float:
    return max(map(size, given)) * log2(size(result) + 1)


def _power(given: Sequence[Any], result: Any) -> float:
    if len(given) < 3:
        return size(result)
    return abs(int(given[1])).bit_length() * (1 + size(given[2]))


def _euclid(given: Sequence[Any], _: Any) -> float:
    return _all(given, None) + min((abs(int(it)).bit_length() for it in given), default=0)


def _multiplied(given: Sequence[Any], result: Any) -> float:
    shape = getattr(given[0], "shape", ())
    return max(1, size(result)) * (shape[-1] if shape else size(given[0]))


_FIRST, _SECOND, _OTHERS = slice(1), slice(1, 2), slice(1, None)
_HALVING = Price(lambda given, _: log2(size(given[0]) + 1), COMPARE)
_SORT = Price(lambda given, _: _sorting(size(given[0])), COMPARE, consumes=_FIRST)
UNKNOWN = Price(_largest, unsure=True)
MATRIX_PRODUCT = Price(_multiplied, COPY)

# "owner: names", where the owner is a module or a type. "*" stands for the owner's other names.
_TABLE: dict[str, Price | None] = {
    """builtins: abs bool callable chr classmethod complex delattr dir divmod enumerate eval
    exec exit filter float getattr globals hasattr hash id input int isinstance issubclass iter
    len locals map memoryview next object open ord property quit range reversed round setattr
    slice staticmethod super type vars zip __import__""": None,
    "builtins: list tuple set frozenset dict": Price(_first, consumes=_FIRST),
    "builtins: min max any all": Price(_first, consumes=_FIRST),
    "builtins: sum": Price(_summed, consumes=_FIRST),
    "builtins: sorted": _SORT,
    "builtins: print": Price(_printed, COPY, text=True),
    "builtins: str repr ascii format bin hex oct bytes bytearray": Price(_changed, COPY, text=True),
    "builtins: pow": Price(_power),
    "list: append clear __getitem__ __setitem__ __len__": None,
    "list: sort": _SORT,
    "list: pop insert": Price(_popped, COPY),
    "list: copy reverse": Price(_first, COPY),
    "list deque array bytearray: extend extendleft fromlist": Price(_rest, consumes=_SECOND),
    "list tuple deque array: count remove __contains__": Price(_first),
    "list tuple deque array: index": Price(_searched),
    "deque array bytearray: append appendleft popleft clear": None,
    "deque: pop": None,
    "deque: rotate": Price(_rotated, COPY),
    "array bytearray: pop insert": Price(_popped, COPY),
    "deque array: *": Price(_first, COPY),
    "str bytes bytearray: find index": Price(_searched, COPY, text=True),
    "str bytes bytearray: rfind rindex": Price(_searched_back, COPY, text=True),
    "str bytes bytearray: count": Price(_counted, COPY, text=True),
    "str bytes bytearray: split rsplit splitlines": Price(_made, COMPARE),
    "str bytes bytearray: startswith endswith": Price(lambda it, _: size(it[1]), COPY, text=True),
    "str bytes bytearray: strip lstrip rstrip": Price(_changed, COPY, text=True),
    "str bytes bytearray: join": Price(_largest, 0.5, text=True, consumes=_SECOND),
    "str bytes bytearray: *": Price(_largest, COPY, text=True),
    "str tuple: __getitem__ __len__": None,
    "set frozenset: union copy symmetric_difference": Price(_all, consumes=_OTHERS),
    "set frozenset: difference": Price(_first),
    "set frozenset: intersection isdisjoint issubset issuperset intersection_update": Price(
        lambda it, _: min(map(size, it)) if isinstance(it[-1], (set, frozenset)) else _rest(it, _),
        consumes=_OTHERS,
    ),
    "set dict Counter OrderedDict: update subtract difference_update symmetric_difference_update": (
        Price(_rest, consumes=_OTHERS)
    ),
    "dict defaultdict Counter OrderedDict: copy total": Price(_first),
    "dict OrderedDict: fromkeys": Price(_made),
    "Counter: most_common": Price(_selected, COMPARE),
    "set frozenset dict defaultdict Counter OrderedDict range float complex generator: *": None,
    "int: *": Price(_largest, COPY, text=True),
    "collections: deque Counter OrderedDict": Price(_first, consumes=_FIRST),
    "collections: defaultdict": Price(_made),
    "array: array": Price(_made, COPY),
    "heapq: heappush heappop heapreplace heappushpop _heappop_max _heapreplace_max": _HALVING,
    "heapq: heapify _heapify_max": Price(_first, COMPARE),
    "heapq: nlargest nsmallest": Price(_selected, COMPARE, consumes=_SECOND),
    "heapq: merge": None,
    "bisect: bisect bisect_left bisect_right": _HALVING,
    "bisect: insort insort_left insort_right": Price(lambda it, _: size(it[0]) / 2, COPY),
    "PriorityQueue: put get put_nowait get_nowait": Price(
        lambda it, _: log2(len(it[0].queue) + 1), COMPARE
    ),
    "math: gcd lcm": Price(_euclid),
    "math: factorial comb perm": Price(lambda _, made: size(made) ** 1.585, COPY, unsure=True),
    "math: prod": Price(_summed, consumes=_FIRST),
    "math: fsum dist": Price(_first, consumes=_FIRST),
    "functools: reduce": Price(lambda it, made: _summed(it[1:], made), consumes=_SECOND),
    "itertools: combinations combinations_with_replacement permutations product": Price(_all, COPY),
    "itertools: islice": Price(_skipped),
    "copy: copy": Price(_first, COPY),
    "copy: deepcopy": Price(lambda it, _: _deep(it[0], set()), 40),
    "statistics: median median_low median_high median_grouped quantiles": _SORT,
    "statistics: *": Price(_first, 20, consumes=_FIRST),
    "random Random: shuffle": Price(lambda it, _: size(it[-1]), 20),
    "random Random: sample choices": Price(_made, 20),
    "operator: concat add mul or_ and_ xor sub countOf indexOf": Price(_largest, COPY),
    "json: *": Price(_largest, text=True),
    "re: compile escape": None,
    "re Pattern: *": Price(_largest, text=True, unsure=True),
    "TextIOWrapper BufferedWriter StringIO BytesIO: write writelines": Price(_rest, COPY, True),
    "TextIOWrapper BufferedReader BufferedWriter StringIO BytesIO FileIO: *": None,
    "numpy ndarray: sort argsort unique lexsort median": _SORT._replace(steps=COPY),
    "numpy ndarray: searchsorted": Price(
        lambda it, made: max(1, size(made)) * log2(size(it[0]) + 1), COPY
    ),
    "numpy ndarray: dot matmul": MATRIX_PRODUCT,
    "numpy: convolve correlate": Price(lambda it, _: size(it[0]) * size(it[1]), COPY),
    "numpy ndarray: reshape transpose view item": None,
    """numpy ndarray: array asarray zeros ones full empty arange zeros_like ones_like full_like copy
    astype tolist fill sum prod min max amin amax argmin argmax mean any all cumsum cumprod diff
    where nonzero count_nonzero bincount concatenate append roll flip clip outer fromstring
    fromiter flatten ravel tile repeat""": Price(_largest, COPY),
    "ufunc: *": Price(_largest, COPY),
    """math cmath operator functools itertools collections sys os posix io time threading typing
    dataclasses enum atexit gc resource random Random Match Thread queue Queue LifoQueue
    PriorityQueue SimpleQueue sitebuiltins datetime: *""": None,
    "fractions Fraction decimal Decimal: *": Price(_largest),
}
PRICES = {
    (owner, name): price
    for key, price in _TABLE.items()
    for owner in key.partition(":")[0].split()
    for name in key.partition(":")[2].split()
}
