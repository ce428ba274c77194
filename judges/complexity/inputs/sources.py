"""Where grown inputs come from: an inferred shape, a user's generator, or a row's dataclass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from upsolve.judges.complexity.inputs import describing, generator
from upsolve.judges.complexity.inputs.columns import FAMILIES, Family
from upsolve.judges.complexity.inputs.coverage import ExtraFamily
from upsolve.judges.complexity.inputs.literals import ALPHABET_SIZE
from upsolve.judges.complexity.inputs.shapes import Shape
from upsolve.judges.complexity.inside import INSIDE
from upsolve.judges.complexity.meters.measurement import CpuBudget, Unmeasurable
from upsolve.judges.complexity.meters.meter import last_line
from upsolve.judges.complexity.meters.python import preloads
from upsolve.judges.languages.building import Program
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.monitor import RunningProgram
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

_MAX_INPUT_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class InputSource:
    """Makes an input for any of its families and any sizes."""

    shape: str  # described for the user
    variables: dict[str, str]  # what "n", and perhaps "m", stand for
    families: Sequence[str]
    make: Callable[[str, Mapping[str, int]], bytes | None]  # None once the input is too large
    value_sizes: frozenset[str] = frozenset()  # as in `Shape`; these may grow very large
    has_fixed_list: bool = False  # an argument that could not be grown
    only_strings: bool = False  # every size is the length of a string, with no count before it
    m_counts_edges: bool = False  # so m is at most n^2


def from_shape(shape: Shape, extras: Sequence[ExtraFamily] = ()) -> InputSource:
    # An input that is one number has no pattern for the "example" family to repeat.
    one_number = len(shape.size_names) == len(shape.value_sizes) == 1
    families: dict[str, tuple[Shape, Family]] = {
        family: (shape, family) for family in FAMILIES if not (one_number and family == "example")
    }
    families |= {extra.title: (extra.shape, extra.family) for extra in extras}

    def make(title: str, sizes: Mapping[str, int]) -> bytes | None:
        try:
            return generator.write(*families[title], sizes).encode()
        except generator.TooLarge:
            return None

    has_edges = any(
        row_type.pair is not None and row_type.columns[row_type.pair].bound == "n"
        for part, row_types in zip(shape.layout.parts, shape.row_types, strict=True)
        for row_type in row_types.values()
        if part.times != "once"
    )
    return InputSource(
        describing.describe(shape),
        describing.meanings(shape),
        list(families),
        make,
        shape.value_sizes,
        has_fixed_list=any(
            part.kind == "fixed"
            and rows[0][0][0] == "["
            and rows[0][0].count(",") != ALPHABET_SIZE - 1
            for part, rows in zip(shape.layout.parts, shape.cases[0], strict=True)
        ),
        only_strings=not (shape.count_slots or shape.value_sizes)
        and all(isinstance(where, int) for _, where in shape.size_names),
        m_counts_edges=has_edges and "m" not in shape.value_sizes,
    )


class _InputProgram:
    """An untrusted program that prints inputs, in a sandbox of its own."""

    def __init__(
        self,
        context: WorkerContext,
        cpu_budget: CpuBudget,
        program: Program,
        title: str,
        *preload: str,
    ) -> None:
        self._box = context.box("profile inputs", program.installed, preload=preload)
        self._box.load(program.files)
        self._command = program.command(self._box, 1024)
        self._cores, self._cpu_budget, self._title = context.cores, cpu_budget, title

    def run(self, *arguments: object) -> bytes | None:
        command = [*self._command, *map(str, arguments)]
        with Stream() as stdin, Stream() as output, Stream() as errors:
            self._box.clean()
            streams, limits = (stdin.fd, output.fd, errors.fd), self._cpu_budget.limits()
            with self._cores.turn():
                usage = RunningProgram(self._box, command, streams, limits).wait()
            self._cpu_budget.charge(usage)
            if output.size > _MAX_INPUT_BYTES:
                return None
            if not usage.ok or not output.size:
                ending = "printed nothing" if usage.ok else usage.ending
                raise Unmeasurable(
                    f"{self._title} {ending} for the arguments {' '.join(map(str, arguments))}."
                    f" {last_line(errors)}".rstrip(),
                    "A generator takes the size as its argument, and prints one whole input.",
                )
            return Path(output.path).read_bytes()


def from_generator(
    context: WorkerContext, cpu_budget: CpuBudget, program: Program, size_count: int
) -> InputSource:
    installed = program.installed
    imports = preloads(installed, program.files[installed.toolchain.source].decode())
    printer = _InputProgram(context, cpu_budget, program, "The generator", *imports)
    names = "nm"[:size_count]
    variables = {
        name: f"the generator's argument {position}" for position, name in enumerate(names, 1)
    }
    return InputSource(
        "made by the generator",
        variables,
        ["generated"],
        lambda _, sizes: printer.run(*(sizes[name] for name in names)),
    )


def from_dataclass(
    context: WorkerContext, cpu_budget: CpuBudget, python: Installed, code: str, example: str
) -> InputSource:
    files = {
        python.toolchain.source: (INSIDE / "scale_example.py").read_bytes(),
        "row.py": code.encode(),
        "example": example.encode(),
    }
    preload = preloads(python, f"import dataclasses\n{code}")
    program = Program(python, files, python.toolchain.run)
    printer = _InputProgram(context, cpu_budget, program, "The row's dataclass", *preload)
    fields = (printer.run("describe") or b"").decode(errors="replace")[:200].split()
    if not fields:
        raise Unmeasurable("The row's dataclass has no field that can grow.")
    variables = {"n": f"the size of {fields[0]}"}
    if fields[1:]:
        variables["m"] = f"the size of {', '.join(fields[1:])}"
    return InputSource(
        f"the row's dataclass, growing {', '.join(fields)}",
        variables,
        FAMILIES,
        lambda family, sizes: printer.run(family, *(sizes[name] for name in variables)),
    )
