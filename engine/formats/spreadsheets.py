"""CSV that is safe to open in a spreadsheet, and that reads back as it was written."""

import contextlib
import csv
import io
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.rows import MAX_ROW_CHARS, Row
from upsolve.data.text import open_text, spreadsheet_safe, unzipped

_TRUNCATED_HINT = "Is the file cut off midway?"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\s]*', re.IGNORECASE)  # Excel's own convention
_HEADER_SEARCH_LINES = 20
_UNDECODED = re.compile("[\udc80-\udcff]")


def csv_line(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(_escaped(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().encode()


def _needs_escape(cell: str) -> bool:
    """Whether a cell is a formula, even after leading quotes, so that escaping is reversible."""
    bare = cell.lstrip("'")
    return spreadsheet_safe(bare) != bare


def _escaped(cell: str) -> str:
    return f"'{cell}" if _needs_escape(cell) else cell


def csv_header(path: Path) -> Row:
    """A row whose keys are the file's column names. It is empty if the file is not CSV."""
    try:
        return Row(dict.fromkeys(next(_records(path))[1]), str(path))
    except (UpsolveError, StopIteration):
        return Row({}, str(path))


def find_header(path: Path, columns: Sequence[str]) -> int | None:
    """Return the number of the line near the top that names all these columns, if one does."""
    with contextlib.suppress(UpsolveError):  # reading the file reports it
        for number, line in enumerate(islice(_lines(path), _HEADER_SEARCH_LINES), 1):
            names = (cell.strip().strip('"') for cell in re.split(r"[,;\t]", line))
            if Row(dict.fromkeys(names), "").has(*columns):
                return number
    return None


def read_csv(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """Read the rows under a header that names `columns`."""
    records = _records(path)
    where, names = next(records, ("", []))
    # Lines above the header are refused, not skipped: sorting a sheet can put data rows there.
    if not Row(dict.fromkeys(names), where).has(*columns) and (line := find_header(path, columns)):
        raise UpsolveError(
            f"{where}: this row is above the header, which is on line {line}.",
            "An export is read by its columns. The first line must name them, so delete any title.",
        )
    for where, cells in records:
        if len(cells) != len(names):
            raise UpsolveError(
                f"{where}: the row has {len(cells)} cells, not {len(names)}.", _TRUNCATED_HINT
            )
        unescaped = (cell.removeprefix("'") if _needs_escape(cell) else cell for cell in cells)
        yield Row(dict(zip(names, unescaped, strict=True)), where)


def _records(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield where each non-blank record starts, and its cells. Line ends in a cell are kept."""
    csv.field_size_limit(max(MAX_ROW_CHARS, csv.field_size_limit()))
    lines, header, delimiter, skipped = _lines(path), "", "", 0
    for line in lines:
        if declared := _SEPARATOR_LINE.fullmatch(line):
            delimiter = declared[1]
        elif line.strip():
            header = line
            break
        skipped += 1
    delimiter = delimiter or max(",;\t", key=header.count)  # spreadsheets choose by locale
    spaced = f"{delimiter} " in header
    reader = csv.reader(
        chain([header], lines), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    where = f"{path}, line {skipped + 1}"
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield where, cells
            where = f"{path}, line {skipped + reader.line_num + 1}"
    except csv.Error as error:
        raise UpsolveError(f"{where}: {error}.", _TRUNCATED_HINT) from error


def _lines(path: Path) -> Iterator[str]:
    try:
        # With strict decoding, a bad byte would fail a whole block, and its line would be unknown.
        with path.open("rb") as file, open_text(unzipped(file), "surrogateescape") as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARS + 1), ""), 1):
                where = f"{path}, line {number}"
                if len(line) > MAX_ROW_CHARS:
                    raise UpsolveError(f"{where} is longer than {MAX_ROW_CHARS:,} characters.")
                if not line.isascii() and _UNDECODED.search(line):
                    raise UpsolveError(
                        f"{where}: this is not UTF-8 or UTF-16 text.", "Save it as CSV UTF-8."
                    )
                yield line
    except OSError as error:
        raise UpsolveError(f"{path} cannot be read: {error.strerror or error}.") from error
    except (EOFError, UnicodeError, zlib.error) as error:
        raise UpsolveError(f"{path} cannot be read: {error}.", _TRUNCATED_HINT) from error
