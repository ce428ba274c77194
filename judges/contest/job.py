"""Judges one program on a contest problem's tests."""

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.problems import Case, Checker, Digest, IncludedCode
from upsolve.data.scoring import Scoring
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.judges.contest.loading import build_answer
from upsolve.judges.contest.runner import TestRunner
from upsolve.judges.contest.scoring import score_program
from upsolve.judges.contest.validators import (
    CheckerError,
)
from upsolve.judges.languages.building import CompileFailure, Program
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.sandbox.monitor import BUILD_S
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
    prelude: bool = False  # whether a Python program gets LiveCodeBench's imports and limits
    apps_style: bool = False  # whether it also gets APPS's imports, and may `return` at top level
    io_files: tuple[str, str] | None = None  # input and output files that it may use
    scoring: Scoring | None = None
    included: IncludedCode | None = None
    build_s: float = BUILD_S
    checker_toolchains: dict[str, Toolchain] = {}
    testlib: Digest = ""
    excerpt_bytes: int = 2000  # kept from each end of a failing test's texts

    def build(self, context: WorkerContext) -> Program | CompileFailure:
        return build_answer(context, self)

    def run(self, context: WorkerContext) -> Result:
        total = len(self.tests)
        outcomes, failure, verdict, spent_s = [], None, Verdict.AC, 0.0
        try:
            program = self.build(context)
            if isinstance(program, CompileFailure):
                return Result(Verdict.CE, program.message, total)
            runner = TestRunner(context, self, program)
            if self.scoring:
                return score_program(self.scoring, self.tests, runner, all_tests=self.all_tests)
            for case in self.tests:
                outcome, test_failure, _ = runner.judge(case)
                spent_s += outcome.cpu_s
                if not test_failure and self.total_time_s and spent_s > self.total_time_s:
                    outcome = replace(outcome, verdict=Verdict.TLE)
                    ending = f"used up the {self.total_time_s:g} s that all the tests share"
                    test_failure = Failure(case.name, case.example, ending=ending)
                outcomes.append(outcome)
                if test_failure and not failure:
                    verdict, failure = outcome.verdict, test_failure
                    if not self.all_tests:
                        break
        except CheckerError as error:
            return Result(Verdict.JE, str(error), total, tuple(outcomes))
        return Result(verdict, "", total, tuple(outcomes), failure)
