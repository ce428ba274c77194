"""Checks that a language works in the sandbox, before any reply is paid for."""

import os
import platform

from msgspec import Struct

from upsolve import __version__
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Case, Tokens
from upsolve.data.text import clip
from upsolve.data.verdicts import Result, Verdict
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.languages.toolchains import Toolchain, locate
from upsolve.judges.sandbox import SandboxError
from upsolve.judges.sandbox.box import ENVIRONMENT
from upsolve.judges.worker_context import Job, WorkerContext


class SelfTest(Struct, frozen=True):
    sandbox: str
    toolchain: Toolchain
    libraries: str = ""  # if verdicts depend on them, each cluster node needs these versions

    def run(self, context: WorkerContext) -> dict[str, str]:
        environment = self.environment(context)
        if self.toolchain.self_test and (failure := self._failure(context)):
            raise UpsolveError(
                f"{self.toolchain.title} does not work in the sandbox ({environment['sandbox']}, "
                f"{environment['compiler']}):\n{clip(failure, 500)}\n",
                "Choose another compiler or other flags: see --help.",
            )
        return environment

    def environment(self, context: WorkerContext) -> dict[str, str]:
        """The sandbox, compiler and platform, which are recorded with each verdict."""
        installed, node = locate(self.toolchain), os.environ.get("UPSOLVE_NODE")
        return {
            **({"node": node} if node else {}),
            "upsolve": __version__,
            "sandbox": context.isolation.name,
            "compiler": installed.version,
            "flags": self.toolchain.flags,
            "hash_seed": ENVIRONMENT["PYTHONHASHSEED"],
            "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
        }

    def _failure(self, context: WorkerContext) -> str:
        job = ContestJob(
            sandbox=self.sandbox,
            code=self.toolchain.self_test,
            toolchain=self.toolchain,
            tests=(Case("self-test", context.cache.put(b""), context.cache.put(b"ok")),),
            checker=Tokens(),
            time_limit_s=20,
            memory_mb=256,
        )
        try:
            result = job.run(context)
        except SandboxError as error:
            context.close()
            return str(error)
        if result.verdict is Verdict.AC:
            return ""
        failure = result.failure
        output = failure and (failure.stderr or failure.output or failure.ending)
        return result.message or output or result.verdict.meaning


class JobWithProvenance(Struct, frozen=True):
    """A job whose result comes with the environment of the judge that really carried it out."""

    job: Job[Result]

    @property
    def sandbox(self) -> str:
        return self.job.sandbox

    @property
    def toolchain(self) -> Toolchain:
        return self.job.toolchain

    def run(self, context: WorkerContext) -> tuple[Result, dict[str, str]]:
        return self.job.run(context), SelfTest(self.sandbox, self.toolchain).environment(context)
