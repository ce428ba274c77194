"""Runs in the sandbox: runs an agent's code as a script, and then the docstring's examples."""

from __future__ import annotations

import doctest
import linecache
import math
import re
import sys
import traceback

_FILE = "solution.py"


def main(preamble: str, code: str, docstring: str | None) -> None:
    module = sys.modules["__main__"] = type(sys)("__main__")
    linecache.cache[_FILE] = len(code), None, code.splitlines(keepends=True), _FILE
    try:
        exec(preamble, vars(module))
        exec(compile(code, _FILE, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next  # the script's own
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
    if docstring is not None:
        _try_examples(docstring, vars(module))


def _try_examples(docstring: str, names: dict[str, object]) -> None:
    try:
        test = doctest.DocTestParser().get_doctest(docstring, names, "the docstring", None, None)
    except ValueError:  # its examples are not laid out as doctest needs
        test = None
    if test and test.examples:
        flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
        _Runner(verbose=False, optionflags=flags).run(test, out=sys.stdout.write)
    elif assertions := re.findall(r"^ *(assert\b.+)", docstring, re.MULTILINE):
        for assertion in assertions:
            _try_assertion(assertion, {"math": math, **names})  # MBPP's do not import it
    else:
        print("The statement has no examples that can be run. Call the function in your code.")


def _try_assertion(assertion: str, names: dict[str, object]) -> None:
    try:
        exec(assertion, names)
    except AssertionError:
        print(f"differs: {assertion}")
    except Exception as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        lines = traceback.format_exception(type(error), error, frames)
        print(f"run-time error: {assertion}\n{''.join(lines)}", end="")
    else:
        print(f"accepted: {assertion}")


class _Runner(doctest.DocTestRunner):
    def report_success(self, out, test, example, got):  # type: ignore[no-untyped-def]
        if example.want:
            out(f"accepted: {example.source}{got}")

    def report_failure(self, out, test, example, got):  # type: ignore[no-untyped-def]
        if example.want:
            out(f"differs: {example.source}Expected:\n{example.want}Got:\n{got}")
        else:  # the statement shows no value
            out(f"ran: {example.source}{got}")

    def report_unexpected_exception(self, out, test, example, exc_info):  # type: ignore[no-untyped-def]
        kind, error, frames = exc_info
        lines = traceback.format_exception(kind, error, frames.tb_next)
        out(f"run-time error: {example.source}{''.join(lines)}")
