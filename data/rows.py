"""Objects streamed from JSON, JSON Lines, gzip or Parquet, whatever the file is called."""

import difflib
import gzip
import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
from msgspec import inspect as schema

from upsolve.data.errors import UpsolveError
from upsolve.data.json_rows import DECODER, EXPECTED, MAX_VALUES, JsonRows, Unclear
from upsolve.data.problems import Problem
from upsolve.data.text import storable

MAX_ROW_CHARS = 1 << 30
_BATCH_BYTES = 1 << 24
_ROW_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz", ".parquet")
_HUB_METADATA = ("dataset_info.json", "dataset_infos.json")
_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}
_WHOLE_NUMBERS = re.compile(r"(.*_)?id|problem|year")  # text that tables keep as 1.0

S = TypeVar("S", bound=msgspec.Struct)
P = TypeVar("P", bound=Problem)


class Row(msgspec.Struct, frozen=True):
    fields: dict[str, Any]
    where: str

    def has(self, *keys: str) -> bool:
        """Whether all these keys are present, in any spelling that `parse` accepts."""
        return {_fold(key) for key in keys} <= {_fold(key) for key in self.fields}

    def parse(self, struct: type[S], *, options: bool = False) -> S:
        """Convert leniently. Strings come out storable.

        Unknown keys are ignored, except that among `options` a slip of the keyboard is refused.
        """
        try:
            fitted = _fit(self.fields, _type_info(struct), options)
            return msgspec.convert(fitted, struct, strict=False)
        except Unclear as error:
            raise UpsolveError(f"{self.where}: {error.args[0]}.", *error.args[1:]) from None
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "missing key")
            cause = cause.replace(" - at `$.", " at `")
            missing = re.fullmatch(r"missing key `(\w+)`", cause)
            hint = self.misspelling(missing[1]) if missing else ""
            if re.match(r"Expected `str[^`]*`, got `(float|bool)`", cause):
                hint = "Put it in quotes."
            raise UpsolveError(f"{self.where}: {cause[0].lower()}{cause[1:]}.", hint) from None

    def misspelling(self, *wanted: str) -> str:
        """A hint, if one of the row's keys looks like a wanted one that it lacks."""
        for key in (it for it in wanted if not self.has(it)):
            for near in difflib.get_close_matches(key, map(str, self.fields), 1, 0.75):
                return f"Did you mean `{key}` where it says `{near}`?"
        return ""


def read_rows(
    path: Path, belongs: Callable[[Row], bool] = lambda _: True, most_chars: int = MAX_ROW_CHARS
) -> Iterator[Row]:
    """The objects in a file, or in a folder's data files in name order.

    A folder may also hold answers or logs, so there a file counts only if its first row belongs.
    """
    files = _data_files(path) if path.is_dir() else [path]
    empty = True
    for choosy in (True, False) if len(files) > 1 else (False,):
        for file in files:
            in_doubt = choosy
            for row in _file_rows(file, most_chars):
                if in_doubt and not belongs(row):
                    break
                empty = in_doubt = False
                yield row
                del row  # it may be large, and the next is about to be read
        if not empty:
            return
    raise UpsolveError(f"{path} is empty: it holds no rows.")


def with_unique_ids(problems: Iterable[P]) -> Iterator[P]:
    """Give the second problem with some id the suffix `#2`, and so on."""
    uses: dict[str, int] = {}
    for problem in problems:
        name = own = problem.id.strip()
        while name in uses:
            uses[own] += 1
            name = f"{own}#{uses[own]}"
        uses[name] = 1
        yield msgspec.structs.replace(problem, id=name)


def is_clutter(name: str) -> bool:
    """Whether a file or folder is one that systems and tools leave among data."""
    return name in ("__MACOSX", "__pycache__") or (name.startswith(".") and name != ".timelimit")


def _data_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.name.lower().endswith(_ROW_SUFFIXES)
        and file.name not in _HUB_METADATA
        and not any(map(is_clutter, file.relative_to(folder).parts))
        and not file.is_dir()
    ]
    if not files:
        raise UpsolveError(f"{folder} holds no data files.", EXPECTED)
    return files


def _file_rows(path: Path, most_chars: int) -> Iterator[Row]:
    try:
        with path.open("rb") as file:
            if file.peek(4).startswith(b"PAR1"):
                yield from _parquet_rows(file, path, most_chars)
                return
            stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            for fields, where in JsonRows(stream.read(4), stream, path, most_chars):
                yield Row(fields, where)
                del fields
    except FileNotFoundError:
        raise UpsolveError(f"{path} does not exist.") from None
    except EOFError:
        raise UpsolveError(f"{path} is cut off midway.", "Copy or download it again.") from None
    except (OSError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UpsolveError(f"{path} cannot be read: {cause}.") from None


def _parquet_rows(file: IO[bytes], path: Path, most_bytes: int) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    number, release = 0, pyarrow.default_memory_pool().release_unused
    try:
        # Without a buffer size, pyarrow loads a whole row group, which can be the whole file.
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = table.schema_arrow.names
        for name in (it for it in names if names.count(it) > 1):
            raise UpsolveError(f"{path}: the column {name!r} is given twice.")
        for index in range(table.num_row_groups):
            group = table.metadata.row_group(index)
            rows = max(1, group.num_rows)
            values = sum(group.column(it).num_values for it in range(group.num_columns))
            _limit_parquet(group.total_byte_size // rows, values // rows, most_bytes, path, number)
            size = max(1, min(16, _BATCH_BYTES * rows // (group.total_byte_size + 1)))
            batches = table.iter_batches(size, row_groups=[index], use_threads=False)
            # Reading a group to its end frees the pages, which are several times its size.
            for batch in list(batches) if rows <= size else batches:
                _limit_parquet(batch.nbytes // max(1, len(batch)), 0, most_bytes, path, number)
                if size == 1:
                    release()
                found = batch.to_pylist()[::-1]
                while found:
                    number += 1
                    yield Row(found.pop(), f"{path}, row {number}")
            batch = None
            release()
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise UpsolveError(f"{path} is damaged or cut off midway: {error}") from None


def _limit_parquet(size: int, values: int, most_bytes: int, path: Path, before: int) -> None:
    if size > most_bytes or values > MAX_VALUES:
        raise UpsolveError(
            f"{path}, row {before + 1}: the row holds more than {most_bytes:,} bytes or "
            f"{MAX_VALUES:,} values."
        )


_type_info = cache(schema.type_info)


@lru_cache(maxsize=1024)
def _fold(key: object) -> str:
    # A leading underscore stays: a database's `_id` is not the row's `id`.
    return re.sub(r"\s|(?<!^)[_-]", "", str(key)).lower()


def _fit(value: Any, kind: schema.Type, options: bool = False) -> Any:
    """Bend a value towards a type where the meaning is plain. The rest is left to be refused."""
    match kind, value:
        case schema.StrType(), str():
            return storable(value)
        case schema.StrType(), int() | date() if not isinstance(value, bool):
            return value.isoformat() if isinstance(value, date) else str(value)
        case schema.IntType() | schema.FloatType() | schema.BoolType(), str():
            word = value.strip()
            return _BOOLEANS.get(word.lower(), word) if isinstance(kind, schema.BoolType) else word
        case schema.UnionType(types=kinds), _:
            kinds = tuple(each for each in kinds if not isinstance(each, schema.NoneType))
            if len(kinds) == 1:
                return _fit(value, kinds[0], options)
            return storable(value) if isinstance(value, str) else value
        case schema.StructType(), dict():
            return _fit_fields(value, kind, options)
        case schema.DictType(), dict():
            return {key: _fit(item, kind.value_type) for key, item in value.items()}
        case schema.CollectionType(), list():
            return [_fit(item, kind.item_type) for item in value]
        case schema.TupleType(), list() if len(value) == len(kind.item_types):
            return list(map(_fit, value, kind.item_types))
        case schema.StructType() | schema.DictType() | schema.CollectionType(), str():
            # Tables often keep a nested value as JSON text.
            with suppress(ValueError, RecursionError):
                if isinstance(nested := DECODER.decode(value), dict | list):
                    return _fit(nested, kind)
    return value


def _fit_fields(given: dict[str, Any], struct: schema.StructType, options: bool) -> dict[str, Any]:
    spellings: dict[str, list[str]] = {}
    for key in given:
        spellings.setdefault(_fold(key), []).append(key)
    fitted = {}
    for field in struct.fields:
        name = field.encode_name
        if not (keys := spellings.pop(_fold(name), None)):
            continue
        stated = [key for key in keys if not _is_absent(given[key], field.type)]
        for other in (key for key in stated[1:] if given[key] != given[stated[0]]):
            raise Unclear(f"the keys `{stated[0]}` and `{other}` mean the same, but disagree")
        if stated or field.required:
            value = given[(stated or keys)[0]]
            if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
                value = int(value) if _WHOLE_NUMBERS.fullmatch(name) else value
            fitted[name] = _fit(value, field.type, options)
    for folded, keys in spellings.items() if options else ():
        for name in (it.encode_name for it in struct.fields if _is_slip(folded, it.encode_name)):
            raise Unclear(f"there is no option called `{keys[0]}`", f"Did you mean `{name}`?")
    return fitted


def _is_absent(value: object, kind: schema.Type) -> bool:
    """Tables fill an empty cell with null, "" or NaN."""
    if value == "":
        meaningful: type[schema.Type] = schema.StrType
    elif isinstance(value, float) and math.isnan(value):
        meaningful = schema.FloatType
    else:
        return value is None
    return not any(isinstance(each, meaningful) for each in getattr(kind, "types", (kind,)))


def _is_slip(folded: str, name: str) -> bool:
    """Letters swapped, or about one too many or too few."""
    name = _fold(name)
    return sorted(folded) == sorted(name) or bool(difflib.get_close_matches(folded, [name], 1, 0.9))
