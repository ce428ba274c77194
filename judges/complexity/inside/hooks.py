"""The functions that an instrumented program calls. Each does an operation and counts its cost.

Tallies are floats, since a new integer for each would show up as the program's memory.
"""

from __future__ import annotations

import functools
import itertools
import operator
import re
import types
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from upsolve.judges.complexity.inside import prices
else:
    import upsolve_prices as prices

TEXT, UNSURE, GUESSED = 1, 2, 4
_OPERATORS = {
    "Add": operator.add,
    "Append": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "MatMult": operator.matmul,
    "Div": operator.truediv,
    "OldDiv": lambda a, b: a // b if type(a) is type(b) is int else a / b,  # Python 2's
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
    "BitAnd": operator.and_,
}
_CALL_STEPS = 12.0
_WORD = 1 << prices.WORD_BITS
_STRINGS = (str, bytes, bytearray)
_SCALARS = frozenset((int, float, bool, type(None)))
_TAKE_A_FUNCTION = (map, filter, itertools.starmap)
_STOP_EARLY = (any, all)
# Patterns that cannot backtrack: no repetition, or one repeated character class.
_LINEAR_PATTERN = re.compile(r"[^*+{]*|(-\?)?(\\?.|\[[^\]]*\])[*+]")
size = prices.size


class Hooks:
    def __init__(self, sites: int, abort: Callable[[], None]) -> None:
        self._abort = abort
        self._last: list[tuple[Any, Any]] = [(None, None)] * sites

    def reset(self, max_steps: float) -> None:
        sites = len(self._last)
        self.items, self.steps = [0.0] * sites, [0.0] * sites
        self.flags = [0] * sites
        self.longest = 0.0
        self._max_steps = max_steps

    def _charge(self, site: int, items: float, steps: float, text: bool = False) -> None:
        self.items[site] += items
        self.steps[site] += items * steps
        self.flags[site] |= TEXT * text
        if self.steps[site] > self._max_steps:
            self._abort()

    def callee(self, site: int, function: Any) -> Any:
        kind = type(function)
        if kind is types.FunctionType and function.__module__ == "__main__":
            return function
        if kind is types.BuiltinMethodType and function.__name__ == "append":
            if len(function.__self__) >= self.longest:
                self.longest = len(function.__self__) + 1.0
            return function
        cached, wrapped = self._last[site]
        if function is cached:
            return wrapped
        price, receiver = _look_up(function)
        if price is not None:
            wrapped = functools.partial(self._priced, site, price, receiver, function)
        elif any(function is mapper for mapper in _TAKE_A_FUNCTION):
            wrapped = functools.partial(self._mapped, site, function)
        else:
            wrapped = function
        if not receiver and not callable(getattr(function, "cache_info", None)):
            self._last[site] = function, wrapped  # caching a receiver would keep it alive
        return wrapped

    def _mapped(self, site: int, function: Any, mapped: Any, /, *rest: Any) -> Any:
        return function(
            mapped if mapped is int or mapped is str else self.callee(site, mapped), *rest
        )

    def _priced(
        self,
        site: int,
        price: prices.Price,
        receiver: Any,
        function: Any,
        /,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        if len(args) > 1 and (function is min or function is max):
            return function(*args, **kwargs)
        operands, passed, taken = [*receiver, *args], [*args], {}
        for index in range(len(operands))[price.consumes]:
            if index >= len(receiver) and _is_lazy(function, operands[index]):
                taken[index] = tally = [0.0]
                passed[index - len(receiver)] = self._counting(iter(operands[index]), tally)
        if kwargs.get("key") is not None:
            kwargs["key"] = self.callee(site, kwargs["key"])
        if price is prices.SORT_IN_PLACE and self.items[site] and "key" not in kwargs:
            price = prices.sorting_again(operands[0])
        result = function(*passed, **kwargs)
        self.steps[site] += _CALL_STEPS
        for index, tally in taken.items():
            operands[index] = range(int(tally[0]))
        try:
            items = price.items(operands, result)
        except (IndexError, TypeError, ValueError, RecursionError):  # an unusual way to call it
            price = prices.UNKNOWN
            items = price.items([*operands, *kwargs.values()], result)
        if items:
            self._charge(site, items, price.steps, price.text)
            if price.unsure:
                unsure = items > 64 and not _is_linear_search(operands)
                self.flags[site] |= UNSURE * unsure | GUESSED * (price is prices.UNKNOWN)
        return result

    def _counting(self, items: Iterator[Any], tally: list[float]) -> Iterator[Any]:
        limit = self._max_steps / 8
        for item in items:
            tally[0] += 1.0
            if tally[0] > limit:
                self._abort()
            yield item

    def binary(self, site: int, name: str, left: Any, right: Any) -> Any:
        result = _OPERATORS[name](left, right)
        kind = type(result)
        if kind is float or (kind is int and type(left) is int and -_WORD < left < _WORD > result):
            return result
        if name == "MatMult":
            items = prices.MATRIX_PRODUCT.items((left, right), result)
        elif kind is int and name in ("Mult", "FloorDiv", "Mod"):
            items = max(size(left), size(result)) * max(1, min(size(left), size(right)) / 16)
        elif name == "Append" and kind is str:  # CPython extends the string where it stands
            items = size(right)
        elif name == "BitAnd" and kind is not int:
            items = min(size(left), size(right))
        else:
            items = max(size(left), size(result))
        self._charge(site, items, prices.SCAN if kind is set else prices.COPY, kind in _STRINGS)
        return result

    def update(self, site: int, name: str, left: Any, right: Any) -> Any:
        """Charge for `left op= right`, and leave the work to the program."""
        if type(right) is int and type(left) is int and -_WORD < left < _WORD > right:
            return right
        if isinstance(left, list) and name == "Add":
            return self.spread(site, right)
        if name == "Mult" and isinstance(left, (list, tuple, *_STRINGS)) and type(right) is int:
            items = size(left) * max(right, 0)
        elif isinstance(left, (str, bytearray, set, dict, deque)):
            items = size(right) + size(left) * (name == "BitAnd")
        else:
            items = size(left) + size(right)
        self._charge(site, items, prices.COPY, isinstance(right, _STRINGS))
        return right

    def compare(self, site: int, name: str, left: Any, right: Any) -> Any:
        if type(left) not in _SCALARS:
            left_size, right_size = size(left), size(right)
            if left_size > 1 and (left_size == right_size or name not in ("eq", "ne")):
                self._charge(
                    site, min(left_size, right_size), prices.COPY, isinstance(left, _STRINGS)
                )
        return getattr(operator, name)(left, right)

    def contains(self, site: int, item: Any, container: Any) -> bool:
        kind = type(container)
        if kind in (list, tuple, deque):
            try:
                index = operator.indexOf(container, item)
            except ValueError:
                index = len(container)
            self._charge(site, index, prices.SCAN)
            return index < len(container)
        if kind in _STRINGS:
            found = item in container
            self._charge(site, container.find(item) if found else len(container), prices.COPY, True)
            return found
        if kind.__name__ in ("dict_values", "array", "ndarray"):
            self._charge(site, size(container), prices.SCAN)
        elif isinstance(container, Iterator):
            container = self.spread(site, container)
        elif type(item) is tuple:
            self._charge(site, prices.hashed(item), prices.COPY)
        return item in container

    def indexed(self, site: int, container: Any, index: Any) -> Any:
        """Charge for hashing a tuple, or for the walk from a deque's nearer end."""
        if type(index) is tuple:
            self._charge(site, prices.hashed(index), prices.COPY)
        elif type(container) is deque and container and type(index) is int:
            self._charge(site, min(index % len(container), ~index % len(container)), prices.COPY)
        return index

    def sliced(self, site: int, part: Any) -> Any:
        if isinstance(part, (list, tuple, *_STRINGS)) or type(part).__name__ == "array":
            self._charge(site, size(part), prices.COPY, isinstance(part, _STRINGS))
        return part

    def spread(self, site: int, items: Any) -> Any:
        if isinstance(items, Iterator):
            return self._charging(site, items)
        self._charge(site, size(items), prices.SCAN)
        return items

    def _charging(self, site: int, items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            self._charge(site, 1, 8)
            yield item

    def edited(self, site: int, container: Any) -> Any:
        if isinstance(container, (list, bytearray)) or type(container).__name__ == "ndarray":
            return _Edited(container, lambda items: self._charge(site, items, prices.COPY))
        return container


class _Edited:
    """Stands in for a sequence in `del a[i]` and `a[i:j] = b`, which shift what follows."""

    def __init__(self, sequence: Any, charge: Callable[[float], None]) -> None:
        self._sequence, self._charge = sequence, charge

    def __getitem__(self, where: Any) -> Any:
        return self._sequence[where]

    def __setitem__(self, where: slice, value: Any) -> None:
        before = len(self._sequence)
        self._sequence[where] = value
        span, after = range(before)[where], len(self._sequence)
        self._charge(len(span) if after == before else max(before, after) - span.start)

    def __delitem__(self, where: Any) -> None:
        before = len(self._sequence)
        del self._sequence[where]
        span = range(before)[where]
        self._charge(before - (span.start if isinstance(span, range) else span))


def _is_lazy(function: Any, value: Any) -> bool:
    if function in _STOP_EARLY:
        return hasattr(value, "__iter__")
    return hasattr(type(value), "__next__")


def _is_linear_search(args: list[Any]) -> bool:
    pattern = getattr(args[0], "pattern", args[0]) if len(args) > 1 else None
    return isinstance(pattern, str) and _LINEAR_PATTERN.fullmatch(pattern) is not None


def _look_up(function: Any) -> tuple[prices.Price | None, tuple[Any, ...]]:
    """A callable's price, which is None if it is free or counts itself, and its receiver."""
    if type(function).__module__ == "typing":  # a prelude's Counter is typing's alias of it
        function = getattr(function, "__origin__", function)
    kind, receiver = type(function), ()
    if kind.__module__ == "__main__" or not callable(function):
        return None, ()
    owner = None if isinstance(function, type) else getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or kind.__module__
    if owner is not None and not isinstance(owner, types.ModuleType):
        receiver = (owner,)  # type: ignore[assignment]
        owners = [
            base.__name__ for base in (owner if isinstance(owner, type) else type(owner)).__mro__
        ]
    elif hasattr(function, "__objclass__"):
        owners = [function.__objclass__.__name__]
    else:
        owners = [str(module).lstrip("_").partition(".")[0], kind.__name__]
    if module in ("__main__", "upsolve_runner", "upsolve_streams", "upsolve_solution") or hasattr(
        owner, "_fields"
    ):
        return None, receiver
    if isinstance(function, type) and issubclass(function, BaseException):
        return None, receiver
    for name in (getattr(function, "__name__", ""), "*"):
        for owner_name in owners:
            if (owner_name, name) in prices.PRICES:
                return prices.PRICES[owner_name, name], receiver
    return prices.UNKNOWN, receiver
