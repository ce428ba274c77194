"""The benchmarks, by name. They are listed, not imported, so a command loads only its own."""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple

from upsolve.data.errors import UpsolveError

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark


class BenchmarkOption(NamedTuple):
    """An option that picks a variant of a benchmark. With no choices, it is a switch."""

    name: str
    help: str
    choices: tuple[str, ...] = ()
    default: str | bool = False
    judging: bool = False  # it changes marks and not replies, so it is no part of a run's identity
    picks_data: bool = False  # among the published data sets
    off: str = ""  # for a switch that `rejudge` can turn, the flag that turns it off


class BenchmarkSpec(NamedTuple):
    target: str
    knobs: tuple[BenchmarkOption, ...] = ()
    alias: str = ""
    attempts: int = 1  # in a sample, unless --attempts says otherwise


_COT = BenchmarkOption("cot", "chain of thought, so reasoning comes before the answer.")
_SPLIT = BenchmarkOption("split", "a docstring or prose.", ("complete", "instruct"), "complete")
_SUBSET = BenchmarkOption("subset", "which tasks.", ("full", "hard"), "full", picks_data=True)
_UNCALIBRATED = BenchmarkOption(
    "uncalibrated", "put no imports or signature before an answer.", judging=True, off="calibrated"
)
_AXIS = BenchmarkOption(
    "axis", "which complexity. Default: that of the data.", ("time", "space"), "", picks_data=True
)
_COMPATIBLE = BenchmarkOption(
    "compatible", "read answers and compare classes as text.", judging=True, off="no-compatible"
)
_DETAILED = BenchmarkOption(
    "detailed_instructions", "add that the statement's size limits do not hold."
)
_BASELINE = BenchmarkOption("baseline", "ask no model, and always answer O(n).")
_UNCONDITIONED = BenchmarkOption(
    "no_conditioning", "do not name the required class, as the baseline."
)

BENCHMARKS = {
    "contest": BenchmarkSpec("contest:Contest", attempts=5),
    "wildcode": BenchmarkSpec(
        "wildcode:WildCode", (_SPLIT, _SUBSET, _UNCALIBRATED), alias="bigcodebench"
    ),
    "humaneval": BenchmarkSpec("humaneval:HumanEval"),
    "cruxeval-input": BenchmarkSpec("cruxeval:PredictInput", (_COT,)),
    "cruxeval-output": BenchmarkSpec("cruxeval:PredictOutput", (_COT,)),
    "bigo-predict": BenchmarkSpec(
        "bigo.predict:Predict", (_AXIS, _COMPATIBLE, _DETAILED, _BASELINE)
    ),
    "bigo-generate": BenchmarkSpec("bigo.generate:Generate", (_AXIS, _COMPATIBLE, _UNCONDITIONED)),
    "bigo-rank": BenchmarkSpec("bigo.generate:Rank", (_AXIS, _COMPATIBLE)),
}
KNOBS = {knob.name: knob for listing in BENCHMARKS.values() for knob in listing.knobs}


def benchmark_name(given: str) -> str:
    for name, listing in BENCHMARKS.items():
        if given and given.lower() in (name, listing.alias):
            return name
    raise UpsolveError(f"There is no benchmark called {given!r}.", f"Choose from {listed()}.")


def listed() -> str:
    return ", ".join(
        f"{name} (or {it.alias})" if it.alias else name for name, it in BENCHMARKS.items()
    )


def benchmark_type(name: str) -> "type[Benchmark[Any]]":
    target = BENCHMARKS[benchmark_name(name)].target
    kind: type[Benchmark[Any]] = pkgutil.resolve_name(f"{__name__}.{target}")
    return kind


def variant_of(name: str, given: dict[str, Any]) -> dict[str, str | bool]:
    """The knobs among `given` that are off their defaults, and shape the benchmark's replies."""
    turned = turned_knobs(given)
    for knob in turned:
        if knob not in BENCHMARKS[name].knobs:
            raise UpsolveError(f"--{knob.name.replace('_', '-')} has no meaning for {name}.")
    return {knob.name: value for knob, value in turned.items() if not knob.judging}


def turned_knobs(given: dict[str, Any]) -> dict[BenchmarkOption, str | bool]:
    turned = {}
    for knob in (KNOBS[it] for it in KNOBS if it in given):
        flag, value = f"--{knob.name.replace('_', '-')}", given[knob.name]
        value = value.lower() if isinstance(value, str) else value
        if not knob.choices:
            value = {"true": True, "false": False}.get(value, value)
        if value not in (knob.choices or (True, False)):
            choices = " or ".join(knob.choices or ("true", "false"))
            raise UpsolveError(f"{flag} cannot be {value!r}.", f"It is {choices}.")
        if value != knob.default:
            turned[knob] = value
    return turned
