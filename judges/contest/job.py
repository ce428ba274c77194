"""Judges one program on a contest problem's tests."""

import dataclasses
import functools
import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.problems import Case, Checker, Digest, ReturnValue, Validator
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.judges.contest import validators
from upsolve.judges.contest.inside import call_function
from upsolve.judges.contest.interactive import Side, converse
from upsolve.judges.contest.output_diff import matches
from upsolve.judges.contest.validators import (
    Broken,
    CheckerConvention,
    CheckerProcess,
    CheckerResult,
)
from upsolve.judges.languages.building import Program, Rejected, build
from upsolve.judges.languages.python import common_imports
from upsolve.judges.languages.toolchains import Toolchain, locate
from upsolve.judges.sandbox.monitor import Limits, Running, Usage
from upsolve.judges.sandbox.streams import Stream, content, excerpt
from upsolve.judges.worker_context import WorkerContext


class ContestJob(Struct, frozen=True, kw_only=True):
    sandbox: str
    code: str
    toolchain: Toolchain
    tests: tuple[Case, ...]
    checker: Checker
    time_limit_s: float
    memory_mb: int
    total_time_s: float | None = None  # for all the tests together
    output_mb: int = 64
    all_tests: bool = False
    checker_toolchains: dict[str, Toolchain] = {}
    testlib: Digest = ""
    excerpt_bytes: int = 2000  # kept from each end of a failing test's texts

    def run(self, context: WorkerContext) -> Result:
        total = len(self.tests)
        files = {self.toolchain.source: self.code.encode()}
        program = build(context, locate(self.toolchain), files)
        if isinstance(program, Rejected):
            return Result(Verdict.CE, program.message, total)
        outcomes, failure, verdict, spent_s = [], None, Verdict.AC, 0.0
        try:
            bench = TestRunner(context, self, program)
            for case in self.tests:
                outcome, evidence = bench.judge(case)
                spent_s += outcome.cpu_s
                if not evidence and self.total_time_s and spent_s > self.total_time_s:
                    outcome = replace(outcome, verdict=Verdict.TLE)
                    ending = f"used up the {self.total_time_s:g} s that all the tests share"
                    evidence = Failure(case.name, case.example, ending=ending)
                outcomes.append(outcome)
                if evidence and not failure:
                    verdict, failure = outcome.verdict, evidence
                    if not self.all_tests:
                        break
        except Broken as error:
            return Result(Verdict.JE, str(error), total, tuple(outcomes))
        return Result(verdict, "", total, tuple(outcomes), failure)


class TestRunner:
    """A program loaded in its box, with the problem's checkers at hand."""

    def __init__(self, context: WorkerContext, job: ContestJob, program: Program) -> None:
        self._context, self._job, self._cache = context, job, context.cache
        self._referees: dict[int, tuple[object, CheckerProcess]] = {}
        self._habit: CheckerConvention | None = None
        self._limits = Limits(
            cpu_s=job.time_limit_s,
            idle_s=job.time_limit_s + 1,
            memory_mb=job.memory_mb + job.toolchain.runtime_mb,
            output_mb=job.output_mb,
            stack_mb=job.memory_mb,
        )
        files, arguments, preload = program.files, [], common_imports(job.code)
        if isinstance(job.checker, ReturnValue):
            driver = Path(call_function.__file__).read_bytes()
            files = {"solution.py": job.code.encode(), job.toolchain.source: driver}
            arguments, preload = [job.checker.function], list(call_function.MODULES)
        self._box = context.box("run", program.installed, stack_mb=job.memory_mb, preload=preload)
        self._box.load(files)
        self._command = [*program.command(self._box, job.memory_mb), *arguments]

    def judge(self, case: Case) -> tuple[Outcome, Failure | None]:
        test = functools.partial(self._test, case)
        usage, (verdict, failure) = self._context.cores.within(self._job.time_limit_s, test)
        return usage.outcome(case.name, verdict), failure

    def _test(self, case: Case, kill_at_s: float) -> tuple[Usage, tuple[Verdict, Failure | None]]:
        checker = case.checker or self._job.checker
        if self._limits.cpu_s != kill_at_s:
            self._limits = dataclasses.replace(self._limits, cpu_s=kill_at_s)
        self._box.tidy()
        with Stream() as output, Stream() as errors:
            if isinstance(checker, Validator) and checker.interactive:
                usage, ruling = self._interact(case, checker, errors)
            else:
                with Stream.holding(self._cache.checked(case.input)) as given:
                    streams = given.fd, output.fd, errors.fd
                    usage = Running(self._box, self._command, streams, self._limits).wait()
                ruling = self._mishap(usage, errors) or self._check(case, checker, output)
            if ruling.verdict is Verdict.AC:
                return usage, (ruling.verdict, None)
            if ruling.verdict is Verdict.WA and self._starved(errors):
                ruling = CheckerResult(
                    Verdict.MLE
                )  # in a thread, whose death leaves the status at 0
            failure = Failure(
                case.name,
                case.example,
                input=self._excerpt(case.input),
                expected=self._excerpt(case.answer),
                output=output.text(self._job.excerpt_bytes),
                stderr=errors.text(self._job.excerpt_bytes).replace(f"{self._box.program}/", ""),
                ending="" if usage.ok or ruling.verdict is Verdict.WA else usage.ending,
                note=ruling.note,
            )
            return usage, (ruling.verdict, failure)

    def _mishap(self, usage: Usage, errors: Stream) -> CheckerResult | None:
        """The verdict, if the way that the program ran decides it."""
        if usage.cpu_s > self._job.time_limit_s:  # whatever else it did in the time left over
            return CheckerResult(Verdict.TLE)
        if usage.verdict:
            return CheckerResult(usage.verdict)
        if usage.status == 0:
            return None
        return CheckerResult(Verdict.MLE if self._starved(errors) else Verdict.RE)

    def _starved(self, errors: Stream) -> bool:
        last_words = errors.text()
        return any(sign in last_words for sign in self._job.toolchain.out_of_memory)

    def _check(self, case: Case, checker: Checker, output: Stream) -> CheckerResult:
        if not isinstance(checker, Validator):
            answer = os.open(self._cache.checked(case.answer), os.O_RDONLY)
            try:
                with content(output.fd) as got, content(answer) as want:
                    return CheckerResult(Verdict.AC if matches(checker, got, want) else Verdict.WA)
            finally:
                os.close(answer)
        if checker.convention not in validators.APPROVALS:
            referee = self._referee(checker, 0)
            self._habit = self._habit or referee.find_habit(self._job.tests)
            return referee.check_by_habit(self._habit, case, output.path)
        for number in range(1 if checker.interactive else 0, len(checker.programs)):
            ruling = self._referee(checker, number).check(checker, case, output.path)
            if ruling.verdict is not Verdict.AC:
                return ruling
        return CheckerResult(Verdict.AC)

    def _interact(
        self, case: Case, checker: Validator, errors: Stream
    ) -> tuple[Usage, CheckerResult]:
        referee = self._referee(checker, 0)
        patience = dataclasses.replace(
            validators.LIMITS,
            cpu_s=validators.LIMITS.cpu_s + self._limits.cpu_s,
            idle_s=validators.LIMITS.idle_s + self._limits.idle_s,
        )
        with Stream() as said, Stream() as transcript:
            usage, their_usage, judge_first = converse(
                Side(self._box, self._command, errors, self._limits),
                Side(referee.box, referee.command(checker, case), said, patience),
                approval=validators.APPROVALS.get(checker.convention, 0),
            )
            ruling = referee.ruling(checker, their_usage, said.text())
            if not (judge_first and ruling.verdict is Verdict.WA):
                ruling = self._mishap(usage, errors) or ruling
            if ruling.verdict is Verdict.AC:  # further checkers read what the interactor wrote
                os.write(transcript.fd, referee.box.take("output") or b"")
                ruling = self._check(case, checker, transcript)
        return usage, ruling

    def _referee(self, checker: Validator, number: int) -> CheckerProcess:
        files = checker.programs[number]
        if self._job.testlib:
            files = {"testlib.h": self._job.testlib} | files
        if self._referees.get(number, (None,))[0] != files:
            role = f"check {number}"
            referee = CheckerProcess(self._context, files, self._job.checker_toolchains, role)
            self._referees[number] = files, referee
        return self._referees[number][1]

    def _excerpt(self, digest: str) -> str:
        with open(self._cache.checked(digest), "rb") as file:
            return excerpt(file.fileno(), self._job.excerpt_bytes)
