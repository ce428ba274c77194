"""The form for a new run: its fields, their checks, and the matching command line."""

import itertools
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from upsolve.data.command_options import OPTIONS
from upsolve.data.errors import UpsolveError
from upsolve.data.readers.hub import download_notice
from upsolve.data.readers.remote import is_at_hand, is_remote
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks.registry import all_options, benchmark_specs, spec_of
from upsolve.engine.config.flags import parse_flags
from upsolve.engine.config.options import Options
from upsolve.engine.config.prices import dollars
from upsolve.engine.models.providers import endpoint_for, takes_base_url
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.answers import start_judge
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import models_for, start_run
from upsolve.engine.runs.forecast import forecast, forecast_fields
from upsolve.engine.runs.options import read_options
from upsolve.engine.runs.selection import choice_flags, select

_OPTIONS = all_options()
_SECRET = _OPTIONS["api_key"].flag


class Field(NamedTuple):
    name: str  # the option's
    label: str
    hint: str
    choices: tuple[str, ...] = ()  # the first is the default


def _fields() -> Iterator[Field]:
    yield Field("benchmark", "Benchmark", "", tuple(benchmark_specs()))
    specs = benchmark_specs().values()
    for name, option in {option.name: option for spec in specs for option in spec.options}.items():
        choices = sorted(option.choices, key=lambda choice: choice != option.default)
        label = name.replace("_", " ").capitalize()
        yield Field(
            name, label, option.help, () if option.parse else (*(choices or ["no", "yes"]),)
        )
    boxes = ((option.form, name) for name, option in _OPTIONS.items() if option.form)
    for form, name in sorted(boxes):
        yield Field(name, form.label, form.placeholder)
    yield Field("more", "More options", "--agent --tag T --problems A,B --answers FILE …")


FIELDS = tuple(_fields())


def parse_options(command: str, typed: str) -> dict[str, Any]:
    """Parse typed flags as that command would, into keywords for `read_options`."""
    return _parse(command, _split(typed))


class Form:
    def __init__(self, values: Mapping[str, str], db: Path) -> None:
        self.benchmark, self._values, self._db = values["benchmark"], values, db

    def asks_for(self, field: Field) -> bool:
        if field.name in OPTIONS or field.name not in _OPTIONS:
            return True
        return any(option.name == field.name for option in spec_of(self.benchmark).options)

    def options(self) -> Options:
        arguments = self._arguments()
        return read_options(db=self._db, **_parse(_command(arguments), arguments))

    def command_line(self, *, with_db: bool) -> str:
        arguments = self._arguments()
        words = ["upsolve", _command(arguments), spec_of(self.benchmark).file or self.benchmark]
        for before, word in zip(["", *arguments], arguments, strict=False):
            if word.startswith(f"{_SECRET}="):
                word = f"{_SECRET}=KEY"
            words.append("KEY" if before == _SECRET else word)
        return shlex.join([*words, "--db", str(self._db)] if with_db else words)

    def lacks_model(self) -> bool:
        options = self.options()
        benchmark = RunBuilder(options, dry=True).request(self.benchmark).benchmark
        return not (
            options.command.models or options.command.answers or benchmark.defaults.baseline()
        )

    def has_cost(self) -> bool:
        return any(map(models.is_served, self.options().command.models))

    def is_downloaded(self) -> bool:
        builder = RunBuilder(self.options(), dry=True)
        request = builder.request(self.benchmark)
        return is_at_hand(
            request.source.location, builder.cache, request.benchmark.defaults.files()
        )

    def check(self) -> None:
        """Raise the first error that shows without reading the data or asking a server."""
        options = self.options()
        request = RunBuilder(options, dry=True).request(self.benchmark)
        benchmark, location = request.benchmark, request.source.location
        for path in (location, options.command.answers):
            if path and not is_remote(path) and not Path(path).expanduser().exists():
                raise UpsolveError(f"There is nothing at {path}.")
        names = () if options.command.answers else models_for(benchmark, options)
        served = [model for model in names if models.is_served(model)]
        for model in names:
            models.identify(model)
        for model in served:
            url = request.execution.base_url if takes_base_url(model, served) else ""
            endpoint_for(model, url, options.command.api_key)

    def download_notice(self) -> str:
        builder = RunBuilder(self.options(), dry=True)
        return download_notice(builder.request(self.benchmark).source.location, builder.cache)

    def first_prompt(self, *, folders: bool) -> str:
        """The first problem's prompt if the data is on this machine, reading no more than that."""
        options = self.options()
        request = RunBuilder(options, dry=True).request(self.benchmark)
        benchmark, location = request.benchmark, request.source.location
        path = Path(location)
        if not location or not (path.is_file() or (folders and path.is_dir())):
            return ""
        chosen = choice_flags(options.command)
        problems = benchmark.read(path)
        read = list(problems if chosen else itertools.islice(problems, 1))
        return benchmark.prompt(select(read, options.command, location, [])[0])

    def estimate(self) -> tuple[str, str]:
        """The first prompt and each run's cost. Reads all the data, from the Hub too."""
        runs, notices = forecast([(self.benchmark, self.options())], reads_database=False)
        total = forecast_fields(runs)
        cost = " to ".join(map(dollars, total["cost"] or ())) or "unknown without --price"
        lines = [f"At most {count(total['requests'], 'request')}. Cost: {cost}."]
        return runs[0].prompt, "\n".join(lines + notices)

    def start(self) -> Runner:
        options = self.options()
        return (start_judge if options.command.answers else start_run)(self.benchmark, options)

    def _arguments(self) -> list[str]:
        words = []
        for field in filter(self.asks_for, FIELDS[1:]):
            value = self._values.get(field.name, "")
            if not value.strip() or value in field.choices[:1]:
                continue
            if field.name == "more":
                words += _split(value)
            elif not (option := _OPTIONS[field.name]).metavar:
                words.append(option.flag)
            else:
                for word in _split(value, commas=True) if option.repeats else [value.strip()]:
                    words += [option.flag, word]
        return words


def _command(arguments: list[str]) -> str:
    answers = _OPTIONS["answers"].flag
    return "judge" if any(word.partition("=")[0] == answers for word in arguments) else "run"


def _split(typed: str, *, commas: bool = False) -> list[str]:
    words = shlex.shlex(typed, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.whitespace += "," * commas
    try:
        return list(words)
    except ValueError as error:
        raise UpsolveError(f"{error}.") from error


def _parse(command: str, arguments: list[str]) -> dict[str, Any]:
    given = parse_flags(command, arguments, _OPTIONS.values())
    if "db" in given:
        raise UpsolveError("The app works on one database.", "Open another with `upsolve --db`.")
    return given
