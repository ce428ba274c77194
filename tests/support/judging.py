"""Judges a program on tests that are given as text."""

import shutil
import time

import pytest

from upsolve.data.problems import Case, Tokens
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.languages.toolchains import toolchain_for


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def contest_job(cache, code, language="python", tests=(("", "ok"),), toolchain=None, **changes):
    cases = tuple(
        Case(str(number), cache.put(given.encode()), cache.put(answer.encode()))
        for number, (given, answer) in enumerate(tests, 1)
    )
    fields = {
        "sandbox": "auto",
        "code": code,
        "toolchain": toolchain_for(language, {language: toolchain or {}}),
        "tests": cases,
        "checker": Tokens(),
        "time_limit_s": 2.0,
        "memory_mb": 256,
        "checker_toolchains": {name: toolchain_for(name, {}) for name in ("cpp", "c", "python")},
    }
    return ContestJob(**fields | changes)


def judge(context, *arguments, **changes):
    return contest_job(context.cache, *arguments, **changes).run(context)


def output_of(context, code, language="python", **changes):
    """What a program prints, by way of a test that it cannot pass."""
    result = judge(context, code, language, [("", "\0never")], **changes)
    assert result.verdict == "WA", result
    return result.failure.output.strip()


class Turn:
    """A job that notes when it has the cores."""

    sandbox = "none"

    def __init__(self, log, alone):
        self.log, self.alone = log, alone

    def run(self, context):
        with context.cores.turn(alone=self.alone):
            for word in ("in", "out"):
                with open(self.log, "a") as log:
                    log.write(f"{word}-{'alone' if self.alone else 'shared'}\n")
                time.sleep(0.03)
                with context.cores.turn():  # as when a checker is built during a test
                    pass
