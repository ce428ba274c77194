"""Runs a program to show what it does: on an input, on a generator's output, or on examples."""

import contextlib
import functools
import time

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.trials import Trial
from upsolve.data.verdicts import Verdict
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.contest.loading import build_answer
from upsolve.judges.contest.runner import TestRunner
from upsolve.judges.languages.building import CompileFailure
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext


class TrialJob(Struct, frozen=True, kw_only=True):
    program: ContestJob  # its tests are run, and shown, if there is no input or generator
    input: str | None = None
    generator: ContestJob | None = None
    files: dict[str, bytes] = {}  # put beside the source, and in the working folder
    fetch: tuple[str, ...] = ()  # files to read from the working folder afterwards

    @property
    def sandbox(self) -> str:
        return self.program.sandbox

    @property
    def toolchain(self) -> Toolchain:
        return self.program.toolchain

    def run(self, context: WorkerContext) -> Trial:
        started = time.monotonic()
        return replace(self._trial(context), seconds=time.monotonic() - started)

    def _trial(self, context: WorkerContext) -> Trial:
        program = build_answer(context, self.program, self.files)
        if isinstance(program, CompileFailure):
            return Trial(compile_error=program.message)
        runner = functools.partial(TestRunner, context, self.program, program)
        if self.input is None and not self.generator and self.program.tests:
            show = runner().show
            return Trial(executions=tuple(map(show, self.program.tests)), on_examples=True)
        with contextlib.ExitStack() as stack:
            stdin, generated = stack.enter_context(Stream.of((self.input or "").encode())), None
            if self.generator:
                generator = self.generator.build(context)
                if isinstance(generator, CompileFailure):
                    return Trial(compile_error=f"In the generator:\n{generator.message}")
                nothing, stdin = stdin, stack.enter_context(Stream())
                generated = TestRunner(context, self.generator, generator).execute(nothing, stdin)
                if generated.verdict is not Verdict.AC:
                    return Trial(generator=generated)
            loaded = runner()
            execution = loaded.execute(stdin, stack.enter_context(Stream()), self.files)
            fetched = loaded.box.read_files(self.fetch)
            return Trial(executions=(execution,), generator=generated, files=fetched)
