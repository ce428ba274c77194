"""upsolve's own table, with a row for each attempt of any number of runs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from upsolve.data.errors import UpsolveError
from upsolve.data.imported import ImportedRun
from upsolve.data.readers.rows import read_rows
from upsolve.engine.formats.base import Format
from upsolve.engine.formats.spreadsheets import read_csv
from upsolve.engine.formats.tables.columns import KEY_COLUMNS as KEY_COLUMNS
from upsolve.engine.formats.tables.reading import read_runs
from upsolve.engine.formats.tables.writing import write_csv, write_jsonl, write_parquet

# Each takes any number of runs.
WRITERS: dict[str, Callable[..., Iterable[bytes]]] = {
    "jsonl": write_jsonl,
    "csv": write_csv,
    "parquet": write_parquet,
}


def read_table(path: Path, format: str) -> list[ImportedRun]:
    return read_runs(read_csv(path, KEY_COLUMNS) if format == "csv" else read_rows(path), path)


def _table_format(name: str, title: str) -> Format:
    def read_one(path: Path) -> ImportedRun:
        run, *others = read_table(path, name)
        if others:
            raise UpsolveError(f"{path} holds {len(others) + 1} runs, where one is needed.")
        return run

    about = f"{title}, a row for each attempt"
    return Format(
        name, about, f".{name}", (), WRITERS[name], lambda row: row.has(*KEY_COLUMNS), read_one
    )


JSONL = _table_format("jsonl", "JSON Lines")
CSV = _table_format("csv", "CSV")
PARQUET = _table_format("parquet", "Parquet")
