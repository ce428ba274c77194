"""Runs each checker on trial outputs, to learn whether it follows testlib, Kattis or CMS."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.languages import language_of
from upsolve.data.problems import Checker, ContestProblem, Validator
from upsolve.judges.contest.probe import Probe, ProbeJob
from upsolve.judges.contest.validator_build import language_needed
from upsolve.judges.executor import Executor

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.contest import Contest

_PROBED_TESTS = 3

_log = logging.getLogger(__name__)


def may_be_probed(problem: ContestProblem) -> bool:
    checker = problem.checker
    if not isinstance(checker, Validator) or checker.interactive or len(checker.programs) > 1:
        return False
    is_known = checker.adapted or checker.convention not in ("testlib", "cms")
    return not is_known and checker.passes == 1 and bool(problem.tests)


def probe_checkers(
    contest: "Contest", problems: Sequence[ContestProblem], executor: Executor | None
) -> dict[str, Probe]:
    """Return the probes by problem id. With no executor, return only the cached ones."""
    probes, running = {}, []
    for problem in problems:
        if may_be_probed(problem) and not problem.unsupported:
            job = _job(contest, problem)
            path = (
                contest.cache.root / "checkers" / fingerprint(["probe", replace(job, sandbox="")])
            )
            if known := read_entry(path):
                probes[problem.id] = msgspec.json.decode(known, type=Probe)
            elif executor:
                running.append((problem.id, path, executor.submit(job)))
    for done, (id, path, future) in enumerate(running):
        _log.info("Trying checkers: %d of %d", done, len(running))
        probes[id] = probe = future.result()
        if probe.convention:
            write_entry(path, msgspec.json.encode(probe))
    return probes


def with_convention(problem: ContestProblem, probe: Probe, notices: list[str]) -> ContestProblem:
    checker = problem.checker
    assert isinstance(checker, Validator)
    name = next(filter(language_of, checker.programs[0]), "checker")
    if not probe.can_reject:
        reason = (
            f"its {name} accepts every output that it was tried on, even an empty one. A"
            " checker must reject by testlib's exit status, Kattis's, or CMS's printed outcome"
        )
        return replace(problem, unsupported=reason)
    if not probe.accepts_answers:
        notices.append(f"{problem.id}: its {name} rejects the stored answers.")
    is_broken = checker.convention == "cms" != probe.convention  # CMS allows no other
    if (convention := probe.convention) is None or is_broken:
        return problem

    def found(own: Checker) -> Checker:
        if not isinstance(own, Validator):
            return own
        return replace(own, convention=convention, swapped=probe.swapped)

    tests = (replace(case, checker=case.checker and found(case.checker)) for case in problem.tests)
    return replace(problem, checker=found(checker), tests=tuple(tests))


def _job(contest: "Contest", problem: ContestProblem) -> ProbeJob:
    checker, testlib = problem.checker, contest.judge_config.testlib
    assert isinstance(checker, Validator)
    usual = [case for case in problem.tests if not case.checker] or problem.tests
    language = language_needed(checker.programs[0])
    return ProbeJob(
        sandbox=contest.judge_config.sandbox,
        toolchain=contest.toolchain(language),
        language=language,
        files=({"testlib.h": testlib} if testlib else {}) | checker.programs[0],
        cases=tuple(usual[:_PROBED_TESTS]),
        args=checker.args,
    )
