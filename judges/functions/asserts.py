"""Judges an answer by a training row's `assert` statements, each as a unit test."""

import textwrap
from pathlib import Path

from msgspec import Struct

from upsolve.data.problems import Asserts, Case
from upsolve.data.verdicts import Result
from upsolve.judges.contest.inside import call_function
from upsolve.judges.functions.jobs import UnitTests
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.worker_context import WorkerContext

_INSIDE = Path(__file__).with_name("inside")


class AssertsJob(Struct, frozen=True, kw_only=True):
    sandbox: str
    toolchain: Toolchain
    code: str
    checker: Asserts
    tests: tuple[Case, ...]
    time_limit_s: float  # for all the tests together

    def run(self, context: WorkerContext) -> Result:
        sources = {
            f"test_{number:04}": context.cache.read(case.input).decode()
            for number, case in enumerate(self.tests, 1)
        }
        methods = "".join(
            f"def {name}(self): exec(compile({source!r}, 'tests.py', 'exec'), globals())\n"
            for name, source in sources.items()
        )
        # The driver watches one global function, so the tests reach a method through that.
        entry, preamble = self.checker.function, (_INSIDE / "nodes.py").read_text()
        if self.checker.is_method:
            preamble += f"\ndef candidate(*a, **k): return Solution().{entry}(*a, **k)\n"
            entry = "candidate"
        return UnitTests(
            sandbox=self.sandbox,
            toolchain=self.toolchain,
            preamble=call_function.PRELUDE + preamble,
            code=self.code,
            # The builders come after the answer, so that it cannot replace them.
            tests=f"{(_INSIDE / 'node_builders.py').read_text()}\nimport unittest\n"
            f"class TestCases(unittest.TestCase):\n{textwrap.indent(methods, '    ')}",
            entry=entry,
            names=tuple(sources),
            preload=tuple(call_function.MODULES),
            time_limit_s=self.time_limit_s,
            idle_limit_s=self.time_limit_s + 1,
        ).run(context)
