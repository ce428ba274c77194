"""Runs an answer and its unit tests as one module, and reports each test."""

from __future__ import annotations

import ast
import builtins
import os
import sys
import traceback
import types
import unittest
from typing import Any

from .reporting import ANSWER, CheatDetected, Reporter, compiled, run_task
from .tamper_checks import TamperCheck


class Results(unittest.TestResult):
    def __init__(self, reporter: Reporter, tamper_check: TamperCheck) -> None:
        super().__init__()
        self._reporter, self._tamper_check = reporter, tamper_check

    @staticmethod
    def _name(test: Any) -> str:
        test = getattr(test, "test_case", test)  # a subtest is part of its test
        return str(getattr(test, "_testMethodName", None) or test)

    def startTest(self, test: unittest.TestCase) -> None:
        self._reporter.send("start", self._name(test))

    def addSuccess(self, test: unittest.TestCase) -> None:
        try:
            self._tamper_check.verify(test)
            self._reporter.send("AC", self._name(test))
        except CheatDetected as error:
            self._reporter.failure(self._name(test), error)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._reporter.failure(self._name(test), err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self._reporter.send("skip", self._name(test), full=f"Skipped: {reason}", safe="SkipTest")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addSuccess(test)


TAMPER_CHECK = TamperCheck()  # made before the fork, so only once
TAMPER_CHECK.snapshot(
    builtins, unittest, unittest.case, unittest.suite, Results, Reporter, TamperCheck
)
TAMPER_CHECK.snapshot(
    unittest.TestCase, unittest.TestSuite, unittest.BaseTestSuite, unittest.TestLoader
)
TAMPER_CHECK.snapshot(
    *(
        member
        for name, member in vars(unittest.case).items()
        if name.endswith(("Context", "Outcome"))
    )
)


def compiled_tests(source: str, names: dict[str, Any]) -> types.CodeType:
    """Compile the tests so that they use the real built-ins, even if the answer shadows one."""
    code = compiled(source, "tests.py")
    shadowed = {
        name
        for name in names.keys() & vars(builtins)
        if getattr(getattr(names[name], "__code__", None), "co_filename", "") == ANSWER
    }
    if not shadowed:
        return code
    tree = ast.parse(source)
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in shadowed]
    shadowed -= {node.id for node in uses if not isinstance(node.ctx, ast.Load)}
    for node in (use for use in uses if use.id in shadowed):
        names[f"real_{node.id}_"], node.id = getattr(builtins, node.id), f"real_{node.id}_"
    return compile(tree, "tests.py", "exec", dont_inherit=True)


def run_tests(task: dict[str, str], reporter: Reporter) -> None:
    try:
        answer = compiled(task["code"], ANSWER)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reporter.send(
            "CE", full="".join(traceback.format_exception_only(type(error), error))[:4000]
        )
        return
    module = sys.modules["__test__"] = types.ModuleType("__test__")
    names = vars(module)
    names.update(__builtins__=builtins, __file__="__test__.py", os=os, sys=sys, environ=os.environ)
    tamper_check, suite = TAMPER_CHECK, unittest.TestSuite()
    loading = True
    try:
        exec(compiled(task["preamble"], "prompt.py"), names)
        for helper in ("numpy", "pandas"):
            if helper in sys.modules and ".testing" in task["tests"]:
                tamper_check.snapshot(__import__(f"{helper}.testing").testing)
        wants_class = isinstance(names.get(task["entry"]), type)
        exec(answer, names)
        tamper_check.verify()
        tamper_check.forget(builtins)  # tests patch those themselves
        if not wants_class:
            tamper_check.guard(names, task["entry"])
        loading = False
        exec(compiled_tests(task["tests"], names), names)
        tamper_check.snapshot(names["TestCases"])
        suite = unittest.TestLoader().loadTestsFromTestCase(names["TestCases"])
    except BaseException as error:
        reporter.failure("loading", error, loading=loading)
    suite.run(Results(reporter, tamper_check))


def main() -> None:
    run_task(run_tests)
