"""Reads a saved run: a TOML file of options, for any number of models and benchmarks."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from upsolve.data.errors import UpsolveError
from upsolve.data.option import Lifetime, Option
from upsolve.data.readers.remote import is_remote
from upsolve.data.readers.toml_files import read_toml
from upsolve.data.suggestions import did_you_mean
from upsolve.engine.config.options import ALIASES

Table: TypeAlias = dict[str, Any]

OUTPUT_KEYS = ("results", "headless", "json")  # these are for the command line, not the engine
MAX_RUNS = 2000

_FROM_ONE_RUN = (
    "Give the largest above [grid]: tables and plots read {} for every smaller k from one run."
)
_GRID_ADVICE = {
    "attempts": _FROM_ONE_RUN.format("refine@k"),
    "samples": _FROM_ONE_RUN.format("pass@k"),
    "base_url": "Give each model its own in a [[models]] table.",
}
_BENCHMARK_KEYS = "benchmark", "benchmarks"
_ALIASES = ALIASES | {"benchmark": "benchmarks"}


class SavedRun(NamedTuple):
    path: Path
    shared: Table
    benchmarks: list[tuple[str, Table]]
    models: list[tuple[str, Table]]
    grid: dict[str, list[Any]]  # by option
    text: str

    def where(self, key: str, value: object) -> str:
        """The file, and the line if one gives this value to the key."""
        pattern = rf"{_key_pattern(key)}.*{re.escape(str(value))}"
        return _place(self.path, self.text, pattern)


def read_saved_run(
    path: Path, options_for: Callable[[list[str]], Mapping[str, Option]]
) -> SavedRun:
    """`options_for` gets the benchmarks that the file names, since a plug-in adds options."""
    written, text = read_toml(path)
    reader = _Reader(path, text, options_for(list(_benchmarks_in(written))))
    grids = [reader.grid(written.pop(key)) for key in list(written) if key.lower() == "grid"]
    shared = reader.checked(written)
    grid = {name: values for table in grids for name, values in table.items()}
    reader.refuse_repeats(grid, [shared])
    benchmarks, models = (
        reader.entries(shared.pop(f"{kind}s", None) or grid.pop(f"{kind}s", []), kind)
        for kind in ("benchmark", "model")
    )
    reader.refuse_repeats(grid, [table for _, table in benchmarks + models])
    if not benchmarks:
        raise UpsolveError(f"{path} names no benchmark.", 'Add benchmark = "contest".')
    runs = len(benchmarks) * max(len(models), 1) * math.prod(map(len, grid.values()))
    if runs > MAX_RUNS:
        raise UpsolveError(
            f"{path} makes {runs:,} runs, and the most is {MAX_RUNS:,}.", "Split it."
        )
    return SavedRun(path, shared, benchmarks, models, grid, text)


def _benchmarks_in(written: Table, keys: tuple[str, ...] = _BENCHMARK_KEYS) -> Iterator[str]:
    for key, value in written.items():
        if key.lower() == "grid" and isinstance(value, dict):
            yield from _benchmarks_in(value)
        elif key.lower() in keys:
            for entry in value if isinstance(value, list) else [value]:
                if isinstance(entry, str):
                    yield entry
                elif isinstance(entry, dict):  # `name` counts only if nothing else names it
                    yield from list(_benchmarks_in(entry)) or _benchmarks_in(entry, ("name",))


def beside(path: Path, name: str) -> str:
    return str(path.expanduser().parent / Path(name).expanduser())


class _Reader:
    def __init__(self, path: Path, text: str, options: Mapping[str, Option]) -> None:
        self._path, self._text = path, text
        self._options = {
            name: options[name] for name in options if options[name].is_taken_by("run")
        }
        self._keys = {*self._options, *_ALIASES, "benchmarks", "api_key_env", *OUTPUT_KEYS}

    def entries(self, given: object, kind: str) -> list[tuple[str, Table]]:
        """Names, or tables that hold a name and options."""
        entries = []
        for entry in given if isinstance(given, list) else [given]:
            table = self.checked(entry) if isinstance(entry, dict) else {f"{kind}s": entry}
            name = table.pop(f"{kind}s", None) or table.pop("name", None)
            if not isinstance(name, str):
                raise UpsolveError(f'{self._path}: each of the {kind}s needs {kind} = "NAME".')
            entries.append((name, table))
        tables = [table for _, table in entries]
        if misplaced := [key for table in tables for key in table if self._is_shared(key, tables)]:
            raise UpsolveError(
                f"{self._where(misplaced[0])}: {misplaced[0]} is for the whole command.",
                "Move it to the top of the file, above the first table.",
            )
        return entries

    def grid(self, written: object) -> dict[str, list[Any]]:
        if not isinstance(written, dict):
            raise UpsolveError(f"{self._where('grid')}: grid must be one table, headed [grid].")
        grid: dict[str, list[Any]] = {}
        for key, values in written.items():
            where = self._where(key, in_grid=True)
            if not (isinstance(values, list) and 0 < len(values) <= MAX_RUNS):
                raise UpsolveError(f"{where}: in [grid], {key} must list 1 to {MAX_RUNS:,} values.")
            [name] = self.checked({key: values[0]})
            if name in grid:
                raise UpsolveError(f"{where}: {name} is given twice.")
            option = self._options.get(name)
            lifetime = option.lifetime if option else None
            if name not in ("models", "benchmarks", "data") and lifetime is not Lifetime.IDENTITY:
                advice = _GRID_ADVICE.get(name, "Give one value, above [grid].")
                if lifetime is Lifetime.JUDGEMENT:
                    advice += " `upsolve rejudge` tries another, and asks no model."
                raise UpsolveError(
                    f"{where}: {key} cannot be in [grid], as its values would all be one run.",
                    advice,
                )
            grid[name] = [self.checked({key: value})[name] for value in values]
            if repeated := [v for n, v in enumerate(grid[name]) if v in grid[name][:n]]:
                raise UpsolveError(f"{where}: {key} has {repeated[0]!r} twice.")
        return grid

    def refuse_repeats(self, grid: Table, tables: list[Table]) -> None:
        for name in grid:
            if any(name in table for table in tables):
                raise UpsolveError(
                    f"{self._where(name, in_grid=True)}: {name} is both in [grid] and outside it.",
                    "Keep one of them.",
                )

    def _is_shared(self, key: str, tables: list[Table]) -> bool:
        if key == "ray":  # release 0.1.0 took it from a table, which is right if all tables agree
            return any(table.get(key) != tables[0].get(key) for table in tables)
        if key in (*OUTPUT_KEYS, "models", "benchmarks"):
            return True
        return self._options[key].whole_command

    def checked(self, written: Table) -> Table:
        """The table under the options' own names, with its paths resolved."""
        table = {}
        for key, value in written.items():
            if (name := key.lower().replace("-", "_")) not in self._keys:
                raise UpsolveError(
                    f"{self._where(key)}: there is no option called {key}.",
                    did_you_mean(name, self._keys),
                )
            option = self._options.get(name)
            if name == "results" or (option and option.is_path):
                if not isinstance(value, str):
                    raise UpsolveError(f"{self._where(key)}: {key} must be a path in quotes.")
                value = value if is_remote(value) else beside(self._path, value)
            elif option and option.metavar == "PATH" and "/" in str(value):  # else found on $PATH
                value = beside(self._path, str(value))
            if name == "api_key_env":
                name, value = "api_key", os.environ.get(str(value))
                if not value:  # its name is not repeated, in case it is the key itself
                    raise UpsolveError(f"{self._where(key)}: that variable is not set.")
            if (name := _ALIASES.get(name, name)) in table:
                raise UpsolveError(f"{self._where(key)}: {name} is given twice.")
            table[name] = value
        return table

    def _where(self, key: str, *, in_grid: bool = False) -> str:
        start = max(self._text.lower().find("[grid]"), 0) if in_grid else 0
        return _place(self._path, self._text, _key_pattern(key), start)


def _key_pattern(key: str) -> str:
    name = "[-_]".join(map(re.escape, re.split("[-_]", key)))
    return rf"(?<![\w-]){name}[\"']?\s*[=\]]"


def _place(path: Path, text: str, pattern: str, start: int = 0) -> str:
    """The file, and the first line from `start` on that has the pattern outside a comment."""
    first_line = text.count("\n", 0, start) + 1
    for number, line in enumerate(text[start:].split("\n"), first_line):
        if not line.lstrip().startswith("#") and re.search(pattern, line, re.IGNORECASE):
            return f"{path}, line {number}"
    return str(path)
