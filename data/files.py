"""Temporary files and folders, and files that are written whole or not at all.

Each is locked while in use, so an unlocked one was left by a killed command and can be removed.
"""

import contextlib
import gzip
import json
import os
import platform
import shutil
import subprocess
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from upsolve.data.errors import UpsolveError

# Some network file systems show a lock only on the machine that took it.
HOST_PREFIX = f"{zlib.crc32(platform.node().encode()):08x}-"
PARTIAL_PREFIX = ".part-"  # starts the name of a file that is still being written

_FOLDER_PREFIX = f"upsolve-{HOST_PREFIX}"
_LOCK_GRACE_S = 10  # a new, empty file or folder may not have got its lock yet
_UMASK = os.umask(0o022)  # reading it means setting it, so that is done once
os.umask(_UMASK)


def lock(descriptor: int) -> bool:
    """Lock a file until it is closed. False if it is already locked, or locks are unsupported."""
    with contextlib.suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that readers see all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(
        dir=path.parent, prefix=PARTIAL_PREFIX + HOST_PREFIX, delete=False
    ) as part:
        try:
            lock(part.fileno())
            yield part
            part.flush()
            os.chmod(part.name, os.stat(part.name).st_mode & 0o100 | 0o666 & ~_UMASK)
            os.replace(part.name, path)
        except BaseException:
            Path(part.name).unlink(missing_ok=True)
            raise


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX)).resolve()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        lock(descriptor)
        yield folder


def remove_stale_folders() -> None:
    with contextlib.suppress(OSError):
        sweep(Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"))


def sweep(paths: Iterable[Path]) -> None:
    """Remove the paths that this user owns and that no process has locked."""
    for path in paths:
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, descriptor)
            status = os.fstat(descriptor)
            has_content = os.listdir(descriptor) if path.is_dir() else status.st_size
            past_grace = has_content or time.time() - status.st_mtime > _LOCK_GRACE_S
            if status.st_uid == os.getuid() and past_grace and lock(descriptor):
                remove(str(path))


def remove(path: str) -> None:
    """Remove a file, link or folder, whatever a judged program has done to it."""
    if os.path.islink(path) or not os.path.isdir(path):
        os.unlink(path)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):  # locked by its mode, or nested very deep
        subprocess.run(["chmod", "-R", "u+rwx", path], capture_output=True)
        if subprocess.run(["rm", "-rf", path], capture_output=True).returncode:
            raise


def is_ignored(name: str) -> bool:
    """Whether a file or folder is one that systems and tools leave among data."""
    return name in ("__MACOSX", "__pycache__") or (name.startswith(".") and name != ".timelimit")


def write_file(path: Path, pieces: Iterable[str | bytes]) -> None:
    """Write a file atomically, with gzip if its name ends in `.gz`."""
    special = path.exists() and not path.is_file()  # such as a pipe
    content = (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
    try:
        with path.open("wb") if special else atomic_write(path.resolve()) as file:
            if path.suffix == ".gz":
                with gzip.GzipFile("", "wb", fileobj=file, mtime=0) as compressed:
                    compressed.writelines(content)
            else:
                file.writelines(content)
    except OSError as error:
        raise UpsolveError(f"{path} cannot be written: {error.strerror}.") from error


def write_json_lines(path: Path, lines: Iterable[object]) -> None:
    write_file(path, (json.dumps(line) + "\n" for line in lines))


def writable(
    flag: str, given: str | os.PathLike[str], *sources: str | os.PathLike[str] | None
) -> Path:
    """Refuse a path that cannot be written, or that is one of the command's own inputs."""
    path = Path(given).expanduser()
    folder = next((parent for parent in path.absolute().parents if parent.exists()), path)
    if path.is_dir() or not (path.exists() or _can_write_in(folder)):
        why = (
            "it is a folder" if path.is_dir() else f"{folder} is not a folder that you can write in"
        )
        raise UpsolveError(f"{flag}: {path} cannot be written, as {why}.")
    for source in sources:
        if source and Path(source).expanduser().resolve() == path.resolve():
            raise UpsolveError(f"{flag} would overwrite {source}.")
    return path


def _can_write_in(folder: Path) -> bool:
    return folder.is_dir() and os.access(folder, os.W_OK)
