"""Detects an answer that tampers with the tests, or returns an object that equals everything."""

from __future__ import annotations

import functools
import operator
import sys
import types
import unittest
from typing import Any

from .reporting import CheatDetected
from .values import equals_everything, parts_of

ENDS_A_TEST = vars(unittest.case).get("_ShouldStop", ())  # unittest counts that test as passed


def is_unittest_method(name: str) -> bool:
    return name.startswith(("assert", "fail", "run", "__get")) and hasattr(unittest.TestCase, name)


class TamperCheck:
    """Snapshots the functions that the tests rely on, and verifies that they are unchanged."""

    def __init__(self) -> None:
        self.violation = ""
        self._snapshots: dict[Any, tuple[dict[str, Any], list[Any], set[str]]] = {}

    def snapshot(self, *owners: Any) -> None:
        for owner in owners:
            functions = {name: member for name, member in vars(owner).items() if callable(member)}
            codes = [
                (function, function.__code__)
                for function in functions.values()
                if type(function) is types.FunctionType
            ]
            self._snapshots[owner] = functions, codes, set(vars(owner))

    def forget(self, owner: Any) -> None:
        del self._snapshots[owner]

    def verify(self, test: unittest.TestCase | None = None) -> None:
        for owner, (functions, codes, names) in self._snapshots.items():
            current = vars(owner)
            unchanged = all(map(operator.is_, map(current.get, functions), functions.values()))
            overrides = isinstance(owner, type) and any(
                map(is_unittest_method, current.keys() - names)
            )
            if (
                overrides
                or not unchanged
                or any(function.__code__ is not code for function, code in codes)
            ):
                self.violation = f"The answer changed {owner.__name__}, which the tests rely on."
        overrides = test is not None and any(map(is_unittest_method, vars(test)))
        if overrides or sys.modules.get("unittest") is not unittest or sys.gettrace():
            self.violation = "The answer interfered with unittest."
        if self.violation:
            raise CheatDetected(self.violation)

    def inspect(self, value: Any) -> Any:
        if isinstance(value, types.GeneratorType):
            return (self.inspect(item) for item in value)
        if any(map(equals_everything, parts_of(value))):
            self.violation = "The answer returned an object that equals everything."
            raise CheatDetected(self.violation)
        return value

    def guard(self, names: dict[str, Any], entry: str) -> None:
        """Wrap the answer's function, so that each value it returns is inspected."""
        function = names.get(entry)
        if not callable(function):
            return

        @functools.wraps(function)
        def guarded(*arguments: Any, **keywords: Any) -> Any:
            outer, names[entry] = names[entry], function  # so that recursion goes no deeper
            try:
                return self.inspect(function(*arguments, **keywords))
            except ENDS_A_TEST as error:
                raise CheatDetected("The answer interfered with unittest.") from error
            finally:
                names[entry] = outer

        guarded.__defaults__ = getattr(function, "__defaults__", None)  # type: ignore[attr-defined]
        names[entry] = guarded
