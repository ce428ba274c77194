"""The hashes by which stored runs are found again.

What they cover is fixed, since another hash would be another run. Records that may gain fields
are copied into the ones here before they are hashed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import fingerprint
from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.imported import ImportedRun, ProvidedAnswer
from upsolve.data.messages import assistant
from upsolve.data.problems import Problem
from upsolve.data.runs import Attempt, Reply

_FLAGS_FROM_STD = re.compile(r"(-std=\S+ -O2 -static) -DONLINE_JUDGE")


class FlatReply(Struct, frozen=True, kw_only=True):
    """A reply as database format 1 and its files of unsaved replies hold it."""

    text: str
    reasoning: str = ""
    finish: str = ""
    final: str = ""
    is_code: bool = False
    language: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    usage: str = ""
    seconds: float = 0.0
    dropped: int = 0
    original: str = ""

    @classmethod
    def of(cls, reply: Reply) -> "FlatReply":
        return cls(**{name: getattr(reply, name) for name in cls.__struct_fields__})

    def as_reply(self) -> Reply:
        fields = {name: getattr(self, name) for name in self.__struct_fields__[2:]}
        return Reply(assistant(self.text, self.reasoning), **fields)


class _Judgement(Struct):
    code: str
    language: str
    result: object
    feedback: str
    judge: str


class _Attempt(Struct):
    number: int
    prompt: str
    reply: FlatReply
    judgement: _Judgement | None


class _Sample(Struct):
    problem: str
    number: int
    attempts: list[_Attempt]
    allowed: int
    closed: bool
    fault: object


def problem_key(problem: Problem) -> str:
    """A hash of what a model is asked. Tests and limits are no part of it."""
    return fingerprint([problem.id, problem.statement])


def data_hash(problem_keys: Iterable[str]) -> str:
    return fingerprint(sorted(problem_keys))


def run_key(config: RunConfig, data: str) -> str:
    return fingerprint([config, data])


def judge_hash(problem: Problem, config: JudgeConfig) -> str:
    """A hash of the tests, limits and options that a problem's verdicts rest on."""
    return fingerprint([problem, config])


def serving_judge_hashes(problem: Problem, config: JudgeConfig) -> Iterator[str]:
    """The hashes under which stored verdicts serve a command with these options.

    A verdict from all the tests serves one that would stop at the first failure. `--std` copies
    the built-in flags into the options, and release 0.1.0's did not define ONLINE_JUDGE.
    """
    released = dict(config.toolchains)
    for language, keys in config.toolchains.items():
        if match := _FLAGS_FROM_STD.fullmatch(keys.get("flags", "")):
            released[language] = keys | {"flags": match[1]}
    for toolchains in (config.toolchains, released):
        for all_tests in (config.all_tests, True):
            yield judge_hash(problem, replace(config, toolchains=toolchains, all_tests=all_tests))


def answers_hash(answers: Sequence[ProvidedAnswer]) -> str:
    return fingerprint(
        [(answer.problem, FlatReply.of(answer.reply), answer.label) for answer in answers]
    )


def import_hash(run: ImportedRun) -> str:
    """A hash of a file's content. It leaves out the model, which may come from the file's name."""
    samples = [
        _Sample(
            problem=sample.problem,
            number=sample.number,
            attempts=list(map(_hashed_attempt, sample.attempts)),
            allowed=sample.allowed,
            closed=sample.closed,
            fault=sample.fault,
        )
        for sample in run.samples
    ]
    content: list[object] = [run.config.benchmark, run.problems, samples]
    content += [[turn.at for turn in sample.turns] for sample in run.samples if sample.turns]
    return fingerprint([*content, run.provenance] if run.provenance else content)


def _hashed_attempt(attempt: Attempt) -> _Attempt:
    judgement = None
    if judged := attempt.judgement:
        judgement = _Judgement(
            judged.code, judged.language, judged.result, judged.feedback, judged.environment
        )
    return _Attempt(attempt.number, attempt.prompt, FlatReply.of(attempt.reply), judgement)
