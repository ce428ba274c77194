"""The benchmarks, by name."""

import pkgutil
from typing import TYPE_CHECKING, Any

from upsolve.data.errors import UpsolveError

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark

# Named, not imported, so that a command loads only the one that it uses.
BENCHMARKS = {
    "contest": "contest:Contest",
}


def benchmark_type(name: str) -> "type[Benchmark[Any]]":
    if name not in BENCHMARKS:
        raise UpsolveError(
            f"There is no benchmark called {name!r}.", f"Choose from {', '.join(BENCHMARKS)}."
        )
    kind: type[Benchmark[Any]] = pkgutil.resolve_name(f"{__name__}.{BENCHMARKS[name]}")
    return kind
