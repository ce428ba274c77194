"""Where grown inputs come from: an inferred shape, a user's generator, or a row's dataclass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from upsolve.judges.complexity.inputs import describing, generator
from upsolve.judges.complexity.inputs.columns import FAMILIES, Family
from upsolve.judges.complexity.inputs.shapes import Shape
from upsolve.judges.complexity.meters.base import (
    INSIDE,
    Allowance,
    Unmeasurable,
    last_line,
    preloads,
)
from upsolve.judges.languages.building import Program
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

_MOST_INPUT_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class Source:
    shape: str
    variables: dict[str, str]  # "n", and perhaps "m"
    families: Sequence[str]
    make: Callable[[str, Mapping[str, int]], bytes | None]  # None once the input is too large
    values: frozenset[str] = frozenset()  # variables that may grow far beyond any length


def from_shape(shape: Shape) -> Source:
    def make(family: str, sizes: Mapping[str, int]) -> bytes | None:
        try:
            return generator.write(shape, cast(Family, family), sizes).encode()
        except generator.TooLarge:
            return None

    lone = set(shape.names.values()) == shape.values  # an example has no pattern to repeat
    families = [it for it in FAMILIES if not (lone and it == "example")]
    return Source(
        describing.describe(shape), describing.meanings(shape), families, make, shape.values
    )


class _Helper:
    """A program that prints inputs. It has a box of its own, and is trusted no more than others."""

    def __init__(
        self,
        context: WorkerContext,
        allowance: Allowance,
        program: Program,
        title: str,
        *preload: str,
    ) -> None:
        self._box = context.box("profile inputs", program.installed, preload=preload)
        self._box.load(program.files)
        self._command = program.command(self._box, 1024)
        self._allowance, self._title = allowance, title

    def ask(self, *arguments: object) -> bytes | None:
        command = [*self._command, *map(str, arguments)]
        with Stream() as nothing, Stream() as output, Stream() as errors:
            usage = self._allowance.run(self._box, command, (nothing.fd, output.fd, errors.fd))
            if output.size > _MOST_INPUT_BYTES:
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
    context: WorkerContext, allowance: Allowance, program: Program, sizes: int
) -> Source:
    installed = program.installed
    imports = preloads(installed, program.files[installed.toolchain.source].decode())
    helper = _Helper(context, allowance, program, "The generator", *imports)
    names = "nm"[:sizes]
    variables = {it: f"the generator's argument {at}" for at, it in enumerate(names, 1)}
    return Source(
        "made by the generator",
        variables,
        ["generated"],
        lambda _, at: helper.ask(*(at[name] for name in names)),
    )


def from_dataclass(
    context: WorkerContext, allowance: Allowance, python: Installed, code: str, example: str
) -> Source:
    files = {
        python.toolchain.source: (INSIDE / "scale_example.py").read_bytes(),
        "row.py": code.encode(),
        "example": example.encode(),
    }
    preload = preloads(python, f"import dataclasses\n{code}")
    program = Program(python, files, python.toolchain.run)
    helper = _Helper(context, allowance, program, "The row's dataclass", *preload)
    fields = (helper.ask("describe") or b"").decode(errors="replace")[:200].split()
    if not fields:
        raise Unmeasurable("The row's dataclass has no field that can grow.")
    variables = {"n": f"the size of {fields[0]}"}
    if fields[1:]:
        variables["m"] = f"the size of {', '.join(fields[1:])}"
    return Source(
        f"the row's dataclass, growing {', '.join(fields)}",
        variables,
        FAMILIES,
        lambda family, at: helper.ask(family, *(at[name] for name in variables)),
    )
