"""Parses a complexity class written in plain text, LaTeX or Unicode."""

import math
import re
from typing import NamedTuple

from upsolve.data.complexity.terms import Complexity, Growth

_MAX_CHARS = 200
_OPENING = re.compile(
    r"(?:(?<![A-Za-z0-9])(?:[Oo\u0398\u03b8\U0001d4aa]|Theta)|\\math[a-z]+\s*\{O\})"
    r"[^\S\n]*(?:\\left|\\[bB]igl?)?\("
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ", "0123456789n")
_WORDS = {"constant": "1", "logarithmic": "log n", "linear": "n", "quadratic": "n^2"}
_WORDS |= {"cubic": "n^3", "exponential": "2^n", "squared": "^2", "cubed": "^3"}
_WORDS |= {"times": "*", "plus": "+"}
_REWRITES = (
    (r"[⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ]+", lambda match: f"^({match[0].translate(_SUPERSCRIPTS)})"),
    (r"\\(left|right|big[lr]?|[,;:! ])|[$`]", " "),
    (r"\\(text|math|operatorname)[a-z]*\s*\{([^{}]*)\}", r" \2 "),
    (r"\\d?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\*\*", "^"),
    (r"\\cdot|\\times|[×·⋅\u2217]|(?<=[\w)])\s+x\s+(?=[\w(])", "*"),
    (r"√", " sqrt "),
    (r"\\_", "_"),
    (r"\\[lr](ceil|floor)", lambda match: "(" if match[0][1] == "l" else ")"),
    (r"\\", " "),
    (r"\b(abs|ceil|floor|int|round)\s*(?=\()", " "),
    (r"\bexp\s*(?=\()", f" {math.e}^"),
    (r"\b([nm]?)lg([nm])\b", r"\1 log \2"),
    (r"[a-z]+", lambda match: _WORDS.get(match[0], match[0])),
    (r"−", "-"),
    (r"log(_\{?\w\}?\d*|[₀-₉]+|2|10)|\b(lg|ln)\b", "log"),
    (r"(?<=\w)(?<!log)(?<!sqrt)\[(\w)\]", r"_\1"),
    (r"(?:len|length|size)\s*\(\s*(\w+)\s*\)|\|\s*(\w+)\s*\|", r" size_\1\2 "),
    (r"\b(?:len|length|size|number) of (?:[a-z]{3,} )*(?!log|sqrt)(\w+)", r" size_\1 "),
    (r"\b(?!log|sqrt)([a-z]\w*)[. ](?:length|size)\b", r" size_\1 "),
    (r"\bsum\s*(?:\(\s*(\w+)\s*\)|of (\w+))|[∑\u03c3]\s*(\w+)", r" sum_\1\2\3 "),
    (r"_\{(\w+)\}", r"_\1"),
    (r"(log|sqrt)", r" \1 "),
    (r"[{\[]", "("),
    (r"[}\]]", ")"),
)
_TOKEN = re.compile(r"\d+(?:\.\d+)?(?:e\d+)?|[^\W\d]\w*|\S")
_PRODUCT = re.compile(r"[a-z]{2}|[nmkqlwh]{3}")  # "nm" is two variables, and "rows" is one


def parse_class(text: str) -> Complexity | None:
    """The class in `O(...)` or in a bare expression. None if it cannot be read."""
    if len(text) > _MAX_CHARS:
        return None
    text = text.strip()
    if opening := _OPENING.match(text):
        text = text[opening.end() - 1 :]  # with the bracket, for the spelling O(n+m)log(n+m)
    text = text.lower()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    try:
        return _Parser(_TOKEN.findall(text)).parse()
    except (ValueError, ArithmeticError, RecursionError):
        return None


def find_class(reply: str) -> str | None:
    """The last `O(...)` in a text, with its brackets paired. Dots alone replace no class."""
    found = None
    for opening in _OPENING.finditer(reply):
        end = _closing_bracket(reply, opening.end())
        if end and not (found and reply[opening.end() : end - 1].strip(" .…?") == ""):
            if reply.startswith("log(", end):
                end = _closing_bracket(reply, end + len("log(")) or end
            found = reply[opening.start() : end]
    return found


def _closing_bracket(text: str, start: int) -> int | None:
    """Where the bracket that opened just before `start` has closed."""
    depth, position = 1, start
    while end := text.find(")", position, start + _MAX_CHARS) + 1:
        depth += text.count("(", position, end) - 1
        if depth == 0:
            return end
        position = end
    return None


class _Value(NamedTuple):
    """A parsed expression. Its number is kept because an exponent or a base may need it."""

    complexity: Complexity = Complexity()
    number: float = 1.0  # the value of a constant, else the leading coefficient


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = ["", *reversed(tokens)]

    def parse(self) -> Complexity:
        value = self._sum()
        if self._tokens != [""]:
            raise ValueError("text after the expression")
        return value.complexity

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def _sum(self) -> _Value:
        value = self._product()
        while sign := self._take("+", "-"):
            other = self._product()
            if not value.complexity.terms and not other.complexity.terms:
                value = _Value(number=value.number + other.number * (1 if sign == "+" else -1))
            elif sign == "+":  # n - k is at most n
                leading = max(value, other, key=lambda operand: operand.complexity.rank)
                value = _Value(value.complexity + other.complexity, leading.number)
        return value

    def _product(self) -> _Value:
        value = self._power()
        while self._tokens[-1] not in ("", "+", "-", ")", ","):
            divide = self._take("*", "/") == "/"
            other = _raised(self._power(), _Value(number=-1 if divide else 1))
            value = _Value(value.complexity * other.complexity, value.number * other.number)
        return value

    def _power(self) -> _Value:
        value = self._atom()
        if self._take("!") and value.complexity.terms:
            value = _Value(_exponential(value.complexity, Growth(factorials=1)))
        return _raised(value, self._power()) if self._take("^") else value

    def _atom(self) -> _Value:
        if self._tokens[-1] == "(":
            [value] = self._bracketed()
            return value
        if not (token := self._tokens[-1]) or not (token[0].isalnum() or token[0] == "_"):
            raise ValueError("a value is missing")
        self._tokens.pop()
        if token[0].isdigit():
            return _Value(number=float(token))
        if token == "sqrt":
            return _raised(self._atom(), _Value(number=0.5))
        if token == "log":
            exponent = self._atom() if self._take("^") else _Value()
            argument = self._atom() if self._tokens[-1] == "(" else self._power()
            return _raised(_Value(_logarithm(argument.complexity)), exponent)
        if token in ("max", "min") and self._tokens[-1] == "(":
            return _Value(
                _min_or_max(token, [argument.complexity for argument in self._bracketed()])
            )
        if _is_word(token) and (self._tokens[-1] == "(" or _is_word(self._tokens[-1])):
            raise ValueError("an unknown function or a phrase, which is no product of variables")
        product = Complexity()
        for name in token if _PRODUCT.fullmatch(token) else [token]:
            product *= _variable(name, Growth(power=1))
        return _Value(product)

    def _bracketed(self) -> list[_Value]:
        self._take("(")
        values = [self._sum()]
        while self._take(","):
            values.append(self._sum())
        if not self._take(")"):
            raise ValueError("a bracket is not closed")
        return values


def _is_word(token: str) -> bool:
    known = token in ("log", "sqrt", "max", "min") or _PRODUCT.fullmatch(token)
    return len(token) > 2 and token.isalpha() and not known


def _variable(name: str, growth: Growth) -> Complexity:
    return Complexity(frozenset([((name, growth),)]))


def _min_or_max(function: str, parts: list[Complexity]) -> Complexity:
    if function == "max":
        return sum(parts, Complexity())
    for part in parts:
        if all(part + other == other for other in parts):
            return part
    return _variable(f"min({','.join(sorted(str(part)[2:-1] for part in parts))})", Growth(power=1))


def _raised(base: _Value, exponent: _Value) -> _Value:
    if not exponent.complexity.terms:
        return _Value(base.complexity.raised(exponent.number), abs(base.number) ** exponent.number)
    if base.complexity.terms or base.number <= 1:
        raise ValueError("only a number above one may have a variable exponent")
    doublings = round(math.log2(base.number) * exponent.number, 9)
    return _Value(_exponential(exponent.complexity, Growth(doublings=doublings)))


def _exponential(argument: Complexity, growth: Growth) -> Complexity:
    product = Complexity()
    for [(name, inner)] in argument.terms:
        if inner != Growth(power=1):
            raise ValueError("the exponent is not linear")
        product *= _variable(name, growth)
    return product


def _logarithm(argument: Complexity) -> Complexity:
    total = Complexity()
    for name, growth in (factor for term in argument.terms for factor in term):
        if growth.factorials or growth.doublings:
            total += _variable(name, Growth(power=1, logs=1 if growth.factorials else 0))
        elif growth > Growth():
            total += _variable(name, Growth(logs=1) if growth.power else Growth(loglogs=1))
    return total
