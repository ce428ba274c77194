"""A command's options, checked once and sorted into the records that they belong to."""

import copy
import json
import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name
from upsolve.data.readers.hub import on_hub
from upsolve.data.runs import Count, JudgeConfig, Plan, RunConfig
from upsolve.data.suggestions import did_you_mean
from upsolve.data.text import read_text
from upsolve.engine.benchmarks import KNOBS, turned_knobs, variant_of
from upsolve.engine.models.prices import EVERY_MODEL, Price, read_prices
from upsolve.engine.models.providers import canonical
from upsolve.judges.languages.toolchains import read_overrides, toolchain_for

S = TypeVar("S", bound=Struct)


class Command(Struct, frozen=True, kw_only=True):
    """The options that matter only while this command lasts."""

    db: str = ""
    models: tuple[str, ...] = ()
    answers: str = ""
    problems: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    limit: Count | None = None
    new: bool = False
    no_judge: bool = False
    workers: Annotated[int, Meta(ge=1, le=4096)] | None = None
    ray: str = ""
    shard: str | None = None
    python: str = ""
    compiler: str = ""
    flags: str | None = None
    std: str = ""
    protocol: Literal["", "paper"] = ""
    budget: str | int | float | None = None


_WORKED_OUT = {
    *("benchmark", "variant", "source", "imported", "model", "judging", "revision", "script"),
    *("replicas", "shards", "data_size", "filed"),
}
_FOR_COMPAT = {"files", "header"}  # only a replaced tool's command sets these
_FIELDS = (name for it in (Command, RunConfig, JudgeConfig, Plan) for name in it.__struct_fields__)
NAMES = {*_FIELDS, *KNOBS, "api_key"} - _WORKED_OUT - _FOR_COMPAT
PLURALS = {"model": "models", "category": "categories"}  # a flag that repeats, and its list
_LISTS = ("models", "problems", "categories", "stop", "base_url")
_OURS = ("model", "messages", "prompt", "stream", "n")
_SECRET = re.compile(r'"(api[_-]?key|authorization)":', re.IGNORECASE)


class Options:
    """Named as on the command line, with `_` for `-`. None means not given."""

    def __init__(self, **given: Any) -> None:
        self.api_key = str(given.pop("api_key", None) or "")
        self._given = {
            PLURALS.get(name, name): os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in given.items()
            if value is not None and value != ()
        }
        for name in self._given.keys() - NAMES - _FOR_COMPAT:
            raise UpsolveError(f"There is no option called {name}.", did_you_mean(name, NAMES))
        for name in self._given.keys() & _LISTS:
            if not isinstance(self._given[name], list | tuple):
                self._given[name] = (self._given[name],)
        if self.has("base_url"):
            first, *others = dict.fromkeys(map(str, self._given["base_url"] or [""]))
            self._given |= {"base_url": first, "replicas": tuple(others)}
        if self.has("extra_body"):
            self._given["extra_body"] = _extra_body(self._given["extra_body"])
        prices = read_prices(self._given.pop("price", ()))
        self.prices = {canonical(model): price for model, price in prices.items()}
        self.command = self._over(Command())

    def has(self, name: str) -> bool:
        return name in self._given

    def check(self) -> None:
        """Raise now if a value is of the wrong kind."""
        for defaults in (RunConfig(benchmark=""), JudgeConfig(), Plan()):
            self._over(defaults)

    def price_of(self, *names: str) -> Price | None:
        """For a model that goes by any of these names."""
        return next((self.prices[it] for it in (*names, EVERY_MODEL) if it in self.prices), None)

    def with_defaults(self, defaults: dict[str, object]) -> "Options":
        if self.has("temperature"):  # the user's holds for every attempt
            defaults = {name: it for name, it in defaults.items() if name != "repair_temperature"}
        options = copy.copy(self)
        options._given = defaults | self._given
        return options

    def settings(self, defaults: RunConfig) -> RunConfig:
        settings = self._over(defaults, variant=variant_of(defaults.benchmark, self._given))
        prompt = read_text(Path(settings.prompt)) if self.has("prompt") else settings.prompt
        if self.has("prompt") and not prompt.strip():
            raise UpsolveError(f"--prompt: {settings.prompt} is empty.")
        language = language_name(settings.language)
        return msgspec.structs.replace(settings, prompt=prompt, language=language)

    def plan(self, defaults: Plan, language: str, cache: Cache) -> Plan:
        plan = self._over(defaults)
        data = plan.data
        if data and not on_hub(data):
            data = str(Path(data).expanduser().absolute())
        revision = plan.revision if data == defaults.data else ""
        judging = self._judging(defaults.judging, language, cache)
        return msgspec.structs.replace(plan, data=data, revision=revision, judging=judging)

    def _judging(self, before: JudgeConfig, language: str, cache: Cache) -> JudgeConfig:
        command, toolchains, testlib = self.command, before.toolchains, before.testlib
        if file := self._given.get("toolchains") or os.environ.get("UPSOLVE_TOOLCHAINS"):
            toolchains = read_overrides(Path(file))
        if self.has("testlib"):
            testlib = cache.put(read_text(Path(self._given["testlib"])).encode())
        flags = command.flags
        if flags is None:
            flags = toolchain_for(language, toolchains).flags
        try:
            words = shlex.split(flags)
        except ValueError as error:
            raise UpsolveError(f"--flags: {error}.") from error
        if command.std:
            kept = [word for word in words if not word.startswith("-std=")]
            flags = shlex.join([f"-std={command.std}", *kept])
        for name, key, value, given in (
            (language, "flags", flags, command.std or command.flags is not None),
            (language, "compiler", _program(command.compiler), command.compiler),
            ("python", "compiler", _program(command.python), command.python),
        ):
            if given:
                toolchains = toolchains | {name: toolchains.get(name, {}) | {key: value}}
        turned = turned_knobs(before.variant | self._given)
        variant = {knob.name: value for knob, value in turned.items() if knob.judging}
        return self._over(before, toolchains=toolchains, testlib=testlib, variant=variant)

    def _over(self, defaults: S, **settled: Any) -> S:
        fields = msgspec.structs.asdict(defaults)
        fields |= {name: self._given[name] for name in fields.keys() & self._given} | settled
        try:
            return msgspec.convert(fields, type(defaults), strict=False)
        except msgspec.ValidationError as error:
            cause, _, where = str(error).partition(" - at `$.")
            name = re.split(r"\W", where)[0]
            flag, cause = name.replace("_", "-"), cause.replace("`", "")
            raise UpsolveError(f"--{flag} cannot be {fields.get(name)!r}. {cause}.") from error


def _program(name: str) -> str:
    """A path is made absolute, so that `resume` finds it from any folder."""
    return os.path.abspath(os.path.expanduser(name)) if "/" in name else name


def _extra_body(given: object) -> dict[str, Any]:
    try:
        text = given if isinstance(given, str) else json.dumps(given)
        body = msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, TypeError) as error:
        raise UpsolveError(
            f"--extra-body is not a JSON object: {error}.", 'It looks like {"top_k": 20}.'
        ) from error
    for name in body.keys() & _OURS:
        raise UpsolveError(f"--extra-body may not set {name!r}: upsolve sets that itself.")
    if _SECRET.search(json.dumps(body)):
        raise UpsolveError(
            "--extra-body is stored with the run, so it may not hold a key.", "Give --api-key."
        )
    return body
