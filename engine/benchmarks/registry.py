"""The benchmarks by name: built in, registered by installed packages, or loaded from a file."""

import dataclasses
import functools
import logging
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upsolve.data.command_options import OPTIONS
from upsolve.data.errors import UpsolveError
from upsolve.data.option import Option
from upsolve.engine.benchmarks.built_in import BUILT_IN
from upsolve.engine.benchmarks.spec import BenchmarkSpec

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark

ENTRY_POINT_GROUP = "upsolve.benchmarks"

_COMMAND_FLAGS = "--benchmark", "--dry-run", "--headless", "--help", "--json", "--results"

_log = logging.getLogger(__name__)


@functools.cache
def benchmark_specs() -> dict[str, BenchmarkSpec]:
    """Return all benchmarks by name. A broken entry point is skipped with a warning."""
    from importlib.metadata import entry_points  # slow, and most commands need only BUILT_IN

    specs = dict(BUILT_IN)
    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        from upsolve.engine.benchmarks.plugins import spec_for

        try:
            name, spec = spec_for(entry_point.load())
            specs[name] = _checked(name, spec, specs)
        except Exception as error:  # another package's code can raise anything
            _log.warning("The benchmark %s is left out: %s", entry_point.value, error)
    return specs


def is_plugin_file(given: str) -> bool:
    return given.lower().endswith(".py")


def load_plugin(file: str) -> str:
    """Run a file that the user has named, and return its benchmark's name.

    Never call it with a path from a database or an imported file.
    """
    from upsolve.engine.benchmarks.plugins import benchmark_in, spec_for

    path, specs = Path(file).expanduser().absolute(), benchmark_specs()
    name, spec = spec_for(benchmark_in(path))
    others = {other: specs[other] for other in specs if other != name or other in BUILT_IN}
    try:
        specs[name] = _checked(name, spec._replace(file=str(path)), others)
    except ValueError as error:
        raise UpsolveError(f"{path}: {error}") from error
    return name


def benchmark_or_plugin(given: str) -> str:
    """As `benchmark_name`, for what the user has named, which may be a file to load."""
    return load_plugin(given) if is_plugin_file(given) else benchmark_name(given)


def _checked(name: str, spec: BenchmarkSpec, others: dict[str, BenchmarkSpec]) -> BenchmarkSpec:
    if name in others or name in (other.alias for other in others.values()):
        raise ValueError(f"another benchmark is called {name}.")
    known = {option.name: option for other in others.values() for option in other.options}
    taken = {*_COMMAND_FLAGS, *(option.flag for option in OPTIONS.values())}
    for option in spec.options:
        other = known.get(option.name, option)
        flag = option.declaration().flag
        if option.name in OPTIONS or flag in taken or bool(other.choices) != bool(option.choices):
            raise ValueError(f"{flag} already has another meaning.")
        if option.choices and option.default not in option.choices:
            raise ValueError(f"the default of {flag} must be one of its choices.")
        if any(choice != choice.lower() for choice in option.choices):
            raise ValueError(f"the choices of {flag} must be in lower case.")
    return spec


def benchmark_name(given: str) -> str:
    """The name as it is stored, for a name or an alias in any letter case."""
    if given in BUILT_IN:
        return given
    for name, spec in benchmark_specs().items():
        if given and given.lower() in (name, spec.alias):
            return name
    raise UpsolveError(f"There is no benchmark called {given!r}.", f"Choose from {listed()}.")


def spec_of(name: str) -> BenchmarkSpec:
    return BUILT_IN.get(name) or benchmark_specs()[benchmark_name(name)]


def benchmark_type(name: str) -> "type[Benchmark[Any]]":
    target = spec_of(name).target
    return pkgutil.resolve_name(target) if isinstance(target, str) else target


def listed() -> str:
    specs = benchmark_specs().items()
    return ", ".join(f"{name} (or {spec.alias})" if spec.alias else name for name, spec in specs)


def benchmark_options() -> dict[str, Option]:
    """Return every benchmark's options by name. Their help says which benchmarks have them."""
    options: dict[str, Option] = {}
    users: dict[str, list[str]] = {}
    for name, spec in benchmark_specs().items():
        for option in spec.declarations:
            options.setdefault(option.name, option)
            users.setdefault(option.name, []).append(name)
    return {
        name: dataclasses.replace(option, help=f"For {', '.join(users[name])}: {option.help}")
        for name, option in options.items()
    }


def all_options() -> dict[str, Option]:
    """upsolve's own options, and the benchmarks'."""
    specs = benchmark_specs().items()
    unusual = [f"{spec.attempts} for {name}" for name, spec in specs if spec.attempts != 1]
    attempts = dataclasses.replace(
        OPTIONS["attempts"], default_text=", ".join([*unusual, "else 1"])
    )
    return OPTIONS | {"attempts": attempts} | benchmark_options()
