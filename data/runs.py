"""Runs, samples and attempts, as the store keeps them."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.agent_tools import read_call
from upsolve.data.config import DataSource, ExecutionOptions, JudgeConfig, RunConfig, RunTarget
from upsolve.data.labels import Subject
from upsolve.data.languages import language_name
from upsolve.data.messages import Message, assistant, joined_text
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
NEVER_SUBMITTED = "The agent never submitted."
UNREADABLE_CALL = "tool_use_failed"  # the finish of a reply whose call the server could not read


class Run(Struct, frozen=True, kw_only=True):
    id: int
    key: str  # the same on every machine
    name: str  # the one that it was made with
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
    renamed: str = ""
    study: str = ""
    tags: tuple[str, ...] = ()
    label: str = ""  # what is shown: its name or new name, and how it differs from its namesakes

    @property
    def contest(self) -> tuple[str, str]:
        """Its benchmark with its variant, and its data. Only runs that share these are ranked."""
        variant = sorted(self.config.variant.items())
        options = (name if value is True else str(value) for name, value in variant)
        return " ".join([self.config.benchmark, *options]), self.data_hash

    @property
    def subject(self) -> Subject:
        fields = self.config, self.data_hash, self.data.location, self.renamed
        return Subject(self.id, self.name, *fields)


class Entry(Struct, frozen=True):
    """What lists show of a problem."""

    id: str
    title: str
    categories: tuple[str, ...]
    difficulty: str
    date: str
    max_score: float | None = None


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
    fault: Verdict | None  # where no attempt holds it: API, ENV, or JE in a trial run
    flagged: bool  # after a rejudge, the feedback that was sent is not what would be sent now
    tokens: int | None  # None if the server reported none
    label: str  # a data set's own name for a solution
    turns: int = 0  # replies; those that submit an answer are its attempts
    # The rest is for agents. A reply without a tool call is answered like one call.
    open_calls: int = 0  # those of its last reply that have no result yet
    max_turns: int = 0  # 0 if it is no agent's
    tool_calls: int = 0
    tool_s: float = 0.0  # how long its trial runs have taken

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
        if self.solved_at or self.closed or len(self.verdicts) >= self.allowed:
            return Step.DONE
        if self.open_calls:
            return Step.TOOLS
        return Step.DONE if self.out_of_turns else Step.ASK

    @property
    def out_of_turns(self) -> bool:
        return 0 < self.max_turns <= self.turns and not self.open_calls

    @property
    def verdict(self) -> Verdict | None:
        """AC if any attempt was accepted, else the fault, else the latest attempt's verdict."""
        if self.fault is not Verdict.ENV and self.solved_at:
            return Verdict.AC
        if self.fault:
            return self.fault
        if not self.verdicts:  # an agent can end without having submitted
            return Verdict.NOCODE if self.closed or self.out_of_turns else None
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
    shortened: int = 0  # the oldest long tool outputs, cut short to make the request fit
    cached_tokens: int | None = None  # of its input, those that were read from a cache
    cost: float | None = None  # in dollars, by the server or the table. `--price` overrides it

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def reasoning(self) -> str:
        return self.message.reasoning

    @property
    def truncated(self) -> bool:
        return self.finish.lower() in TRUNCATED


class Shortening(NamedTuple):
    """What is left out of a conversation to make it fit the context."""

    turns: int = 0  # the oldest, dropped with the messages that answered them
    outputs: int = 0  # the oldest long tool outputs, cut short
    since: int = 0  # the first turn that was asked for with just this left out


class Turn(Struct, frozen=True):
    number: int
    attempts: dict[int, int]  # those that it makes, by the position of their tool call
    sent: list[Message]  # since the reply before it
    reply: Reply
    at: float

    @property
    def prompt(self) -> str:
        return joined_text(self.sent)


class Discard(NamedTuple):
    """A reply that was begun, and perhaps billed, but could not be used."""

    reason: str
    input_tokens: int
    output_tokens: int
    estimated: bool  # the server reported no usage
    timed_out: bool
    cost: float | None = None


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
    call: int = 0  # which of the reply's tool calls submitted it, if it has any

    @property
    def answer(self) -> Reply:
        """What is judged: the reply, or what it gave to `submit`."""
        if not (calls := self.reply.message.tool_calls):
            return self.reply
        submitted = read_call(calls[self.call])
        language = language_name(submitted.language or "")
        is_fenced = submitted.code.lstrip().startswith("```")
        return replace(
            self.reply,
            message=assistant(submitted.code),
            finish="stop",  # a call before the last is whole even if the reply was cut off
            is_code=not is_fenced,
            language=language,
        )


class RunStatus(Struct, frozen=True, omit_defaults=True):
    """What a run's owner is doing now."""

    asking: tuple[int, ...] = ()  # samples
    judging: tuple[int, ...] = ()
    testing: tuple[int, ...] = ()  # agents' trial runs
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
