"""What a benchmark must say about itself to go through the loop."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.readers.answers import Answer, read_answers
from upsolve.data.runs import JudgeConfig, RunConfig
from upsolve.data.verdicts import Result
from upsolve.engine.benchmarks import KNOBS, benchmark_type
from upsolve.judges.languages.toolchains import Toolchain, locate, toolchain_for
from upsolve.judges.pool import Executor

if TYPE_CHECKING:
    import jinja2

    from upsolve.data.runs import Run
    from upsolve.judges.complexity.job import ProfileJob
    from upsolve.judges.worker_context import Job
    from upsolve.store import Store

UNLIMITED_S = 30.0  # even with limits ignored, an endless loop has to end

P = TypeVar("P", bound=Problem)


def benchmark_for(settings: RunConfig, judging: JudgeConfig) -> "Benchmark[Any]":
    return benchmark_type(settings.benchmark)(settings, judging, Cache.default())


class Benchmark(ABC, Generic[P]):
    problem_type: type[P]
    default_prompt: ClassVar[str]  # a Jinja template
    default_language: ClassVar[str] = "python"
    one_language: ClassVar[bool] = True  # so --language cannot choose another
    comes_in_parts: ClassVar[bool] = False  # answers may then cover more than the data does
    runs_code: ClassVar[bool] = True  # if not, judging needs no sandbox
    stops: ClassVar[tuple[str, ...]] = ()  # where a base model's continuation ends

    def __init__(self, settings: RunConfig, judging: JudgeConfig, cache: Cache) -> None:
        self.settings, self.judging, self.cache = settings, judging, cache
        self.toolchain = functools.cache(self._toolchain)

    # Every benchmark writes these four.

    @abstractmethod
    def read(self, data: Path) -> Iterator[P]: ...

    @abstractmethod
    def extract(self, problem: P, reply: str, language: str) -> str | None: ...

    @abstractmethod
    def job(self, problem: P, code: str, language: str) -> "Job[Result] | Result":
        """A result at once, if no code has to run for it."""

    @abstractmethod
    def feedback(self, problem: P, result: Result, language: str) -> str:
        """What the model is told of a rejected answer."""

    # It may change how its data and answers are read,

    def published(self) -> str:
        """The data to use when none is given, as `hf:OWNER/NAME:SPLIT`."""
        return ""

    def sources(self, data: Path) -> list[Path]:
        """All that `read` looks at. Its result is reused until one of these changes."""
        return [data]

    def implied_variant(self, problems: Sequence[P]) -> dict[str, str | bool]:
        """Knobs that the data decides, so that a run is the same whether or not they are given."""
        return {}

    def read_answers(self, path: Path) -> Iterator[Answer]:
        return read_answers(path)

    def plain_id(self, problem: str) -> str:
        """What all spellings of a problem's id have in common."""
        return problem

    def check_imported(self, problem: Problem) -> None:
        """Raise if a problem that comes without its data lacks what the scores need."""
        return

    # how a model is asked,

    def prompt_values(self, problem: P) -> dict[str, object]:
        """For the template, beside `title` and `statement`."""
        return {}

    def base_prompt(self, problem: P) -> str:
        """What a base model continues. Under `settings.completions`, `extract` gets the rest."""
        return self._render(problem)

    def paper(self) -> dict[str, object]:
        """The options that `--protocol paper` stands for."""
        return {}

    def baseline(self) -> str:
        """In a variant that asks no model, the name of what its problems' solutions stand for."""
        return ""

    # how answers are judged,

    def prepare(self, problems: Sequence[P], pool: Executor, *, judges: bool) -> list[P]:
        """Settle what depends on this machine, and refuse what cannot be judged on it."""
        return list(problems)

    def language(self, problem: P) -> str:
        return self.settings.language

    def facts(self) -> dict[str, str]:
        """What else on this machine its verdicts depend on. It is recorded with each."""
        return {}

    def settle(self, problem: P, result: Result) -> Result:
        """The last word on what a job found."""
        return result

    def profile_job(self, problem: P, code: str, language: str) -> "ProfileJob | None":
        """None if the complexity of this answer cannot be measured."""
        return None

    # and how a run is scored.

    def scores_by_problem(self, store: "Store", run: "Run") -> dict[str, dict[str, float]]:
        """Scores that it averages over units of its own, with what each unit earned."""
        return {}

    def measures(self, store: "Store", run: "Run") -> dict[str, float]:
        """Scores of its own, beside pass@k and refine@k. Counts are ints, shares are floats."""
        return {}

    def remarks(self, store: "Store", run: "Run") -> list[str]:
        """What a reader of its scores must be told."""
        return []

    # The rest is the same for all.

    def prompt(self, problem: P) -> str:
        own = self.settings.prompt in ("", self.default_prompt)
        if self.settings.completions and own:
            return self.base_prompt(problem)
        return self._render(problem)

    def knob(self, name: str) -> str | bool:
        holder = self.judging if KNOBS[name].judging else self.settings
        return holder.variant.get(name, KNOBS[name].default)

    def time_limit_s(self, stated_s: float) -> float:
        limit_s = stated_s * self.judging.time_factor
        return max(UNLIMITED_S, 10 * limit_s) if self.judging.ignore_time_limits else limit_s

    def can_run(self, language: str) -> bool:
        try:
            locate(self.toolchain(language))
        except UpsolveError:
            return False
        return True

    def on(self, problems: Sequence[P]) -> "Benchmark[P]":
        """Itself, with what these problems imply."""
        variant = self.settings.variant | self.implied_variant(problems)
        return type(self)(replace(self.settings, variant=variant), self.judging, self.cache)

    def _render(self, problem: P) -> str:
        import jinja2

        values = {"title": problem.title, "statement": problem.statement}
        try:
            return self._template.render(values | self.prompt_values(problem)).strip()
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            names = ", ".join(values | self.prompt_values(problem))
            raise UpsolveError(f"--prompt{line}: {error}.", f"It may use: {names}.") from error

    @functools.cached_property
    def _template(self) -> "jinja2.Template":
        import jinja2.sandbox

        return jinja2.sandbox.SandboxedEnvironment(
            undefined=jinja2.StrictUndefined, trim_blocks=True
        ).from_string(self.settings.prompt or self.default_prompt)

    def _toolchain(self, language: str) -> Toolchain:
        return toolchain_for(language, self.judging.toolchains)
