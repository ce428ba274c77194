"""A data set's own checking programs: how they are called and understood."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from upsolve.data.problems import Case, Digest, Validator
from upsolve.data.verdicts import Verdict
from upsolve.judges.contest.validator_build import build_validator, language_needed
from upsolve.judges.languages.building import Rejected
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.sandbox.monitor import Limits, Running, Usage
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

LIMITS = Limits(cpu_s=20, idle_s=5, memory_mb=2048, stack_mb=1024)
# The status that accepts an output. Any other convention is found by trying: see `Habit`.
APPROVALS = {"kattis": 42, "testlib": 0}

# testlib's statuses for a wrong answer, bad format, leftover output, points and early end.
_TESTLIB_REJECTIONS = (1, 2, 4, 7, 8)
_TESTLIB_WORDS = ("wrong", "points", "unexpected eof", "partially correct")
_CRASH_WORDS = ("Traceback (most recent call last)", "Exception in thread ")


class Broken(Exception):
    """The checker is at fault, so there is no verdict."""


class Crashed(Broken):
    """It may only have been called in the wrong way."""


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
        if isinstance(program, Rejected):
            raise Broken(f"The checker does not compile.\n{program.message}")
        self._program = program
        self.box = context.box(role, self._program.installed, stack_mb=LIMITS.stack_mb)
        self.box.load(self._program.files)

    def command(self, validator: Validator, case: Case, output: str = "") -> list[str]:
        """With no `output`, the program is to talk to the answer."""
        self.box.tidy()
        given, answer = self._show("input", case.input), self._show("answer", case.answer)
        if validator.convention == "kattis":
            return self._call(given, answer, f"{self.box.work}/", *validator.args)
        shown = self.box.show(".output", output) if output else f"{self.box.work}/output"
        return self._call(given, shown, answer, *validator.args)

    def check(self, validator: Validator, case: Case, output: str) -> CheckerResult:
        usage, _, errors = self._run(self.command(validator, case, output), output)
        return self.ruling(validator, usage, errors)

    def ruling(self, validator: Validator, usage: Usage, errors: str) -> CheckerResult:
        if validator.convention == "kattis":
            message = self.box.take("judgemessage.txt") or self.box.take("teammessage.txt") or b""
            errors = message[:2000].decode(errors="replace") or errors
            accepted, rejected = usage.status == 42, usage.status == 43
        else:
            # "Partially correct" may use any status, and a crashed script exits with 1.
            lines = errors.splitlines()
            said = any(line.startswith(_TESTLIB_WORDS) for line in lines)
            crashed = usage.status < 0 or any(line.startswith(_CRASH_WORDS) for line in lines)
            crashed = crashed or (usage.status == 3 and errors.startswith("FAIL"))
            rejected = not crashed and (said or usage.status in _TESTLIB_REJECTIONS)
            accepted = usage.status == 0 and not errors.startswith("partially correct")
        if usage.passed or not (accepted or rejected):
            raise Broken(f"The checker {usage.ending}.\n{errors}".strip())
        return CheckerResult(Verdict.AC if accepted else Verdict.WA, errors.strip())

    def check_by_habit(self, habit: CheckerConvention, case: Case, output: str) -> CheckerResult:
        self.box.tidy()
        files = [self._show("input", case.input)] if habit.takes_input else []
        files += [self._show("answer", case.answer), self.box.show(".output", output)]
        usage, said, errors = self._run(self._call(*files), os.devnull)
        if usage.passed or usage.status < 0:
            kind = Broken if usage.passed else Crashed
            raise kind(f"The checker {usage.ending}.\n{errors}".strip())
        said = said.strip()
        accepted = said == "Accepted" if said and habit.prints_verdict else usage.status == 0
        return CheckerResult(Verdict.AC if accepted else Verdict.WA, f"{said}\n{errors}".strip())

    def find_habit(self, cases: Sequence[Case]) -> CheckerConvention:
        """The way of calling under which it accepts a stored answer and rejects an empty output."""
        answered = [it for it in cases if os.path.getsize(self._cache.checked(it.answer)) > 1]
        habits = [
            CheckerConvention(given, prints) for prints in (True, False) for given in (True, False)
        ]
        for case in answered[:3] or cases[:3]:
            for habit in habits:
                accepts = functools.partial(self._accepts, habit, case)
                if accepts(self._cache.checked(case.answer)) and not accepts(os.devnull):
                    return habit
        raise Broken(
            "The checker is broken: called with two files or with three, it rejects the stored "
            "answer, accepts an empty output or crashes."
        )

    def _accepts(self, habit: CheckerConvention, case: Case, output: str) -> bool:
        try:
            return self.check_by_habit(habit, case, output).verdict is Verdict.AC
        except Crashed:
            return False

    def _show(self, name: str, digest: Digest) -> str:
        return self.box.show(f".{name}", self._cache.checked(digest))

    def _call(self, *arguments: str) -> list[str]:
        return [*self._program.command(self.box, LIMITS.memory_mb // 2), *arguments]

    def _run(self, command: list[str], stdin: str) -> tuple[Usage, str, str]:
        with Stream.holding(stdin) as given, Stream() as said, Stream() as errors:
            usage = Running(self.box, command, (given.fd, said.fd, errors.fd), LIMITS).wait()
            return usage, said.text(), errors.text().replace(f"{self.box.program}/", "")
