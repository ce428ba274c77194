"""Judges a program on its tests, and then profiles it."""

import functools

import msgspec
from msgspec.structs import replace

from upsolve.data.errors import UpsolveError
from upsolve.data.profiles import Profile
from upsolve.data.verdicts import Result, Verdict
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.worker_context import WorkerContext


class ProfiledJob(ContestJob, frozen=True, kw_only=True):
    profile: ProfileJob
    after: tuple[Verdict, ...]  # the verdicts after which the program is profiled
    reference: str = ""  # another program to profile in the same way, whatever the verdict

    def run(self, context: WorkerContext) -> Result:
        result = super().run(context)
        if result.verdict in self.after:
            try:
                profile = _profile(context, msgspec.json.encode(self.profile))
            except UpsolveError as error:
                if result.verdict is Verdict.AC:
                    raise
                profile = Profile(reason=str(error))  # a rejection stands without one
            result = replace(result, profile=profile)
        if self.reference and not result.verdict.is_fault:
            job = msgspec.json.encode(replace(self.profile, code=self.reference))
            result = replace(result, reference=_profile(context, job))
        return result


@functools.lru_cache(maxsize=32)
def _profile(context: WorkerContext, job: bytes) -> Profile:
    """Run an encoded profile job. Cached, since a problem's samples share one reference."""
    return msgspec.json.decode(job, type=ProfileJob).run(context)
