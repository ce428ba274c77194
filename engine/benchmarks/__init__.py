"""The benchmarks, by name. They are listed, not imported, so a command loads only its own."""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

from upsolve.data.errors import UpsolveError

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark


class Knob(NamedTuple):
    """An option that picks a variant of a benchmark. With no choices, it is a switch."""

    name: str
    help: str
    choices: tuple[str, ...] = ()
    default: str | bool = False


class Listing(NamedTuple):
    target: str
    knobs: tuple[Knob, ...] = ()
    alias: str = ""


_COT = Knob("cot", "ask for reasoning before the answer.")
_SPLIT = Knob("split", "a docstring or prose.", ("complete", "instruct"), "complete")
_SUBSET = Knob("subset", "which tasks.", ("full", "hard"), "full")

BENCHMARKS = {
    "contest": Listing("contest:Contest"),
    "wildcode": Listing("wildcode:WildCode", (_SPLIT, _SUBSET), alias="bigcodebench"),
    "humaneval": Listing("humaneval:HumanEval"),
    "cruxeval-input": Listing("cruxeval:PredictInput", (_COT,)),
    "cruxeval-output": Listing("cruxeval:PredictOutput", (_COT,)),
}
KNOBS = {knob.name: knob for listing in BENCHMARKS.values() for knob in listing.knobs}


def benchmark_name(given: str) -> str:
    for name, listing in BENCHMARKS.items():
        if given and given.lower() in (name, listing.alias):
            return name
    raise UpsolveError(
        f"There is no benchmark called {given!r}.", f"Choose from {', '.join(BENCHMARKS)}."
    )


def benchmark_type(name: str) -> "type[Benchmark[Any]]":
    target = BENCHMARKS[benchmark_name(name)].target
    kind: type[Benchmark[Any]] = pkgutil.resolve_name(f"{__name__}.{target}")
    return kind


def variant_of(name: str, given: dict[str, Any]) -> dict[str, str | bool]:
    """The knobs among `given` that are off their defaults."""
    variant = {}
    for knob in (KNOBS[it] for it in KNOBS if it in given):
        flag, value = f"--{knob.name.replace('_', '-')}", given[knob.name]
        value = value.lower() if isinstance(value, str) else value
        if not knob.choices:
            value = {"true": True, "false": False}.get(value, value)
        if value not in (knob.choices or (True, False)):
            choices = " or ".join(knob.choices or ("true", "false"))
            raise UpsolveError(f"{flag} cannot be {value!r}.", f"It is {choices}.")
        if value != knob.default:
            if knob not in BENCHMARKS[name].knobs:
                raise UpsolveError(f"{flag} has no meaning for {name}.")
            variant[knob.name] = value
    return variant
