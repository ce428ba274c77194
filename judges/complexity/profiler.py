"""Carries out a profile: tries the examples, chooses the inputs, and words the result."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from upsolve.data.complexity import Growth
from upsolve.data.profiles import Curve, Hotspot, Profile
from upsolve.data.text import storable
from upsolve.judges.complexity.curves.fitting import LINEAR
from upsolve.judges.complexity.curves.sweeps import Sweeper
from upsolve.judges.complexity.curves.worst_case import GENERATOR_ADVICE, Study, study
from upsolve.judges.complexity.inputs import sources
from upsolve.judges.complexity.inputs.shapes import Readings, Shape, infer_shapes
from upsolve.judges.complexity.inputs.sources import Source
from upsolve.judges.complexity.inputs.trials import Trials
from upsolve.judges.complexity.meters.base import Allowance, Meter, OutOfTime, Reading, Unmeasurable
from upsolve.judges.complexity.meters.cpp import CppMeter
from upsolve.judges.complexity.meters.python import PythonMeter
from upsolve.judges.languages.building import Rejected, build
from upsolve.judges.languages.toolchains import locate, toolchain_for
from upsolve.judges.worker_context import WorkerContext

if TYPE_CHECKING:
    from upsolve.judges.complexity.job import ProfileJob

_MOST_EXAMPLES, _MOST_TRIED, _LONG_EXAMPLE = 24, 3, 20_000
_MOST_STUDIED = 3  # layouts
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
        self._allowance = Allowance(context, job.cpu_limit_s)
        self._free_lines = self._cases_grow = job.rules != "standard"
        given = [*job.examples, *map(self._read, job.tests[: 4 * _MOST_EXAMPLES])]
        examples = [it.rstrip("\n") + "\n" for it in dict.fromkeys(given) if it.strip()]
        short = [it for it in examples if len(it) <= _LONG_EXAMPLE]
        self._examples = short[:_MOST_EXAMPLES] or sorted(examples, key=len)[:1]
        self._tried: list[tuple[str, Reading]] = []
        self._failures: list[Unmeasurable] = []  # of the shapes tried so far
        self._unconfirmed = False  # whether the shape is one that the program did not bear out
        self._meter: Meter

    def _read(self, digest: str) -> str:
        return self._context.cache.read(digest).decode(errors="replace")

    def run(self) -> Profile:
        try:
            self._meter = self._build()
            self._try_examples()
            return self._worded(self._chosen_study())
        except Unmeasurable as error:
            spent = self._allowance
            return Profile(
                reason=error.reason, advice=error.advice, runs=spent.runs, cpu_s=spent.used_s
            )

    def _build(self) -> Meter:
        job = self._job
        if job.language == "cpp":
            return CppMeter(self._context, job.toolchain, self._allowance, job.code)
        installed = locate(job.toolchain)
        return PythonMeter(self._context, installed, self._allowance, job.code, self._free_lines)

    def _try_examples(self) -> None:
        for example in self._examples[:_MOST_TRIED]:
            most_steps = _EXAMPLE_BUDGETS * self._meter.budget
            self._tried.append((example, self._meter.measure(example.encode(), most_steps)))
            if self._tried[-1][1].work > self._meter.budget:
                break
        if self._tried and all(reading.crash for _, reading in self._tried):
            raise Unmeasurable(
                f"On its own example the program {self._tried[0][1].crash}.",
                "Check that the example is a whole input for this program.",
            )

    def _study(self, source: Source) -> Study:
        examples = [reading for _, reading in self._tried]
        return study(Sweeper(self._meter, source, self._free_lines, examples), source)

    def _chosen_study(self) -> Study:
        job = self._job
        if generator := job.generator:
            files = {generator.toolchain.source: generator.code.encode()}
            program = build(self._context, locate(generator.toolchain), files)
            if isinstance(program, Rejected):
                raise Unmeasurable(f"The generator does not compile:\n{program.message}")
            made = sources.from_generator(self._context, self._allowance, program, generator.sizes)
            return self._study(made)
        fitting, others = self._readings()
        for readings in fitting:
            if found := self._worst_reading(readings):
                return found
        if job.dataclass_code and self._examples and (found := self._try(self._from_dataclass)):
            return found
        self._unconfirmed = True
        for readings in others[:_MOST_STUDIED]:
            if found := self._worst_reading(readings):
                return found
        unclear = Unmeasurable("The examples have no clear shape to grow.", GENERATOR_ADVICE)
        raise self._failures[0] if self._failures else unclear

    def _readings(self) -> tuple[Iterator[Readings], list[Readings]]:
        """Those that the program bears out, and a list that meanwhile fills with the others."""
        job = self._job
        sound = (it for it in self._tried if it[1].finished and not it[1].crash)
        trials = next((Trials(self._meter, *it) for it in sound), None)
        if trials and not self._free_lines and trials.ignores_input():
            raise Unmeasurable(
                "The program does the same with no input, so its work has no size to depend on.",
                "It must read the example from standard input.",
            )
        text = bool(_READS_TEXT.search(job.code) or (trials and trials.reads_digits()))
        others: list[Readings] = []

        def fitting() -> Iterator[Readings]:
            for readings in infer_shapes(self._examples, self._cases_grow, text):
                if trials and trials.takes_longer_lines(readings.shapes[0]):
                    continue
                if not trials or any(map(trials.fits, readings.shapes)):
                    yield readings
                else:
                    others.append(readings)

        return islice(fitting(), _MOST_STUDIED), others

    def _from_dataclass(self) -> Source:
        job = self._job
        python = locate(job.toolchain if job.language == "python" else toolchain_for("python", {}))
        row = job.dataclass_code, self._examples[0]
        return sources.from_dataclass(self._context, self._allowance, python, *row)

    def _try_shape(self, shape: Shape) -> Study | None:
        return self._try(lambda: sources.from_shape(shape))

    def _try(self, source: Callable[[], Source]) -> Study | None:
        try:
            return self._study(source())
        except OutOfTime:
            raise
        except Unmeasurable as failure:
            self._failures.append(failure)
            return None

    def _worst_reading(self, readings: Readings) -> Study | None:
        # A program that answers each line by itself may be reading test cases, not a list.
        answers_each = all(
            len(it.output.splitlines()) >= text.count("\n") - 1 for text, it in self._tried
        )
        each = None
        if readings.per_case and readings.per_case.names and answers_each:
            each = self._try_shape(readings.per_case)
        if each and each.time.diagonal > LINEAR:
            return each
        studies = filter(None, map(self._try_shape, readings.shapes))
        worst = max(studies, key=lambda it: (it.time.diagonal, it.space.diagonal), default=None)
        sized = each and each.time.diagonal >= Growth(power=0.5)
        return each if sized and (not worst or worst.time.diagonal <= LINEAR) else worst

    def _worded(self, found: Study) -> Profile:
        doubt, advice = next(self._doubts(found), ("", ""))
        erratic = found.erratic
        if erratic:
            doubt = "No class fits: the work rises and falls as the input grows."
            advice = "Write a --generator that makes the worst case at every size."
        return Profile(
            time=None if erratic else str(found.time),
            space=str(found.space),
            lower_bound=bool(doubt) and not erratic,
            reason=doubt,
            advice=advice,
            time_coefficient=None if erratic else found.time_fit[0],
            space_coefficient=found.space_coefficient,
            shape=found.source.shape,
            variables=found.variables,
            dominant=self._dominant(found),
            worst_family=found.slowest.sweep.family,
            curves=tuple(
                Curve(
                    it.sweep.family,
                    " and ".join(it.sweep.grown),
                    tuple(it.sweep.sizes),
                    tuple(round(reading.work, 1) for reading in it.sweep.readings),
                    tuple(reading.peak_bytes for reading in it.sweep.readings),
                )
                for it in found.fitted
            ),
            runs=self._allowance.runs,
            cpu_s=self._allowance.used_s,
        )

    def _doubts(self, found: Study) -> Iterator[tuple[str, str]]:
        """Signs that some work went unmeasured."""
        if self._unconfirmed:
            yield (
                "The program does not read small inputs of this shape as it reads the example.",
                GENERATOR_ADVICE,
            )
        readings = [reading for it in found.fitted for reading in it.sweep.readings]
        growing = {at.site for it in found.fitted for at, growth in it.time.items() if any(growth)}
        for site in sorted(growing & {site for it in readings for site in it.unpriced}):
            yield (
                f"A library call on {self._line(site)} has no known cost, and was taken as linear.",
                "Time the program on two large inputs to see whether that call does more.",
            )
        reached = {site for it in readings for site in it.loops}
        for site in sorted({site for _, it in self._tried for site in it.loops} - reached):
            yield (
                f"An example reaches {self._line(site)}, but no grown input does.",
                GENERATOR_ADVICE,
            )
        for sweep in found.sweeps if not found.time.diagonal.doublings else ():
            if sweep.stopped_at > 64:
                yield (
                    f"On {sweep.family} input the work leapt at size {sweep.stopped_at}.",
                    f"If such input is not allowed, the class stands. {GENERATOR_ADVICE}",
                )

    def _line(self, site: int) -> str:
        place = self._meter.place(site)
        return f"line {place.line}" if place else "a line"

    def _dominant(self, found: Study) -> Hotspot | None:
        """The busiest site among those that grow the fastest."""
        slowest = found.slowest
        steps, top = slowest.sweep.readings[-1].steps, slowest.time_rank[0]
        leading = {it.site for it, growth in slowest.time.items() if growth == top and it.site}
        sites = sorted(leading & steps.keys()) or sorted(steps)
        lines = self._job.code.split("\n")
        if not sites or not (place := self._meter.place(site := max(sites, key=steps.__getitem__))):
            return None
        source = storable("".join(lines[place.line - 1 : place.line]).strip()[:200])
        return Hotspot(place.line, place.function, source, steps[site] / (sum(steps.values()) or 1))
