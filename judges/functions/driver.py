"""Runs in the sandbox, in any Python from 3.8: reads a task, and reports on descriptor 3.

The answer shares this process, so each report carries the task's secret, and a test counts only
while the machinery that ran it is untouched.
"""

from __future__ import annotations

import ast
import builtins
import functools
import json
import linecache
import operator
import os
import signal
import sys
import traceback
import types
import unittest
from collections.abc import Callable, Iterator
from json import dumps
from os import _exit, getpid, write
from typing import Any

ANSWER = "answer.py"
PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range})
CONTAINERS = list, tuple, set, frozenset
ODD = 0x5EED_F00D_C0DE
STRANGERS = object(), ODD, ODD / 7, str(ODD), b"%d" % ODD, [ODD], (ODD,), {ODD}, {ODD: ODD}
QUESTIONS: dict[str, Callable[[Any, Any], bool]] = {
    "__eq__": lambda thing, other: bool(thing == other),
    "__ne__": lambda thing, other: not (thing != other),  # noqa: SIM202
    "__contains__": lambda thing, other: other in thing,
    "__sub__": lambda thing, other: bool(abs(thing - other) < 1e-9),
    "__rsub__": lambda thing, other: bool(abs(other - thing) < 1e-9),
}
MOST_INSPECTED = 2000


class Unearned(AssertionError):
    """The answer tried to pass by some means other than being right."""


class Reporter:
    def __init__(self, secret: str) -> None:
        self._secret, self._pid, self._fd = secret, getpid(), os.dup(3)
        os.close(3)

    def say(self, kind: str, test: str = "", **facts: str) -> None:
        if getpid() == self._pid:  # and not a child that the answer forked
            line = dumps({"secret": self._secret, "kind": kind, "test": test, **facts})
            write(self._fd, f"\n{line}\n".encode())

    def failure(self, test: str, error: BaseException, *, loading: bool = False) -> None:
        name = type(error).__name__
        frames = traceback.extract_tb(error.__traceback__)
        outside = [
            it for it in frames if it.filename != "<string>" and "unittest" not in it.filename
        ]
        own = [it for it in frames if it.filename == ANSWER]
        said = "".join(traceback.format_exception_only(type(error), error))[:4000]
        # Most messages can quote a test's data, but not one about a name in the answer's own text.
        here = bool(own) and own[-1] is frames[-1] and "raise" not in (own[-1].line or "")
        misnamed = here and isinstance(error, (NameError, ImportError))
        safe = loading or misnamed or isinstance(error, Unearned)
        kind = "WA" if isinstance(error, (AssertionError, unittest.SkipTest)) else "RE"
        self.say(
            "MLE" if isinstance(error, MemoryError) else kind,
            test,
            full="".join(traceback.format_list(outside[-12:])) + said,
            safe="".join(traceback.format_list(own[-6:])) + (said if safe else name),
        )


def equals_everything(thing: Any) -> bool:
    """Asks only objects whose comparisons no library defined, since asking can have effects."""
    for name, says_yes in QUESTIONS.items():
        method = getattr(type(thing), name, None)
        source = getattr(getattr(method, "__code__", None), "co_filename", "")
        rigged = getattr(method, "_mock_return_value", None) is True
        if rigged or source in (ANSWER, "<string>") or source.endswith("unittest/mock.py"):
            for stranger in STRANGERS:
                try:
                    if says_yes(thing, stranger):
                        return True
                except Exception:
                    pass
    return False


def parts_of(value: Any) -> Iterator[Any]:
    """The objects in a value that are not of a built-in type."""
    waiting, left = [value], MOST_INSPECTED
    while waiting and (left := left - 1):
        thing = waiting.pop()
        kind, inside = type(thing), []
        if issubclass(kind, dict):
            inside = [*dict.keys(thing), *dict.values(thing)]
        elif issubclass(kind, CONTAINERS):
            inside = list(next(it for it in CONTAINERS if issubclass(kind, it)).__iter__(thing))
        elif kind.__module__ in ("__test__", "types") and hasattr(thing, "__dict__"):
            inside = list(vars(thing).values())
        if kind not in PLAIN and kind not in (*CONTAINERS, dict):
            yield thing
        if not PLAIN.issuperset(map(type, inside)):
            waiting += [it for it in inside if type(it) not in PLAIN]


def is_machinery(name: str) -> bool:
    return name.startswith(("assert", "fail", "run", "__get")) and hasattr(unittest.TestCase, name)


class Watch:
    """Notices what would make a pass worthless."""

    def __init__(self) -> None:
        self.offence = ""
        self._noted: dict[Any, tuple[dict[str, Any], list[Any], set[str]]] = {}

    def note(self, *holders: Any) -> None:
        for holder in holders:
            functions = {name: it for name, it in vars(holder).items() if callable(it)}
            codes = [
                (it, it.__code__) for it in functions.values() if type(it) is types.FunctionType
            ]
            self._noted[holder] = functions, codes, set(vars(holder))

    def forget(self, holder: Any) -> None:
        del self._noted[holder]

    def verify(self, test: unittest.TestCase | None = None) -> None:
        for holder, (functions, codes, names) in self._noted.items():
            now = vars(holder)
            kept = all(map(operator.is_, map(now.get, functions), functions.values()))
            overrides = isinstance(holder, type) and any(map(is_machinery, now.keys() - names))
            if overrides or not kept or any(it.__code__ is not code for it, code in codes):
                self.offence = f"The answer changed {holder.__name__}, which the tests rely on."
        overrides = test is not None and any(map(is_machinery, vars(test)))
        if overrides or sys.modules.get("unittest") is not unittest or sys.gettrace():
            self.offence = "The answer interfered with unittest."
        if self.offence:
            raise Unearned(self.offence)

    def inspect(self, value: Any) -> Any:
        if isinstance(value, types.GeneratorType):
            return (self.inspect(item) for item in value)
        if any(map(equals_everything, parts_of(value))):
            self.offence = "The answer returned an object that equals everything."
            raise Unearned(self.offence)
        return value

    def guard(self, names: dict[str, Any], entry: str) -> None:
        """Inspect whatever the answer's function hands to the tests."""
        function = names.get(entry)
        if not callable(function):
            return

        @functools.wraps(function)
        def guarded(*arguments: Any, **keywords: Any) -> Any:
            outer, names[entry] = names[entry], function  # so that recursion goes no deeper
            try:
                return self.inspect(function(*arguments, **keywords))
            finally:
                names[entry] = outer

        guarded.__defaults__ = getattr(function, "__defaults__", None)  # type: ignore[attr-defined]
        names[entry] = guarded


class Results(unittest.TestResult):
    def __init__(self, reporter: Reporter, watch: Watch) -> None:
        super().__init__()
        self._reporter, self._watch = reporter, watch

    @staticmethod
    def _name(test: Any) -> str:
        test = getattr(test, "test_case", test)  # a subtest is part of its test
        return str(getattr(test, "_testMethodName", None) or test)

    def startTest(self, test: unittest.TestCase) -> None:
        self._reporter.say("start", self._name(test))

    def addSuccess(self, test: unittest.TestCase) -> None:
        try:
            self._watch.verify(test)
            self._reporter.say("AC", self._name(test))
        except Unearned as error:
            self._reporter.failure(self._name(test), error)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._reporter.failure(self._name(test), err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self._reporter.say("skip", self._name(test), full=f"Skipped: {reason}", safe="SkipTest")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addSuccess(test)


WATCH = Watch()  # made before the fork, so only once
WATCH.note(builtins, unittest, unittest.case, unittest.suite, Results, Reporter, Watch)
WATCH.note(unittest.TestCase, unittest.TestSuite, unittest.BaseTestSuite, unittest.TestLoader)
WATCH.note(
    *(it for name, it in vars(unittest.case).items() if name.endswith(("Context", "Outcome")))
)


def compiled(source: str, name: str) -> types.CodeType:
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    return compile(source, name, "exec", dont_inherit=True)


def compiled_tests(source: str, names: dict[str, Any]) -> types.CodeType:
    """The tests share the answer's globals, but an `abs` of the answer's is not theirs."""
    code = compiled(source, "tests.py")
    taken = {
        name
        for name in names.keys() & vars(builtins)
        if getattr(getattr(names[name], "__code__", None), "co_filename", "") == ANSWER
    }
    if not taken:
        return code
    tree = ast.parse(source)
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in taken]
    taken -= {node.id for node in uses if not isinstance(node.ctx, ast.Load)}
    for node in (it for it in uses if it.id in taken):
        names[f"real_{node.id}_"], node.id = getattr(builtins, node.id), f"real_{node.id}_"
    return compile(tree, "tests.py", "exec", dont_inherit=True)


def run_tests(task: dict[str, Any], reporter: Reporter) -> None:
    try:
        answer = compiled(task["code"], ANSWER)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reporter.say("CE", full="".join(traceback.format_exception_only(type(error), error))[:4000])
        return
    module = sys.modules["__test__"] = types.ModuleType("__test__")
    names = vars(module)
    names.update(__builtins__=builtins, __file__="__test__.py", os=os, sys=sys, environ=os.environ)
    watch, suite = WATCH, unittest.TestSuite()
    loading = True
    try:
        exec(compiled(task["preamble"], "prompt.py"), names)
        for helper in ("numpy", "pandas"):
            if helper in sys.modules and ".testing" in task["tests"]:
                watch.note(__import__(f"{helper}.testing").testing)
        wants_class = isinstance(names.get(task["entry"]), type)
        exec(answer, names)
        watch.verify()
        watch.forget(builtins)  # tests patch those themselves
        if not wants_class:
            watch.guard(names, task["entry"])
        loading = False
        exec(compiled_tests(task["tests"], names), names)
        watch.note(names["TestCases"])
        suite = unittest.TestLoader().loadTestsFromTestCase(names["TestCases"])
    except BaseException as error:
        reporter.failure("loading", error, loading=loading)
    suite.run(Results(reporter, watch))


def plain(value: Any) -> Any:
    """A copy made of built-in types alone, which is all that a literal can equal."""
    kind = type(value)
    if issubclass(kind, dict):
        return {plain(key): plain(item) for key, item in dict.items(value)}
    for container in CONTAINERS:
        if issubclass(kind, container):
            items = map(plain, container.__iter__(value))
            return set(items) if container is frozenset else container(items)
    if kind is bytearray:
        return bytes(value)
    if kind in (type({}.keys()), type({}.items())):
        return set(map(plain, value))
    return value if kind in PLAIN else f"\0{kind.__name__}"


def end_if_endless(frame: types.FrameType | None, reporter: Reporter) -> None:
    """A loop that comes back to the same state will never end, so there is no need to wait."""
    import dis
    import pickle

    if frame is None or frame.f_code.co_filename != "prompt.py":
        return
    # With any of these, part of the state would lie outside the variables.
    hidden = {"FOR_ITER", "IMPORT_NAME", "PUSH_EXC_INFO", "SETUP_FINALLY", "YIELD_VALUE"}
    hidden |= {"MAKE_FUNCTION", "STORE_ATTR", "id", "input", "open", "eval", "exec", "__import__"}
    used = {it.opname for it in dis.get_instructions(frame.f_code)} | set(frame.f_code.co_names)
    shared = [it for it in frame.f_globals if it not in ("f", "__builtins__")]
    seen: set[bytes] = set()
    last = -1

    def trace(frame: types.FrameType, *_: object) -> Any:
        nonlocal last
        jumped_back, last = frame.f_lasti <= last, frame.f_lasti
        if jumped_back:
            try:
                state = pickle.dumps((last, dict(frame.f_locals)), 4)
            except Exception:
                return sys.settrace(None)
            if len(seen) > 1000 or len(state) > 10_000 or pickle.EMPTY_SET in state:
                return sys.settrace(None)
            if state in seen:
                said = "The call goes round a loop for ever."
                reporter.say("TLE", "call", full=said, safe=said)
                _exit(0)
            seen.add(state)
        return trace

    if used.isdisjoint(hidden) and not shared:
        frame.f_trace = trace
        sys.settrace(lambda *_: None)


def run_call(task: dict[str, Any], reporter: Reporter) -> None:
    names: dict[str, Any] = {}
    signal.signal(signal.SIGVTALRM, lambda _, frame: end_if_endless(frame, reporter))
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        exec(compiled(task["preamble"], "prompt.py"), names)
        value = eval(compile(task["code"], ANSWER, "eval", dont_inherit=True), names)
        reporter.say("value", full=repr(plain(value)))
    except BaseException as error:
        reporter.failure("call", error)


def main() -> None:
    task = json.loads(os.pread(0, os.fstat(0).st_size, 0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    reporter = Reporter(task.pop("secret"))
    if "numpy.random" in sys.modules:  # a fork inherits its state
        sys.modules["numpy.random"].seed()
    jobs: dict[bool, Callable[[dict[str, Any], Reporter], None]] = {
        True: run_tests,
        False: run_call,
    }
    jobs["tests" in task](task, reporter)
    reporter.say("end")
    _exit(0)  # without waiting for threads that the answer or its tests left
