"""Runs, samples and attempts, as the store keeps them."""

from enum import Enum, auto
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from upsolve.data.shards import Shard
from upsolve.data.verdicts import FAULTS, Result, Verdict

Count: TypeAlias = Annotated[int, Meta(ge=1, le=1_000_000)]
Positive: TypeAlias = Annotated[float, Meta(gt=0, le=1e9)]


class RunConfig(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What shapes a run's replies. With the data set, this is the run's identity."""

    benchmark: str
    variant: dict[str, str | bool] = {}  # the benchmark's own options
    source: Literal["model", "answers", "solutions", "imported"] = "model"
    imported: str = ""  # the hash of what an imported file holds
    model: str = ""  # for answers made elsewhere, their hash
    name: str = ""
    language: str = ""
    prompt: str = ""  # the template's text
    feedback: Literal["examples", "complexity", "full"] = "examples"
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    repair_temperature: Annotated[float, Meta(ge=0, le=100)] | None = None  # else `temperature`
    reasoning_effort: str = ""
    system: str = ""  # a system message
    extra_body: dict[str, Any] = {}  # laid over each request; null leaves a field out
    completions: bool = False  # a base model, which continues the prompt
    stop: tuple[Annotated[str, Meta(min_length=1)], ...] = ()


class JudgeConfig(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What shapes a verdict, besides the problem. Changing it never buys a reply again."""

    sandbox: Literal["auto", "bwrap", "landlock", "none"] = "auto"
    all_tests: bool = False
    time_factor: Positive = 1.0
    ignore_time_limits: bool = False
    testlib: str = ""  # the digest of the user's testlib.h
    toolchains: dict[str, dict[str, Any]] = {}  # by language, what differs from the built-in
    variant: dict[str, str | bool] = {}  # those of the benchmark's own options that only mark


class Extent(Struct, frozen=True, omit_defaults=True):
    """How much of one problem another tool's file holds."""

    samples: int = 0
    attempts: int = 0
    given_up: bool = False  # that tool would not take it up again, whatever its flags


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How the latest command carried a run out, so that `resume` can do the same."""

    data: str = ""
    revision: str = ""  # the commit of data on the Hub
    script: str = ""  # the file of a replayed model
    base_url: str = ""
    replicas: tuple[str, ...] = ()  # further servers of the same model
    price: tuple[float, float] | None = None  # for a million tokens, in and out
    stream: bool = True
    timeout: Positive = 3600.0  # seconds for one try at a reply
    retries: Annotated[int, Meta(ge=0)] = 7
    concurrency: Count = 16
    samples: Count = 1
    attempts: Count = 1
    until_solved: bool = False
    shards: tuple[Shard, ...] = ()  # those that this database holds; none if it was not split
    judging: JudgeConfig = JudgeConfig()
    files: dict[str, str] = {}  # by format, the files of another tool that are kept up to date
    data_size: int = 0  # problems in the whole data set
    header: dict[str, Any] = {}  # what another tool's file says of the run as a whole
    # The problems that `files` are for, each with what a continued file had of it. Empty: all.
    filed: dict[str, Extent] = {}

    def extent(self, problem: str) -> Extent:
        """What `files` may hold of it. An earlier command may have left more in the run."""
        had = self.filed.get(problem)
        if had is None or had.given_up:
            return had or Extent()
        return Extent(max(had.samples, self.samples), max(had.attempts, self.attempts))


class Run(Struct, frozen=True):
    id: int
    key: str  # the same on every machine
    label: str
    settings: RunConfig
    plan: Plan
    data_hash: str
    version: str
    created_at: float
    stopped: str = ""  # why the provider ended it


class Entry(Struct, frozen=True):
    """A problem's place in a run."""

    id: str
    title: str
    categories: tuple[str, ...]
    difficulty: str
    date: str


class Step(Enum):
    ASK = auto()
    JUDGE = auto()
    DONE = auto()


class Sample(Struct, frozen=True, gc=False):
    id: int
    run: int
    problem: str
    number: int
    allowed: int  # attempts
    verdicts: tuple[Verdict | None, ...]  # each reply's newest verdict; None until it is judged
    closed: bool  # a refusal or an overlong prompt ended it early
    fault: Verdict | None  # API or ENV, where no reply holds it
    flagged: bool  # after a rejudge, the feedback that was sent is not what would be sent now
    tokens: int | None  # None if the server reported none
    label: str  # a data set's own name for a solution

    @property
    def solved_at(self) -> int | None:
        """The first accepted attempt, from 1."""
        return self.verdicts.index(Verdict.AC) + 1 if Verdict.AC in self.verdicts else None

    @property
    def attempts(self) -> int:
        return self.solved_at or len(self.verdicts)

    @property
    def unjudged(self) -> int | None:
        """The first attempt that has no verdict, from 1."""
        for number, mark in enumerate(self.verdicts, 1):
            if mark is None or mark in FAULTS:
                return number
        return None

    @property
    def has_fault(self) -> bool:
        return bool(self.fault) or not FAULTS.isdisjoint(self.verdicts)

    @property
    def step(self) -> Step:
        if self.fault is Verdict.ENV:
            return Step.DONE
        if self.unjudged:
            return Step.JUDGE
        over = self.solved_at or self.closed or len(self.verdicts) >= self.allowed
        return Step.DONE if over else Step.ASK

    @property
    def verdict(self) -> Verdict | None:
        """Where it stands: accepted, else its fault, else its latest attempt's verdict."""
        if self.fault is not Verdict.ENV and self.solved_at:
            return Verdict.AC
        if self.fault or not self.verdicts:
            return self.fault
        return self.verdicts[(self.unjudged or 0) - 1]


class Reply(Struct, frozen=True, kw_only=True):
    text: str
    reasoning: str = ""
    finish: str = ""  # the provider's own word
    final: str = ""  # why the sample cannot go on, such as a refusal
    is_code: bool = False  # given as a program, so nothing is to be extracted
    language: str = ""  # where it differs from the run's
    input_tokens: int | None = None
    output_tokens: int | None = None
    usage: str = ""  # the provider's own JSON
    seconds: float = 0.0
    dropped: int = 0  # the oldest attempts, left out of the request to make it fit the context
    original: str = ""  # JSON: its entry in the file that it was imported from, by format

    @property
    def truncated(self) -> bool:
        return self.finish in ("length", "model_length")


class Judgement(Struct, frozen=True, kw_only=True):
    code: str
    language: str
    result: Result
    feedback: str  # what the model is told if it gets another attempt
    judge: str = ""  # JSON: the sandbox, compiler, flags and limits


class Attempt(Struct, frozen=True):
    number: int
    prompt: str  # the message that was really sent just before this reply
    reply: Reply
    judgement: Judgement | None  # the newest


class RunStatus(Struct, frozen=True, omit_defaults=True):
    """What a run's owner is doing now."""

    asking: tuple[int, ...] = ()  # samples
    judging: tuple[int, ...] = ()
    queued: int = 0  # waiting for a judge
    paused: bool = False
    stopping: bool = False
    trouble: str = ""  # why requests are being tried again


class Owner(Struct, frozen=True):
    host: str
    pid: int
    status: RunStatus


class Event(Struct, frozen=True):
    """A line of the verdict feed."""

    id: int
    at: float
    run: int
    problem: str
    sample: int
    attempt: int
    verdict: Verdict
    detail: str
