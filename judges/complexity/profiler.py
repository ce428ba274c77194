"""Profiles a program: runs the examples, chooses the inputs, and builds the result."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from upsolve.data.complexity import Growth
from upsolve.data.profiles import Curve, Hotspot, Profile
from upsolve.data.text import storable
from upsolve.judges.complexity.curves.fitting import LINEAR
from upsolve.judges.complexity.curves.sweeps import Sweeper
from upsolve.judges.complexity.curves.worst_case import GENERATOR_ADVICE, WorstCase, find_worst_case
from upsolve.judges.complexity.inputs import sources
from upsolve.judges.complexity.inputs.shapes import Interpretations, Shape, infer_shapes
from upsolve.judges.complexity.inputs.sources import InputSource
from upsolve.judges.complexity.inputs.trials import Trials
from upsolve.judges.complexity.meters.base import (
    CpuBudget,
    Measurement,
    Meter,
    OutOfTime,
    Unmeasurable,
)
from upsolve.judges.complexity.meters.cpp import CppMeter
from upsolve.judges.complexity.meters.python import PythonMeter
from upsolve.judges.languages.building import CompileFailure, build
from upsolve.judges.languages.toolchains import locate, toolchain_for
from upsolve.judges.worker_context import WorkerContext

if TYPE_CHECKING:
    from upsolve.judges.complexity.job import ProfileJob

_MAX_EXAMPLES, _MAX_TRIED, _LONG_EXAMPLE = 24, 3, 20_000
_MAX_LAYOUTS = 3
_EXAMPLE_BUDGETS = 100  # room for a table that the program fills whatever the input
# Whether a token of digits is a number or a string shows only in how the program reads it.
_READS_TEXT = re.compile(
    r"^\s*(\w+) *= *(list\()?(input|(sys\.)?stdin\.readline)\(\)(?!.*split)(?![\s\S]*int\(\1\))"
    r"|string (\w+);\s*(std::)?cin *>> *\5\b",
    re.MULTILINE,
)


class Profiler:
    def __init__(self, job: "ProfileJob", context: WorkerContext) -> None:
        self._job, self._context = job, context
        self._cpu_budget = CpuBudget(context, job.cpu_limit_s)
        self._free_lines = self._cases_grow = job.rules != "standard"
        inputs = [*job.examples, *map(self._read, job.tests[: 4 * _MAX_EXAMPLES])]
        examples = [text.rstrip("\n") + "\n" for text in dict.fromkeys(inputs) if text.strip()]
        short = [text for text in examples if len(text) <= _LONG_EXAMPLE]
        self._examples = short[:_MAX_EXAMPLES] or sorted(examples, key=len)[:1]
        self._tried: list[tuple[str, Measurement]] = []
        self._failures: list[Unmeasurable] = []  # of the shapes tried so far
        self._unconfirmed = False  # whether the chosen shape failed the trials
        self._meter: Meter

    def _read(self, digest: str) -> str:
        return self._context.cache.read(digest).decode(errors="replace")

    def run(self) -> Profile:
        try:
            self._meter = self._build_meter()
            self._try_examples()
            return self._to_profile(self._choose_and_measure())
        except Unmeasurable as error:
            budget = self._cpu_budget
            return Profile(
                reason=error.reason, advice=error.advice, runs=budget.runs, cpu_s=budget.used_s
            )

    def _build_meter(self) -> Meter:
        job = self._job
        if job.language == "cpp":
            return CppMeter(self._context, job.toolchain, self._cpu_budget, job.code)
        installed = locate(job.toolchain)
        return PythonMeter(
            self._context, installed, self._cpu_budget, job.code, self._free_lines, job.prelude
        )

    def _try_examples(self) -> None:
        for example in self._examples[:_MAX_TRIED]:
            max_steps = _EXAMPLE_BUDGETS * self._meter.budget
            self._tried.append((example, self._meter.measure(example.encode(), max_steps)))
            if self._tried[-1][1].work > self._meter.budget:
                break
        if self._tried and all(measurement.crash for _, measurement in self._tried):
            raise Unmeasurable(
                f"On its own example the program {self._tried[0][1].crash}.",
                "Check that the example is a whole input for this program.",
            )

    def _measure(self, source: InputSource) -> WorstCase:
        examples = [measurement for _, measurement in self._tried]
        return find_worst_case(Sweeper(self._meter, source, self._free_lines, examples), source)

    def _choose_and_measure(self) -> WorstCase:
        job = self._job
        if generator := job.generator:
            files = {generator.toolchain.source: generator.code.encode()}
            program = build(self._context, locate(generator.toolchain), files)
            if isinstance(program, CompileFailure):
                raise Unmeasurable(f"The generator does not compile:\n{program.message}")
            source = sources.from_generator(
                self._context, self._cpu_budget, program, generator.sizes
            )
            return self._measure(source)
        confirmed, unconfirmed = self._interpretations()
        for candidate in confirmed:
            if result := self._worst_interpretation(candidate):
                return result
        if job.dataclass_code and self._examples and (result := self._try(self._from_dataclass)):
            return result
        self._unconfirmed = True
        for candidate in unconfirmed[:_MAX_LAYOUTS]:
            if result := self._worst_interpretation(candidate):
                return result
        unclear = Unmeasurable("The examples have no clear shape to grow.", GENERATOR_ADVICE)
        raise self._failures[0] if self._failures else unclear

    def _interpretations(self) -> tuple[Iterator[Interpretations], list[Interpretations]]:
        """The shapes that pass the trials, lazily, and a list that collects those that fail."""
        job = self._job
        successful = ((text, run) for text, run in self._tried if run.finished and not run.crash)
        trials = next((Trials(self._meter, text, run) for text, run in successful), None)
        if trials and not self._free_lines and trials.ignores_input():
            raise Unmeasurable(
                "The program does the same with no input, so its work has no size to depend on.",
                "It must read the example from standard input.",
            )
        text = bool(_READS_TEXT.search(job.code) or (trials and trials.reads_digits()))
        unconfirmed: list[Interpretations] = []

        def confirmed() -> Iterator[Interpretations]:
            for candidate in infer_shapes(self._examples, self._cases_grow, text):
                if trials and trials.takes_longer_lines(candidate.shapes[0]):
                    continue
                if not trials or any(map(trials.fits, candidate.shapes)):
                    yield candidate
                else:
                    unconfirmed.append(candidate)

        return islice(confirmed(), _MAX_LAYOUTS), unconfirmed

    def _from_dataclass(self) -> InputSource:
        job = self._job
        python = locate(job.toolchain if job.language == "python" else toolchain_for("python", {}))
        return sources.from_dataclass(
            self._context, self._cpu_budget, python, job.dataclass_code, self._examples[0]
        )

    def _try_shape(self, shape: Shape) -> WorstCase | None:
        return self._try(lambda: sources.from_shape(shape))

    def _try(self, source: Callable[[], InputSource]) -> WorstCase | None:
        try:
            return self._measure(source())
        except OutOfTime:
            raise
        except Unmeasurable as failure:
            self._failures.append(failure)
            return None

    def _worst_interpretation(self, candidate: Interpretations) -> WorstCase | None:
        # A program that answers each line by itself may be reading test cases, not a list.
        answers_each = all(
            len(run.output.splitlines()) >= text.count("\n") - 1 for text, run in self._tried
        )
        per_case = None
        if candidate.per_case and candidate.per_case.names and answers_each:
            per_case = self._try_shape(candidate.per_case)
        if per_case and per_case.time.diagonal > LINEAR:
            return per_case
        cases = filter(None, map(self._try_shape, candidate.shapes))
        worst = max(cases, key=lambda case: (case.time.diagonal, case.space.diagonal), default=None)
        sized = per_case and per_case.time.diagonal >= Growth(power=0.5)
        return per_case if sized and (not worst or worst.time.diagonal <= LINEAR) else worst

    def _to_profile(self, result: WorstCase) -> Profile:
        caveat, advice = next(self._caveats(result), ("", ""))
        erratic = result.erratic
        if erratic:
            caveat = "No class fits: the work rises and falls as the input grows."
            advice = "Write a --generator that makes the worst case at every size."
        return Profile(
            time=None if erratic else str(result.time),
            space=str(result.space),
            lower_bound=bool(caveat) and not erratic,
            reason=caveat,
            advice=advice,
            time_coefficient=None if erratic else result.time_fit[0],
            space_coefficient=result.space_coefficient,
            shape=result.source.shape,
            variables=result.variables,
            dominant=self._dominant(result),
            worst_family=result.slowest.sweep.family,
            curves=tuple(
                Curve(
                    fit.sweep.family,
                    " and ".join(fit.sweep.grown),
                    tuple(fit.sweep.sizes),
                    tuple(round(measurement.work, 1) for measurement in fit.sweep.measurements),
                    tuple(measurement.peak_bytes for measurement in fit.sweep.measurements),
                )
                for fit in result.fitted
            ),
            runs=self._cpu_budget.runs,
            cpu_s=self._cpu_budget.used_s,
        )

    def _caveats(self, result: WorstCase) -> Iterator[tuple[str, str]]:
        """The reason and advice for each sign that some work went unmeasured."""
        if self._unconfirmed:
            yield (
                "The program does not read small inputs of this shape as it reads the example.",
                GENERATOR_ADVICE,
            )
        measurements = [
            measurement for fit in result.fitted for measurement in fit.sweep.measurements
        ]
        growing = {
            counter.site
            for fit in result.fitted
            for counter, growth in fit.time.items()
            if any(growth)
        }
        for site in sorted(growing & {site for run in measurements for site in run.unpriced}):
            yield (
                f"A library call on {self._line(site)} has no known cost, and was taken as linear.",
                "Time the program on two large inputs to see whether that call does more.",
            )
        reached = {site for run in measurements for site in run.loops}
        for site in sorted({site for _, run in self._tried for site in run.loops} - reached):
            yield (
                f"An example reaches {self._line(site)}, but no grown input does.",
                GENERATOR_ADVICE,
            )
        if result.time.diagonal.doublings:
            return
        for sweep in result.sweeps:
            if sweep.stopped_at > 64:
                yield (
                    f"On {sweep.family} input the work leapt at size {sweep.stopped_at}.",
                    f"If such input is not allowed, the class stands. {GENERATOR_ADVICE}",
                )

    def _line(self, site: int) -> str:
        location = self._meter.location(site)
        return f"line {location.line}" if location else "a line"

    def _dominant(self, result: WorstCase) -> Hotspot | None:
        """The busiest site among those that grow the fastest."""
        slowest = result.slowest
        steps, top = slowest.sweep.measurements[-1].steps, slowest.time_rank[0]
        leading = {
            counter.site
            for counter, growth in slowest.time.items()
            if growth == top and counter.site
        }
        sites = sorted(leading & steps.keys()) or sorted(steps)
        lines = self._job.code.split("\n")
        if not sites:
            return None
        site = max(sites, key=steps.__getitem__)
        if not (location := self._meter.location(site)):
            return None
        source = storable("".join(lines[location.line - 1 : location.line]).strip()[:200])
        return Hotspot(
            location.line, location.function, source, steps[site] / (sum(steps.values()) or 1)
        )
