"""A training row's tests, in every shape that the data sets give them."""

import ast
import re
from typing import Any, Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Asserts, Case, Checker, Lines, ReturnValue, TolerantTokens
from upsolve.data.readers.contest.common import cases
from upsolve.data.readers.contest.training.values import dumps, loads, nested
from upsolve.data.readers.leniency import respelt
from upsolve.data.readers.literals import parsed
from upsolve.data.text import storable

SHAPES = 'Tests look like {"inputs": [...], "outputs": [...]} or [{"input": ..., "output": ...}].'

_SUITE_KEYS = (
    "inputs",
    "outputs",
    "input",
    "output",
    "fn_name",
    "functional",
    "assert_case",
    "test_cases",
)
_TEST_KEYS = ("input", "output", "fn_name", "metadata", "testtype", "type")
_REAL = re.compile(r"(?<!\S)[+-]?\d*\.\d+(?:[eE][+-]?\d+)?(?!\S)")
_METHOD = re.compile(r"\bSolution\(\)\.(\w+)")

_Tests: TypeAlias = tuple[list[tuple[str, str]], Checker]  # each test as its input and its answer


class Suite(NamedTuple):
    tests: tuple[Case, ...] = ()
    checker: Checker = TolerantTokens()

    def by_line(self, lines: Literal["nonblank", "all"] = "nonblank") -> "Suite":
        """Compare line by line, as verl does. To NeMo Gym, blank lines count too."""
        if isinstance(self.checker, TolerantTokens):
            return Suite(self.tests, replace(self.checker, lines=lines))
        return self


def read_suite(
    given: Any, field: str, where: str, cache: Cache, starter: str = "", function: str = ""
) -> Suite:
    """`starter` and `function` are what the rest of the row says of the function to be written."""
    try:
        pairs, checker = _read(nested(given, field, where), starter, function, where)
    except (ValueError, TypeError, RecursionError) as error:
        raise UpsolveError(f"{where}: in `{field}`, {error}.", SHAPES) from None
    return Suite(cases("test", ((storable(a), storable(b)) for a, b in pairs), cache), checker)


def _read(given: Any, starter: str, function: str, where: str) -> _Tests:
    match given := respelt(given, *_SUITE_KEYS):
        case None:
            return [], TolerantTokens()
        case {"functional": str(code)}:
            return _asserts(code)
        case {"assert_case": [*listed]} if snippets := [code for code in listed if code]:
            if any(str(output).strip() for output in given.get("outputs") or () if output):
                raise ValueError("there are both `assert_case` and `outputs`. Give only one")
            return _snippets(snippets, "\n".join(snippets))
        case {"test_cases": list(tests)}:
            return _read(tests, starter, function, where)
        case {"inputs": list(inputs), "outputs": list(outputs)} | {
            "input": list(inputs),
            "output": list(outputs),
        }:
            if len(inputs) != len(outputs):
                raise ValueError(f"there are {len(inputs)} inputs, but {len(outputs)} outputs")
            if name := given.get("fn_name") or function:
                return _calls(inputs, outputs, _identifier(name), starter)
            return _streams(inputs, outputs)
        case list():
            return _listed(given, starter, function, where)
        case dict() if not given:
            return [], TolerantTokens()
    raise ValueError("`inputs` and `outputs` are not both lists")


def _listed(tests: list[Any], starter: str, function: str, where: str) -> _Tests:
    tests = [respelt(test, *_TEST_KEYS) for test in tests]
    for number, test in enumerate(tests, 1):
        if not (isinstance(test, dict) and {"input", "output"} <= test.keys()):
            raise ValueError(f"test {number} lacks `input` or `output`")
    inputs, outputs = [test["input"] for test in tests], [test["output"] for test in tests]
    first = tests[0] if tests else {}
    name = first.get("fn_name") or function_name(first.get("metadata"), where) or function
    kind = str(first.get("testtype") or first.get("type") or "").strip().lower()
    if kind in ("functional", "function_call") or (name and not kind):
        defined = re.search(r"^\s*def (?!_)(\w+)", starter, re.MULTILINE)
        name = _identifier(name or (defined[1] if defined else ""))
        if kind == "functional" and all(isinstance(text, str) for text in inputs + outputs):
            return list(zip(inputs, outputs, strict=True)), ReturnValue(name)
        return _calls(inputs, outputs, name, starter)
    pairs, checker = _streams(inputs, outputs)
    return pairs, Lines() if first.get("testtype") and kind == "stdin" else checker


def function_name(metadata: Any, where: str) -> str:
    """The name in LiveCodeBench's `metadata`, if there is one."""
    fields = respelt(nested(metadata, "metadata", where), "func_name")
    return str(fields.get("func_name") or "") if isinstance(fields, dict) else ""


def _identifier(name: Any) -> str:
    if not isinstance(name, str) or (name and not name.strip().isidentifier()):
        raise ValueError(f"`fn_name` is {name!r:.80}, which is not a function's name")
    return name.strip()


def _streams(inputs: list[Any], outputs: list[Any]) -> _Tests:
    pairs = list(zip(map(_text, inputs), map(_text, outputs), strict=True))
    reals = any("." in output and _REAL.search(output) for _, output in pairs)
    return pairs, TolerantTokens(reals)


def _text(value: Any, separator: str = "\n") -> str:
    """A stream is text, or a list of its lines."""
    if value is None or isinstance(value, dict):
        raise ValueError(f"a test has {value!r:.40} for its text, and there is no `fn_name`")
    if isinstance(value, list):
        return separator.join(_text(line, " ") for line in value)
    return str(value) if isinstance(value, str | bool) else dumps(value)


def _calls(inputs: list[Any], outputs: list[Any], name: str, starter: str) -> _Tests:
    native = all(isinstance(arguments, list) for arguments in inputs)
    # Codewars wraps each result in a list. A function may also really return lists of one.
    wrapped = native and all(isinstance(result, list) and len(result) == 1 for result in outputs)
    if wrapped and re.search(r"->\s*[Ll]ist\b", starter):
        wrapped = all(isinstance(result[0], list) for result in outputs)
    pairs = []
    for number, (arguments, result) in enumerate(zip(inputs, outputs, strict=True), 1):
        if isinstance(arguments, list):
            pairs.append(
                ("\n".join(map(dumps, arguments)), dumps(result[0] if wrapped else result))
            )
        elif isinstance(arguments, str) and all(map(_is_json, _lines(arguments))):
            is_text = isinstance(result, str) and _is_json(result)
            pairs.append((arguments, result if is_text else dumps(result)))
        else:
            raise ValueError(f"input {number} is neither a list of arguments nor JSON lines")
    surely_wrapped = bool(re.search(r"^def ", starter, re.MULTILINE))
    return pairs, ReturnValue(
        name, lenient=True, integer_keys=native, maybe_wrapped=wrapped and not surely_wrapped
    )


def _lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def _is_json(text: str) -> bool:
    try:
        loads(text)
    except ValueError:
        return False
    return True


def _asserts(code: str) -> _Tests:
    """`def check(candidate): assert ...` gives a test for each assert. Other code is one."""
    if (tree := parsed(code)) is None:
        raise ValueError("`functional` is not valid Python")
    match tree.body:
        case [
            ast.FunctionDef(name=defined, args=ast.arguments(args=[parameter]), body=body),
            ast.Expr(value=ast.Call(func=ast.Name(id=called), args=[target])),
        ] if defined == called and all(isinstance(line, ast.Assert) for line in body):
            binding = f"{parameter.arg} = {ast.unparse(target)}\n"
            return _snippets([binding + ast.unparse(line) for line in body], code)
    return _snippets([code], code)


def _snippets(snippets: list[str], code: str) -> _Tests:
    if method := _METHOD.search(code):
        call = re.compile(rf"\bSolution\(\)\.{method[1]}\b")
        return [(call.sub("candidate", text), "") for text in snippets], Asserts(
            method[1], is_method=True
        )
    called = re.search(r"^check\((\w+)\)", code, re.MULTILINE) or re.search(
        r"\bassert (?:not )?(?:(?:abs|len|set|sorted|list|tuple|round|math\.isclose)\()*(\w+)\(",
        code,
    )
    return [(text, "") for text in snippets], Asserts(called[1] if called else "")
