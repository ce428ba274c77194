"""A judge worker's state between jobs: sandboxes and other resources that are slow to start."""

import functools
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol, TypeVar

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.judges.cores import Cores
from upsolve.judges.languages.toolchains import Installed, Toolchain
from upsolve.judges.sandbox import SandboxError
from upsolve.judges.sandbox.box import SEARCH_PATH, Box
from upsolve.judges.sandbox.isolation import (
    ISOLATIONS,
    Isolation,
    SandboxUnavailable,
    visible_paths,
)
from upsolve.judges.sandbox.servers import Server, native_server, python_server

_MAX_RESOURCES = 12


class Closable(Protocol):
    def close(self) -> None: ...


ResourceT = TypeVar("ResourceT", bound=Closable)
ResultT = TypeVar("ResultT", covariant=True)


class Job(Protocol[ResultT]):
    """A plain value that can be sent to another process and carried out there."""

    @property
    def sandbox(self) -> str: ...

    @property
    def toolchain(self) -> Toolchain: ...

    def run(self, context: "WorkerContext") -> ResultT: ...


class WorkerContext:
    def __init__(
        self, sandbox: str, cache: Cache, private: Sequence[str] = (), lock_fd: int | None = None
    ) -> None:
        self.cache = cache
        self.cores = Cores(lock_fd)
        self._sandbox = sandbox
        self._private = [str(cache.root), *private]  # hidden even among the system's folders
        self._resources: dict[Hashable, Closable] = {}

    def close(self) -> None:
        while self._resources:
            self._resources.popitem()[1].close()

    def keep(self, key: Hashable, make: Callable[[], ResourceT]) -> ResourceT:
        """The resource under `key`, created if missing. The least recently used is closed."""
        resource = self._resources.pop(key, None) or make()
        self._resources[key] = resource
        if len(self._resources) > _MAX_RESOURCES:
            self.drop(next(iter(self._resources)))
        return resource  # type: ignore[return-value]

    def drop(self, key: Hashable) -> None:
        self._resources.pop(key).close()

    def box(
        self,
        role: str,
        installed: Installed,
        *,
        stack_mb: int = 64,
        preload: Sequence[str] = (),
        files: Mapping[str, bytes] = {},
    ) -> Box:
        """The cached sandbox for a role. Roles keep an answer and a checker in separate sandboxes.

        A role's `files` are its first program. A Python that forks can `preload` modules from them.
        """
        key = role, installed, (stack_mb, *preload) if installed.forks else ()
        return self.keep(key, lambda: self.new_box(installed, stack_mb, preload, files))

    def new_box(
        self,
        installed: Installed,
        stack_mb: int = 64,
        preload: Sequence[str] = (),
        files: Mapping[str, bytes] = {},
    ) -> Box:
        forks = installed.forks
        server = python_server(installed.compiler, preload) if forks else self._native_server
        server = server._replace(files={**server.files, **files})
        paths = [*self._visible([*installed.readable, *server.readable]), *installed.cached]
        search_path = f"{os.path.dirname(installed.compiler)}:{SEARCH_PATH}"
        try:
            return Box(self.isolation, server, paths, stack_mb=stack_mb, search_path=search_path)
        except SandboxUnavailable as error:
            raise SandboxError(f"the sandbox did not start: {error}") from error

    @functools.cached_property
    def isolation(self) -> Isolation:
        """The first kind of sandbox asked for that really starts here."""
        names = ["bwrap", "landlock"] if self._sandbox == "auto" else [self._sandbox]
        reasons = []
        for name in names:
            server = self._native_server
            try:
                Box(ISOLATIONS[name], server, self._visible(server.readable)).close()
                return ISOLATIONS[name]
            except SandboxUnavailable as error:
                reasons.append(f"{name}: {error}")
        raise UpsolveError(
            f"The sandbox cannot start here ({'; '.join(reasons)}).",
            "Install bubblewrap, or pass --sandbox none to run untrusted code unconfined.",
        )

    def _visible(self, extra: Sequence[str]) -> list[str]:
        return visible_paths(extra, self._private)

    @functools.cached_property
    def _native_server(self) -> Server:
        return native_server(self.cache)
