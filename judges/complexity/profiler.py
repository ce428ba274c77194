"""Profiles a program: runs the examples, infers their shape, and measures grown inputs."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from upsolve.data.complexity import Growth
from upsolve.data.profiles import Profile
from upsolve.judges.complexity.curves.fitting import LINEAR
from upsolve.judges.complexity.curves.fixed_logs import constants_in
from upsolve.judges.complexity.curves.sweeps import Sweeper
from upsolve.judges.complexity.curves.worst_case import (
    GENERATOR_ADVICE,
    Conventions,
    WorstCase,
    find_worst_case,
)
from upsolve.judges.complexity.examples import MAX_EXAMPLES, Examples
from upsolve.judges.complexity.findings import Findings, fixed_input_profile
from upsolve.judges.complexity.inputs import sources
from upsolve.judges.complexity.inputs.candidates import Candidate, candidates, matches
from upsolve.judges.complexity.inputs.coverage import extra_families
from upsolve.judges.complexity.inputs.lines import plain_whitespace
from upsolve.judges.complexity.inputs.probing import Prober
from upsolve.judges.complexity.inputs.shapes import Shape
from upsolve.judges.complexity.inputs.sources import InputSource
from upsolve.judges.complexity.inputs.statements import Constraints
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.complexity.meters.cpp import CppMeter
from upsolve.judges.complexity.meters.java import JavaMeter
from upsolve.judges.complexity.meters.measurement import (
    CpuBudget,
    Measurement,
    OutOfTime,
    Unmeasurable,
)
from upsolve.judges.complexity.meters.meter import Meter
from upsolve.judges.complexity.meters.python import PythonMeter
from upsolve.judges.complexity.meters.solutions import method_to_call
from upsolve.judges.languages.building import CompileFailure, build
from upsolve.judges.languages.toolchains import locate, toolchain_for
from upsolve.judges.worker_context import WorkerContext

_METERS: dict[str, type[Meter]] = {"python": PythonMeter, "cpp": CppMeter, "java": JavaMeter}
_MAX_LAYOUTS = 3
_COVERAGE_SIZE = 32  # of the inputs that look for loops which the usual families miss


class _FixedInput(Exception):
    """The program reads as many lines as the example has, and never more."""

    def __init__(self, example: Measurement) -> None:
        self.example = example


class Profiler:
    def __init__(self, job: ProfileJob, context: WorkerContext) -> None:
        self._job, self._context = job, context
        self._cpu_budget = CpuBudget(job.cpu_limit_s)
        self._method = method_to_call(job.code, job.language)
        self._statement = plain_whitespace(job.statement)
        self._bigobench = job.rules == "bigobench"
        self._failures: list[Unmeasurable] = []  # of the shapes tried so far
        self._confirmed = True  # whether the chosen shape passed the probes
        self._prober: Prober | None = None
        self._heavy = False  # every run is costly, whatever its input
        self._meter: Meter
        self._examples: Examples

    def run(self) -> Profile:
        budget = self._cpu_budget
        try:
            with contextlib.closing(self._build_meter()) as self._meter:
                self._run_examples()
                result = self._choose_and_measure()
                self._meter.stop()
                examples = [run for run in self._examples.runs.values() if not run.crash]
                code = plain_whitespace(self._job.code)
                findings = Findings(self._meter, code, examples, result)
                return findings.profile(self._confirmed, self._heavy, budget)
        except _FixedInput as fixed:
            return fixed_input_profile(fixed.example, budget)
        except Unmeasurable as error:
            return Profile(
                reason=error.reason, advice=error.advice, runs=budget.runs, cpu_s=budget.used_s
            )

    def _build_meter(self) -> Meter:
        meter_type = _METERS[self._job.language]
        return meter_type(self._context, self._job, self._method, self._cpu_budget)

    def _run_examples(self) -> None:
        job, cache = self._job, self._context.cache
        tests = (
            cache.read(test).decode(errors="replace") for test in job.tests[: 4 * MAX_EXAMPLES]
        )
        given, arguments = [*job.examples, *tests], self._method is not None
        examples = self._examples = Examples(self._meter, given, self._statement, arguments)
        if not examples.texts and not job.generator:
            raise Unmeasurable(
                "There is no example that the program reads.",
                "Give --input EXAMPLE or --generator FILE.",
            )
        self._heavy = examples.fixed_work > self._meter.heavy_steps
        if examples.finished and not self._heavy:
            self._prober = Prober(self._meter, *next(iter(examples.finished.items())))

    def _sweeper(self) -> Sweeper:
        # Under BigO(Bench)'s rules, and for a method's arguments, reading the input is free.
        charge_input = self._confirmed and not (self._bigobench or self._method)
        return Sweeper(
            self._meter, list(self._examples.runs.values()), charge_input, self._bigobench
        )

    def _measure(self, source: InputSource, sweeper: Sweeper | None = None) -> WorstCase:
        if self._heavy:
            source = replace(source, families=source.families[:1])
        elif self._examples.fixed_work > self._meter.heavy_steps / 4:
            usual = [family for family in source.families if family not in ("ascending", "example")]
            source = replace(source, families=usual)
        code, conventions = self._job.code, Conventions()
        if not self._bigobench:
            heap = re.search("(?i)heap|priority_?queue", code) and "sort" not in code
            conventions = Conventions(constants_in(code), bool(heap) and source.m_counts_edges)
        return find_worst_case(sweeper or self._sweeper(), source, conventions)

    def _measure_shape(self, shape: Shape) -> WorstCase:
        """Measure on the usual families, and then on any that reach more of the program."""
        sweeper = self._sweeper()
        result = self._measure(sources.from_shape(shape), sweeper)
        unreached = result.unreached_loops(list(self._examples.runs.values()), self._meter.setup)
        size = min(_COVERAGE_SIZE, result.slowest.sweep.sizes[-1])
        if result.cut_short:
            return result
        if self._prober and (extras := extra_families(self._prober, shape, unreached, size)):
            return self._measure(sources.from_shape(shape, extras), sweeper)
        return result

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
        if self._prober and not self._bigobench and self._prober.ignores_input():
            raise Unmeasurable(
                "The program does the same with no input, so its work has no size to depend on.",
                "It must read the example from standard input or from a file.",
            )
        unconfirmed: list[Candidate] = []
        for candidate in islice(self._confirmed_candidates(unconfirmed), _MAX_LAYOUTS):
            if result := self._measure_candidate(candidate):
                return result
        if job.dataclass_code and (result := self._try(self._measure_dataclass)):
            return result
        has_no_counts = not unconfirmed or not unconfirmed[0].shape.layout.count_slots
        if (
            has_no_counts
            and not self._failures
            and self._prober
            and self._prober.reads_a_fixed_amount()
        ):
            raise _FixedInput(self._prober.baseline)
        self._confirmed = False
        for candidate in unconfirmed[:_MAX_LAYOUTS]:
            if result := self._measure_candidate(candidate):
                return result
        unclear = Unmeasurable("The examples have no clear shape to grow.", GENERATOR_ADVICE)
        raise self._failures[0] if self._failures else unclear

    def _confirmed_candidates(self, unconfirmed: list[Candidate]) -> Iterator[Candidate]:
        """The shapes that pass the probes. Those that fail are added to `unconfirmed`."""
        found = matches(self._examples.texts, self._examples.runs, self._method)
        constraints = Constraints(self._statement, self._method.parameters if self._method else ())
        for candidate in candidates(found, self._prober, constraints, self._bigobench):
            if candidate.confirmed:
                yield candidate
            else:
                unconfirmed.append(candidate)

    def _measure_dataclass(self) -> WorstCase:
        job = self._job
        python = locate(job.toolchain if job.language == "python" else toolchain_for("python", {}))
        source = sources.from_dataclass(
            self._context, self._cpu_budget, python, job.dataclass_code, self._examples.texts[0]
        )
        return self._measure(source)

    def _try_shape(self, shape: Shape) -> WorstCase | None:
        return self._try(lambda: self._measure_shape(shape))

    def _try(self, measure: Callable[[], WorstCase]) -> WorstCase | None:
        try:
            return measure()
        except OutOfTime:
            raise
        except Unmeasurable as failure:
            self._failures.append(failure)
            return None

    def _measure_candidate(self, candidate: Candidate) -> WorstCase | None:
        """Measure a shape. If each line gets its own answer, try the lines as test cases too."""
        answers_each = all(
            len(run.output.splitlines()) >= text.count("\n") - 1
            for text, run in self._examples.runs.items()
        )
        per_case = None
        if candidate.per_case and candidate.per_case.size_names and answers_each:
            per_case = self._try_shape(candidate.per_case)
        if per_case and (per_case.time.diagonal > LINEAR or per_case.cut_short):
            return per_case
        whole = self._try_shape(candidate.shape)
        case_grows = per_case and per_case.time.diagonal >= Growth(power=0.5)
        return per_case if case_grows and (not whole or whole.time.diagonal <= LINEAR) else whole
