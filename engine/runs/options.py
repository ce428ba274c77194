"""Options, with those of the installed benchmarks among them."""

from typing import Any

from upsolve.engine.benchmarks.registry import benchmark_options, load_plugin
from upsolve.engine.config.options import Options


def read_options(**given: Any) -> Options:
    """Plug-ins are loaded first, since they bring options of their own."""
    files = {name: given.get(name) for name in ("plugin", "plugins")}
    for file in Options(files, {}).command.plugins:
        load_plugin(file)
    return Options(given, benchmark_options())
