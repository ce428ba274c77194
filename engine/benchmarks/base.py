"""The base class of benchmarks."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from upsolve.data.cache import Cache
from upsolve.data.config import JudgeConfig, RunConfig
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.verdicts import Result
from upsolve.engine.benchmarks.built_in import BUILT_IN
from upsolve.engine.benchmarks.extraction import split_reply
from upsolve.engine.benchmarks.parts import (
    AnswerFiles,
    BaseModelPrompts,
    Defaults,
    Preparation,
    Scorer,
    Trials,
)
from upsolve.engine.benchmarks.spec import BenchmarkOption
from upsolve.judges.languages.toolchains import Toolchain, locate, toolchain_for

if TYPE_CHECKING:
    import jinja2

    from upsolve.judges.complexity.job import ProfileJob
    from upsolve.judges.worker_context import Job

UNLIMITED_S = 30.0  # even with limits ignored, an endless loop has to end

P = TypeVar("P", bound=Problem)


class Benchmark(ABC, Generic[P]):
    # A plug-in declares these three here. A built-in benchmark has them in its `BenchmarkSpec`.
    name: ClassVar[str]
    attempts: ClassVar[int] = 1  # in a sample, unless --attempts says otherwise
    options: ClassVar[tuple[BenchmarkOption, ...]] = ()

    problem_type: type[P] = Problem  # type: ignore[assignment]
    default_prompt: ClassVar[str] = "{{ statement }}"  # a Jinja template
    default_data: ClassVar[str] = ""  # for a plug-in, a path is relative to its file
    default_language: ClassVar[str] = "python"
    one_language: ClassVar[bool] = True  # so --language cannot choose another
    runs_code: ClassVar[bool] = True  # if not, judging needs no sandbox

    defaults_type: ClassVar[type[Defaults[Any]]] = Defaults
    answer_files_type: ClassVar[type[AnswerFiles[Any]]] = AnswerFiles
    base_model_type: ClassVar[type[BaseModelPrompts[Any]]] = BaseModelPrompts
    preparation_type: ClassVar[type[Preparation[Any]]] = Preparation
    trials_type: ClassVar[type[Trials[Any]]] = Trials
    scorer_type: ClassVar[type[Scorer[Any]] | None] = None

    def __init__(self, config: RunConfig, judge_config: JudgeConfig, cache: Cache) -> None:
        self.config, self.judge_config, self.cache = config, judge_config, cache
        self.toolchain = functools.cache(self._toolchain)
        self.defaults = self.defaults_type(self)
        self.answer_files = self.answer_files_type(self)
        self.base_model = self.base_model_type(self)
        self.preparation = self.preparation_type(self)
        self.trials = self.trials_type(self)
        self.scorer = self.scorer_type(self) if self.scorer_type else None

    @abstractmethod
    def read(self, data: Path) -> Iterator[P]: ...

    def prompt(self, problem: P) -> str:
        """Return the first message. By default, render the prompt template."""
        rendered = self._render(problem)
        if self.config.completions and self.config.prompt in ("", self.default_prompt):
            return self.base_model.prompt(problem, rendered)
        return rendered

    def find_answer(self, problem: P, reply: str, language: str) -> str | None:
        """The answer in a reply as the model wrote it. Callers use this, and never `extract`."""
        parts = split_reply(reply, self.judge_config.marks)
        if parts.boxed and self.is_whole_answer(problem, parts.boxed, language):
            return self.extract(problem, parts.boxed, language) or self.extract(
                problem, parts.answer, language
            )
        return self.extract(problem, parts.answer, language)

    @abstractmethod
    def extract(self, problem: P, reply: str, language: str) -> str | None:
        """The answer in a reply, if there is one. Thinking and special tokens are already gone."""

    @abstractmethod
    def job(self, problem: P, code: str, language: str) -> "Job[Result] | Result":
        """The job that judges an answer, or the result itself if no code has to run."""

    @abstractmethod
    def feedback(self, problem: P, result: Result, language: str) -> str:
        """What the model is told of a rejected answer."""

    # Hooks that most benchmarks do not override.

    def sources(self, data: Path) -> list[Path]:
        """List the paths that `read` looks at. Its result is cached until one of them changes."""
        return [data]

    def prompt_values(self, problem: P) -> dict[str, object]:
        """Return the template's variables, beside `title` and `statement`."""
        return {}

    def language(self, problem: P) -> str:
        return self.config.language

    def is_whole_answer(self, problem: P, boxed: str, language: str) -> bool:
        """Whether the text in box tokens is a whole answer without the text around it."""
        return False

    def adjust_result(self, problem: P, result: Result) -> Result:
        """Adjust a job's result before it is stored. By default, return it unchanged."""
        return result

    def profile_job(self, problem: P, code: str, language: str) -> "ProfileJob | None":
        """The job that measures an answer's complexity, if that can be done."""
        return None

    # Helpers for subclasses.

    def option(self, name: str) -> str | bool:
        """Return the value of one of the benchmark's own options, or False if there is none."""
        values = self.config.variant | self.judge_config.variant
        return values.get(name, self._option_defaults.get(name, False))

    def time_limit_s(self, stated_s: float) -> float:
        limit_s = stated_s * self.judge_config.time_factor
        return max(UNLIMITED_S, 10 * limit_s) if self.judge_config.ignore_time_limits else limit_s

    def can_run(self, language: str) -> bool:
        try:
            locate(self.toolchain(language))
        except UpsolveError:
            return False
        return True

    @functools.cached_property
    def _option_defaults(self) -> dict[str, str | bool]:
        options = BUILT_IN.get(self.config.benchmark, self).options
        return {option.name: option.default for option in options}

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
        ).from_string(self.config.prompt or self.default_prompt)

    def _toolchain(self, language: str) -> Toolchain:
        return toolchain_for(language, self.judge_config.toolchains)
