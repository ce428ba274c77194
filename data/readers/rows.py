"""Objects streamed from JSON, JSON Lines, gzip or Parquet, whatever the file is called."""

import difflib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.files import is_ignored
from upsolve.data.readers.json_rows import EXPECTED, AmbiguousRow, JsonRows
from upsolve.data.readers.key_lines import KeyLines
from upsolve.data.readers.leniency import fold, normalize
from upsolve.data.readers.parquet_rows import parquet_rows
from upsolve.data.text import unzipped

MAX_ROW_CHARS = 1 << 30
_ROW_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz", ".parquet")
_HUB_METADATA = ("dataset_info.json", "dataset_infos.json")

S = TypeVar("S", bound=msgspec.Struct)


class Row(msgspec.Struct, frozen=True):
    fields: dict[str, Any]
    where: str
    lines: KeyLines | None = None  # for a settings file, whose one row has many lines

    def at(self, *keys: str) -> str:
        """Where a nested key is, or else the nearest key around it."""
        line = self.lines.find(keys).line if self.lines else 0
        return f"{self.where}, line {line}" if line else self.where

    def has(self, *keys: str) -> bool:
        """Whether all these keys are present, in any spelling that `parse` accepts."""
        return {fold(key) for key in keys} <= {fold(key) for key in self.fields}

    def parse(self, struct: type[S], *, options: bool = False) -> S:
        """Convert the row to a struct, leniently. Strings come out storable.

        Unknown keys are ignored, except that with `options` a misspelt field name is refused.
        """
        try:
            return msgspec.convert(normalize(self.fields, struct, options), struct, strict=False)
        except AmbiguousRow as error:
            where = self.at(*error.keys)
            raise UpsolveError(f"{where}: {error.args[0]}.", *error.args[1:]) from None
        except msgspec.ValidationError as error:
            cause = str(error).replace("Object missing required field", "missing key")
            cause = cause.replace(" - at `$.", " at `")
            missing = re.fullmatch(r"missing key `(\w+)`", cause)
            hint = self.misspelling(missing[1]) if missing else ""
            if re.match(r"Expected `str[^`]*`, got `(float|bool)`", cause):
                hint = "Put it in quotes."
            path = re.search(r" at `([\w.]+)[^`]*`$", cause)  # up to its first index
            where = self.at(*path[1].split(".")) if path else self.where
            raise UpsolveError(f"{where}: {cause[0].lower()}{cause[1:]}.", hint) from None

    def part(self, key: str, fields: dict[str, Any]) -> "Row":
        """The row of what is nested under a key."""
        return Row(fields, f"{self.where}, {key}", self.lines and self.lines.find([key]))

    def misspelling(self, *wanted: str) -> str:
        """A hint, if one of the row's keys looks like a wanted one that it lacks."""
        for key in wanted:
            if self.has(key):
                continue
            if matches := difflib.get_close_matches(key, map(str, self.fields), 1, 0.75):
                return f"Did you mean `{key}` where it says `{matches[0]}`?"
        return ""


def read_rows(
    path: Path, belongs: Callable[[Row], bool] = lambda _: True, max_chars: int = MAX_ROW_CHARS
) -> Iterator[Row]:
    """The objects in a file, or in a folder's data files in name order.

    A folder may also hold answers or logs, so there a file counts only if its first row belongs.
    """
    files = data_files(path) if path.is_dir() else [path]
    if not files:
        raise UpsolveError(f"{path} holds no data files.", EXPECTED)
    empty = True
    for filtering in (True, False) if len(files) > 1 else (False,):
        for file in files:
            unconfirmed = filtering
            for row in _file_rows(file, max_chars):
                if unconfirmed and not belongs(row):
                    break
                empty = unconfirmed = False
                yield row
                del row  # it may be large, and the next is about to be read
        if not empty:
            return
    raise UpsolveError(f"{path} is empty: it holds no rows.")


def data_files(folder: Path) -> list[Path]:
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.name.lower().endswith(_ROW_SUFFIXES)
        and file.name not in _HUB_METADATA
        and not any(map(is_ignored, file.relative_to(folder).parts))
        and not file.is_dir()
    ]


def _file_rows(path: Path, max_chars: int) -> Iterator[Row]:
    try:
        with path.open("rb") as file:
            rows: Iterable[tuple[dict[str, Any], str]]
            if file.peek(4).startswith(b"PAR1"):
                rows = parquet_rows(file, path, max_chars)
            else:
                rows = JsonRows(unzipped(file), path, max_chars)
            for fields, where in rows:
                yield Row(fields, where)
                del fields
    except FileNotFoundError:
        raise UpsolveError(f"{path} does not exist.") from None
    except EOFError:
        raise UpsolveError(f"{path} is cut off midway.", "Copy or download it again.") from None
    except (OSError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UpsolveError(f"{path} cannot be read: {cause}.") from None
