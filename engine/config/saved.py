"""Reads a saved run: a TOML file of options, for any number of models and benchmarks."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from upsolve.data.errors import UpsolveError
from upsolve.data.option import Option
from upsolve.data.readers.remote import is_remote
from upsolve.data.suggestions import did_you_mean
from upsolve.data.text import read_text
from upsolve.engine.config.options import ALIASES

Table: TypeAlias = dict[str, Any]

OUTPUT_KEYS = ("results", "headless", "json")  # these are for the command line, not the engine

_ALIASES = ALIASES | {"benchmark": "benchmarks"}


class SavedRun(NamedTuple):
    path: Path
    shared: Table
    benchmarks: list[tuple[str, Table]]
    models: list[tuple[str, Table]]


def read_saved_run(path: Path, options: Mapping[str, Option]) -> SavedRun:
    reader = _Reader(path, options)
    try:
        shared = reader.checked(tomllib.loads(reader.text))
    except tomllib.TOMLDecodeError as error:
        raise UpsolveError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise UpsolveError(f"{path} is nested too deeply.") from None
    benchmarks = reader.entries(shared.pop("benchmarks", []), "benchmark")
    models = reader.entries(shared.pop("models", []), "model")
    if not benchmarks:
        raise UpsolveError(f"{path} names no benchmark.", 'Add benchmark = "contest".')
    return SavedRun(path, shared, benchmarks, models)


def beside(path: Path, name: str) -> str:
    return str(path.expanduser().parent / Path(name).expanduser())


class _Reader:
    def __init__(self, path: Path, options: Mapping[str, Option]) -> None:
        self._path, self.text = path, read_text(path)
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

    def _where(self, key: str) -> str:
        found = re.search(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=\]]", self.text)
        line = self.text.count("\n", 0, found.start()) + 1 if found else 0
        return f"{self._path}, line {line}" if line else str(self._path)
