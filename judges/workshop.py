"""What a judge worker keeps between jobs: its boxes, and whatever else is slow to make."""

import contextlib
import dataclasses
import fcntl
import functools
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from upsolve.data.cache import Cache, fingerprint, is_intact, keep
from upsolve.data.errors import UpsolveError
from upsolve.data.files import scratch_folder
from upsolve.judges.languages.toolchains import Installed, Toolchain
from upsolve.judges.sandbox import box
from upsolve.judges.sandbox.box import Box, SandboxError, Server
from upsolve.judges.sandbox.isolation import ISOLATIONS, Isolation, Unavailable, visible_paths
from upsolve.judges.sandbox.running import Limit, Usage

NEAR = 1.5

_MOST_KEPT = 12
_TURNSTILE, _ROOM = 0, 1


class Closable(Protocol):
    def close(self) -> None: ...


Kept = TypeVar("Kept", bound=Closable)
Seen = TypeVar("Seen")
Made = TypeVar("Made", covariant=True)


class Job(Protocol[Made]):
    """A plain value that can be sent to another process and carried out there."""

    @property
    def sandbox(self) -> str: ...

    @property
    def toolchain(self) -> Toolchain: ...

    def run(self, workshop: "Workshop") -> Made: ...


class Workshop:
    def __init__(
        self, sandbox: str, cache: Cache, private: Sequence[str] = (), lock_fd: int | None = None
    ) -> None:
        self.cache = cache
        self._sandbox = sandbox
        self._private = [str(cache.root), *private]  # hidden even among the system's folders
        self._lock_fd = lock_fd
        self._kept: dict[Hashable, Closable] = {}

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].close()

    def keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """The thing under `key`, made if need be. The least recently used are closed."""
        thing = self._kept.pop(key, None) or make()
        self._kept[key] = thing
        if len(self._kept) > _MOST_KEPT:
            self.drop(next(iter(self._kept)))
        return thing  # type: ignore[return-value]

    def drop(self, key: Hashable) -> None:
        self._kept.pop(key).close()

    def box(
        self,
        role: str,
        installed: Installed,
        *,
        stack_mb: int = 64,
        preload: Sequence[str] = (),
    ) -> Box:
        """Each role has its own box, so that an answer never shares one with a checker."""
        key = role, installed, (stack_mb, *preload) if installed.forks else ()
        return self.keep(key, lambda: self.new_box(installed, stack_mb, preload))

    def new_box(
        self,
        installed: Installed,
        stack_mb: int = 64,
        preload: Sequence[str] = (),
    ) -> Box:
        server, needs = self._native_server
        if installed.forks:
            server, needs = Server.python(installed.compiler, preload), []
        paths = [*self._visible([*installed.readable, *needs]), *installed.cached]
        search_path = f"{os.path.dirname(installed.compiler)}:{box.SEARCH_PATH}"
        try:
            return Box(self.isolation, server, paths, stack_mb=stack_mb, search_path=search_path)
        except Unavailable as error:
            raise SandboxError(f"the sandbox did not start: {error}") from error

    @functools.cached_property
    def isolation(self) -> Isolation:
        """The first kind of sandbox asked for that really starts here."""
        names = ["bwrap", "landlock"] if self._sandbox == "auto" else [self._sandbox]
        reasons = []
        for name in names:
            server, needs = self._native_server
            try:
                Box(ISOLATIONS[name], server, self._visible(needs)).close()
                return ISOLATIONS[name]
            except Unavailable as error:
                reasons.append(f"{name}: {error}")
        raise UpsolveError(
            f"No sandbox can start here ({'; '.join(reasons)}).",
            "Install bubblewrap, or pass --sandbox none to run untrusted code unconfined.",
        )

    def _visible(self, extra: Sequence[str]) -> list[str]:
        return visible_paths(extra, self._private)

    @functools.cached_property
    def _native_server(self) -> tuple[Server, list[str]]:
        """The C launcher. Python stands in where nothing can compile that."""
        source = Path(box.__file__).with_name("launcher.c")
        name = fingerprint([source.read_text(), platform.machine(), platform.libc_ver()])
        binary = self.cache.root / "launchers" / name
        compiler = next(filter(None, map(shutil.which, ("gcc", "g++", "clang", "clang++"))), None)
        if compiler and not is_intact(binary):
            with scratch_folder() as folder:
                command = [compiler, "-x", "c", "-O2", "-o", f"{folder}/made", str(source)]
                if subprocess.run(command, capture_output=True).returncode == 0:
                    keep(binary, Path(folder, "made").read_bytes(), executable=True)
        if is_intact(binary):
            return Server(binary=binary), []
        parts = "bin", "lib", "lib64", "pyvenv.cfg"
        return Server.python(), [f"{a}/{b}" for a in (sys.prefix, sys.base_prefix) for b in parts]

    def within(
        self, limit_s: float, run: Callable[[float], tuple[Usage, Seen]], near: float = NEAR
    ) -> tuple[Usage, Seen]:
        """Hold a program to a CPU limit. `run` is told when to kill it.

        Other work can inflate CPU time, so a near miss is run again with the cores to itself.
        """
        with self.cores():
            usage, seen = run(limit_s * near)
        if limit_s < usage.cpu_s <= limit_s * near:
            with self.cores(alone=True):
                usage, seen = run(limit_s * near)
        if usage.cpu_s > limit_s:
            usage = dataclasses.replace(usage, passed=Limit.CPU)
        return usage, seen

    @contextlib.contextmanager
    def cores(self, *, alone: bool = False) -> Iterator[None]:
        """Share the machine with the pool's other workers, or wait until they are all out."""
        if self._lock_fd is None:
            yield
            return
        mode = fcntl.LOCK_EX if alone else fcntl.LOCK_SH
        # Whoever waits for the room blocks the turnstile, or it could wait for ever.
        fcntl.lockf(self._lock_fd, fcntl.LOCK_EX, 1, _TURNSTILE)
        fcntl.lockf(self._lock_fd, mode, 1, _ROOM)
        fcntl.lockf(self._lock_fd, fcntl.LOCK_UN, 1, _TURNSTILE)
        try:
            yield
        finally:
            fcntl.lockf(self._lock_fd, fcntl.LOCK_UN, 1, _ROOM)
