"""A long-lived sandbox: its server, its two folders and its environment."""

import array
import contextlib
import os
import resource
import shutil
import signal
import socket
import stat
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from upsolve.data.files import remove, scratch_folder
from upsolve.judges.sandbox import processes
from upsolve.judges.sandbox.isolation import DISK_MB, Isolation, Unavailable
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
_START_TIMEOUT_S = 120
_NO_ROOM = "No space left on device", "Disk quota exceeded"

# Waits for its input to close, which happens however we die, and then clears up after us.
_KEEPER = 'read -r _; kill -9 "-$1"; rm -rf "$2" || { chmod -R u+rwx "$2"; rm -rf "$2"; }'


class SandboxError(Exception):
    """The sandbox broke. That is never the program's verdict."""


class Box:
    """`program` is a folder that the box can only read, and `work` is its working folder.

    Both are paths as seen from inside.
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
        self._cleanup = contextlib.ExitStack()
        self.server_pid = 0
        self._shares_disk = not isolation.private_mounts
        root = self._cleanup.enter_context(scratch_folder())
        self._program, scratch = root / "program", root / "tmp"
        self.program = "/program" if isolation.private_mounts else str(self._program)
        inner_scratch = "/tmp" if isolation.private_mounts else str(scratch)
        self.work = f"{inner_scratch}/work"
        # Older OpenBLAS builds need these on some processors.
        environment = {
            k: v for k, v in os.environ.items() if k in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        }
        environment |= {"PATH": search_path, "HOME": inner_scratch, "TMPDIR": inner_scratch}
        try:
            self._program.mkdir()
            scratch.mkdir()
            self._start(isolation, server, readable, ENVIRONMENT | environment, stack_mb)
            if isolation.private_mounts:
                [self.server_pid] = processes.children(self._group)
                scratch = Path(f"/proc/{self.server_pid}/cwd")
            else:
                self.server_pid = self._group
            self._scratch, self._work = str(scratch), f"{scratch}/work"
            self._mounts = (
                {it.split("/")[2] for it in readable if it.startswith("/tmp/")}
                if isolation.private_mounts
                else set()
            )
            self.reset()
        except BaseException:
            self.close()
            raise

    def _start(
        self,
        isolation: Isolation,
        server: Server,
        readable: list[str],
        environment: dict[str, str],
        stack_mb: int,
    ) -> None:
        root = self._program.parent
        command = server.command(self.program)
        _write(self._program, server.files)
        launch = isolation.launch(readable, self._program, root / "tmp")

        def before_exec() -> None:
            # Room for the stack is set aside at exec, so a fork cannot raise the limit later.
            hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
            resource.setrlimit(resource.RLIMIT_STACK, (_allowed("STACK", stack_mb << 20), hard))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_NOFILE, (_allowed("NOFILE", 1024),) * 2)
            with contextlib.suppress(OSError):  # out of memory, the kernel should pick these
                Path("/proc/self/oom_score_adj").write_text("1000")
            launch.before_exec()

        self.channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._cleanup.enter_context(self.channel)
        with theirs, open(os.memfd_create("log"), "rb") as log:
            try:
                process = subprocess.Popen(
                    [*launch.prefix, *command],
                    stdin=theirs.fileno(),
                    stdout=log,
                    stderr=log,
                    cwd=root / "tmp",
                    env=environment,
                    pass_fds=launch.descriptors,
                    preexec_fn=before_exec,
                    start_new_session=True,
                )
            except (OSError, subprocess.SubprocessError) as error:
                raise Unavailable(f"{command[0]} could not be started ({error})") from error
            finally:
                for descriptor in launch.descriptors:
                    os.close(descriptor)
                theirs.close()
            self._group = process.pid
            self._cleanup.callback(process.wait)
            keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, "upsolve-keeper", str(process.pid), root],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.environ.get("PATH", "") + ":" + SEARCH_PATH},
                start_new_session=True,
            )
            self._cleanup.enter_context(keeper)
            self._cleanup.callback(self._dismiss, process)
            self.channel.settimeout(_START_TIMEOUT_S)
            with contextlib.suppress(OSError):
                if self.channel.recv(16) == b"ready":
                    self.channel.settimeout(None)
                    return
            said = os.pread(log.fileno(), 1 << 16, 0).decode(errors="replace").strip()
            raise Unavailable(said.rpartition("\n")[2] or "its server did not start")

    def close(self) -> None:
        self._cleanup.close()

    def _dismiss(self, process: subprocess.Popen[bytes]) -> None:
        """Let the server end by itself, so that every process is reaped by its own parent."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if self.server_pid:
                self.kill_program()
            self.channel.close()
            process.wait(0.5)

    def load(self, files: Mapping[str, bytes]) -> None:
        """Replace the program, and leave nothing of the last one."""
        _empty(str(self._program))
        _write(self._program, files)
        self.reset()

    def put(self, files: Mapping[str, bytes]) -> None:
        """Add files to the working folder."""
        _write(Path(self._work), files)

    def show(self, name: str, source: str) -> str:
        """Put a copy of a file beside the program, and return its path in the box."""
        shutil.copyfile(source, self._program / name)
        return f"{self.program}/{name}"

    def take(self, name: str) -> bytes | None:
        """A file that the program left in its working folder. Links are not followed."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            folder = os.open(self._work, flags | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            file = os.open(name, flags, dir_fd=folder)
            stack.callback(os.close, file)
            if stat.S_ISREG(os.fstat(file).st_mode):
                return Path(f"/proc/self/fd/{file}").read_bytes()
        return None

    def files(self) -> dict[str, bytes]:
        """Every plain file in the working folder."""
        taken = {name: self.take(name) for name in os.listdir(self._work)}
        return {name: content for name, content in taken.items() if content is not None}

    def tidy(self) -> None:
        """Remove whatever the last run wrote."""
        with contextlib.suppress(OSError):
            if len(os.listdir(self._scratch)) == len(self._mounts) + 1:
                folder = os.open(self._work, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    if not os.listdir(folder):
                        return
                finally:
                    os.close(folder)
        self.reset()

    def reset(self) -> None:
        """Make the writable folders as new."""
        os.chmod(self._scratch, 0o700)
        _empty(self._scratch, keep=self._mounts)
        os.mkdir(self._work)

    def disk_bytes(self, most_files: int) -> float:
        """What the program has written. Too many files count as too much."""
        total, seen, folders = 0, 0, [self._scratch]
        while folders:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for seen, entry in enumerate(entries, seen + 1):  # noqa: B020
                    if seen > most_files:
                        return float("inf")
                    if entry.path.removeprefix(self._scratch + "/") not in self._mounts:
                        total += entry.stat(follow_symlinks=False).st_blocks * 512
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
        return total

    def require_room(self, last_words: Callable[[], str]) -> None:
        """A program or compiler that found the machine's disk full has earned no verdict."""
        if not self._shares_disk:
            return
        disk = os.statvfs(self._scratch)
        free_mb = disk.f_bavail * disk.f_frsize >> 20
        full = not free_mb or (disk.f_files and disk.f_favail < 16)
        # A compiler deletes what it could not finish, so there may be some room again.
        if full or (free_mb < DISK_MB and any(sign in last_words() for sign in _NO_ROOM)):
            raise SandboxError(f"the temporary folder {self._program.parents[1]} is full")

    def start(
        self, command: Sequence[str], streams: Sequence[int], stack_mb: int, file_bytes: int
    ) -> None:
        limits = _allowed("STACK", stack_mb << 20), _allowed("FSIZE", file_bytes)
        request = "\0".join([*map(str, limits), self.work, *command])
        rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", streams)
        try:
            self.channel.sendmsg([os.fsencode(request)], [rights])
        except OSError as error:
            raise SandboxError(f"the sandbox is gone ({error})") from error

    def kill_program(self) -> None:
        """Kill all but the server. Stopping the group first means that nothing forks meanwhile."""
        os.killpg(self._group, signal.SIGSTOP)
        for pid in list(processes.descendants(self.server_pid)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.killpg(self._group, signal.SIGCONT)


def _allowed(name: str, wanted: int) -> int:
    hard = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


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
