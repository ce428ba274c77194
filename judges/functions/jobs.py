"""The jobs that judge a function: by unit tests, or by a single call."""

from msgspec import Struct

from upsolve.data.readers.literals import NOT_LITERAL, literal
from upsolve.data.text import clip
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.judges.functions.driver import DriverRun, Report, run_driver
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.worker_context import WorkerContext

_FAILING = {"skip": Verdict.WA} | {
    name: Verdict(name) for name in ("WA", "RE", "MLE", "TLE", "OLE")
}

# Nearly every task imports some of these. None is a package with parts to import separately,
# so having one loaded cannot excuse a missing import.
_STANDARD_MODULES = """
    unittest.mock base64 collections csv datetime doctest glob hashlib heapq math pathlib pickle
    random shutil statistics string subprocess tempfile typing zipfile
"""


class UnitTests(Struct, frozen=True, kw_only=True):
    """Runs `preamble`, `code` and `tests` as one module, and then its class TestCases."""

    sandbox: str
    toolchain: Toolchain
    preamble: str
    code: str
    tests: str
    entry: str
    names: tuple[
        str, ...
    ]  # the tests that must pass; empty when the reference solution is run to list them
    preload: tuple[str, ...]
    time_limit_s: float
    idle_limit_s: float

    def run(self, context: WorkerContext) -> Result:
        task = {name: getattr(self, name) for name in ("preamble", "code", "tests", "entry")}
        result = run_driver(
            context,
            self.toolchain,
            "unit_tests",
            task,
            preload=(*_STANDARD_MODULES.split(), *self.preload),
            cpu_s=self.time_limit_s,
            idle_s=self.idle_limit_s,
        )
        reports, usage = self._relevant(result.reports), result.usage
        if reports and reports[0].kind == "CE":
            return Result(Verdict.CE, reports[0].full, len(self.names))
        started = [report.test for report in reports if report.kind == "start"]
        failures = [report for report in reports if report.kind in _FAILING]
        # A test's first failure outweighs its pass, and with neither it was cut short.
        verdicts = dict.fromkeys(started, usage.verdict or Verdict.RE)
        verdicts |= {report.test: Verdict.AC for report in reports if report.kind == "AC"}
        verdicts |= {report.test: _FAILING[report.kind] for report in reversed(failures)}
        names = self.names or tuple(started)
        outcomes = tuple(usage.outcome(name, verdicts[name]) for name in names if name in started)
        all_passed = names and all(verdicts.get(name) is Verdict.AC for name in names)
        if all_passed and result.ended and not failures and not usage.exceeded:
            return Result(Verdict.AC, "", len(names), outcomes, measures={"idle_s": usage.idle_s})
        verdict, report = _deciding_report(result, failures, started[-1] if started else "loading")
        failure = Failure(report.test, False, output=result.output, stderr=report.full)
        return Result(verdict, report.safe, len(names), outcomes, failure)

    def _relevant(self, reports: list[Report]) -> list[Report]:
        """Leave out the reports on tests that the reference solution skips."""
        kinds = ("skip", "start") if self.names else ("skip",)
        ignored = {report.test for report in reports if report.kind in kinds}.difference(self.names)
        return [report for report in reports if report.test not in ignored]


class Call(Struct, frozen=True, kw_only=True):
    """Evaluates `call` after `code`. The expected value stays outside the sandbox."""

    sandbox: str
    toolchain: Toolchain
    code: str
    call: str
    expected: str
    time_limit_s: float

    def run(self, context: WorkerContext) -> Result:
        # The limit is a million times what such a call needs, so a near miss is not rerun.
        task = {"preamble": self.code, "code": self.call}
        result = run_driver(
            context,
            self.toolchain,
            "call",
            task,
            preload=(),
            cpu_s=self.time_limit_s,
            idle_s=self.time_limit_s,
            rerun_factor=1,
        )
        usage, first = result.usage, result.reports[0] if result.reports else None
        if first and first.kind == "value" and not usage.exceeded:
            value = literal(first.full)
            right = value is not NOT_LITERAL and value == literal(self.expected)
            verdict, report = Verdict.AC if right else Verdict.WA, Report("", "")
            output = clip(first.full)
        else:
            (verdict, report), output = _deciding_report(result, result.reports, "call"), ""
        outcome = usage.outcome("call", verdict)
        failure = Failure("call", False, self.call, self.expected, output, report.full)
        return Result(
            verdict, report.safe, 1, (outcome,), None if verdict is Verdict.AC else failure
        )


def _deciding_report(
    result: DriverRun, failures: list[Report], last_test: str
) -> tuple[Verdict, Report]:
    if failures and not result.usage.exceeded:
        return _FAILING.get(failures[0].kind, Verdict.RE), failures[0]
    message = f"The program {result.usage.ending}"
    message += "." if result.usage.exceeded else " before its tests had all passed."
    return result.usage.verdict or Verdict.RE, Report("", "", last_test, message, message)
