"""The ways to confine a box's server: bubblewrap, Landlock with seccomp, or not at all."""

import contextlib
import functools
import glob
import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from upsolve.judges.sandbox import kernel, seccomp

DISK_MB = 256

# Not all of /usr: containers keep the user's project in /usr/src.
_SYSTEM = (
    "/bin /sbin /lib /lib32 /lib64 /nix/store /etc/alternatives /etc/ld.so.cache /etc/java* "
    "/etc/fonts /etc/mime.types /etc/matplotlibrc /etc/crypto-policies /etc/ssl/openssl.cnf "
    "/usr/bin /usr/sbin /usr/lib* /usr/include /usr/share /usr/*-linux-gnu "
    "/usr/local/bin /usr/local/lib* /usr/local/include"
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_MACHINE_INFO = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu")


class SandboxUnavailable(Exception):
    """This machine cannot give that kind of sandbox."""


@dataclass(frozen=True, slots=True)
class Launch:
    """How to start a server confined."""

    prefix: tuple[str, ...] = ()
    before_exec: Callable[[], None] = lambda: None
    descriptors: tuple[int, ...] = ()  # passed on, then closed


class Isolation(Protocol):
    name: str
    private_mounts: bool  # the box's folders are /program and /tmp inside it

    def launch(self, readable: list[str], program: Path, scratch: Path) -> Launch: ...


class Bubblewrap:
    name = "bwrap"
    private_mounts = True

    def launch(self, readable: list[str], program: Path, scratch: Path) -> Launch:
        _require_known_processor()
        if (bwrap := shutil.which("bwrap")) is None:
            raise SandboxUnavailable("bubblewrap is not installed")
        command = [bwrap, "--unshare-all", "--unshare-user", "--as-pid-1", "--die-with-parent"]
        command += ["--cap-drop", "ALL", "--hostname", "sandbox", "--proc", "/proc"]
        command += ["--size", str(DISK_MB << 20)] if _has_quota(bwrap) else []
        command += ["--tmpfs", "/tmp", "--chdir", "/tmp", "--ro-bind", str(program), "/program"]
        # A toolchain under /tmp needs folders there, which must not carry files between programs.
        stems = {"/".join(path.split("/")[:3]) for path in readable if path.startswith("/tmp/")}
        stems -= set(readable)
        for stem in stems:
            command += ["--tmpfs", stem]
        for path in readable:
            command += ["--ro-bind", path, path]
        for device in _DEVICES:
            command += ["--dev-bind", device, device]
        for number, stream in enumerate(("stdin", "stdout", "stderr")):
            command += ["--symlink", f"/proc/self/fd/{number}", f"/dev/{stream}"]
        command += ["--symlink", "/proc/self/fd", "/dev/fd", "--symlink", "/tmp", "/dev/shm"]
        rules = _in_memory(seccomp.for_bubblewrap())
        etc_files = {path: _in_memory(text.encode()) for path, text in _etc_files().items()}
        for path, descriptor in etc_files.items():
            command += ["--file", str(descriptor), path]
        for folder in (*stems, "/proc", "/"):
            command += ["--remount-ro", folder]
        command += ["--seccomp", str(rules), "--"]
        return Launch(tuple(command), kernel.freeze_devices, (rules, *etc_files.values()))


class Landlock:
    name = "landlock"
    private_mounts = False

    def launch(self, readable: list[str], program: Path, scratch: Path) -> Launch:
        _require_known_processor()
        if not (abi := kernel.landlock_abi()):
            raise SandboxUnavailable("the kernel has no Landlock, or it is switched off")
        # The rest of /proc stays shut: it shows other processes' command lines.
        machine_info = filter(os.path.exists, _MACHINE_INFO)
        allowed = [*readable, *machine_info, str(program)]

        def confine() -> None:
            kernel.landlock(abi, allowed, [str(scratch), *filter(os.path.exists, _DEVICES)])
            kernel.filter_calls(seccomp.for_landlock(abi, os.getpid()))

        return Launch(before_exec=confine)


class Unconfined:
    name = "none"
    private_mounts = False

    def launch(self, readable: list[str], program: Path, scratch: Path) -> Launch:
        return Launch()


ISOLATIONS: dict[str, Isolation] = {
    kind.name: kind for kind in (Bubblewrap(), Landlock(), Unconfined())
}


def _etc_files() -> dict[str, str]:
    """Minimal /etc files, so that a test can look up localhost and its own user."""
    return {
        "/etc/hosts": "127.0.0.1 localhost sandbox\n",
        "/etc/passwd": f"user:x:{os.getuid()}:{os.getgid()}::/tmp:/bin/sh\n",
        "/etc/group": f"user:x:{os.getgid()}:\n",
    }


def _in_memory(content: bytes) -> int:
    descriptor = kernel.memory_file("bwrap")
    os.pwrite(descriptor, content, 0)
    return descriptor


def visible_paths(extra: Iterable[str], private: Iterable[str]) -> list[str]:
    """The system's folders and `extra`, less any `private` path that lies inside one."""
    wanted = {*_system_paths(), *filter(os.path.exists, extra)}
    wanted |= {os.path.realpath(path) for path in wanted}
    roots: list[str] = []
    for path in sorted(wanted):
        if not any(path.startswith(root + "/") for root in roots):
            roots.append(path)
    secrets = [os.path.realpath(path) for path in private]
    return [part for root in roots for part in _paths_excluding(root, secrets)]


def _paths_excluding(path: str, secrets: list[str]) -> Iterator[str]:
    real = os.path.realpath(path)
    if any(secret.startswith(real + "/") for secret in secrets):
        with contextlib.suppress(OSError):
            for name in os.listdir(path):
                yield from _paths_excluding(f"{path}/{name}", secrets)
    elif os.path.exists(real) and not any(
        f"{real}/".startswith(f"{secret}/") for secret in secrets
    ):
        yield path


@functools.cache
def _system_paths() -> list[str]:
    return [path for pattern in _SYSTEM.split() for path in glob.glob(pattern)]


@functools.cache
def _has_quota(bwrap: str) -> bool:
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout


def _require_known_processor() -> None:
    if platform.machine() not in seccomp.ARCHITECTURES:
        raise SandboxUnavailable(f"there is no system-call filter for {platform.machine()}")
