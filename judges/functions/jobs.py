"""The jobs: unit tests, and a single call."""

from msgspec import Struct

from upsolve.data.readers.literals import NOT_LITERAL, literal
from upsolve.data.text import clip
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.judges.functions.driving import Heard, Report, drive
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.workshop import Workshop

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

    def run(self, workshop: Workshop) -> Result:
        task = {name: getattr(self, name) for name in ("preamble", "code", "tests", "entry")}
        preload = *_STANDARD, *self.preload
        heard = drive(workshop, self.toolchain, task, preload, self.time_limit_s, self.idle_limit_s)
        reports, usage = heard.reports, heard.usage
        if reports and reports[0].kind == "CE":
            return Result(Verdict.CE, reports[0].full, len(self.names))
        if not self.names:  # what a reference skips is asked of nobody
            skipped = {it.test for it in reports if it.kind == "skip"}
            reports = [it for it in reports if it.test not in skipped]
        started = [it.test for it in reports if it.kind == "start"]
        passed = {it.test for it in reports if it.kind == "AC"}
        failed = {it.test: it for it in reversed(reports) if it.kind in _FAILING}
        names = self.names or tuple(started)
        figures = round(usage.cpu_s, 4), round(usage.memory_mb, 1)
        stopped = usage.verdict or Verdict.RE
        outcomes = tuple(
            Outcome(
                name,
                _FAILING[failed[name].kind]
                if name in failed
                else Verdict.AC
                if name in passed
                else stopped,
                *figures,
            )
            for name in names
            if name in started
        )
        if not usage.passed and heard.ended and names and passed >= set(names) and not failed:
            return Result(Verdict.AC, "", len(names), outcomes, measures={"idle_s": usage.idle_s})
        first = next((it for it in reports if it.kind in _FAILING), None)
        verdict, report = _deciding(heard, first, started[-1] if started else "loading")
        failure = Failure(report.test, False, output=heard.output, stderr=report.full)
        return Result(verdict, report.safe, len(names), outcomes, failure)


class Call(Struct, frozen=True, kw_only=True):
    """Evaluates `call` after `code`. The expected value stays outside the sandbox."""

    sandbox: str
    toolchain: Toolchain
    code: str
    call: str
    expected: str
    time_limit_s: float

    def run(self, workshop: Workshop) -> Result:
        # The limit is a million times what such a call needs, so load needs no allowance.
        task = {"preamble": self.code, "code": self.call}
        heard = drive(
            workshop, self.toolchain, task, (), self.time_limit_s, self.time_limit_s, near=1
        )
        usage, first = heard.usage, heard.reports[0] if heard.reports else None
        if first and first.kind == "value" and not usage.passed:
            value = literal(first.full)
            right = value is not NOT_LITERAL and value == literal(self.expected)
            verdict, report = Verdict.AC if right else Verdict.WA, Report("", "")
            output = clip(first.full)
        else:
            (verdict, report), output = _deciding(heard, first, "call"), ""
        outcome = Outcome("call", verdict, round(usage.cpu_s, 4), round(usage.memory_mb, 1))
        failure = Failure("call", False, self.call, self.expected, output, report.full)
        return Result(
            verdict, report.safe, 1, (outcome,), None if verdict is Verdict.AC else failure
        )


def _deciding(heard: Heard, first: Report | None, last_test: str) -> tuple[Verdict, Report]:
    if first and not heard.usage.passed:
        return _FAILING.get(first.kind, Verdict.RE), first
    said = f"The program {heard.usage.ending}"
    said += "." if heard.usage.passed else " before its tests had all passed."
    return heard.usage.verdict or Verdict.RE, Report("", "", last_test, said, said)
