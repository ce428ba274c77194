"""What Python's built-in and library calls cost, as the number of items that they touch.

A price is a function of the arguments (the receiver first) and the result. It is called after
the call, and by then an iterator among the arguments has been replaced by a range of the same
length as what was taken from it.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import islice
from math import log2
from typing import Any, NamedTuple

WORD_BITS = 128  # up to here an integer counts as one machine word
SCAN, COPY, COMPARE = 1.5, 0.1, 3.0  # steps for each item
_SHORT_TUPLE = 4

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


def _deep_size(value: Any, seen: set[int]) -> int:
    if type(value) in (int, float, str) or id(value) in seen:
        return 1
    seen.add(id(value))
    inner = getattr(value, "__dict__", value)
    if isinstance(inner, dict):
        return 1 + sum(_deep_size(item, seen) for item in inner.values())
    if isinstance(inner, (list, tuple, set, frozenset)):
        return 1 + sum(_deep_size(item, seen) for item in inner)
    return 1 + size(value)


def _sorting(count: float) -> float:
    return count * log2(count + 1)


def sorting_again(items: list[Any]) -> Price:
    """The price of a sort that has run before. It merges the runs that are in order already."""
    if not items or type(items[0]) not in (int, float, str):
        return _SORT
    runs = 1 + min(
        sum(map(way, items, islice(items, 1, None))) for way in (operator.gt, operator.lt)
    )
    return Price(lambda args, _: len(args[0]) * log2(runs + 1), COMPARE)


def hashed(key: Any) -> float:
    """A tuple's hash is not kept, as a string's is."""
    return len(key) if type(key) is tuple and len(key) > _SHORT_TUPLE else 0


def _first_size(args: Sequence[Any], _: Any) -> float:
    return size(args[0]) if args else 0


def _rest_size(args: Sequence[Any], _: Any) -> float:
    return sum(map(size, args[1:]))


def _total_size(args: Sequence[Any], _: Any) -> float:
    return sum(map(size, args))


def _result_size(_: Sequence[Any], result: Any) -> float:
    return size(result)


def _largest_size(args: Sequence[Any], result: Any) -> float:
    return max(map(size, (*args, result)))


def _changed(args: Sequence[Any], result: Any) -> float:
    return 0 if args and result is args[0] else size(result)


def _printed(args: Sequence[Any], _: Any) -> float:
    return sum(_deep_size(arg, set()) if isinstance(arg, list) else size(arg) for arg in args)


def _summed(args: Sequence[Any], result: Any) -> float:
    # Adding lists copies the total so far each time.
    return size(args[0]) * (1 + size(result) / 2)


def _popped(args: Sequence[Any], _: Any) -> float:
    if len(args) < 2:
        return 0
    index = int(args[1])
    return max(0, size(args[0]) - index if index >= 0 else -index - 1)


def _searched(args: Sequence[Any], result: Any) -> float:
    bounds = [arg for arg in args[2:4] if isinstance(arg, int)]
    low = bounds[0] if bounds else None
    high = bounds[1] if len(bounds) > 1 else None
    start, stop, _ = slice(low, high).indices(size(args[0]))
    return max(0, (stop if result < 0 else result + 1) - start)


def _counted(args: Sequence[Any], _: Any) -> float:
    return _searched(args, -1)


def _searched_back(args: Sequence[Any], result: Any) -> float:
    return _counted(args, result) if result < 0 else _searched((*args[:2], result, *args[3:]), -1)


def _rotated(args: Sequence[Any], _: Any) -> float:
    length = size(args[0]) or 1
    shift = int(args[1]) % length if len(args) > 1 else 1
    return min(shift, length - shift)


def _skipped(args: Sequence[Any], _: Any) -> float:
    return min(size(args[0]), int(args[1] or 0)) if len(args) > 2 else 0


def _selected(args: Sequence[Any], result: Any) -> float:
    return max(map(size, args)) * log2(size(result) + 1)


def _power(args: Sequence[Any], result: Any) -> float:
    if len(args) < 3:
        return size(result)
    return abs(int(args[1])).bit_length() * (1 + size(args[2]))


def _euclid(args: Sequence[Any], _: Any) -> float:
    return _total_size(args, None) + min((abs(int(arg)).bit_length() for arg in args), default=0)


def _multiplied(args: Sequence[Any], result: Any) -> float:
    shape = getattr(args[0], "shape", ())
    return max(1, size(result)) * (shape[-1] if shape else size(args[0]))


_FIRST, _SECOND, _OTHERS = slice(1), slice(1, 2), slice(1, None)
_HALVING = Price(lambda args, _: log2(size(args[0]) + 1), COMPARE)
_SORT = Price(lambda args, _: _sorting(size(args[0])), COMPARE, consumes=_FIRST)
SORT_IN_PLACE = _SORT._replace()
UNKNOWN = Price(_largest_size, unsure=True)
MATRIX_PRODUCT = Price(_multiplied, COPY)

# "owner: names", where the owner is a module or a type. "*" stands for the owner's other names.
_TABLE: dict[str, Price | None] = {
    """builtins: abs bool callable chr classmethod complex delattr dir divmod enumerate eval
    exec exit filter float getattr globals hasattr hash id input int isinstance issubclass iter
    len locals map memoryview next object open ord property quit range reversed round setattr
    slice staticmethod super type vars zip __import__""": None,
    "builtins: list tuple set frozenset dict": Price(_first_size, consumes=_FIRST),
    "builtins: min max any all": Price(_first_size, consumes=_FIRST),
    "builtins: sum": Price(_summed, consumes=_FIRST),
    "builtins: sorted": _SORT,
    "builtins: print": Price(_printed, COPY, text=True),
    "builtins: str repr ascii format bin hex oct bytes bytearray": Price(_changed, COPY, text=True),
    "builtins: pow": Price(_power),
    "list: append clear __getitem__ __setitem__ __len__": None,
    "list: sort": SORT_IN_PLACE,
    "list: pop insert": Price(_popped, COPY),
    "list: copy reverse": Price(_first_size, COPY),
    "list deque array bytearray: extend extendleft fromlist": Price(_rest_size, consumes=_SECOND),
    "list tuple deque array: count remove __contains__": Price(_first_size),
    "list tuple deque array: index": Price(_searched),
    "deque array bytearray: append appendleft popleft clear": None,
    "deque: pop": None,
    "deque: rotate": Price(_rotated, COPY),
    "array bytearray: pop insert": Price(_popped, COPY),
    "deque array: *": Price(_first_size, COPY),
    "str bytes bytearray: find index": Price(_searched, COPY, text=True),
    "str bytes bytearray: rfind rindex": Price(_searched_back, COPY, text=True),
    "str bytes bytearray: count": Price(_counted, COPY, text=True),
    "str bytes bytearray: split rsplit splitlines": Price(_result_size, COMPARE),
    "str bytes bytearray: startswith endswith": Price(
        lambda args, _: size(args[1]), COPY, text=True
    ),
    "str bytes bytearray: strip lstrip rstrip": Price(_changed, COPY, text=True),
    "str bytes bytearray: join": Price(_largest_size, 0.5, text=True, consumes=_SECOND),
    "str bytes bytearray: *": Price(_largest_size, COPY, text=True),
    "str tuple: __getitem__ __len__": None,
    "set frozenset: union copy symmetric_difference": Price(_total_size, consumes=_OTHERS),
    "set frozenset: difference": Price(_first_size),
    "set frozenset: intersection isdisjoint issubset issuperset intersection_update": Price(
        lambda args, _: (
            min(map(size, args)) if isinstance(args[-1], (set, frozenset)) else _rest_size(args, _)
        ),
        consumes=_OTHERS,
    ),
    "set dict Counter OrderedDict: update subtract difference_update symmetric_difference_update": (
        Price(_rest_size, consumes=_OTHERS)
    ),
    "dict defaultdict Counter OrderedDict: copy total": Price(_first_size),
    "dict OrderedDict: fromkeys": Price(_result_size),
    "Counter: most_common": Price(_selected, COMPARE),
    "set: add discard": Price(lambda args, _: hashed(args[1]), COPY),
    "set frozenset dict defaultdict Counter OrderedDict range float complex generator: *": None,
    "int: *": Price(_largest_size, COPY, text=True),
    "collections: deque Counter OrderedDict": Price(_first_size, consumes=_FIRST),
    "collections: defaultdict": Price(_result_size),
    "array: array": Price(_result_size, COPY),
    "heapq: heappush heappop heapreplace heappushpop _heappop_max _heapreplace_max": _HALVING,
    "heapq: heapify _heapify_max": Price(_first_size, COMPARE),
    "heapq: nlargest nsmallest": Price(_selected, COMPARE, consumes=_SECOND),
    "heapq: merge": None,
    "bisect: bisect bisect_left bisect_right": _HALVING,
    "bisect: insort insort_left insort_right": Price(lambda args, _: size(args[0]) / 2, COPY),
    "PriorityQueue: put get put_nowait get_nowait": Price(
        lambda args, _: log2(len(args[0].queue) + 1), COMPARE
    ),
    "math: gcd lcm": Price(_euclid),
    "math: factorial comb perm": Price(lambda _, result: size(result) ** 1.585, COPY, unsure=True),
    "math: prod": Price(_summed, consumes=_FIRST),
    "math: fsum dist": Price(_first_size, consumes=_FIRST),
    "functools: reduce": Price(lambda args, result: _summed(args[1:], result), consumes=_SECOND),
    "itertools: combinations combinations_with_replacement permutations product": Price(
        _total_size, COPY
    ),
    "itertools: islice": Price(_skipped),
    "copy: copy": Price(_first_size, COPY),
    "copy: deepcopy": Price(lambda args, _: _deep_size(args[0], set()), 40),
    "statistics: median median_low median_high median_grouped quantiles": _SORT,
    "statistics: *": Price(_first_size, 20, consumes=_FIRST),
    """SortedList SortedKeyList SortedSet SortedDict: add remove discard pop popitem peekitem index
    count bisect bisect_left bisect_right irange islice""": _HALVING,
    "sortedcontainers: SortedList SortedKeyList SortedSet SortedDict": Price(
        lambda _, result: _sorting(size(result)), COMPARE
    ),
    "random Random: shuffle": Price(lambda args, _: size(args[-1]), 20),
    "random Random: sample choices": Price(_result_size, 20),
    "operator: concat add mul or_ and_ xor sub countOf indexOf": Price(_largest_size, COPY),
    "json: *": Price(_largest_size, text=True),
    "re: compile escape": None,
    "re Pattern: *": Price(_largest_size, text=True, unsure=True),
    "TextIOWrapper BufferedWriter StringIO BytesIO: write writelines": Price(
        _rest_size, COPY, True
    ),
    "TextIOWrapper BufferedReader BufferedWriter StringIO BytesIO FileIO: *": None,
    "numpy ndarray: sort argsort unique lexsort median": _SORT._replace(steps=COPY),
    "numpy ndarray: searchsorted": Price(
        lambda args, result: max(1, size(result)) * log2(size(args[0]) + 1), COPY
    ),
    "numpy ndarray: dot matmul": MATRIX_PRODUCT,
    "numpy: convolve correlate": Price(lambda args, _: size(args[0]) * size(args[1]), COPY),
    "numpy ndarray: reshape transpose view item": None,
    """numpy ndarray: array asarray zeros ones full empty arange zeros_like ones_like full_like copy
    astype tolist fill sum prod min max amin amax argmin argmax mean any all cumsum cumprod diff
    where nonzero count_nonzero bincount concatenate append roll flip clip outer fromstring
    fromiter flatten ravel tile repeat""": Price(_largest_size, COPY),
    "ufunc: *": Price(_largest_size, COPY),
    """math cmath operator functools itertools collections sys os posix io time threading typing
    dataclasses enum atexit gc resource random Random Match Thread queue Queue LifoQueue
    PriorityQueue SimpleQueue sitebuiltins datetime: *""": None,
    "fractions Fraction decimal Decimal: *": Price(_largest_size),
}
PRICES = {
    (owner, name): price
    for key, price in _TABLE.items()
    for owner in key.partition(":")[0].split()
    for name in key.partition(":")[2].split()
}
