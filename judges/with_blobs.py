"""A job that carries its own tests, so that judging it leaves nothing on disk."""

import os

from msgspec import Struct, field

from upsolve.data.cache import MemoryCache
from upsolve.data.problems import Digest
from upsolve.data.verdicts import Result
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import Job, WorkerContext

_OPEN_FILES = 16  # a path is used at once, so only the latest few need to stay valid


class _CarriedBlobs(MemoryCache, frozen=True):
    files: list[Stream] = field(default_factory=list)

    def checked(self, digest: Digest) -> str:
        if digest not in self.blobs:
            return super().checked(digest)
        if len(self.files) == _OPEN_FILES:
            os.close(self.files.pop(0).fd)
        self.files.append(Stream.of(self.blobs[digest]))
        return self.files[-1].path


class JobWithBlobs(Struct, frozen=True):
    job: Job[Result]
    blobs: dict[Digest, bytes]

    @property
    def sandbox(self) -> str:
        return self.job.sandbox

    @property
    def toolchain(self) -> Toolchain:
        return self.job.toolchain

    def run(self, context: WorkerContext) -> Result:
        on_disk = context.cache
        context.cache = carried = _CarriedBlobs(on_disk.root, self.blobs)
        try:
            return self.job.run(context)
        finally:
            context.cache = on_disk
            for file in carried.files:
                os.close(file.fd)
