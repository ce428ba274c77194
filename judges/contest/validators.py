"""Runs a data set's own checking programs, and interprets their results."""

import functools
import math
import os
import re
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
ACCEPT_STATUS = {"kattis": 42, "testlib": 0, "cms": 0}

# testlib's statuses for a wrong answer, bad format, leftover output, points and early end.
_TESTLIB_REJECTIONS = (1, 2, 4, 7, 8)
_TESTLIB_WORDS = ("wrong", "points", "unexpected eof", "partially correct")
_CRASH_WORDS = ("Traceback (most recent call last)", "Exception in thread ")
_TESTLIB_POINTS = re.compile(r"^(?:points |partially correct \()([-+.\deE]+)", re.MULTILINE)
_CMS_TEXTS = {
    "translate:success": "Output is correct",
    "translate:wrong": "Output isn't correct",
    "translate:partial": "Output is partially correct",
}
_GRADER_VERDICTS = {"AC": Verdict.AC, "WA": Verdict.WA, "TLE": Verdict.TLE, "RTE": Verdict.RE}


class CheckerError(Exception):
    """The checker is at fault, so there is no verdict."""


class CheckerCrashed(CheckerError):
    """The checker died of a signal, perhaps because it was called with the wrong arguments."""


@dataclass(frozen=True, slots=True)
class CheckerResult:
    verdict: Verdict  # PARTIAL if the checker gave a score and no verdict
    note: str = ""
    points: float | None = None
    share: float | None = None  # of the test's worth

    @property
    def is_scored(self) -> bool:
        return self.points is not None or self.share is not None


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
        title: str = "checker",
        scored: bool = False,  # whether the problem has points
    ) -> None:
        self._cache, self._title, self._scored = context.cache, title, scored
        program = build_validator(context, files, toolchains[language_needed(files)])
        if isinstance(program, CompileFailure):
            raise CheckerError(f"The {title} does not compile.\n{program.message}")
        self._program = program
        self.box = context.box(role, self._program.installed, stack_mb=LIMITS.stack_mb)
        self.box.load(self._program.files)

    def command(
        self, validator: Validator, case: Case, output: str = "", later_input: str = ""
    ) -> list[str]:
        """The checker's command line. With no `output`, it runs as an interactor.

        `later_input` is the input of a pass after the first. Such a pass keeps the checker's files.
        """
        if not later_input:
            self.box.clean()
        input_path = self.box.copy_in(".input", later_input or self._cache.checked(case.input))
        answer = self._copy_in("answer", case.answer)
        if validator.convention == "kattis":
            return self.command_with(input_path, answer, f"{self.box.work}/", *validator.args)
        output_path = self.box.copy_in(".output", output) if output else f"{self.box.work}/output"
        answer_first = (validator.convention == "cms") != validator.swapped
        files = (answer, output_path) if answer_first else (output_path, answer)
        return self.command_with(input_path, *files, *validator.args)

    def check(
        self, validator: Validator, case: Case, output: str, later_input: str = ""
    ) -> CheckerResult:
        command = self.command(validator, case, output, later_input)
        usage, stdout, errors = self._run(command, output)
        if validator.convention == "cms":
            return self.read_outcome(usage, stdout, errors)
        return self.interpret(validator, usage, errors)

    def read_outcome(self, usage: Usage, stdout: str, errors: str) -> CheckerResult:
        """The result by CMS's convention: a number from 0 to 1, and a message beside it."""
        if not usage.ok:
            raise CheckerError(f"The {self._title} {usage.ending}.\n{errors}".strip())
        outcome, note = outcome_in(stdout), errors.strip()
        if outcome is None or not 0 <= outcome <= 1:
            said = f"printed {stdout[:80]!r}, and not a number from 0 to 1"
            raise CheckerError(f"The {self._title} {said}.\n{note}".strip())
        if note.lower().startswith("judge failure"):
            raise CheckerError(f"The {self._title} reports a failure of its own.\n{note}")
        note = _CMS_TEXTS.get(note, note)
        if outcome in (0, 1):
            return CheckerResult(Verdict.AC if outcome else Verdict.WA, note)
        return CheckerResult(Verdict.PARTIAL, note, share=outcome)

    def take_next_input(self) -> bytes | None:
        """What a multi-pass validator wrote for the next pass. Its other files stay."""
        files = self.box.files()
        if (next_input := files.pop("nextpass.in", None)) is not None:
            self.box.reset()
            self.box.put(files)
        return next_input

    def grade(
        self, args: Sequence[str], grades: Sequence[tuple[Verdict, float]]
    ) -> tuple[Verdict, float]:
        """Run it as a Kattis grader, which combines the results of a group's members."""
        words = {verdict: word for word, verdict in _GRADER_VERDICTS.items()}
        lines = "".join(f"{words.get(verdict, 'RTE')} {score!r}\n" for verdict, score in grades)
        self.box.clean()
        with Stream.of(lines.encode()) as stdin:
            usage, stdout, errors = self._run(self.command_with(*args), stdin.path)
        if not usage.ok:
            raise CheckerError(f"The grader {usage.ending}.\n{errors}".strip())
        match stdout.split():
            case [word, text] if word in _GRADER_VERDICTS and (score := _number(text)) is not None:
                return _GRADER_VERDICTS[word], score
        raise CheckerError(f"The grader printed {stdout[:80]!r}, and not a verdict and a score.")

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
        verdict, note = Verdict.AC if accepted else Verdict.WA, errors.strip()
        if self._scored and validator.convention == "kattis":
            return CheckerResult(verdict, note, *self._score_files())
        gives_points = usage.status == 7 or note.startswith("partially correct")
        if self._scored and gives_points:
            return _testlib_points(note, validator.percent)
        return CheckerResult(verdict, note)

    def _score_files(self) -> tuple[float | None, float | None]:
        """The points, or the share of the test's worth, that a Kattis validator wrote."""
        numbers: list[float | None] = []
        for name in ("score.txt", "score_multiplier.txt"):
            content = self.box.read_file(name)
            text = (content or b"")[:80].decode(errors="replace")
            numbers.append(_number(text))
            if content is not None and numbers[-1] is None:
                raise CheckerError(f"The checker wrote {text!r} to {name}, and not a number.")
        points, share = numbers
        if points is not None and share is not None:
            raise CheckerError("The checker wrote both score.txt and score_multiplier.txt.")
        if share is not None and not 0 <= share <= 1:
            raise CheckerError(f"The checker's score multiplier, {share:g}, is not from 0 to 1.")
        return points, share

    def check_by_convention(
        self, convention: CheckerConvention, case: Case, output: str
    ) -> CheckerResult:
        self.box.clean()
        files = [self._copy_in("input", case.input)] if convention.takes_input else []
        files += [self._copy_in("answer", case.answer), self.box.copy_in(".output", output)]
        usage, stdout, errors = self._run(self.command_with(*files), os.devnull)
        if usage.exceeded or usage.status < 0:
            error_type = CheckerError if usage.exceeded else CheckerCrashed
            raise error_type(f"The checker {usage.ending}.\n{errors}".strip())
        stdout = stdout.strip()
        accepted = (
            stdout == "Accepted" if stdout and convention.prints_verdict else usage.status == 0
        )
        return CheckerResult(Verdict.AC if accepted else Verdict.WA, f"{stdout}\n{errors}".strip())

    def detect_convention(self, cases: Sequence[Case]) -> CheckerConvention:
        """The convention under which the checker accepts the answer and rejects empty output."""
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

    def command_with(self, *arguments: str) -> list[str]:
        return [*self._program.command(self.box, LIMITS.memory_mb // 2), *arguments]

    def _run(self, command: list[str], stdin: str) -> tuple[Usage, str, str]:
        with Stream.copy_of(stdin) as source, Stream() as stdout, Stream() as errors:
            usage = RunningProgram(
                self.box, command, (source.fd, stdout.fd, errors.fd), LIMITS
            ).wait()
            return usage, stdout.text(), errors.text().replace(f"{self.box.program}/", "")


def outcome_in(stdout: str) -> float | None:
    """The number that a checker or manager in CMS's convention printed first."""
    return _number(stdout.strip().partition("\n")[0])


def _testlib_points(note: str, percent: bool) -> CheckerResult:
    match = _TESTLIB_POINTS.search(note)
    number = _number(match[1]) if match else None
    if number is None or number < 0 or (percent and number > 100):
        raise CheckerError(f"The checker's points cannot be read as a score: {note[:200]}")
    if not number:
        return CheckerResult(Verdict.WA, note)
    if not percent:
        return CheckerResult(Verdict.PARTIAL, note, points=number)
    if number == 100:
        return CheckerResult(Verdict.AC, note)
    return CheckerResult(Verdict.PARTIAL, note, share=number / 100)


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
