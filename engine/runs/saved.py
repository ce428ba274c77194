"""Saved runs: a TOML file of options, for any number of models and benchmarks."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.hub import on_hub
from upsolve.data.suggestions import did_you_mean
from upsolve.data.text import read_text
from upsolve.engine import models
from upsolve.engine.benchmarks import benchmark_name
from upsolve.engine.config.options import NAMES, PLURALS, Options
from upsolve.engine.models.providers import takes_base_url

_PLURALS = PLURALS | {"benchmark": "benchmarks"}
_PATHS = ("data", "db", "results", "prompt", "toolchains", "testlib")
_PROGRAMS = ("python", "compiler")
_OUTPUT = ("results", "headless", "json")
_WHOLE_COMMAND = ("db", "budget", "workers", "new", "no_judge", *_OUTPUT)
_KEYS = {*NAMES, *_PLURALS, "benchmarks", "api_key_env", *_OUTPUT} - {"answers"}

Table = dict[str, Any]


class SavedRun(NamedTuple):
    path: Path
    shared: Table
    benchmarks: list[tuple[str, Table]]
    models: list[tuple[str, Table]]

    def jobs(self, flags: Table) -> list[tuple[str, Options]]:
        """A flag beats a model's table, then a benchmark's, then the top of the file."""
        flags = {name: it for name, it in flags.items() if it is not None and it != ()}
        entrants = self.models
        if chosen := flags.pop("models", ()):
            entrants = [
                entrant
                for name in chosen
                for entrant in [it for it in self.models if it[0] == name] or [(name, {})]
            ]
        if not entrants:
            raise UpsolveError(f"{self.path} names no model.", 'Add model = "NAME", or --model.')
        shared = {name: it for name, it in self.shared.items() if name not in _OUTPUT}
        return [
            (benchmark, self._options(given | {"models": [model]}))
            for benchmark, table in self.benchmarks
            for model, given in _layered(shared | table, entrants, flags)
        ]

    def _options(self, given: Table) -> Options:
        try:
            options = Options(**given)
            options.check()
        except UpsolveError as error:
            raise UpsolveError(f"{self.path}: {error.message}", error.hint) from error
        return options


def read_saved_run(path: Path) -> SavedRun:
    text = read_text(path)
    try:
        shared = _tidy(tomllib.loads(text), path, text)
    except tomllib.TOMLDecodeError as error:
        raise UpsolveError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise UpsolveError(f"{path} is nested too deeply.") from None
    benchmarks, entrants = (
        _entries(shared.pop(f"{kind}s", []), kind, path, text) for kind in ("benchmark", "model")
    )
    if not benchmarks:
        raise UpsolveError(f"{path} names no benchmark.", 'Add benchmark = "contest".')
    benchmarks = [(benchmark_name(name), table) for name, table in benchmarks]
    entrants = [(_model_beside(path, name), table) for name, table in entrants]
    return SavedRun(path, shared, benchmarks, entrants)


def _layered(
    shared: Table, entrants: list[tuple[str, Table]], flags: Table
) -> list[tuple[str, Table]]:
    """A URL or a key that is given for all goes only to the models that it can be meant for."""
    layers = [(model, own, shared | own | flags) for model, own in entrants]
    served = [it for it in layers if models.is_served(it[0])]
    homeless = [model for model, own, _ in served if "base_url" not in own]
    for model, own, given in served:
        if "base_url" in own and len(served) > 1:
            given["base_url"] = own["base_url"]
        elif not takes_base_url(model, [model, *homeless]):
            given.pop("base_url", None)
    keyless = []
    for model, own, given in served:
        if "api_key" in own and len(served) > 1:
            given["api_key"] = own["api_key"]
        elif given.get("api_key"):
            keyless.append((model, str(given.get("base_url") or ""), given))
    owners = models.key_owners([(model, url) for model, url, _ in keyless])
    for model, url, given in keyless:
        if (model, url) not in owners:
            del given["api_key"]
    return [(model, given) for model, _, given in layers]


def _entries(given: object, kind: str, path: Path, text: str) -> list[tuple[str, Table]]:
    """Names, or tables that hold a name and options."""
    entries = []
    for entry in given if isinstance(given, list) else [given]:
        table = _tidy(entry, path, text) if isinstance(entry, dict) else {f"{kind}s": entry}
        name = table.pop(f"{kind}s", None) or table.pop("name", None)
        if not isinstance(name, str):
            raise UpsolveError(f'{path}: each of the {kind}s needs {kind} = "NAME".')
        for key in table.keys() & {*_WHOLE_COMMAND, "models", "benchmarks"}:
            raise UpsolveError(
                f"{_where(path, text, key)}: {key} is for the whole command.",
                "Move it to the top of the file, above the first table.",
            )
        entries.append((name, table))
    return entries


def _tidy(written: Table, path: Path, text: str) -> Table:
    table = {}
    for key, value in written.items():
        if (name := key.lower().replace("-", "_")) not in _KEYS:
            raise UpsolveError(
                f"{_where(path, text, key)}: there is no option called {key}.",
                did_you_mean(name, _KEYS),
            )
        if name in _PATHS and not isinstance(value, str):
            raise UpsolveError(f"{_where(path, text, key)}: {key} must be a path in quotes.")
        if (name in _PATHS and not on_hub(value)) or (name in _PROGRAMS and "/" in str(value)):
            value = _beside(path, str(value))
        if name == "problems" and isinstance(value, list):
            value = list(map(str, value))
        if name == "api_key_env":
            name, value = "api_key", os.environ.get(str(value))
            if not value:  # its name is not repeated, in case it is the key itself
                raise UpsolveError(f"{_where(path, text, key)}: that variable is not set.")
        if (name := _PLURALS.get(name, name)) in table:
            raise UpsolveError(f"{_where(path, text, key)}: {name} is given twice.")
        table[name] = value
    return table


def _beside(path: Path, name: str) -> str:
    return str(path.expanduser().parent / Path(name).expanduser())


def _model_beside(path: Path, model: str) -> str:
    for prefix in (models.REPLAY, models.LOCAL):
        rest = model.removeprefix(prefix)
        if rest != model and (prefix == models.REPLAY or rest.startswith(".")):
            return prefix + os.path.abspath(_beside(path, rest))
    return model


def _where(path: Path, text: str, key: str) -> str:
    found = re.search(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=\]]", text)
    line = text.count("\n", 0, found.start()) + 1 if found else 0
    return f"{path}, line {line}" if line else str(path)
