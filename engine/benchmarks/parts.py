"""The optional parts of a benchmark. Each class here is also the default, which adds nothing."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from upsolve.data.agent_tools import RunCall
from upsolve.data.config import Variant
from upsolve.data.problems import Problem
from upsolve.data.readers.answers import Answer, read_answers
from upsolve.data.runs import Entry, Sample
from upsolve.judges.languages.toolchains import known_languages

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark
    from upsolve.judges.contest.trial import TrialJob
    from upsolve.judges.executor import Executor

B = TypeVar("B", bound="Benchmark[Any]")
Measures: TypeAlias = dict[str, float | str | None]


class Part(Generic[B]):
    def __init__(self, benchmark: B) -> None:
        self.benchmark = benchmark


class Defaults(Part[B]):
    """The data and options that a run uses where the user gives none."""

    def data(self) -> str:
        """The published data set, as `hf:OWNER/NAME:SPLIT` or a URL."""
        return self.benchmark.default_data

    def files(self) -> Sequence[str]:
        """The only files to download of a data set on the Hub, if it has no splits."""
        return ()

    def notices(self, data: Path) -> Iterable[str]:
        """What the user should know of data that they gave."""
        return ()

    def paper(self) -> dict[str, object]:
        """The options that `--protocol paper` stands for."""
        return {}

    def variant(self, problems: Sequence[Any]) -> Variant:
        """Return the options that the data decides, so that passing them is the same run."""
        return {}

    def baseline(self) -> str:
        """The run's label if this variant judges the data's solutions and asks no model."""
        return ""


class AnswerFiles(Part[B]):
    """How answers and results that were made elsewhere are read."""

    may_exceed_data: ClassVar[bool] = False  # a file may answer problems that the data lacks

    def read(self, path: Path) -> Iterator[Answer]:
        return read_answers(path)

    def read_unnamed(self, path: Path) -> list[list[str]]:
        """For a file without problem ids, each problem's programs in the order of sorted ids."""
        return []

    def plain_id(self, problem: str) -> str:
        """Normalize a problem's id, so that all of its spellings compare equal."""
        return problem

    def check_imported(self, problem: Problem) -> None:
        """Raise if a problem that comes without its data lacks what the scores need."""


class BaseModelPrompts(Part[B]):
    """How a model with no chat template is asked, under --completions."""

    stops: ClassVar[tuple[str, ...]] = ()  # where its continuation ends

    def prompt(self, problem: Any, chat_prompt: str) -> str:
        """The text that the model continues. `extract` gets the continuation."""
        return chat_prompt


class Preparation(Part[B]):
    """Checks and measurements that must be made on the machine that judges."""

    def __init__(self, benchmark: B) -> None:
        super().__init__(benchmark)
        self.notices: list[str] = []  # what `prepare` has found out, for the user

    def prepare(self, problems: Sequence[Any], executor: "Executor | None") -> list[Any]:
        """The problems with their limits set. Raise if they cannot be judged here.

        There is no executor if the command judges nothing, and then no code may run.
        """
        return list(problems)

    def measured_fields(self, problem: Any) -> tuple[str, ...]:
        """The fields that `prepare` sets in this problem, beyond those that all problems have."""
        return ()

    def environment(self) -> dict[str, str]:
        """Other facts of this machine that affect verdicts. Each verdict records them."""
        return {}


class Trials(Part[B]):
    """How an agent's `run` tool runs code."""

    # Why --agent cannot be used, if it cannot.
    refusal: ClassVar[str] = "it does not say how an agent's code is to be run"

    def languages(self, problem: Any) -> list[str]:
        """The languages in which an agent may run and submit code."""
        benchmark = self.benchmark
        if benchmark.one_language:
            return [benchmark.language(problem)]
        return list(filter(benchmark.can_run, known_languages(benchmark.judge_config.toolchains)))

    def note(self, problem: Any) -> str:
        """What the model is told of `run`, beyond the tool's own description."""
        return ""

    def job(self, problem: Any, call: RunCall, language: str) -> "TrialJob":
        """The job for a `run` call, which must hold no hidden test. May raise `BadCall`."""
        raise NotImplementedError


class NoTrials(Trials[B]):
    refusal = "running code would give the answer away"


class RunRecords(NamedTuple):
    entries: Sequence[Entry]
    samples: Sequence[Sample]
    first_measures: dict[int, Measures]  # by sample id, `Result.measures` of its first attempt
    until_solved: bool


class BenchmarkScores(NamedTuple):
    by_problem: dict[str, dict[str, float]]  # by score and then by problem
    counts: dict[str, int]
    notes: list[str]  # what a reader of these scores must be told


class Scorer(Part[B]):
    """Scores of a benchmark's own, beside pass@k and refine@k or in their place."""

    def score(self, records: RunRecords) -> BenchmarkScores:
        return BenchmarkScores({}, {}, [])
