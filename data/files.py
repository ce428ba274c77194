"""Writes the files that a user asks for."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from upsolve.data.cache import replacing
from upsolve.data.errors import UpsolveError


def write_file(path: Path, pieces: Iterable[str | bytes]) -> None:
    """Atomically, and with gzip if the name says so."""
    special = path.exists() and not path.is_file()  # such as a pipe
    content = (it.encode() if isinstance(it, str) else it for it in pieces)
    try:
        with path.open("wb") if special else replacing(path.resolve()) as file:
            if path.suffix == ".gz":
                with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as packed:
                    packed.writelines(content)
            else:
                file.writelines(content)
    except OSError as error:
        raise UpsolveError(f"{path} cannot be written: {error.strerror}.") from error
