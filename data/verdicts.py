"""What an answer earned, and the evidence for it."""

from enum import StrEnum

from msgspec import Struct

from upsolve.data.profiles import Profile
from upsolve.data.scoring import points


class Verdict(StrEnum):
    AC = "AC"
    WA = "WA"
    TLE = "TLE"
    MLE = "MLE"
    OLE = "OLE"
    RE = "RE"
    CE = "CE"
    NOCODE = "NOCODE"
    BIGO = "BIGO"
    PARTIAL = "PARTIAL"
    API = "API"
    JE = "JE"
    ENV = "ENV"

    @property
    def is_fault(self) -> bool:
        """A fault was not the model's doing, so it is never counted or fed back."""
        return self in FAULTS

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


FAULTS = frozenset({Verdict.API, Verdict.JE, Verdict.ENV})
_MEANINGS = {
    Verdict.AC: "accepted",
    Verdict.WA: "wrong answer",
    Verdict.TLE: "time limit exceeded",
    Verdict.MLE: "memory limit exceeded",
    Verdict.OLE: "output limit exceeded",
    Verdict.RE: "run-time error",
    Verdict.CE: "compile error",
    Verdict.NOCODE: "no code in the reply",
    Verdict.BIGO: "right output, wrong complexity class",
    Verdict.PARTIAL: "no test failed, but points are short",
    Verdict.API: "no reply from the model",
    Verdict.JE: "the judge or checker broke",
    Verdict.ENV: "cannot run on this machine",
}


class Outcome(Struct, frozen=True, array_like=True):
    """One test of one program."""

    test: str
    verdict: Verdict
    cpu_s: float
    memory_mb: float


class Failure(Struct, frozen=True, omit_defaults=True):
    """The test that decided a verdict. Texts are clipped."""

    test: str
    example: bool
    input: str = ""
    expected: str = ""
    output: str = ""
    stderr: str = ""
    ending: str = ""  # how the program ended, if badly: "exit status 3"
    note: str = ""  # the checker's words, which may give the answer away


class SubtaskResult(Struct, frozen=True):
    group: str  # the name of its `TestGroup`
    verdict: Verdict
    score: float
    max_score: float
    skipped: bool = False  # not run, because of the failure that `verdict` names

    @property
    def title(self) -> str:
        return self.group.removeprefix("secret/")

    @property
    def summary(self) -> str:
        """As a contestant would see it: "0/30 points, wrong answer"."""
        meanings = {Verdict.PARTIAL: "partly right"}
        meaning = meanings.get(self.verdict, self.verdict.meaning)
        meaning = "not run, as a subtask before it did not pass" if self.skipped else meaning
        return f"{points(self.score)}/{points(self.max_score)} points, {meaning}"


class Result(Struct, frozen=True, omit_defaults=True):
    verdict: Verdict
    message: str = ""  # the compiler's output, or the reason for NOCODE or a fault
    total: int = 0
    outcomes: tuple[Outcome, ...] = ()
    failure: Failure | None = None
    measures: dict[str, float | str | None] = {}  # a benchmark's own, for its scores
    profile: Profile | None = None
    reference: Profile | None = None  # of the program that this one is to be compared with
    score: float | None = None  # where the problem has points
    max_score: float | None = None
    subtasks: tuple[SubtaskResult, ...] = ()
    adds_up: bool = True  # the score is the sum of the subtasks' scores
    jury_accepts: bool = False  # a Kattis grader may accept a program with any score

    @property
    def passed(self) -> int:
        return sum(outcome.verdict is Verdict.AC for outcome in self.outcomes)

    @property
    def cpu_s(self) -> float:
        return max((outcome.cpu_s for outcome in self.outcomes), default=0.0)

    @property
    def memory_mb(self) -> float:
        return max((outcome.memory_mb for outcome in self.outcomes), default=0.0)

    @property
    def failure_verdict(self) -> Verdict:
        """With subtasks, the failure shown may be an example's, with another verdict."""
        name = self.failure.test if self.failure and self.subtasks else None
        return next((each.verdict for each in self.outcomes if each.test == name), self.verdict)

    @property
    def summary(self) -> str:
        """A line for a feed or a table."""
        if (
            self.score is not None
            and self.max_score
            and self.outcomes
            and self.verdict is not Verdict.AC
        ):
            earned = f"{points(self.score)}/{points(self.max_score)} points"
            return f"{earned}, failed on {self.failure.test}" if self.failure else earned
        if self.failure:
            return f"on {self.failure.test}, {self.passed}/{self.total} passed"
        if self.verdict is Verdict.AC and not self.memory_mb:  # no program was measured
            return f"{self.passed}/{self.total} passed" if self.total else self.verdict.meaning
        if self.verdict is Verdict.AC:
            return f"{self.passed}/{self.total} in {self.cpu_s:.2f} s, {self.memory_mb:.0f} MB"
        lines = self.message.splitlines() or [""]
        errors = [line for line in lines if "error" in line.lower() and self.verdict is Verdict.CE]
        return (errors or lines)[0].strip()[:200]
