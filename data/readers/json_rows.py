"""JSON objects one at a time, from lines, arrays or indented text, in memory bounded by a row.

`json` parses each row; this module finds where rows end. No streaming library would do: ijson
refuses NaN, json-stream refuses lone surrogates, and neither names a line or limits a row's size.
"""

import codecs
import json
import re
import tempfile
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

from upsolve.data.errors import UpsolveError
from upsolve.data.nesting import MAX_DEPTH
from upsolve.data.text import detect_encoding

MAX_VALUES = 10_000_000  # in a row: each takes far more memory than its text
MAX_BLANK_CHARS = 1 << 26
EXPECTED = "Expected JSON objects (one a line, or in an array), gzip of those, or Parquet."

_BLOCK_BYTES = 1 << 20
_IN_MEMORY_BYTES = 1 << 27  # of an unfinished row; a longer one is spooled to disk
_CONTENT = re.compile(r"[^\s\ufeff]")  # files joined with `cat` have byte-order marks inside
_DELIMITER = re.compile(r'["{}\[\]]')
_NON_ASCII = re.compile(r"(?<!\\)[^\0-\x7f]+")


class AmbiguousRow(Exception):
    """A row with no single meaning. Has a cause and perhaps a hint; the caller adds the line."""

    def __init__(self, *args: str, key: str = "") -> None:
        super().__init__(*args)
        self.keys = [key]  # that lead to the cause, from the outermost


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        for key, value in pairs:
            if value is not fields[key] and value != fields[key]:
                raise AmbiguousRow(f"the key {key[:80]!r} is given twice, with different values")
    return fields


DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


class _RowScanner:
    """Finds where an object ends without parsing it. No piece may end inside an escape."""

    def __init__(self) -> None:
        self.depth = self.values = 0
        self._in_string = False

    def find_end(self, piece: str) -> int | None:
        if '"' in piece:
            piece = _without_escapes(piece)
        position = 0
        while self.depth <= MAX_DEPTH:
            if self._in_string:
                close = piece.find('"', position)
                if (newline := piece.find("\n", position, None if close < 0 else close)) >= 0:
                    return newline + 1  # the parser reports this error
                if close < 0:
                    return None
                self._in_string, position = False, close + 1
            token = _DELIMITER.search(piece, position)
            self.values += piece.count(",", position, token.start() if token else None) + 1
            if not token:
                return None
            position = token.end()
            if token[0] == '"':
                self._in_string = True
            else:
                self.depth += 1 if token[0] in "{[" else -1
                if not self.depth:
                    return position
        return None


class JsonRows:
    """Yields each object with its file and line."""

    def __init__(self, stream: BufferedReader, path: Path | str, max_chars: int) -> None:
        self._stream, self._path, self._max_chars = stream, path, max_chars
        # Not `open_text`: a failed read drops the text before a bad byte, and so its line number.
        self._decoder = codecs.getincrementaldecoder(detect_encoding(stream))()
        self._text, self._position, self._line = "", 0, 1

    def __iter__(self) -> Iterator[tuple[dict[str, Any], str]]:
        while token := self._peek():
            if token == "[":
                yield from self._array()
            else:
                yield self._row()

    def _array(self) -> Iterator[tuple[dict[str, Any], str]]:
        self._position += 1
        number = commas = 0
        while (token := self._peek()) != "]":
            if not token:
                raise self._error("the file is cut off midway: its array never ends")
            if token == "," and commas < number:
                self._position, commas = self._position + 1, number
            else:
                number += 1
                yield self._row(f", row {number}")
        self._position += 1

    def _row(self, place: str = "") -> tuple[dict[str, Any], str]:
        text, position, line = self._text, self._position, self._line
        if text[position] != "{":
            start = text[position : position + 30].partition("\n")[0]
            raise self._error(f"{start!r} is not a JSON object", EXPECTED)
        fields, end = self._parse(text, position, line)
        fits = end - position <= self._max_chars
        if fields is not None and fits and _is_shallow(text, position, end):
            self._advance(end)
        elif (fields := self._parse(self._read_row_text(), 0, line)[0]) is None:
            cut = not self._peek()
            cause = "the file is cut off midway, inside this row" if cut else "not valid JSON"
            raise self._error(cause, line=line)
        return fields, f"{self._path}, line {line}{place}"

    def _parse(self, text: str, position: int, line: int) -> tuple[dict[str, Any] | None, int]:
        """The object at `position`, or None if the text may be incomplete, and where it ends."""
        try:
            return DECODER.raw_decode(text, position)
        except RecursionError:
            raise self._too_deep(line) from None
        except AmbiguousRow as error:
            raise self._error(str(error), line=line) from None
        except json.JSONDecodeError as error:
            rest = text[error.pos : error.pos + 13]
            if error.msg.startswith("Unterminated") or (len(rest) < 13 and "\n" not in rest):
                return None, position
            line += text.count("\n", position, error.pos)
            cause = error.msg.removesuffix(" at").lower()
            if cause == "invalid control character" and rest[0] in "\r\n":
                cause = "the line is cut off inside a string"
            raise self._error(f"not valid JSON: {cause}", line=line) from None
        except ValueError:
            raise self._error("a number in the row has too many digits", line=line) from None

    def _read_row_text(self) -> str:
        """Read the next row's text, checking the limits before it is held in memory or parsed."""
        scanner, line, size, more = _RowScanner(), self._line, 0, True
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
            while True:
                piece = self._text[self._position :]
                if more and (len(piece) - len(piece.rstrip("\\"))) % 2:
                    piece = piece[:-1]
                piece = piece[: (end := scanner.find_end(piece))]
                self._advance(self._position + len(piece))
                if scanner.depth > MAX_DEPTH:
                    raise self._too_deep(line)
                if scanner.values > MAX_VALUES:
                    cause = f"the row holds more than {MAX_VALUES:,} strings, brackets and commas"
                    raise self._error(cause, line=line)
                if (size := size + len(piece)) > self._max_chars:
                    cause = f"the row is longer than {self._max_chars:,} characters"
                    raise self._error(cause, line=line)
                spool.write(_escape_non_ascii(piece).encode())
                if end is not None or not more:
                    break
                more = self._read_block()
            if end is not None:  # so that a mistake near the row's end is not taken for a cut
                spool.write(b"\n")
            spool.seek(0)
            return spool.read().decode()

    def _peek(self) -> str:
        """Move to the next character that is not white space; "" at the end of the file."""
        blank, line = 0, self._line
        while not (match := _CONTENT.search(self._text, self._position)):
            if (blank := blank + len(self._text) - self._position) > MAX_BLANK_CHARS:
                raise self._error(f"more than {MAX_BLANK_CHARS:,} blanks follow", line=line)
            self._advance(len(self._text))
            if not self._read_block():
                return ""
        self._advance(match.start())
        return match[0]

    def _advance(self, to: int) -> None:
        if self._text.find("\n", self._position, to) >= 0:  # far quicker than counting none
            self._line += self._text.count("\n", self._position, to)
        self._position = to

    def _read_block(self) -> bool:
        block = self._stream.read(_BLOCK_BYTES)
        self._text, self._position = self._text[self._position :], 0
        try:
            self._text += self._decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            before = self._text + error.object[: error.start].decode(error.encoding, "replace")
            line = self._line + before.count("\n")
            if not block:
                cause = "the file is cut off midway, inside a character"
                raise self._error(cause, line=line) from None
            cause = f"byte 0x{error.object[error.start]:02x} is not UTF-8 or UTF-16 text"
            raise self._error(cause, f"{EXPECTED} Save text as UTF-8.", line) from None
        return bool(block)

    def _too_deep(self, line: int) -> UpsolveError:
        return self._error(f"the row is nested too deeply: over {MAX_DEPTH} levels", line=line)

    def _error(self, cause: str, hint: str = "", line: int = 0) -> UpsolveError:
        return UpsolveError(f"{self._path}, line {line or self._line}: {cause}.", hint)


def has_too_many_values(text: str) -> bool:
    """For JSON that a row holds as text. Only a text that might have too many is scanned."""
    if len(text) <= MAX_VALUES or sum(map(text.count, ',"[]{}')) <= MAX_VALUES:
        return False
    scanner, text = _RowScanner(), _without_escapes(text)
    for start in range(0, len(text), _BLOCK_BYTES):
        scanner.find_end(text[start : start + _BLOCK_BYTES])
        if scanner.values > MAX_VALUES:
            return True
    return False


def _without_escapes(text: str) -> str:
    return text.replace("\\\\", "__").replace('\\"', "__")


def _is_shallow(text: str, start: int, end: int) -> bool:
    return text.count("{", start, end) + text.count("[", start, end) <= MAX_DEPTH


def _escape_non_ascii(piece: str) -> str:
    """Escape what is not ASCII: one emoji would make the whole row take four bytes a character."""
    if piece.isascii():
        return piece
    return _NON_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], piece)
