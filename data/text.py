"""Decodes text from outside, and makes it safe to store and to show."""

import codecs
import gzip
import json
import re
import zlib
from io import BufferedReader, BytesIO, TextIOWrapper
from pathlib import Path
from typing import cast

from upsolve.data.errors import UpsolveError

MAX_TEXT_BYTES = 256 << 20
UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
BOMS = (codecs.BOM_UTF8, *UTF16_BOMS)

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def storable(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which neither SQLite nor JSON can take."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Escape control codes, so that a terminal does not act on them."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def clip(text: str, keep: int = 1000) -> str:
    """The first and last `keep` characters."""
    cut = len(text) - 2 * keep
    return text if cut <= 0 else f"{text[:keep]}\n... {cut} characters cut ...\n{text[-keep:]}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def spreadsheet_safe(text: str) -> str:
    """Quote a CSV cell that a spreadsheet would take for a formula."""
    risky = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if risky else text


def quoted(text: str, keep: int = 500) -> str:
    return f"```\n{clip(text, keep).rstrip()}\n```"


def unzipped(file: BufferedReader) -> BufferedReader:
    if file.peek(2).startswith(b"\x1f\x8b"):
        return cast(BufferedReader, gzip.GzipFile(fileobj=file))
    return file


def detect_encoding(stream: BufferedReader) -> str:
    """UTF-8, UTF-16 or UTF-32, by the stream's first bytes, which stay unread."""
    return json.detect_encoding(stream.peek(4)[:4])


def open_text(
    stream: BufferedReader, errors: str = "strict", newline: str | None = ""
) -> TextIOWrapper:
    """Decode a stream, without its byte-order mark. Line ends are kept unless `newline` is None."""
    return TextIOWrapper(stream, detect_encoding(stream), errors, newline)


def decoded(raw: bytes, where: str | Path, errors: str = "strict") -> str:
    try:
        return open_text(BufferedReader(BytesIO(raw)), errors).read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UpsolveError(
            f"{where}, line {line}: this is not UTF-8 or UTF-16 text.", "Save it as UTF-8."
        ) from error


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    try:
        with path.expanduser().open("rb") as file:
            raw = unzipped(file).read(max_bytes + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UpsolveError(f"{path} is damaged or cut off midway.") from error
    except OSError as error:
        raise UpsolveError(f"{path}: {error.strerror}.") from error
    if len(raw) > max_bytes:
        raise UpsolveError(f"{path} is larger than {max_bytes >> 20} MiB.")
    return storable(decoded(raw, path)).replace("\r\n", "\n")
