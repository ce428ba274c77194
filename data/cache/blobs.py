"""Where the cache is, and its blobs: tests and programs, named by their content."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from upsolve.data.cache.hashing import cached_hash, hash_file, stamp
from upsolve.data.cache.seals import remove_if_folder
from upsolve.data.errors import JudgeError
from upsolve.data.files import atomic_write
from upsolve.data.problems import Digest


class Cache(msgspec.Struct, frozen=True):
    root: Path

    @classmethod
    def default(cls) -> "Cache":
        import platformdirs

        folder = os.environ.get("UPSOLVE_CACHE") or platformdirs.user_cache_dir("upsolve")
        return cls(Path(folder).expanduser().resolve())

    def path(self, digest: Digest) -> str:
        """A blob's path, unverified. To read the blob, get its path from `checked`."""
        # A str, since this runs for every test and a Path costs more than opening the file.
        return f"{self.root}/blobs/{digest[:2]}/{digest}"

    def in_memory(self, digest: Digest) -> bytes | None:
        """A blob that this cache has without a file."""
        return None

    def holds(self, digest: Digest) -> bool:
        """Whether the blob exists and is intact. A process hashes it once, unless it changes."""
        path = self.path(digest)
        with suppress(OSError):
            return cached_hash(path, stamp(path)) == digest
        return False

    def checked(self, digest: Digest) -> str:
        """The path of a verified blob. Raises JudgeError if it is missing or damaged."""
        if self.holds(digest):
            return self.path(digest)
        with suppress(OSError):  # so that the next start reads the data again
            os.unlink(self.path(digest))
        raise JudgeError(
            f"{self.path(digest)} is missing from the cache, or damaged. `upsolve resume` "
            "restores it from the data."
        )

    def read(self, digest: Digest) -> bytes:
        with suppress(OSError):
            content = Path(self.path(digest)).read_bytes()
            if hashlib.sha256(content).hexdigest() == digest:
                return content
        return Path(self.checked(digest)).read_bytes()

    def put(self, content: bytes) -> Digest:
        digest = hashlib.sha256(content).hexdigest()
        if path := self._path_to_write(digest):
            with atomic_write(path) as blob:
                blob.write(content)
        return digest

    def put_file(self, source: IO[bytes]) -> Digest:
        """Like `put`, for a seekable file that may not fit in memory."""
        digest = hash_file(source)
        if path := self._path_to_write(digest):
            source.seek(0)
            with atomic_write(path) as blob:
                shutil.copyfileobj(source, blob)
        return digest

    def _path_to_write(self, digest: Digest) -> Path | None:
        """The path to write the blob to, or None if an intact copy is there."""
        with suppress(OSError), open(self.path(digest), "rb") as blob:
            if hash_file(blob) == digest:
                return None
        return remove_if_folder(Path(self.path(digest)))


class MemoryCache(Cache, frozen=True):
    """Keeps what is put into it in memory, for a problem that is judged once and not stored."""

    blobs: dict[Digest, bytes] = {}

    def in_memory(self, digest: Digest) -> bytes | None:
        return self.blobs.get(digest)

    def read(self, digest: Digest) -> bytes:
        return self.blobs[digest] if digest in self.blobs else super().read(digest)

    def put(self, content: bytes) -> Digest:
        self.blobs[digest := hashlib.sha256(content).hexdigest()] = content
        return digest
