"""Runs a data set's own checking programs, and interprets their results."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from upsolve.data.problems import Case, Digest, Validator
from upsolve.data.verdicts import Verdict
from upsolve.judges.contest.validator_build import build_validator, language_needed
from upsolve.judges.languages.building import CompileFailure
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.sandbox.monitor import Limits, RunningProgram, Usage
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

LIMITS = Limits(cpu_s=20, idle_s=5, memory_mb=2048, stack_mb=1024)
# The exit status that accepts an output. For other checkers, see `detect_convention`.
ACCEPT_STATUS = {"kattis": 42, "testlib": 0}

# testlib's statuses for a wrong answer, bad format, leftover output, points and early end.
_TESTLIB_REJECTIONS = (1, 2, 4, 7, 8)
_TESTLIB_WORDS = ("wrong", "points", "unexpected eof", "partially correct")
_CRASH_WORDS = ("Traceback (most recent call last)", "Exception in thread ")


class CheckerError(Exception):
    """The checker is at fault, so there is no verdict."""


class CheckerCrashed(CheckerError):
    """The checker died of a signal, perhaps because it was called with the wrong arguments."""


@dataclass(frozen=True, slots=True)
class CheckerResult:
    verdict: Verdict
    note: str = ""


@dataclass(frozen=True, slots=True)
class CheckerConvention:
    """How a checker of no stated convention behaves: which files it takes, and how it answers."""

    takes_input: bool
    prints_verdict: bool


class CheckerProcess:
    """One checking program, loaded in a box of its own."""

    def __init__(
        self,
        context: WorkerContext,
        files: Mapping[str, Digest],
        toolchains: Mapping[str, Toolchain],
        role: str,
    ) -> None:
        self._cache = context.cache
        program = build_validator(context, files, toolchains[language_needed(files)])
        if isinstance(program, CompileFailure):
            raise CheckerError(f"The checker does not compile.\n{program.message}")
        self._program = program
        self.box = context.box(role, self._program.installed, stack_mb=LIMITS.stack_mb)
        self.box.load(self._program.files)

    def command(self, validator: Validator, case: Case, output: str = "") -> list[str]:
        """The checker's command line. With no `output`, it runs as an interactor."""
        self.box.clean()
        input_path, answer = (
            self._copy_in("input", case.input),
            self._copy_in("answer", case.answer),
        )
        if validator.convention == "kattis":
            return self._command_with(input_path, answer, f"{self.box.work}/", *validator.args)
        output_path = self.box.copy_in(".output", output) if output else f"{self.box.work}/output"
        return self._command_with(input_path, output_path, answer, *validator.args)

    def check(self, validator: Validator, case: Case, output: str) -> CheckerResult:
        usage, _, errors = self._run(self.command(validator, case, output), output)
        return self.interpret(validator, usage, errors)

    def interpret(self, validator: Validator, usage: Usage, errors: str) -> CheckerResult:
        if validator.convention == "kattis":
            message = (
                self.box.read_file("judgemessage.txt")
                or self.box.read_file("teammessage.txt")
                or b""
            )
            errors = message[:2000].decode(errors="replace") or errors
            accepted, rejected = usage.status == 42, usage.status == 43
        else:
            # "Partially correct" may use any status, and a crashed script exits with 1.
            lines = errors.splitlines()
            says_wrong = any(line.startswith(_TESTLIB_WORDS) for line in lines)
            crashed = usage.status < 0 or any(line.startswith(_CRASH_WORDS) for line in lines)
            crashed = crashed or (usage.status == 3 and errors.startswith("FAIL"))
            rejected = not crashed and (says_wrong or usage.status in _TESTLIB_REJECTIONS)
            accepted = usage.status == 0 and not errors.startswith("partially correct")
        if usage.exceeded or not (accepted or rejected):
            raise CheckerError(f"The checker {usage.ending}.\n{errors}".strip())
        return CheckerResult(Verdict.AC if accepted else Verdict.WA, errors.strip())

    def check_by_convention(
        self, convention: CheckerConvention, case: Case, output: str
    ) -> CheckerResult:
        self.box.clean()
        files = [self._copy_in("input", case.input)] if convention.takes_input else []
        files += [self._copy_in("answer", case.answer), self.box.copy_in(".output", output)]
        usage, stdout, errors = self._run(self._command_with(*files), os.devnull)
        if usage.exceeded or usage.status < 0:
            error_type = CheckerError if usage.exceeded else CheckerCrashed
            raise error_type(f"The checker {usage.ending}.\n{errors}".strip())
        stdout = stdout.strip()
        accepted = (
            stdout == "Accepted" if stdout and convention.prints_verdict else usage.status == 0
        )
        return CheckerResult(Verdict.AC if accepted else Verdict.WA, f"{stdout}\n{errors}".strip())

    def detect_convention(self, cases: Sequence[Case]) -> CheckerConvention:
        """The convention under which the checker accepts a stored answer and rejects no output."""
        answered = [case for case in cases if os.path.getsize(self._cache.checked(case.answer)) > 1]
        conventions = [
            CheckerConvention(takes_input, prints_verdict)
            for prints_verdict in (True, False)
            for takes_input in (True, False)
        ]
        for case in answered[:3] or cases[:3]:
            for convention in conventions:
                accepts = functools.partial(self._accepts, convention, case)
                if accepts(self._cache.checked(case.answer)) and not accepts(os.devnull):
                    return convention
        raise CheckerError(
            "The checker is broken: called with two files or with three, it rejects the stored "
            "answer, accepts an empty output or crashes."
        )

    def _accepts(self, convention: CheckerConvention, case: Case, output: str) -> bool:
        try:
            return self.check_by_convention(convention, case, output).verdict is Verdict.AC
        except CheckerCrashed:
            return False

    def _copy_in(self, name: str, digest: Digest) -> str:
        return self.box.copy_in(f".{name}", self._cache.checked(digest))

    def _command_with(self, *arguments: str) -> list[str]:
        return [*self._program.command(self.box, LIMITS.memory_mb // 2), *arguments]

    def _run(self, command: list[str], stdin: str) -> tuple[Usage, str, str]:
        with Stream.copy_of(stdin) as source, Stream() as stdout, Stream() as errors:
            usage = RunningProgram(
                self.box, command, (source.fd, stdout.fd, errors.fd), LIMITS
            ).wait()
            return usage, stdout.text(), errors.text().replace(f"{self.box.program}/", "")
