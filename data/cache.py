"""The on-disk cache: tests by content, and things that are slow to build.

Nothing in it is taken on trust. A blob is named by its SHA-256, and any other entry has its SHA-256
in a seal beside it.
"""

import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

import msgspec

from upsolve.data.errors import JudgeError
from upsolve.data.problems import Digest
from upsolve.data.scratch import HERE, lock

PART = ".part-"  # starts the name of a file that is still being written
SEAL = ".seal"

Stamp: TypeAlias = tuple[int, int, int, int]

_TICK_S, _COARSE_TICK_S = 0.02, 2.0  # of the clocks that file systems stamp changes with
_UMASK = os.umask(0o022)  # reading it means setting it, so that is done once
os.umask(_UMASK)


def fingerprint(value: object) -> str:
    """A hash of plain data that is the same on every machine."""
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:32]


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that readers see all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=PART + HERE, delete=False) as part:
        try:
            lock(part.fileno())
            yield part
            part.flush()
            os.chmod(part.name, os.stat(part.name).st_mode & 0o100 | 0o666 & ~_UMASK)
            os.replace(part.name, path)
        except BaseException:
            Path(part.name).unlink(missing_ok=True)
            raise


def stamp(path: str | Path) -> Stamp:
    """What any later change to the file will alter, even one that restores its size and date."""
    found = os.stat(path)
    tick_s = _TICK_S if found.st_ctime_ns % 10**9 else _COARSE_TICK_S
    if 0 <= (age_s := time.time() - found.st_ctime) < tick_s:
        time.sleep(tick_s - age_s)  # a second change within one tick would go unseen
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def keep(path: Path, content: bytes, *, executable: bool = False) -> None:
    """Save something that was slow to make."""
    _make_way(path)
    with replacing(path) as file:
        file.write(content)
        if executable:
            os.chmod(file.name, 0o700)
    _write_seal(path, hashlib.sha256(content).hexdigest())


def kept(path: Path) -> bytes | None:
    """What `keep` saved, unless it is gone or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        if _read_seal(path)[0] == hashlib.sha256(content).hexdigest():
            return content
    return None


def is_intact(path: Path) -> bool:
    """Like `kept`, for a file that is used where it lies. It is hashed only if it may differ."""
    with suppress(OSError):
        return bool(_read_seal(path)[0]) and _is_as_first_seen(path)
    return False


def download_is_intact(path: Path) -> bool:
    """Seal a downloaded file or folder when first seen. Later, delete what has changed since.

    Downloads are large, so they are hashed again only if their stamps have changed.
    """
    files = {path}
    if path.is_dir():
        files = {it for it in path.glob("[!.]*") if not it.is_dir()}
        files |= {it.with_name(it.stem[1:]) for it in path.glob(f".*{SEAL}")}
    damaged = [file for file in files if not _is_as_first_seen(file)]
    for file in damaged:
        file.unlink(missing_ok=True)
        seal_of(file).unlink(missing_ok=True)
    return not damaged


def seal_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{SEAL}")


class Cache(msgspec.Struct, frozen=True):
    root: Path

    @classmethod
    def default(cls) -> "Cache":
        import platformdirs

        folder = os.environ.get("UPSOLVE_CACHE") or platformdirs.user_cache_dir("upsolve")
        return cls(Path(folder).expanduser().resolve())

    def path(self, digest: Digest) -> str:
        """Where a blob belongs. To read it there, take the path from `checked`."""
        # A str, since this runs for every test and a Path costs more than opening the file.
        return f"{self.root}/blobs/{digest[:2]}/{digest}"

    def holds(self, digest: Digest) -> bool:
        """Whether the blob is here and sound. A process hashes it once, unless it changes."""
        path = self.path(digest)
        with suppress(OSError):
            return _hash_once(path, stamp(path)) == digest
        return False

    def checked(self, digest: Digest) -> str:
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
        if path := self._vacancy(digest):
            with replacing(path) as blob:
                blob.write(content)
        return digest

    def put_file(self, source: IO[bytes]) -> Digest:
        """Like `put`, for a seekable file that may not fit in memory."""
        digest = _hash(source)
        if path := self._vacancy(digest):
            source.seek(0)
            with replacing(path) as blob:
                shutil.copyfileobj(source, blob)
        return digest

    def _vacancy(self, digest: Digest) -> Path | None:
        """Where to write the blob, unless a sound one is there."""
        with suppress(OSError), open(self.path(digest), "rb") as blob:
            if _hash(blob) == digest:
                return None
        return _make_way(Path(self.path(digest)))


def _make_way(path: Path) -> Path:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    return path


def _hash(file: IO[bytes]) -> Digest:
    hasher = hashlib.sha256()
    while block := file.read(1 << 16):
        hasher.update(block)
    return hasher.hexdigest()


@functools.lru_cache(maxsize=1 << 15)
def _hash_once(path: str, _: Stamp) -> Digest:
    with open(path, "rb") as file:
        return _hash(file)


def _is_as_first_seen(file: Path) -> bool:
    if not file.exists():
        return False
    now = stamp(file)
    digest, then = _read_seal(file) if seal_of(file).exists() else ("", "")
    if then != fingerprint(now):
        found = _hash_once(str(file), now)
        if digest not in ("", found):
            return False
        with suppress(OSError):  # a cache that was brought along may be read-only
            _write_seal(file, f"{found} {fingerprint(now)}")
    return True


def _write_seal(path: Path, text: str) -> None:
    with replacing(_make_way(seal_of(path))) as seal:
        seal.write(text.encode())


def _read_seal(path: Path) -> tuple[Digest, str]:
    seal = seal_of(path)
    digest, _, rest = seal.read_text(errors="replace").partition(" ")
    with suppress(OSError):
        os.utime(seal)  # pruning goes by this date
    return digest, rest
