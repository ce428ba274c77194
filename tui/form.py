"""A run as a person fills it in: its fields, what is wrong with them, and its command line."""

import itertools
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.hub import on_hub
from upsolve.data.runs import JudgeConfig, Plan, RunConfig
from upsolve.data.text import count
from upsolve.engine import models
from upsolve.engine.benchmarks import BENCHMARKS, KNOBS
from upsolve.engine.config.options import PLURALS, Command, Options
from upsolve.engine.models.prices import dollars
from upsolve.engine.models.providers import endpoint_for, takes_base_url
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.answers import start_judge
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.create import models_for, start_run
from upsolve.engine.runs.forecast import forecast
from upsolve.engine.runs.selection import select

_REPEATED = PLURALS | {name: name for name in ("problems", "base_url", "stop", "price")}
_SWITCHES = {
    field.name
    for record in (Command, RunConfig, JudgeConfig, Plan)
    for field in msgspec.structs.fields(record)
    if field.type is bool
} | {name for name, knob in KNOBS.items() if not knob.choices}
_OFF = {knob.off: name for name, knob in KNOBS.items() if knob.off} | {
    "no-stream": "stream",
    "no-all-tests": "all_tests",
    "keep-time-limits": "ignore_time_limits",
}
_SECRET = "--api-key"


class Field(NamedTuple):
    name: str  # the option's, without dashes
    label: str
    hint: str
    choices: tuple[str, ...] = ()  # the first is the default


def _knob_fields() -> Iterator[Field]:
    for name, knob in KNOBS.items():
        choices = sorted(knob.choices, key=lambda it: it != knob.default) or ["no", "yes"]
        yield Field(name, name.replace("_", " ").capitalize(), knob.help, tuple(choices))


FIELDS = (
    Field("benchmark", "Benchmark", "", tuple(BENCHMARKS)),
    *_knob_fields(),
    Field("data", "Data", "a file, a folder or hf:OWNER/NAME; else the published set"),
    Field("model", "Models", "NAME, PROVIDER:NAME or replay:FILE, with spaces between"),
    Field("base_url", "Server", "an OpenAI-compatible URL: http://localhost:8000/v1"),
    Field("api_key", "Key", "else the provider's own variable; never stored"),
    Field("language", "Language", "cpp, python, java, c or rust"),
    Field("samples", "Samples", "independent conversations for each problem"),
    Field("attempts", "Attempts", "replies in each, the first included"),
    Field("limit", "Limit", "only the first N problems"),
    Field("more", "More options", "--temperature 0.2 --problems A,B --answers FILE …"),
)


def parse_options(typed: str) -> dict[str, Any]:
    """Flags as on the command line, as keywords for `Options`."""
    return _keywords(_split(typed))


class Form:
    def __init__(self, values: Mapping[str, str], db: Path) -> None:
        self.benchmark, self._values, self._db = values["benchmark"], values, db

    def asks_for(self, field: Field) -> bool:
        return field.name not in KNOBS or KNOBS[field.name] in BENCHMARKS[self.benchmark].knobs

    def options(self) -> Options:
        return Options(**{"db": self._db} | _keywords(self._arguments()))

    def command_line(self, *, with_db: bool) -> str:
        arguments = self._arguments()
        verb = "judge" if "answers" in _keywords(arguments) else "run"
        words = ["upsolve", verb, self.benchmark]
        for before, word in zip(["", *arguments], arguments, strict=False):
            if word.startswith(f"{_SECRET}="):
                word = f"{_SECRET}=KEY"
            words.append("KEY" if before == _SECRET else word)
        return shlex.join(words + ["--db", str(self._db)] * with_db)

    def check(self) -> None:
        """Raise the first fault that shows without reading the data or asking a server."""
        options = self.options()
        benchmark, plan = RunBuilder(options, dry=True).benchmark(self.benchmark, options)
        for path in (plan.data, options.command.answers):
            if path and not on_hub(path) and not Path(path).expanduser().exists():
                raise UpsolveError(f"There is nothing at {path}.")
        names = () if options.command.answers else models_for(benchmark, options)
        served = [it for it in names if models.is_served(it)]
        for model in names:
            models.identify(model)
        for model in served:
            url = plan.base_url if takes_base_url(model, served) else ""
            endpoint_for(model, url, options.api_key)

    def first_prompt(self, *, folders: bool) -> str:
        """Empty unless the data is on this machine. It reads no further than it has to."""
        options = self.options()
        benchmark, plan = RunBuilder(options, dry=True).benchmark(self.benchmark, options)
        path = Path(plan.data)
        if not plan.data or not (path.is_file() or (folders and path.is_dir())):
            return ""
        chosen = options.command.problems or options.command.categories
        problems = benchmark.read(path)
        read = list(problems if chosen else itertools.islice(problems, 1))
        return benchmark.prompt(select(read, options.command, plan.data)[0])

    def estimate(self) -> tuple[str, str]:
        """The first prompt, and a line for each run. It reads all the data, from the Hub too."""
        runs, notices = forecast([(self.benchmark, self.options())])
        lines = [
            f"{run.label}: at most {count(run.requests, 'request')}, "
            + (" to ".join(map(dollars, run.cost)) if run.cost else "cost unknown without --price")
            for run in runs
        ]
        return runs[0].prompt, "\n".join(lines + notices)

    def start(self) -> Runner:
        options = self.options()
        return (start_judge if options.command.answers else start_run)(self.benchmark, options)

    def _arguments(self) -> list[str]:
        words = []
        for field in filter(self.asks_for, FIELDS[1:]):
            flag, value = f"--{field.name.replace('_', '-')}", self._values.get(field.name, "")
            if not value.strip() or value in field.choices[:1]:
                continue
            if field.name == "more":
                words += _split(value)
            elif field.name in _SWITCHES:
                words.append(flag)
            else:
                each = _split(value) if field.name in _REPEATED else [value.strip()]
                words += [word for it in each for word in (flag, it)]
        return words


def _split(typed: str) -> list[str]:
    try:
        return shlex.split(typed)
    except ValueError as error:
        raise UpsolveError(f"{error}.") from error


def _keywords(arguments: list[str]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        name = flag.removeprefix("--").replace("-", "_")
        if not flag.startswith("--"):
            raise UpsolveError(f"{word!r} is not an option.", "Options start with --.")
        if name in _SWITCHES:
            given[name] = value if equals else True
        elif switch := _OFF.get(name.replace("_", "-")):
            given[switch] = False
        elif not (value := value if equals else next(words, "")):
            raise UpsolveError(f"{flag} needs a value.")
        elif name in _REPEATED:
            value = value.replace("\\n", "\n") if name == "stop" else value
            given.setdefault(_REPEATED[name], []).append(value)
        else:
            given[name] = value
    if "db" in given:
        raise UpsolveError("The app works on one database.", "Open another with `upsolve --db`.")
    return given
