"""Compares an output with the answer, a block at a time, so that neither is copied whole."""

import functools
import json
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal, InvalidOperation
from itertools import chain, dropwhile, starmap, zip_longest
from typing import Any

from upsolve.data.problems import Lines, ReturnValue, Tokens, TolerantTokens
from upsolve.judges.sandbox.streams import Bytes

BLOCK_BYTES = 1 << 18
RELATIVE_ERROR, ABSOLUTE_ERROR = 1e-5, 1e-6  # a training set's real may be off by their sum

_NUMBER = re.compile(rb"[+-]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?+\d++)?+")
_INTEGER = re.compile(rb"[+-]?+\d++")
_SPACE, _AFTER_WORD, _NEWLINE = re.compile(rb"\s"), re.compile(rb"(?<=\S)\s"), re.compile(rb"\n")
_WORD, _WORDS_AND_SPACES = re.compile(rb"\S"), re.compile(rb"\s+|\S+")


def matches(
    checker: Tokens | TolerantTokens | Lines | ReturnValue, output: Bytes, answer: Bytes
) -> bool:
    if _identical(output, answer, isinstance(checker, Tokens) and checker.exact_space):
        return True
    match checker:
        case Tokens(by_line=True, exact_space=True):
            return _all_pairs(operator.eq, _every_line(output), _every_line(answer))
        case Tokens(by_line=True):
            return _all_pairs(_same_words, _every_line(output), _every_line(answer))
        case Tokens():
            return _all_pairs(_same_word(checker), _words(output, checker), _words(answer, checker))
        case TolerantTokens():
            same = functools.partial(_same_token, checker.reals)
            if checker.lines:
                keep = bool if checker.lines == "nonblank" else lambda _: True
                pairs = zip_longest(
                    *(filter(keep, _lines(text)) for text in (output, answer)), fillvalue=b""
                )
                return all(_all_pairs(same, one.split(), other.split()) for one, other in pairs)
            return _all_pairs(same, _words(output, Tokens()), _words(answer, Tokens()))
        case Lines():
            return _all_pairs(_same_line, _lines(output), _lines(answer))
        case ReturnValue():
            try:
                got, want = _decoded(output), _decoded(answer)
                if not checker.lenient:
                    return bool(got == want)
                return _same_value(got, want) or (
                    checker.maybe_wrapped and _same_value(got, [want])
                )
            except (ValueError, ArithmeticError, RecursionError):
                return False


def _decoded(text: Bytes) -> Any:
    try:
        return json.loads(text[:])
    except json.JSONDecodeError:
        raise
    except ValueError:  # an integer with more digits than Python reads
        return json.loads(text[:], parse_int=Decimal)


def _same_value(got: Any, want: Any) -> bool:
    if got == want:
        return True
    match got, want:
        case list(), list():
            return len(got) == len(want) and all(map(_same_value, got, want))
        case dict(), dict():
            return got.keys() == want.keys() and all(_same_value(got[k], want[k]) for k in want)
        case int() | float(), float():
            return not isinstance(got, bool) and _is_close(got, want)
    return False


def _is_close(got: float, want: float) -> bool:
    return math.isfinite(want) and abs(got - want) <= ABSOLUTE_ERROR + RELATIVE_ERROR * abs(want)


def _same_token(reals: bool, got: bytes, want: bytes) -> bool:
    if got == want:
        return True
    if not (_NUMBER.fullmatch(got) and _NUMBER.fullmatch(want)):
        return False
    if not _INTEGER.fullmatch(want):
        return _is_close(float(got), float(want))
    if _INTEGER.fullmatch(got):  # as text, since 0011 may be a string of bits
        return False
    if reals and abs(float(want)) < 1 / ABSOLUTE_ERROR:  # a real that happens to be whole
        return abs(float(got) - float(want)) <= ABSOLUTE_ERROR
    return _same_decimal(got, want)


def _identical(output: Bytes, answer: Bytes, exact_space: bool) -> bool:
    """Whether the bytes match up to trailing space: a fast path that most right outputs take."""
    shared = min(len(output), len(answer))
    longer = output if len(output) > shared else answer
    if len(longer) > shared and (exact_space or _WORD.search(longer, shared)):
        return False
    spans = (
        slice(start, min(start + BLOCK_BYTES, shared)) for start in range(0, shared, BLOCK_BYTES)
    )
    return all(output[span] == answer[span] for span in spans)


def _all_pairs(
    same: Callable[[bytes, bytes], bool], got: Iterable[bytes], want: Iterable[bytes]
) -> bool:
    return all(starmap(same, zip_longest(got, want, fillvalue=b"")))


def _blocks(text: Bytes, boundary: re.Pattern[bytes]) -> Iterator[bytes]:
    start = 0
    while start < len(text):
        match = boundary.search(text, start + BLOCK_BYTES)
        end = match.start() if match else len(text)
        yield text[start:end]
        start = end


def _words(text: Bytes, checker: Tokens) -> Iterator[bytes]:
    blocks = _blocks(text, _AFTER_WORD if checker.exact_space else _SPACE)
    if checker.ignore_case:
        blocks = map(bytes.lower, blocks)
    split = _WORDS_AND_SPACES.findall if checker.exact_space else bytes.split
    return chain.from_iterable(map(split, blocks))


def _same_word(checker: Tokens) -> Callable[[bytes, bytes], bool]:
    if checker.any_case_yes_no:
        return lambda got, want: got == want or got.lower() == want.lower() in (b"yes", b"no")
    if checker.absolute is None and checker.relative is None:
        return operator.eq
    absolute, relative = checker.absolute or 0.0, checker.relative or 0.0

    def close(got: bytes, want: bytes) -> bool:
        if got == want:
            return True
        if not (_NUMBER.fullmatch(got) and _NUMBER.fullmatch(want)):
            return False
        if not (math.isfinite(float(got)) and math.isfinite(float(want))):
            return False
        allowed = max(absolute, relative * abs(float(want)))
        if _INTEGER.fullmatch(got) and _INTEGER.fullmatch(want):  # doubles would blur these
            return abs(Decimal(got.decode()) - Decimal(want.decode())) <= allowed
        return abs(float(got) - float(want)) <= allowed

    return close


def _every_line(text: Bytes) -> Iterator[bytes]:
    """All lines. Trailing blank lines are harmless, since `_all_pairs` pads with blanks."""
    for number, block in enumerate(_blocks(text, _NEWLINE)):
        yield from (line.removesuffix(b"\r") for line in block.split(b"\n")[1 if number else 0 :])


def _lines(text: Bytes) -> Iterator[bytes]:
    """Trimmed lines from the first that is not blank."""
    return dropwhile(operator.not_, map(bytes.strip, _every_line(text)))


def _same_words(got: bytes, want: bytes) -> bool:
    return got.split() == want.split()


def _same_line(got: bytes, want: bytes) -> bool:
    return got == want or _all_pairs(_same_decimal, got.split(), want.split())


def _same_decimal(got: bytes, want: bytes) -> bool:
    try:
        numbers = _NUMBER.fullmatch(got) and _NUMBER.fullmatch(want)
        return bool(numbers) and Decimal(got.decode()) == Decimal(want.decode())
    except InvalidOperation:  # an exponent too large to hold
        return False
