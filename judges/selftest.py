"""Proves that a language works in the sandbox, before any reply is paid for."""

import platform

from msgspec import Struct

from upsolve import __version__
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Case, Tokens
from upsolve.data.text import clip
from upsolve.data.verdicts import Verdict
from upsolve.judges.contest import ContestJob
from upsolve.judges.sandbox.box import ENVIRONMENT, SandboxError
from upsolve.judges.toolchains import Toolchain, locate
from upsolve.judges.workshop import Workshop


class SelfTest(Struct, frozen=True):
    sandbox: str
    toolchain: Toolchain

    def run(self, workshop: Workshop) -> dict[str, str]:
        """What a reader needs to know of this judge in order to trust its verdicts."""
        installed = locate(self.toolchain)
        sandbox = workshop.isolation.name
        if self.toolchain.self_test and (said := self._complaint(workshop)):
            raise UpsolveError(
                f"{self.toolchain.title} does not work in the sandbox ({sandbox}, "
                f"{installed.version}):\n{clip(said, 500)}\n",
                "Its compiler and flags are settings: see --help.",
            )
        return {
            "upsolve": __version__,
            "sandbox": sandbox,
            "compiler": installed.version,
            "flags": self.toolchain.flags,
            "hash_seed": ENVIRONMENT["PYTHONHASHSEED"],
            "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
        }

    def _complaint(self, workshop: Workshop) -> str:
        job = ContestJob(
            sandbox=self.sandbox,
            code=self.toolchain.self_test,
            toolchain=self.toolchain,
            tests=(Case("self-test", workshop.cache.put(b""), workshop.cache.put(b"ok")),),
            checker=Tokens(),
            time_limit_s=20,
            memory_mb=256,
        )
        try:
            result = job.run(workshop)
        except SandboxError as error:
            workshop.close()
            return str(error)
        if result.verdict is Verdict.AC:
            return ""
        failure = result.failure
        said = failure and (failure.stderr or failure.output or failure.ending)
        return result.message or said or result.verdict.meaning
