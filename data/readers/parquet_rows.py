"""The rows of a Parquet file one at a time, in memory bounded by a row group."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.json_rows import MAX_VALUES

_BATCH_BYTES = 1 << 24


def parquet_rows(
    file: IO[bytes], path: Path, max_bytes: int
) -> Iterator[tuple[dict[str, Any], str]]:
    """Yield each row with its file and row number."""
    import pyarrow
    import pyarrow.parquet

    number, release = 0, pyarrow.default_memory_pool().release_unused
    try:
        # Without a buffer size, pyarrow loads a whole row group, which can be the whole file.
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = table.schema_arrow.names
        if repeated := [name for name in names if names.count(name) > 1]:
            raise UpsolveError(f"{path}: the column {repeated[0]!r} is given twice.")
        for index in range(table.num_row_groups):
            group = table.metadata.row_group(index)
            rows = max(1, group.num_rows)
            values = sum(group.column(column).num_values for column in range(group.num_columns))
            _check_size(group.total_byte_size // rows, values // rows, max_bytes, path, number)
            size = max(1, min(16, _BATCH_BYTES * rows // (group.total_byte_size + 1)))
            batches = table.iter_batches(size, row_groups=[index], use_threads=False)
            # Reading a group to its end frees the pages, which are several times its size.
            for batch in list(batches) if rows <= size else batches:
                _check_size(batch.nbytes // max(1, len(batch)), 0, max_bytes, path, number)
                if size == 1:
                    release()
                pending = batch.to_pylist()[::-1]
                while pending:
                    number += 1
                    yield pending.pop(), f"{path}, row {number}"
            batch = None
            release()
    except (pyarrow.ArrowException, UnicodeError) as error:
        raise UpsolveError(f"{path} is damaged or cut off midway: {error}") from None


def _check_size(size: int, values: int, max_bytes: int, path: Path, rows_read: int) -> None:
    if size > max_bytes or values > MAX_VALUES:
        raise UpsolveError(
            f"{path}, row {rows_read + 1}: the row holds more than {max_bytes:,} bytes or "
            f"{MAX_VALUES:,} values."
        )
