"""Entries that are not named by their content, each with its hash in a seal beside it."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from upsolve.data.cache.hashing import fingerprint, hash_once, stamp
from upsolve.data.files import replacing
from upsolve.data.problems import Digest

SEAL = ".seal"


def keep(path: Path, content: bytes) -> None:
    """Save something that was slow to make."""
    make_way(path)
    with replacing(path) as file:
        file.write(content)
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


def make_way(path: Path) -> Path:
    """A folder where a file belongs is damage too, but cannot be replaced as a file can."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    return path


def _is_as_first_seen(file: Path) -> bool:
    if not file.exists():
        return False
    now = stamp(file)
    digest, then = _read_seal(file) if seal_of(file).exists() else ("", "")
    if then != fingerprint(now):
        found = hash_once(str(file), now)
        if digest not in ("", found):
            return False
        with suppress(OSError):  # a cache that was brought along may be read-only
            _write_seal(file, f"{found} {fingerprint(now)}")
    return True


def _write_seal(path: Path, text: str) -> None:
    with replacing(make_way(seal_of(path))) as seal:
        seal.write(text.encode())


def _read_seal(path: Path) -> tuple[Digest, str]:
    seal = seal_of(path)
    digest, _, rest = seal.read_text(errors="replace").partition(" ")
    with suppress(OSError):
        os.utime(seal)  # pruning goes by this date
    return digest, rest
