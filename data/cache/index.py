"""A data set's problems as they were last read, so that a second start need not read it again."""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from upsolve.data.cache import Cache, fingerprint, read_entry, write_entry
from upsolve.data.cache.hashing import Stamp, has_stamp, stamp
from upsolve.data.files import is_ignored
from upsolve.data.problems import Digest, Problem

_DIGEST = re.compile(rb"\xd9\x40([0-9a-f]{64})")  # as MessagePack writes one
_READERS = ("data", "engine")  # the parts of upsolve whose code shapes a problem

P = TypeVar("P", bound=Problem)


class _Index(msgspec.Struct):
    source: str  # a hash of the state of the files, and of the code that read them
    blobs: dict[Digest, Stamp]
    problems: bytes


def indexed(
    cache: Cache,
    sources: Sequence[Path],
    reader: object,
    kind: type[P],
    read: Callable[[], Iterable[P]],
    database: Path | None = None,
) -> list[P]:
    """What `read` yields. `reader` is plain data that names it and whatever sets its result.

    The `database` changes with every run, so it does not count as part of a folder of data.
    """
    if not (sources[0].is_file() or sources[0].is_dir()):
        return list(read())  # a pipe, or something for the reader to complain of
    ignored = (f"{cache.root}/", *([os.path.realpath(database)] if database else []))
    try:
        source = fingerprint([_code(), [sorted(_state(path, ignored)) for path in sources]])
    except (OSError, RecursionError):
        return list(read())
    names = [os.fsencode(path.absolute()) for path in sources]
    path = cache.root / "indexes" / fingerprint([names, reader])
    decode = msgspec.msgpack.Decoder(list[kind]).decode  # type: ignore[valid-type]

    index = _load(path)
    if index and index.source == source and (touched := _touched(cache, index.blobs)) is not None:
        if touched:
            _save(path, _Index(source, index.blobs | touched, index.problems))
        return decode(index.problems)

    problems = list(read())
    encoded = msgspec.msgpack.encode(problems)
    digests = blobs_of(problems)
    with suppress(OSError):  # an index must not vouch for a blob that has gone meanwhile
        stamps = {digest: stamp(cache.path(digest)) for digest in digests}
        _save(path, _Index(source, stamps, encoded))
    return decode(encoded)  # exactly as the next start will have them


def blobs_of(problems: Sequence[Problem]) -> set[Digest]:
    """The tests and programs that these problems keep in the cache."""
    named = _DIGEST.findall(msgspec.msgpack.encode(problems))
    return {digest.decode() for digest in named} - {problem.id for problem in problems}


def blobs_named_in(path: Path) -> Iterable[Digest]:
    """The blobs that an index names. Reading them does not count as a use of the index."""
    with suppress(OSError, ValueError):
        return msgspec.msgpack.decode(path.read_bytes(), type=_Index).blobs
    return ()


def _load(path: Path) -> _Index | None:
    with suppress(msgspec.DecodeError):
        return msgspec.msgpack.decode(read_entry(path) or b"", type=_Index)
    return None


def _save(path: Path, index: _Index) -> None:
    with suppress(OSError):  # it only saves time
        write_entry(path, msgspec.msgpack.encode(index))


def _touched(cache: Cache, blobs: dict[Digest, Stamp]) -> dict[Digest, Stamp] | None:
    """The stamps that have changed, or None if a blob's content has. Only those are hashed."""
    try:
        changed = [id for id, known in blobs.items() if not has_stamp(cache.path(id), known)]
        stamps = {digest: stamp(cache.path(digest)) for digest in changed}
    except OSError:
        return None
    return stamps if all(map(cache.holds, changed)) else None


def _state(path: Path, ignored: tuple[str, ...]) -> Iterator[tuple[bytes, str]]:
    """Each file that a reader could reach, and where each link leads."""

    def walk(folder: str, follow: bool) -> Iterator[tuple[bytes, str]]:
        for entry in list(os.scandir(folder)):
            if is_ignored(entry.name) or f"{entry.path}/".startswith(ignored):
                continue
            name = os.fsencode(entry.path)
            if entry.is_symlink():
                yield name, ascii(os.path.realpath(entry))
            if entry.is_file():
                yield name, str(stamp(entry.path))
            elif entry.is_dir() and (follow or not entry.is_symlink()):
                yield from walk(entry.path, follow=False)

    if path.is_dir():
        yield from walk(os.path.realpath(path), follow=True)
    elif path.exists():
        yield b"", str(stamp(path))


@functools.cache
def _code() -> str:
    package, hasher = Path(__file__).parents[2], hashlib.sha256(sys.version.encode())
    for file in sorted(path for part in _READERS for path in (package / part).rglob("*")):
        if file.suffix in (".py", ".toml"):
            hasher.update(file.read_bytes())
    return hasher.hexdigest()
