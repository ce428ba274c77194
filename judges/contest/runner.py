"""Runs a compiled program on one test at a time, and has each output checked."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from upsolve.data.problems import Case, Checker, Validator
from upsolve.data.trials import Execution
from upsolve.data.verdicts import Failure, Outcome, Verdict
from upsolve.judges.contest import validators
from upsolve.judges.contest.communication import run_communication
from upsolve.judges.contest.interactive import Participant, run_interactive
from upsolve.judges.contest.loading import load_answer
from upsolve.judges.contest.output_diff import matches
from upsolve.judges.contest.validators import (
    CheckerConvention,
    CheckerError,
    CheckerProcess,
    CheckerResult,
)
from upsolve.judges.languages.building import Program
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import Limits, RunningProgram, Usage
from upsolve.judges.sandbox.streams import Stream, blob_content, content, excerpt
from upsolve.judges.worker_context import WorkerContext

if TYPE_CHECKING:
    from upsolve.judges.contest.job import ContestJob

T = TypeVar("T")


class TestRunner:
    def __init__(self, context: WorkerContext, job: "ContestJob", program: Program) -> None:
        self._context, self._job, self._cache = context, job, context.cache
        self._checkers: dict[int, tuple[object, CheckerProcess]] = {}
        self._convention: CheckerConvention | None = None
        self._limits = Limits(
            cpu_s=job.time_limit_s,
            idle_s=job.time_limit_s + 1,
            memory_mb=job.memory_mb + job.toolchain.runtime_mb,
            output_mb=job.output_mb,
            stack_mb=job.memory_mb,
        )
        self.box, self._command = load_answer(context, job, program)
        self._program = program

    def judge(self, case: Case) -> tuple[Outcome, Failure | None, CheckerResult]:
        usage, (result, failure) = self._within_limit(functools.partial(self._test, case, False))
        return usage.outcome(case.name, result.verdict), failure, result

    def grade(
        self, args: Sequence[str], grades: Sequence[tuple[Verdict, float]]
    ) -> tuple[Verdict, float]:
        """Have the package's own grader combine the results of a group."""
        with self._context.cores.turn():
            return self._grader.grade(args, grades)

    def show(self, case: Case) -> Execution:
        """Judge a public test, and keep all that the program did even if it passes."""
        usage, (result, texts) = self._within_limit(functools.partial(self._test, case, True))
        assert texts
        shown = {"input": texts.input, "expected": texts.expected, "note": texts.note}
        return replace(_execution(usage, result.verdict, texts.output, texts.stderr), **shown)

    def execute(self, stdin: Stream, output: Stream, files: Mapping[str, bytes] = {}) -> Execution:
        """Run the program once on any input, with nothing to check its output against."""
        keep = self._job.excerpt_bytes

        def run() -> tuple[Usage, Execution]:
            os.ftruncate(output.fd, 0)
            os.lseek(output.fd, 0, os.SEEK_SET)
            self.box.put(files)
            with Stream.copy_of(stdin.path) as copy, Stream() as errors:
                usage = self._run(copy, output, errors)
                result = self._verdict_from_run(usage, errors) or CheckerResult(Verdict.AC)
                return usage, _execution(
                    usage, result.verdict, output.text(keep), self._stderr_text(errors)
                )

        return replace(self._within_limit(run)[1], input=stdin.text(keep), input_bytes=stdin.size)

    def _within_limit(self, run: Callable[[], tuple[Usage, T]]) -> tuple[Usage, T]:
        def run_until(kill_at_s: float) -> tuple[Usage, T]:
            if self._limits.cpu_s != kill_at_s:
                self._limits = dataclasses.replace(self._limits, cpu_s=kill_at_s)
            self.box.clean()
            return run()

        return self._context.cores.run_with_limit(self._job.time_limit_s, run_until)

    def _run(self, stdin: Stream, output: Stream, errors: Stream) -> Usage:
        if names := self._job.io_files:
            self.box.put({names[0]: os.pread(stdin.fd, stdin.size, 0)})
        streams = stdin.fd, output.fd, errors.fd
        usage = RunningProgram(self.box, self._command, streams, self._limits).wait()
        if names and (written := self.box.read_file(names[1])) is not None:
            os.ftruncate(output.fd, 0)
            os.pwrite(output.fd, written, 0)
        return usage

    def _test(
        self, case: Case, keep_texts: bool
    ) -> tuple[Usage, tuple[CheckerResult, Failure | None]]:
        with contextlib.ExitStack() as stack:
            usage, result, output, errors = self._passes(case, stack)
            if result.verdict is Verdict.PARTIAL and not self._job.scoring:
                result = CheckerResult(Verdict.WA, result.note)
            if result.verdict in (Verdict.AC, Verdict.PARTIAL) and not keep_texts:
                return usage, (result, None)
            if result.verdict is Verdict.WA and self._ran_out_of_memory(errors):
                # A thread ran out of memory, which leaves the exit status at 0.
                result = CheckerResult(Verdict.MLE)
            failure = Failure(
                case.name,
                case.example,
                input=self._excerpt(case.input),
                expected=self._excerpt(case.answer),
                output=output.text(self._job.excerpt_bytes),
                stderr=self._stderr_text(errors),
                ending="" if usage.ok or result.verdict is Verdict.WA else usage.ending,
                note=result.note,
            )
            return usage, (result, failure)

    def _passes(
        self, case: Case, stack: contextlib.ExitStack
    ) -> tuple[Usage, CheckerResult, Stream, Stream]:
        """Run a test as often as its validator asks. Returns the last pass's output and errors."""
        checker, later, usages = case.checker or self._job.checker, None, []
        while True:
            output, errors = stack.enter_context(Stream()), stack.enter_context(Stream())
            usage, result = self._pass(case, checker, later, output, errors)
            if not isinstance(checker, Validator) or checker.passes == 1:
                return usage, result, output, errors
            usages.append(usage)
            next_input = self._next_input(checker, result, len(usages))
            if next_input is None:
                cpu_s = max(each.cpu_s for each in usages)
                memory_mb = max(each.memory_mb for each in usages)
                usage = dataclasses.replace(usage, cpu_s=cpu_s, memory_mb=memory_mb)
                return usage, result, output, errors
            later = stack.enter_context(Stream.of(next_input))
            self.box.reset()  # the program must remember nothing

    def _next_input(self, checker: Validator, result: CheckerResult, passes: int) -> bytes | None:
        if result.verdict not in (Verdict.AC, Verdict.WA):
            return None
        next_input = self._checker_process(checker, 0).take_next_input()
        if next_input is not None and result.verdict is Verdict.WA:
            raise CheckerError("The checker rejected an output, yet asked for another pass.")
        if next_input is not None and passes == checker.passes:
            raise CheckerError(f"The checker asked for more than its {passes} passes.")
        return next_input

    def _pass(
        self, case: Case, checker: Checker, later: Stream | None, output: Stream, errors: Stream
    ) -> tuple[Usage, CheckerResult]:
        """`later` is the input of a pass after the first."""
        later_input = later.path if later else ""
        if isinstance(checker, Validator) and checker.interactive:
            if checker.convention == "cms":
                return self._communicate(case, checker, errors)
            return self._interact(case, checker, errors, later_input)
        with (
            Stream.copy_of(later.path)
            if later
            else Stream.of_blob(self._cache, case.input) as stdin
        ):
            usage = self._run(stdin, output, errors)
        result = self._verdict_from_run(usage, errors)
        return usage, result or self._check(case, checker, output, later_input)

    def _stderr_text(self, errors: Stream) -> str:
        return errors.text(self._job.excerpt_bytes).replace(f"{self.box.program}/", "")

    def _verdict_from_run(self, usage: Usage, errors: Stream) -> CheckerResult | None:
        """The verdict, if the way that the program ran decides it."""
        if usage.cpu_s > self._job.time_limit_s:  # whatever it did between the limit and the kill
            return CheckerResult(Verdict.TLE)
        if usage.verdict:
            return CheckerResult(usage.verdict)
        if usage.status == 0:
            return None
        return CheckerResult(Verdict.MLE if self._ran_out_of_memory(errors) else Verdict.RE)

    def _ran_out_of_memory(self, errors: Stream) -> bool:
        stderr = errors.text()
        return any(message in stderr for message in self._job.toolchain.out_of_memory)

    def _check(
        self, case: Case, checker: Checker, output: Stream, later_input: str = ""
    ) -> CheckerResult:
        if not isinstance(checker, Validator):
            with content(output.fd) as got, blob_content(self._cache, case.answer) as want:
                return CheckerResult(Verdict.AC if matches(checker, got, want) else Verdict.WA)
        if checker.convention not in validators.ACCEPT_STATUS:
            process = self._checker_process(checker, 0)
            self._convention = self._convention or process.detect_convention(self._job.tests)
            return process.check_by_convention(self._convention, case, output.path)
        accepted = CheckerResult(Verdict.AC)
        for number in range(1 if checker.interactive else 0, len(checker.programs)):
            process = self._checker_process(checker, number)
            result = process.check(checker, case, output.path, later_input)
            if result.verdict is not Verdict.AC:
                return result
            accepted = result if result.is_scored else accepted
        return self._check(case, checker.then, output) if checker.then else accepted

    def _interact(
        self, case: Case, checker: Validator, errors: Stream, later_input: str
    ) -> tuple[Usage, CheckerResult]:
        process = self._checker_process(checker, 0)
        command = process.command(checker, case, later_input=later_input)
        with Stream() as checker_errors, Stream() as transcript:
            usage, checker_usage, checker_first = run_interactive(
                Participant(self.box, self._command, errors, self._limits),
                Participant(process.box, command, checker_errors, self._interactor_limits),
                accept_status=validators.ACCEPT_STATUS.get(checker.convention, 0),
            )
            result = process.interpret(checker, checker_usage, checker_errors.text())
            if not (checker_first and result.verdict is Verdict.WA):
                result = self._verdict_from_run(usage, errors) or result
            if result.verdict is Verdict.AC:  # further checkers read what the interactor wrote
                os.write(transcript.fd, process.box.read_file("output") or b"")
                checked = self._check(case, checker, transcript)
                result = result if result.is_scored and checked.verdict is Verdict.AC else checked
        return usage, result

    def _communicate(
        self, case: Case, checker: Validator, errors: Stream
    ) -> tuple[Usage, CheckerResult]:
        manager = self._checker_process(checker, 0)
        manager.box.clean()
        with contextlib.ExitStack() as stack:
            printed, manager_errors = stack.enter_context(Stream()), stack.enter_context(Stream())
            answers = [Participant(self.box, self._command, errors, self._limits)]
            for box, command in self._other_processes:
                box.clean()
                answers.append(
                    Participant(box, command, stack.enter_context(Stream()), self._limits)
                )
            ending = run_communication(
                answers,
                Participant(
                    manager.box, manager.command_with(), manager_errors, self._interactor_limits
                ),
                stack.enter_context(Stream.of_blob(self._cache, case.input)),
                printed,
                fifo_paths=checker.fifo_paths,
            )
            if ending.failed:  # process 0 writes to `errors` itself
                os.pwrite(errors.fd, answers[ending.failed].errors.text().encode(), errors.size)
            usage = dataclasses.replace(
                Usage(0, 0, 0, None) if ending.failed is None else ending.answers[ending.failed],
                cpu_s=sum(each.cpu_s for each in ending.answers),
                memory_mb=max(each.memory_mb for each in ending.answers),
            )
            result = self._verdict_from_run(usage, errors)
            return usage, result or manager.read_outcome(
                ending.manager, printed.text(), manager_errors.text()
            )

    @functools.cached_property
    def _other_processes(self) -> list[tuple[Box, list[str]]]:
        """Each has its own sandbox, so that it can reach the others only through the manager."""
        checker = self._job.checker
        numbers = range(1, checker.processes if isinstance(checker, Validator) else 1)
        return [load_answer(self._context, self._job, self._program, f"run {n}") for n in numbers]

    @functools.cached_property
    def _grader(self) -> CheckerProcess:
        job = self._job
        assert job.scoring
        return CheckerProcess(
            self._context, job.scoring.grader, job.checker_toolchains, "grade", "grader"
        )

    @property
    def _interactor_limits(self) -> Limits:
        return dataclasses.replace(
            validators.LIMITS,
            cpu_s=validators.LIMITS.cpu_s + self._limits.cpu_s,
            idle_s=validators.LIMITS.idle_s + self._limits.idle_s,
        )

    def _checker_process(self, checker: Validator, number: int) -> CheckerProcess:
        job, files = self._job, checker.programs[number]
        if job.testlib:
            files = {"testlib.h": job.testlib} | files
        if self._checkers.get(number, (None,))[0] != files:
            title = "manager" if checker.interactive and checker.convention == "cms" else "checker"
            process = CheckerProcess(
                self._context,
                files,
                job.checker_toolchains,
                f"check {number}",
                title,
                bool(job.scoring),
            )
            self._checkers[number] = files, process
        return self._checkers[number][1]

    def _excerpt(self, digest: str) -> str:
        with open(self._cache.checked(digest), "rb") as file:
            return excerpt(file.fileno(), self._job.excerpt_bytes)


def _execution(usage: Usage, verdict: Verdict, stdout: str, stderr: str) -> Execution:
    return Execution(
        verdict=verdict,
        exit_status=usage.status,
        ending=usage.ending,
        cpu_s=round(usage.cpu_s, 4),
        memory_mb=round(usage.memory_mb, 1),
        idle_s=usage.idle_s,
        stdout=stdout,
        stderr=stderr,
    )
