"""The on-disk cache: tests by content, and things that are slow to build."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from upsolve.data.problems import Digest

_UMASK = os.umask(0o022)  # reading it means setting it, so that is done once
os.umask(_UMASK)


def fingerprint(value: object) -> str:
    """A hash of plain data that is the same on every machine."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:32]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that readers see all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".part-", delete=False) as part:
        try:
            yield part
            part.flush()
            os.chmod(part.name, os.stat(part.name).st_mode & 0o100 | 0o666 & ~_UMASK)
            os.replace(part.name, path)
        except BaseException:
            os.unlink(part.name)
            raise


class Cache(msgspec.Struct, frozen=True):
    root: Path

    @classmethod
    def default(cls) -> "Cache":
        import platformdirs

        folder = os.environ.get("UPSOLVE_CACHE") or platformdirs.user_cache_dir("upsolve")
        return cls(Path(folder).expanduser().resolve())

    def path(self, digest: Digest) -> str:
        # A str, since this runs for every test and a Path costs more than opening the file.
        return f"{self.root}/blobs/{digest[:2]}/{digest}"

    def read(self, digest: Digest) -> bytes:
        return Path(self.path(digest)).read_bytes()

    def put(self, content: bytes) -> Digest:
        digest = hashlib.sha256(content).hexdigest()
        if not self._holds(digest, len(content)):
            with replacing(Path(self.path(digest))) as blob:
                blob.write(content)
        return digest

    def put_file(self, source: IO[bytes]) -> Digest:
        """Like `put`, for a seekable file that may not fit in memory."""
        hasher = hashlib.sha256()
        while block := source.read(1 << 20):
            hasher.update(block)
        digest = hasher.hexdigest()
        if not self._holds(digest, source.tell()):
            source.seek(0)
            with replacing(Path(self.path(digest))) as blob:
                shutil.copyfileobj(source, blob)
        return digest

    def _holds(self, digest: Digest, size: int) -> bool:
        try:
            return os.stat(self.path(digest)).st_size == size
        except FileNotFoundError:
            return False
