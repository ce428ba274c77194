"""Starts a sandbox's server, sends it requests, and makes sure that no process outlives it."""

import array
import contextlib
import functools
import os
import resource
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from upsolve.judges.sandbox import SandboxError, kernel, processes
from upsolve.judges.sandbox.isolation import Launch, SandboxUnavailable

_START_TIMEOUT_S = 120
# Waits for its input to close, which happens however the worker dies, and then cleans up.
_WATCHDOG = 'read -r _; kill -9 "-$1"; rm -rf "$2" || { chmod -R u+rwx "$2"; rm -rf "$2"; }'


class ServerProcess:
    """A running server. Closing `cleanup` ends it and removes `root`, the box's folder."""

    def __init__(
        self,
        cleanup: contextlib.ExitStack,
        launch: Launch,
        command: Sequence[str],
        root: Path,
        environment: Mapping[str, str],
        stack_mb: int,
    ) -> None:
        self.pid = 0
        self.channel, child_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        cleanup.enter_context(self.channel)
        with child_end, open(kernel.memory_file("log"), "rb") as log:
            try:
                self._process = subprocess.Popen(
                    [*launch.prefix, *command],
                    stdin=child_end.fileno(),
                    stdout=log,
                    stderr=log,
                    cwd=root / "tmp",
                    env=environment,
                    pass_fds=launch.descriptors,
                    preexec_fn=functools.partial(_before_exec, launch, stack_mb),
                    start_new_session=True,
                )
            except (OSError, subprocess.SubprocessError) as error:
                raise SandboxUnavailable(f"{command[0]} could not be started ({error})") from error
            finally:
                for descriptor in launch.descriptors:
                    os.close(descriptor)
                child_end.close()
            cleanup.callback(self._process.wait)
            cleanup.enter_context(_start_watchdog(self._process.pid, root))
            cleanup.callback(self._shut_down)
            if not self._is_ready():
                log_text = os.pread(log.fileno(), 1 << 16, 0).decode(errors="replace").strip()
                raise SandboxUnavailable(log_text.rpartition("\n")[2] or "its server did not start")
        # bubblewrap stays alive as the server's parent.
        [self.pid] = processes.children(self._process.pid) if launch.prefix else [self._process.pid]

    def _is_ready(self) -> bool:
        self.channel.settimeout(_START_TIMEOUT_S)
        try:
            return self.channel.recv(16) == b"ready"
        except OSError:
            return False
        finally:
            self.channel.settimeout(None)

    def _shut_down(self) -> None:
        """Let the server end by itself, so that every process is reaped by its own parent."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if self.pid:
                self.kill_program()
            self.channel.close()
            self._process.wait(0.5)

    def start(
        self,
        command: Sequence[str],
        folder: str,
        streams: Sequence[int],
        stack_mb: int,
        file_bytes: int,
    ) -> None:
        limits = (
            _within_hard_limit("STACK", stack_mb << 20),
            _within_hard_limit("FSIZE", file_bytes),
        )
        request = "\0".join([*map(str, limits), folder, *command])
        rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", streams)
        try:
            self.channel.sendmsg([os.fsencode(request)], [rights])
        except OSError as error:
            raise SandboxError(f"the sandbox is gone ({error})") from error

    def kill_program(self) -> None:
        """Kill all but the server. Stopping the group first means that nothing forks meanwhile."""
        os.killpg(self._process.pid, signal.SIGSTOP)
        for pid in list(processes.descendants(self.pid)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.killpg(self._process.pid, signal.SIGCONT)


@functools.cache
def _within_hard_limit(name: str, wanted: int) -> int:
    hard = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _before_exec(launch: Launch, stack_mb: int) -> None:
    # Room for the stack is set aside at exec, so a fork cannot raise the limit later.
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, (_within_hard_limit("STACK", stack_mb << 20), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_NOFILE, (_within_hard_limit("NOFILE", 1024),) * 2)
    with contextlib.suppress(OSError):  # out of memory, the kernel should pick these
        Path("/proc/self/oom_score_adj").write_text("1000")
    launch.before_exec()


def _start_watchdog(group: int, root: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "upsolve-watchdog", str(group), root],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": f"{os.environ.get('PATH', '')}:{os.defpath}"},
        start_new_session=True,
    )
