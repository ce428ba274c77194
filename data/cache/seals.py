"""Cache entries that are not named by their content. Each has its hash in a `.seal` file."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from upsolve.data.cache.hashing import cached_hash, fingerprint, stamp
from upsolve.data.files import atomic_write
from upsolve.data.problems import Digest

SEAL_SUFFIX = ".seal"


def write_entry(path: Path, content: bytes) -> None:
    """Write a cache entry and its seal."""
    remove_if_folder(path)
    with atomic_write(path) as file:
        file.write(content)
    _write_seal(path, hashlib.sha256(content).hexdigest())


def read_entry(path: Path) -> bytes | None:
    """A cache entry's content, or None if it is missing or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        if _read_seal(path)[0] == hashlib.sha256(content).hexdigest():
            return content
    return None


def is_intact(path: Path) -> bool:
    """Whether an entry matches its seal. It is hashed only if its stamp has changed."""
    with suppress(OSError):
        return bool(_read_seal(path)[0]) and _verify_or_seal(path)
    return False


def download_is_intact(path: Path) -> bool:
    """Seal a downloaded file or folder when first seen. Later, delete what has changed since.

    Downloads are large, so they are hashed again only if their stamps have changed.
    """
    files = {path}
    if path.is_dir():
        files = {file for file in path.glob("[!.]*") if not file.is_dir()}
        files |= {seal.with_name(seal.stem[1:]) for seal in path.glob(f".*{SEAL_SUFFIX}")}
    damaged = [file for file in files if not _verify_or_seal(file)]
    for file in damaged:
        file.unlink(missing_ok=True)
        seal_path(file).unlink(missing_ok=True)
    return not damaged


def seal_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{SEAL_SUFFIX}")


def remove_if_folder(path: Path) -> Path:
    """Remove a folder that is where a file belongs, since `os.replace` cannot overwrite one."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    return path


def _verify_or_seal(file: Path) -> bool:
    """Whether the file matches its seal. A file without a seal gets one."""
    if not file.exists():
        return False
    current_stamp = stamp(file)
    digest, sealed_stamp = _read_seal(file) if seal_path(file).exists() else ("", "")
    if sealed_stamp != fingerprint(current_stamp):
        actual = cached_hash(str(file), current_stamp)
        if digest not in ("", actual):
            return False
        with suppress(OSError):  # a cache copied from another machine may be read-only
            _write_seal(file, f"{actual} {fingerprint(current_stamp)}")
    return True


def _write_seal(path: Path, text: str) -> None:
    with atomic_write(remove_if_folder(seal_path(path))) as seal:
        seal.write(text.encode())


def _read_seal(path: Path) -> tuple[Digest, str]:
    seal = seal_path(path)
    digest, _, rest = seal.read_text(errors="replace").partition(" ")
    with suppress(OSError):
        os.utime(seal)  # pruning goes by this date
    return digest, rest
