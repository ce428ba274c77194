"""A long-lived sandbox: its server, its two folders and its environment."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from upsolve.data.files import remove, scratch_folder
from upsolve.judges.sandbox import SandboxError, processes
from upsolve.judges.sandbox.isolation import DISK_MB, Isolation
from upsolve.judges.sandbox.server_process import ServerProcess
from upsolve.judges.sandbox.servers import Server

SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin"
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
    "MPLBACKEND": "Agg",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# Older builds of OpenBLAS need these on some processors.
_INHERITED_VARIABLES = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"
_DISK_FULL_MESSAGES = "No space left on device", "Disk quota exceeded"


class Box:
    """A sandbox with a read-only folder, `program`, and a working folder, `work`.

    Both are paths as seen from inside. `host_work` is the working folder as seen from outside.
    """

    def __init__(
        self,
        isolation: Isolation,
        server: Server,
        readable: list[str],
        *,
        stack_mb: int = 8,
        search_path: str = SEARCH_PATH,
    ) -> None:
        self.private_mounts = private = isolation.private_mounts
        self._found_empty = False
        self._memory_kills = processes.memory_kills()
        with contextlib.ExitStack() as cleanup:
            root = cleanup.enter_context(scratch_folder())
            self._program, scratch = root / "program", root / "tmp"
            self._program.mkdir()
            scratch.mkdir()
            self.program = "/program" if private else str(self._program)
            home = "/tmp" if private else str(scratch)
            self.work = f"{home}/work"
            _write(self._program, server.files)
            environment = {
                **ENVIRONMENT,
                **server.environment,
                **{name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
                "PATH": search_path,
                "HOME": home,
                "TMPDIR": home,
            }
            launch = isolation.launch(readable, self._program, scratch)
            command = server.command(self.program)
            self.server = ServerProcess(cleanup, launch, command, root, environment, stack_mb)
            self._scratch = f"/proc/{self.server.pid}/cwd" if private else str(scratch)
            self.host_work = f"{self._scratch}/work"
            mounted = readable if private else []
            self._mounts = {path.split("/")[2] for path in mounted if path.startswith("/tmp/")}
            self.reset()
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def load(self, files: Mapping[str, bytes]) -> None:
        """Replace the program, and leave nothing of the last one."""
        _empty(str(self._program))
        _write(self._program, files)
        self.reset()

    def put(self, files: Mapping[str, bytes]) -> None:
        """Add files to the working folder."""
        self._found_empty = False
        _write(Path(self.host_work), files)

    def copy_in(self, name: str, source: str) -> str:
        """Put a copy of a file beside the program, and return its path in the box."""
        shutil.copyfile(source, self._program / name)
        return f"{self.program}/{name}"

    def read_file(self, name: str) -> bytes | None:
        """A file that the program left in its working folder. Links are not followed."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            folder = os.open(self.host_work, flags | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            for part in name.split("/"):
                if part == "..":
                    return None
                file = folder = os.open(part or ".", flags, dir_fd=folder)
                stack.callback(os.close, file)
            if stat.S_ISREG(os.fstat(file).st_mode):
                return Path(f"/proc/self/fd/{file}").read_bytes()
        return None

    def read_files(self, names: Iterable[str]) -> dict[str, bytes]:
        """The named files that exist and are plain files, up to the disk's size in all."""
        files, room = {}, DISK_MB << 20  # hard links and sparse files could exceed the quota
        for name in names:
            if room > 0 and (content := self.read_file(name)) is not None:
                files[name], room = content, room - len(content)
        return files

    def files(self) -> dict[str, bytes]:
        """Every plain file in the working folder."""
        return self.read_files(os.listdir(self.host_work))

    def clean(self) -> None:
        """Remove whatever the last run wrote."""
        if not (self._found_empty or self._is_empty()):
            self.reset()
        self._found_empty = False

    def _is_empty(self) -> bool:
        with contextlib.suppress(OSError):
            if len(os.listdir(self._scratch)) == len(self._mounts) + 1:
                folder = os.open(self.host_work, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    return not os.listdir(folder)
                finally:
                    os.close(folder)
        return False

    def start(
        self, command: Sequence[str], streams: Sequence[int], stack_mb: int, file_bytes: int
    ) -> None:
        self._found_empty = False
        self.server.start(command, self.work, streams, stack_mb, file_bytes)

    def is_left_empty(self) -> bool:
        """Whether a program that has ended left no file. If so, `clean` need not look again."""
        self._found_empty = self._is_empty()
        return self._found_empty

    def reset(self) -> None:
        """Empty the writable folders."""
        os.chmod(self._scratch, 0o700)
        _empty(self._scratch, keep=self._mounts)
        os.mkdir(self.host_work)

    def disk_bytes(self, max_files: int, max_file_bytes: float = float("inf")) -> float:
        """The bytes that the program has written. Infinity for too many files, or one too long."""
        total, seen, folders = 0, 0, [self._scratch]
        while folders:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for seen, entry in enumerate(entries, seen + 1):  # noqa: B020
                    if seen > max_files:
                        return float("inf")
                    if entry.path.removeprefix(self._scratch + "/") not in self._mounts:
                        status = entry.stat(follow_symlinks=False)
                        if status.st_size > max_file_bytes:
                            return float("inf")
                        total += status.st_blocks * 512
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
        return total

    def check_disk_space(self, stderr: Callable[[], str]) -> None:
        """Raise if the machine's disk is full, since a failure is then not the program's."""
        if self.private_mounts:
            return
        disk = os.statvfs(self._scratch)
        free_mb = disk.f_bavail * disk.f_frsize >> 20
        full = not free_mb or (disk.f_files and disk.f_favail < 16)
        # A compiler deletes what it could not finish, so there may be some room again.
        if full or (
            free_mb < DISK_MB and any(message in stderr() for message in _DISK_FULL_MESSAGES)
        ):
            raise SandboxError(f"the temporary folder {self._program.parents[1]} is full")

    def check_oom_kill(self) -> None:
        """Raise if the kernel has killed a process for lack of memory since the last check."""
        before, self._memory_kills = self._memory_kills, processes.memory_kills()
        if self._memory_kills > before:
            raise SandboxError("the machine ran out of memory; try fewer --workers")


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = folder / name
        if name.startswith("/") or ".." in path.parts[len(folder.parts) :]:
            raise SandboxError(f"the file name {name!r} leads out of its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755)


def _empty(folder: str, keep: frozenset[str] | set[str] = frozenset()) -> None:
    for entry in list(os.scandir(folder)):
        if entry.name not in keep:
            remove(entry.path)
