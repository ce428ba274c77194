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
_MACHINE_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu")


class Unavailable(Exception):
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
            raise Unavailable("bubblewrap is not installed")
        words = [bwrap, "--unshare-all", "--unshare-user", "--as-pid-1", "--die-with-parent"]
        words += ["--cap-drop", "ALL", "--hostname", "sandbox", "--proc", "/proc"]
        words += ["--size", str(DISK_MB << 20)] if _has_quota(bwrap) else []
        words += ["--tmpfs", "/tmp", "--chdir", "/tmp", "--ro-bind", str(program), "/program"]
        # A toolchain under /tmp needs folders there, which must not carry files between programs.
        stems = {"/".join(path.split("/")[:3]) for path in readable if path.startswith("/tmp/")}
        stems -= set(readable)
        for stem in stems:
            words += ["--tmpfs", stem]
        for path in readable:
            words += ["--ro-bind", path, path]
        for device in _DEVICES:
            words += ["--dev-bind", device, device]
        for number, stream in enumerate(("stdin", "stdout", "stderr")):
            words += ["--symlink", f"/proc/self/fd/{number}", f"/dev/{stream}"]
        words += ["--symlink", "/proc/self/fd", "/dev/fd", "--symlink", "/tmp", "/dev/shm"]
        rules = _in_memory(seccomp.for_bubblewrap())
        made_up = {path: _in_memory(text.encode()) for path, text in _made_up_files().items()}
        for path, descriptor in made_up.items():
            words += ["--file", str(descriptor), path]
        for folder in (*stems, "/proc", "/"):
            words += ["--remount-ro", folder]
        words += ["--seccomp", str(rules), "--"]
        return Launch(tuple(words), kernel.freeze_devices, (rules, *made_up.values()))


class Landlock:
    name = "landlock"
    private_mounts = False

    def launch(self, readable: list[str], program: Path, scratch: Path) -> Launch:
        _require_known_processor()
        if not (abi := kernel.landlock_abi()):
            raise Unavailable("the kernel has no Landlock, or it is switched off")
        # The rest of /proc stays shut: it shows other processes' command lines.
        facts = filter(os.path.exists, _MACHINE_FACTS)
        allowed = [*readable, *facts, str(program)]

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


def _made_up_files() -> dict[str, str]:
    """So that a test can name its own server and its own user."""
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
    return [part for root in roots for part in _around(root, secrets)]


def _around(path: str, secrets: list[str]) -> Iterator[str]:
    real = os.path.realpath(path)
    if any(secret.startswith(real + "/") for secret in secrets):
        with contextlib.suppress(OSError):
            for name in os.listdir(path):
                yield from _around(f"{path}/{name}", secrets)
    elif os.path.exists(real) and not any(f"{real}/".startswith(f"{it}/") for it in secrets):
        yield path


@functools.cache
def _system_paths() -> list[str]:
    return [path for pattern in _SYSTEM.split() for path in glob.glob(pattern)]


@functools.cache
def _has_quota(bwrap: str) -> bool:
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True).stdout


def _require_known_processor() -> None:
    if platform.machine() not in seccomp.ARCHITECTURES:
        raise Unavailable(f"there is no system-call filter for {platform.machine()}")
