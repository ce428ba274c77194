"""Objects streamed from JSON, JSON Lines, gzip or Parquet, whatever the file is called."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
from msgspec import inspect as schema

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.text import storable

MAX_ROW_CHARS = 1 << 31
_LINE_CHARS = 1 << 26  # a whole array can be one line, so a line is read in pieces
_BATCH_BYTES = 1 << 24
_ROW_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz", ".parquet")
_HUB_METADATA = ("dataset_info.json", "dataset_infos.json")
_EXPECTED = "Expected JSON objects (one a line, or in an array), gzip of those, or Parquet."
_CONTENT = re.compile(r"[^\s\ufeff]")  # files joined with `cat` have byte-order marks inside

S = TypeVar("S", bound=msgspec.Struct)
P = TypeVar("P", bound=Problem)


class Row(msgspec.Struct, frozen=True):
    fields: dict[str, Any]
    where: str

    def has(self, *keys: str) -> bool:
        """Whether all these keys are present, in any spelling that `parse` accepts."""
        return {_fold(key) for key in keys} <= {_fold(key) for key in self.fields}

    def parse(self, struct: type[S]) -> S:
        """Convert leniently. Strings come out storable."""
        try:
            return msgspec.convert(_fit(self.fields, _type_info(struct)), struct, strict=False)
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "missing key")
            cause = cause.replace(" - at `$.", " at `")
            raise UpsolveError(f"{self.where}: {cause[0].lower()}{cause[1:]}.") from None


def read_rows(path: Path, belongs: Callable[[Row], bool] = lambda _: True) -> Iterator[Row]:
    """The objects in a file, or in a folder's data files in name order.

    A folder may also hold answers or logs, so there a file counts only if its first row belongs.
    """
    files = _data_files(path) if path.is_dir() else [path]
    if len(files) > 1:
        files = [it for it in files if all(map(belongs, islice(_file_rows(it), 1)))] or files
    empty = True
    for file in files:
        for row in _file_rows(file):
            empty = False
            yield row
    if empty:
        raise UpsolveError(f"{path} is empty: it holds no rows.")


def with_unique_ids(problems: Iterable[P]) -> Iterator[P]:
    """Give the second problem with some id the suffix `#2`, and so on."""
    uses: dict[str, int] = {}
    for problem in problems:
        name = problem.id
        while name in uses:
            uses[problem.id] += 1
            name = f"{problem.id}#{uses[problem.id]}"
        uses[name] = 1
        yield msgspec.structs.replace(problem, id=name)


def _data_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.name.lower().endswith(_ROW_SUFFIXES)
        and file.name not in _HUB_METADATA
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
        and not file.is_dir()
    ]
    if not files:
        raise UpsolveError(f"{folder} holds no data files.", _EXPECTED)
    return files


def _file_rows(path: Path) -> Iterator[Row]:
    try:
        with path.open("rb") as file:
            start = file.peek(4)
            if start.startswith(b"PAR1"):
                yield from _parquet_rows(file, path)
                return
            stream = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
            encoding = json.detect_encoding(stream.peek(4)[:4])
            with io.TextIOWrapper(stream, encoding) as text:
                yield from _JsonReader(text, path).rows()
    except FileNotFoundError:
        raise UpsolveError(f"{path} does not exist.") from None
    except EOFError:
        raise UpsolveError(f"{path} is cut off midway.", "Copy or download it again.") from None
    except UnicodeError as error:
        if "end of data" in str(error) or "truncated" in str(error):
            raise UpsolveError(f"{path} is cut off midway, inside a character.") from None
        raise UpsolveError(f"{path} is not UTF-8 or UTF-16 text.", _EXPECTED) from None
    except (OSError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UpsolveError(f"{path} cannot be read: {cause}.") from None


def _parquet_rows(file: IO[bytes], path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    number = 0
    try:
        # Without a buffer size, pyarrow loads a whole row group, which can be the whole file.
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        for index in range(table.num_row_groups):
            group = table.metadata.row_group(index)
            size = max(1, min(16, _BATCH_BYTES * group.num_rows // (group.total_byte_size + 1)))
            for batch in table.iter_batches(size, row_groups=[index], use_threads=False):
                for fields in batch.to_pylist():
                    number += 1
                    yield Row(fields, f"{path}, row {number}")
    except pyarrow.ArrowException as error:
        raise UpsolveError(f"{path} is damaged or cut off midway: {error}") from None


class _JsonReader:
    """Takes one object at a time from lines, arrays or indented JSON, counting lines."""

    def __init__(self, text: IO[str], path: Path) -> None:
        self.text = text
        self.path = path
        self.buffer = ""
        self.at = 0
        self.line = 1

    def rows(self) -> Iterator[Row]:
        while mark := self._peek():
            if mark == "[":
                yield from self._array()
            else:
                yield self._row(f"{self.path}, line {self.line}")

    def _array(self) -> Iterator[Row]:
        self.at += 1
        number = 0
        while (mark := self._peek()) != "]":
            if not mark:
                raise self._error("the file is cut off midway: its array never ends")
            if mark == "," and number:
                self.at += 1
            else:
                number += 1
                yield self._row(f"{self.path}, row {number}")
        self.at += 1

    def _row(self, where: str) -> Row:
        if self.buffer[self.at] != "{":
            found = self.buffer[self.at : self.at + 30].partition("\n")[0]
            raise self._error(f"{found!r} is not a JSON object", _EXPECTED)
        try:
            fields, end = self._decode()
        except RecursionError:
            raise self._error("the row is nested too deeply") from None
        self._advance(end)
        return Row(fields, where)

    def _decode(self) -> tuple[dict[str, Any], int]:
        if self.at == 0:
            # The usual case, a row that fills its line, takes the faster parser.
            with suppress(ValueError):
                return msgspec.json.decode(self.buffer), len(self.buffer)
        while True:
            try:
                return json.JSONDecoder().raw_decode(self.buffer, self.at)
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or not (
                    len(self.buffer) - error.pos > 12 or "\n" in self.buffer[error.pos :]
                )
                if not ran_out:
                    line = self.line + self.buffer.count("\n", self.at, error.pos)
                    cause = error.msg.removesuffix(" at").lower()
                    raise self._error(f"not valid JSON: {cause} on line {line}") from None
            except ValueError:
                raise self._error("a number in the row has too many digits") from None
            if not self._read_more():
                raise self._error("the file is cut off midway, inside this row")

    def _peek(self) -> str:
        """Move to the next character that is not white space; "" at the end of the file."""
        while not (found := _CONTENT.search(self.buffer, self.at)):
            self._advance(len(self.buffer))
            if not self._read_more():
                return ""
        self._advance(found.start())
        return found[0]

    def _advance(self, to: int) -> None:
        self.line += self.buffer.count("\n", self.at, to)
        self.at = to

    def _read_more(self) -> bool:
        rest = self.buffer[self.at :]
        if len(rest) >= MAX_ROW_CHARS:
            raise self._error(f"the row is longer than {MAX_ROW_CHARS:,} characters")
        # Doubling keeps the repeated parsing of a long row linear.
        more = self.text.read(min(len(rest), MAX_ROW_CHARS - len(rest)))
        self.buffer, self.at = rest + more + self.text.readline(_LINE_CHARS), 0
        return len(self.buffer) > len(rest)

    def _error(self, cause: str, hint: str = "") -> UpsolveError:
        return UpsolveError(f"{self.path}, line {self.line}: {cause}.", hint)


_type_info = cache(schema.type_info)


def _fold(key: object) -> str:
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _fit(value: Any, kind: schema.Type) -> Any:
    """Bend a value towards a type where the meaning is plain. The rest is left to be refused."""
    match kind, value:
        case schema.StrType(), str():
            return storable(value)
        case schema.StrType(), int() | date() if not isinstance(value, bool):
            return value.isoformat() if isinstance(value, date) else str(value)
        case schema.IntType() | schema.FloatType() | schema.BoolType(), str():
            return value.strip()
        case schema.UnionType(types=options), _:
            options = tuple(each for each in options if not isinstance(each, schema.NoneType))
            if len(options) == 1:
                return _fit(value, options[0])
            return storable(value) if isinstance(value, str) else value
        case schema.StructType(), dict():
            return _fit_fields(value, kind)
        case schema.DictType(), dict():
            return {key: _fit(item, kind.value_type) for key, item in value.items()}
        case schema.CollectionType(), list():
            return [_fit(item, kind.item_type) for item in value]
        case schema.TupleType(), list() if len(value) == len(kind.item_types):
            return list(map(_fit, value, kind.item_types))
        case schema.StructType() | schema.DictType() | schema.CollectionType(), str():
            # Tables often keep a nested value as JSON text.
            with suppress(ValueError, RecursionError):
                if isinstance(nested := json.loads(value), dict | list):
                    return _fit(nested, kind)
    return value


def _fit_fields(given: dict[str, Any], struct: schema.StructType) -> dict[str, Any]:
    folded = {_fold(key): value for key, value in given.items()}
    fitted = {}
    for field in struct.fields:
        key = field.encode_name
        if _fold(key) in folded:
            value = given.get(key, folded[_fold(key)])
            options = getattr(field.type, "types", (field.type,))
            blank = value == "" and not any(isinstance(each, schema.StrType) for each in options)
            if field.required or not (value is None or blank):
                fitted[key] = _fit(value, field.type)
    return fitted
