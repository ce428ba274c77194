"""Checks that contest problems can be judged here, and derives the time limits that they lack."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import ContestProblem, Digest, TimeRule, Validator
from upsolve.data.verdicts import Verdict
from upsolve.engine.benchmarks.base import UNLIMITED_S
from upsolve.engine.benchmarks.parts import Preparation
from upsolve.judges.contest.validator_build import language_needed
from upsolve.judges.executor import Executor
from upsolve.judges.languages.toolchains import locate

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.contest import Contest  # noqa: F401

DEFAULT_TIME_LIMIT_S = 10.0  # DOMjudge's limit for a problem that gives nothing to derive one from

_INCLUDES_TESTLIB = re.compile(rb'^\s*#\s*include\s*["<]testlib\.h', re.MULTILINE)
_NOT_MEASURED = (
    "its time limit comes from running its solutions, which this command does not do, so the"
    " prompt gives it as ?. Run `upsolve check` first to measure it"
)


class ContestPreparation(Preparation["Contest"]):
    def prepare(
        self, problems: Sequence[ContestProblem], executor: Executor | None
    ) -> list[ContestProblem]:
        prepared = []
        for problem in problems:
            if executor:
                self._check_checkers(problem)
            if isinstance(problem.time_limit, TimeRule):
                if limit_s := self._derive_time_limit(problem, problem.time_limit, executor):
                    problem = replace(problem, time_limit=limit_s)
                else:
                    problem = replace(problem, notes=(_NOT_MEASURED, *problem.notes))
            prepared.append(problem)
        return prepared

    def measured_fields(self, problem: ContestProblem) -> tuple[str, ...]:
        return ("time_limit",) if isinstance(problem.time_limit, TimeRule) else ()

    def _check_checkers(self, problem: ContestProblem) -> None:
        for files in checker_programs(problem):
            locate(self.benchmark.toolchain(language_needed(files)))
            if self._lacks_testlib(files) and not self.benchmark.judge_config.testlib:
                raise UpsolveError(
                    f"The checker of {problem.id} includes testlib.h, which is not here.",
                    "Download it from github.com/MikeMirzayanov/testlib, and put it beside "
                    "the checker or give --testlib FILE.",
                )

    def _lacks_testlib(self, files: dict[str, Digest]) -> bool:
        if any(name.endswith("testlib.h") for name in files):
            return False
        sources = map(self.benchmark.cache.read, files.values())
        return any(map(_INCLUDES_TESTLIB.search, sources))

    def _derive_time_limit(
        self, problem: ContestProblem, rule: TimeRule, executor: Executor | None
    ) -> float | None:
        """Derive a limit from the solutions' times. It is cached, so that it does not drift."""
        contest, jobs = self.benchmark, []
        for solution in problem.solutions:
            if solution.sets_time_limit and contest.can_run(solution.language):
                code = contest.cache.read(solution.code).decode(errors="replace")
                job = contest.tests_job(replace(problem, time_limit=1.0), code, solution.language)
                jobs.append(replace(job, time_limit_s=2 * UNLIMITED_S, all_tests=False))
        path = contest.cache.root / "time-limits" / fingerprint([jobs, rule])
        if known := read_entry(path):
            return float(known)
        if not executor:
            return None if jobs else DEFAULT_TIME_LIMIT_S
        results = [future.result() for future in [executor.submit(job) for job in jobs]]
        times = [result.cpu_s for result in results if result.verdict is Verdict.AC]
        if not times:
            return DEFAULT_TIME_LIMIT_S
        limit_s = max(1, math.ceil(max(times) * rule.factor / rule.step_s)) * rule.step_s
        write_entry(path, b"%r" % limit_s)
        return limit_s


def checker_programs(problem: ContestProblem) -> list[dict[str, Digest]]:
    checkers = [problem.checker, *(case.checker for case in problem.tests)]
    validators = [checker for checker in checkers if isinstance(checker, Validator)]
    programs = [files for validator in validators for files in validator.programs]
    return list({tuple(files.items()): files for files in programs}.values())
