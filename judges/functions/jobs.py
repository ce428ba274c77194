"""The jobs: unit tests, and a single call."""

from msgspec import Struct

from upsolve.data.readers.literals import NOT_LITERAL, literal
from upsolve.data.text import clip
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.judges.functions.driver import Heard, Report, run_with_display
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.worker_context import WorkerContext

_FAILING = {"skip": Verdict.WA} | {name: Verdict(name) for name in ("WA", "RE", "MLE", "TLE")}

# Nearly every task imports some of these. None is a package with parts to import separately,
# so having one loaded cannot excuse a missing import.
_STANDARD = (
    *("unittest.mock", "base64", "collections", "csv", "datetime", "doctest", "glob", "hashlib"),
    *("heapq", "math", "pathlib", "pickle", "random", "shutil", "statistics", "string"),
    *("subprocess", "tempfile", "typing", "zipfile"),
)


class UnitTests(Struct, frozen=True, kw_only=True):
    """`preamble`, `code` and `tests` run as one module, and then its class TestCases."""

    sandbox: str
    toolchain: Toolchain
    preamble: str
    code: str
    tests: str
    entry: str
    names: tuple[str, ...]  # the tests that must pass; empty while the reference finds them out
    preload: tuple[str, ...]
    time_limit_s: float
    idle_limit_s: float

    def run(self, context: WorkerContext) -> Result:
        task = {name: getattr(self, name) for name in ("preamble", "code", "tests", "entry")}
        preload = *_STANDARD, *self.preload
        limits = self.time_limit_s, self.idle_limit_s
        heard = run_with_display(context, self.toolchain, "unit_tests", task, preload, *limits)
        reports, usage = self._that_count(heard.reports), heard.usage
        if reports and reports[0].kind == "CE":
            return Result(Verdict.CE, reports[0].full, len(self.names))
        started = [it.test for it in reports if it.kind == "start"]
        failures = [it for it in reports if it.kind in _FAILING]
        # A test's first failure outweighs its pass, and with neither it was cut short.
        verdicts = dict.fromkeys(started, usage.verdict or Verdict.RE)
        verdicts |= {it.test: Verdict.AC for it in reports if it.kind == "AC"}
        verdicts |= {it.test: _FAILING[it.kind] for it in reversed(failures)}
        names = self.names or tuple(started)
        outcomes = tuple(usage.outcome(name, verdicts[name]) for name in names if name in started)
        all_passed = names and all(verdicts.get(name) is Verdict.AC for name in names)
        if all_passed and heard.ended and not failures and not usage.passed:
            return Result(Verdict.AC, "", len(names), outcomes, measures={"idle_s": usage.idle_s})
        verdict, report = _deciding(heard, failures, started[-1] if started else "loading")
        failure = Failure(report.test, False, output=heard.output, stderr=report.full)
        return Result(verdict, report.safe, len(names), outcomes, failure)

    def _that_count(self, reports: list[Report]) -> list[Report]:
        """What the reference skips is asked of nobody."""
        kinds = ("skip", "start") if self.names else ("skip",)
        excused = {it.test for it in reports if it.kind in kinds}.difference(self.names)
        return [it for it in reports if it.test not in excused]


class Call(Struct, frozen=True, kw_only=True):
    """Evaluates `call` after `code`. The expected value stays outside the sandbox."""

    sandbox: str
    toolchain: Toolchain
    code: str
    call: str
    expected: str
    time_limit_s: float

    def run(self, context: WorkerContext) -> Result:
        # The limit is a million times what such a call needs, so load needs no allowance.
        task = {"preamble": self.code, "code": self.call}
        limits = self.time_limit_s, self.time_limit_s
        heard = run_with_display(context, self.toolchain, "call", task, (), *limits, near=1)
        usage, first = heard.usage, heard.reports[0] if heard.reports else None
        if first and first.kind == "value" and not usage.passed:
            value = literal(first.full)
            right = value is not NOT_LITERAL and value == literal(self.expected)
            verdict, report = Verdict.AC if right else Verdict.WA, Report("", "")
            output = clip(first.full)
        else:
            (verdict, report), output = _deciding(heard, heard.reports, "call"), ""
        outcome = usage.outcome("call", verdict)
        failure = Failure("call", False, self.call, self.expected, output, report.full)
        return Result(
            verdict, report.safe, 1, (outcome,), None if verdict is Verdict.AC else failure
        )


def _deciding(heard: Heard, failures: list[Report], last_test: str) -> tuple[Verdict, Report]:
    if failures and not heard.usage.passed:
        return _FAILING.get(failures[0].kind, Verdict.RE), failures[0]
    said = f"The program {heard.usage.ending}"
    said += "." if heard.usage.passed else " before its tests had all passed."
    return heard.usage.verdict or Verdict.RE, Report("", "", last_test, said, said)
