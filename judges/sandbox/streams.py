"""A program's standard streams, as files in memory.

No pipe can fill up or be held open, and the program never gets a handle on the cache.
"""

import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self, TypeAlias

from upsolve.data.cache import Cache
from upsolve.data.problems import Digest
from upsolve.judges.sandbox import kernel

Bytes: TypeAlias = bytes | mmap.mmap

_MAP_FROM_BYTES = 1 << 16


class Stream:
    def __init__(self) -> None:
        self.fd = kernel.memory_file("stream")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.fd)

    @classmethod
    def of(cls, content: bytes) -> Self:
        stream = cls()
        os.pwrite(stream.fd, content, 0)
        return stream

    @classmethod
    def copy_of(cls, path: str) -> Self:
        """A sealed copy of a file."""
        source = os.open(path, os.O_RDONLY)
        try:
            stream, left = cls(), os.fstat(source).st_size
            while left and (sent := os.sendfile(stream.fd, source, None, left)):
                left -= sent
        finally:
            os.close(source)
        kernel.seal(stream.fd)
        os.lseek(stream.fd, 0, os.SEEK_SET)
        return stream

    @classmethod
    def of_blob(cls, cache: Cache, digest: Digest) -> Self:
        """A sealed copy of a blob."""
        if (held := cache.in_memory(digest)) is None:
            return cls.copy_of(cache.checked(digest))
        stream = cls.of(held)
        kernel.seal(stream.fd)
        return stream

    @property
    def path(self) -> str:
        os.fchmod(self.fd, 0o600)  # the program may have changed it
        return f"/proc/self/fd/{self.fd}"

    @property
    def size(self) -> int:
        return os.fstat(self.fd).st_size

    def text(self, keep: int = 2000) -> str:
        return excerpt(self.fd, keep)


def excerpt(fd: int, keep: int) -> str:
    """The first and last `keep` bytes of a file."""
    size = os.fstat(fd).st_size
    if size <= 2 * keep:
        return os.pread(fd, size, 0).decode(errors="replace")
    head, tail = (
        os.pread(fd, keep, offset).decode(errors="replace") for offset in (0, size - keep)
    )
    return f"{head}\n... {size - 2 * keep} bytes cut ...\n{tail}"


@contextmanager
def content(fd: int) -> Iterator[Bytes]:
    """A file's bytes, mapped rather than copied if there are many."""
    size = os.fstat(fd).st_size
    if size < _MAP_FROM_BYTES:
        yield os.pread(fd, size, 0)
    else:
        with mmap.mmap(fd, size, access=mmap.ACCESS_READ) as mapped:
            yield mapped


@contextmanager
def blob_content(cache: Cache, digest: Digest) -> Iterator[Bytes]:
    if (held := cache.in_memory(digest)) is not None:
        yield held
        return
    fd = os.open(cache.checked(digest), os.O_RDONLY)
    try:
        with content(fd) as whole:
            yield whole
    finally:
        os.close(fd)
