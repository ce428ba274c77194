"""Checks that contest problems can be judged here, and finds out what their packages omit."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from upsolve.data.problems import ContestProblem, Digest, TimeRule, Validator
from upsolve.engine.benchmarks.checker_probes import may_be_probed, probe_checkers, with_convention
from upsolve.engine.benchmarks.parts import Preparation
from upsolve.engine.benchmarks.time_limits import DerivedLimit, derive_time_limit, on_pypy
from upsolve.engine.models import REFERENCE
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.contest.validator_build import language_needed
from upsolve.judges.executor import Executor
from upsolve.judges.languages.toolchains import locate

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.contest import Contest

_INCLUDES_TESTLIB = re.compile(rb'^\s*#\s*include\s*["<]testlib\.h', re.MULTILINE)
_NOT_MEASURED = (
    "its time limit comes from running its solutions, which this command does not do, so the"
    " prompt gives it as ?. Run `upsolve check` first to measure it"
)


class ContestPreparation(Preparation["Contest"]):
    def __init__(self, benchmark: "Contest") -> None:
        super().__init__(benchmark)
        self._derived: dict[str, DerivedLimit] = {}

    def prepare(
        self, problems: Sequence[ContestProblem], executor: Executor | None
    ) -> list[ContestProblem]:
        problems = list(map(self._askable, problems))
        if executor:
            problems = [p if p.unsupported else self._with_checkers_found(p) for p in problems]
        probes, prepared = probe_checkers(self.benchmark, problems, executor), []
        for problem in problems:
            if problem.id in probes:
                problem = with_convention(problem, probes[problem.id], self.notices)
            if isinstance(problem.time_limit, TimeRule) and not problem.unsupported:
                if derived := derive_time_limit(
                    self.benchmark, problem, problem.time_limit, executor
                ):
                    self._derived[problem.id] = derived
                    self.notices.append(f"{problem.id}: {derived.explanation}")
                    problem = replace(problem, time_limit=derived.limit_s)
                else:
                    problem = replace(problem, notes=(_NOT_MEASURED, *problem.notes))
            prepared.append(problem)
        return prepared

    def measured_fields(self, problem: ContestProblem) -> tuple[str, ...]:
        derived = ("time_limit",) if isinstance(problem.time_limit, TimeRule) else ()
        return (*derived, "checker") if may_be_probed(problem) else derived

    def as_timed(self, problem: ContestProblem, job: ContestJob) -> ContestJob:
        """Make a jury's program run on the Python with which the time limit was derived."""
        derived = self._derived.get(problem.id)
        return on_pypy(job) if derived and job.code not in derived.on_cpython else job

    def _askable(self, problem: ContestProblem) -> ContestProblem:
        """Mark a problem as unsupported if it lacks a statement or a grader for the language."""
        config = self.benchmark.config
        if config.source != "model" or problem.unsupported:
            return problem
        if config.model != REFERENCE and not problem.statement.strip():
            reason = "it has no statement in text. Add one, such as statement.md, in or beside it"
            return replace(problem, unsupported=reason)
        if problem.takes(config.language):
            return problem
        languages = list(problem.included)
        reason = (
            f"it has a grader for {', '.join(languages)}, but none for {config.language}. Give"
            f" --language {languages[0]}"
        )
        return replace(problem, unsupported=reason)

    def _with_checkers_found(self, problem: ContestProblem) -> ContestProblem:
        for files in checker_programs(problem):
            locate(self.benchmark.toolchain(language_needed(files)))
            if self._lacks_testlib(files) and not self.benchmark.judge_config.testlib:
                reason = (
                    "its checker includes testlib.h, which is not here. Download it from"
                    " github.com/MikeMirzayanov/testlib, and put it beside the checker or give"
                    " --testlib FILE"
                )
                return replace(problem, unsupported=reason)
        return problem

    def _lacks_testlib(self, files: dict[str, Digest]) -> bool:
        if any(name.endswith("testlib.h") for name in files):
            return False
        sources = map(self.benchmark.cache.read, files.values())
        return any(map(_INCLUDES_TESTLIB.search, sources))


def checker_programs(problem: ContestProblem) -> list[dict[str, Digest]]:
    checkers = [problem.checker, *(case.checker for case in problem.tests)]
    validators = [checker for checker in checkers if isinstance(checker, Validator)]
    programs = [files for validator in validators for files in validator.programs]
    programs += [problem.scoring.grader] if problem.scoring and problem.scoring.grader else []
    return list({tuple(files.items()): files for files in programs}.values())
