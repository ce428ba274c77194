"""Runs, samples and attempts, as the store keeps them."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from upsolve.data.config import DataSource, ExecutionOptions, JudgeConfig, RunConfig, RunTarget
from upsolve.data.messages import Message
from upsolve.data.verdicts import FAULTS, Result, Verdict

# The finish reasons of a reply that ran into a token limit, in lower case.
TRUNCATED = (
    "length",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "model_context_window_exceeded",
)
TOO_LONG = "context"  # the finish of a reply that could not be made, for lack of room


class Run(Struct, frozen=True, kw_only=True):
    id: int
    key: str  # the same on every machine
    label: str
    config: RunConfig
    target: RunTarget
    # The defaults for `resume`. What really made a reply or a verdict is recorded with it.
    data: DataSource
    execution: ExecutionOptions
    judge_config: JudgeConfig
    data_hash: str
    lineage: str  # shared by the runs that edits of one data file split apart
    version: str
    created_at: float
    stopped: str = ""  # why the provider ended it


class Entry(Struct, frozen=True):
    """What lists show of a problem."""

    id: str
    title: str
    categories: tuple[str, ...]
    difficulty: str
    date: str


class Step(Enum):
    ASK = auto()
    TOOLS = auto()
    JUDGE = auto()
    DONE = auto()


class Sample(Struct, frozen=True, gc=False):
    id: int
    run: int
    problem: str
    number: int
    allowed: int  # attempts
    verdicts: tuple[Verdict | None, ...]  # each attempt's newest verdict; None until it is judged
    closed: bool  # a refusal or an overlong prompt ended it early
    fault: Verdict | None  # API or ENV, where no reply holds it
    flagged: bool  # after a rejudge, the feedback that was sent is not what would be sent now
    tokens: int | None  # None if the server reported none
    label: str  # a data set's own name for a solution
    turns: int = 0  # replies; those that submit an answer are its attempts
    open_calls: int = 0  # tool calls of its last reply that have no result yet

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
        for number, verdict in enumerate(self.verdicts, 1):
            if verdict is None or verdict in FAULTS:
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
        if self.open_calls:
            return Step.TOOLS
        over = self.solved_at or self.closed or len(self.verdicts) >= self.allowed
        return Step.DONE if over else Step.ASK

    @property
    def verdict(self) -> Verdict | None:
        """AC if any attempt was accepted, else the fault, else the latest attempt's verdict."""
        if self.fault is not Verdict.ENV and self.solved_at:
            return Verdict.AC
        if self.fault or not self.verdicts:
            return self.fault
        return self.verdicts[(self.unjudged or 0) - 1]


class Reply(Struct, frozen=True):
    """One turn of the model: its message, and what the provider said about it."""

    message: Message
    finish: str = ""  # the provider's own word
    final: str = ""  # why the sample cannot go on, such as a refusal
    is_code: bool = False  # given as a program, so nothing is to be extracted
    language: str = ""  # where it differs from the run's
    input_tokens: int | None = None
    output_tokens: int | None = None
    usage: str = ""  # the provider's own JSON
    seconds: float = 0.0
    dropped: int = 0  # the oldest turns, left out of the request to make it fit the context
    original: str = ""  # JSON: its entry in the file that it was imported from, by format
    server: str = ""  # the URL that answered

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def reasoning(self) -> str:
        return self.message.reasoning

    @property
    def truncated(self) -> bool:
        return self.finish.lower() in TRUNCATED


class Discard(NamedTuple):
    """A reply that was begun, and perhaps billed, but could not be used."""

    reason: str
    input_tokens: int
    output_tokens: int
    estimated: bool  # the server reported no usage
    timed_out: bool


# Raise it when a change to extraction, or to how programs are built and run, can change a verdict.
JUDGING_REVISION = 2


class Judgement(Struct, frozen=True, kw_only=True):
    code: str
    language: str
    result: Result
    feedback: str  # what the model is told if it gets another attempt
    environment: str = ""  # JSON: the sandbox, compiler, flags and limits
    config: JudgeConfig | None = None  # None for a fault, or a verdict from a file that omits it
    revision: int | None = None  # of the judging rules; None for a fault or an imported verdict


class Attempt(Struct, frozen=True):
    number: int
    prompt: str  # the text that was really sent just before this reply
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
