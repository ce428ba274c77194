"""The options that a command was given, checked and sorted into the records that declare them."""

import copy
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.command_options import OPTIONS, CommandOptions, ToolchainOptions
from upsolve.data.config import (
    DataSource,
    ExecutionOptions,
    JudgeConfig,
    RunConfig,
    RunTarget,
    Variant,
)
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name
from upsolve.data.option import Lifetime, Option
from upsolve.data.readers.remote import is_remote
from upsolve.data.suggestions import did_you_mean
from upsolve.data.text import read_text
from upsolve.engine.config.prices import read_prices
from upsolve.judges.languages.toolchains import read_overrides, toolchain_for

S = TypeVar("S", bound=Struct)

# An option may also be called by its flag's name, such as `model` for `models`.
ALIASES = {option.flag_name: name for name, option in OPTIONS.items() if option.flag_name}

_RESERVED_FIELDS = ("model", "messages", "prompt", "stream", "n")
_SECRET = re.compile(r'"(api[_-]?key|authorization)":', re.IGNORECASE)


class Options:
    """Named as on the command line, with `_` for `-`. None means not given."""

    def __init__(self, given: Mapping[str, Any], benchmark_options: Mapping[str, Option]) -> None:
        self._benchmark_options = benchmark_options
        self._given = {
            ALIASES.get(name, name): os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in given.items()
            if value is not None and value != ()
        }
        known = {**OPTIONS, **benchmark_options}
        if unknown := sorted(self._given.keys() - known.keys()):
            raise UpsolveError(
                f"There is no option called {unknown[0]}.", did_you_mean(unknown[0], known)
            )
        self.prices = read_prices(self._given.pop("price", ()))
        for name, value in self._given.items():
            if known[name].repeats and not isinstance(value, list | tuple):
                self._given[name] = (value,)
        for name in filter(self.has, ("problems", "exclude", "difficulties", "plugins", "tags")):
            self._given[name] = tuple(map(str, self._given[name]))  # ids and ratings are numbers
        if self.has("base_url"):
            first, *others = dict.fromkeys(map(str, self._given["base_url"] or [""]))
            self._given |= {"base_url": first, "replicas": tuple(others)}
        if self.has("extra_body"):
            self._given["extra_body"] = _extra_body(self._given["extra_body"])
        if self.has("api_key"):  # so that no error about its type can quote it
            self._given["api_key"] = str(self._given["api_key"] or "")
        self.command = self._over(CommandOptions())
        self.workers = self._over(ExecutionOptions()).workers

    def has(self, name: str) -> bool:
        return name in self._given

    def check(self) -> None:
        """Raise now if a value is of the wrong kind."""
        for defaults in (RunConfig(benchmark=""), RunTarget(), DataSource(), ToolchainOptions()):
            self._over(defaults)
        self._over(JudgeConfig(), toolchains={})

    def with_defaults(self, defaults: dict[str, object]) -> "Options":
        if self.has("temperature"):  # the user's holds for every attempt
            defaults = {name: defaults[name] for name in defaults if name != "repair_temperature"}
        options = copy.copy(self)
        options._given = defaults | self._given
        return options

    def with_values(self, **values: object) -> "Options":
        options = copy.copy(self)
        options._given = self._given | values
        return options

    def foreign(self, own: Iterable[Option]) -> list[Option]:
        """The other benchmarks' options that were set to something."""
        names = {option.name for option in own}
        return [
            option
            for name, option in self._benchmark_options.items()
            if self.has(name) and name not in names and variant_of([option], self._given)
        ]

    def run_config(self, defaults: RunConfig, own: Iterable[Option] = ()) -> RunConfig:
        """`own` are the benchmark's options."""
        shaping = [option for option in own if option.lifetime is Lifetime.IDENTITY]
        config = self._over(defaults, variant=defaults.variant | variant_of(shaping, self._given))
        prompt = read_text(Path(config.prompt)) if self.has("prompt") else config.prompt
        if self.has("prompt") and not prompt.strip():
            raise UpsolveError(f"--prompt: {config.prompt} is empty.")
        return replace(config, prompt=prompt, language=language_name(config.language))

    def target(self, defaults: RunTarget) -> RunTarget:
        return self._over(defaults)

    def execution(self, defaults: ExecutionOptions) -> ExecutionOptions:
        return self._over(defaults)

    def data(self, defaults: DataSource) -> DataSource:
        data = self._over(defaults)
        location = data.location
        if location and not is_remote(location):
            location = str(Path(location).expanduser().absolute())
        revision = data.revision if location == defaults.location else ""
        return replace(data, location=location, revision=revision)

    def judge_config(
        self, defaults: JudgeConfig, language: str, cache: Cache, own: Iterable[Option] = ()
    ) -> JudgeConfig:
        testlib = defaults.testlib
        if self.has("testlib"):
            testlib = cache.put(read_text(Path(self._given["testlib"])).encode())
        judging = [option for option in own if option.lifetime is Lifetime.JUDGEMENT]
        return self._over(
            defaults,
            toolchains=self._toolchains(defaults.toolchains, language),
            testlib=testlib,
            variant=variant_of(judging, defaults.variant | self._given),
        )

    def _toolchains(
        self, toolchains: dict[str, dict[str, Any]], language: str
    ) -> dict[str, dict[str, Any]]:
        given = self._over(ToolchainOptions())
        if file := self._given.get("toolchains") or os.environ.get("UPSOLVE_TOOLCHAINS"):
            toolchains = read_overrides(Path(file))
        flags = toolchain_for(language, toolchains).flags if given.flags is None else given.flags
        try:
            words = shlex.split(flags)
        except ValueError as error:
            raise UpsolveError(f"--flags: {error}.") from error
        if given.std:
            others = [word for word in words if not word.startswith("-std=")]
            flags = shlex.join([f"-std={given.std}", *others])
        for name, key, value, is_given in (
            (language, "flags", flags, given.std or given.flags is not None),
            (language, "compiler", _program(given.compiler), given.compiler),
            ("python", "compiler", _program(given.python), given.python),
        ):
            if is_given:
                toolchains = toolchains | {name: toolchains.get(name, {}) | {key: value}}
        return toolchains

    def _over(self, defaults: S, **computed: Any) -> S:
        fields = {
            field.encode_name: self._given.get(field.encode_name, getattr(defaults, field.name))
            for field in msgspec.structs.fields(defaults)
        } | computed
        try:
            return msgspec.convert(fields, type(defaults), strict=False)
        except msgspec.ValidationError as error:
            cause, _, where = str(error).partition(" - at `$.")
            name = re.split(r"\W", where)[0]
            flag, cause = name.replace("_", "-"), cause.replace("`", "")
            cause = "Write a day as 2024-08-31" if name.endswith("_date") else cause
            raise UpsolveError(f"--{flag} cannot be {fields.get(name)!r}. {cause}.") from error


def variant_of(options: Iterable[Option], given: Mapping[str, Any]) -> Variant:
    """The values that `given` has for these benchmark options, less those at their default."""
    variant = {}
    for option in options:
        value, choices = given.get(option.name, option.default), get_args(option.type)
        value = value.lower() if isinstance(value, str) else value
        if option.parse:
            choices = (value := option.parse(str(value)),)
        elif not choices:
            value = {"true": True, "false": False}.get(str(value), value)
        if value == option.default:
            continue
        if value not in (choices or (True, False)):
            allowed = " or ".join(choices or ("true", "false"))
            raise UpsolveError(f"{option.flag} cannot be {value!r}.", f"It is {allowed}.")
        variant[option.name] = value
    return variant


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
    if reserved := [name for name in body if name in _RESERVED_FIELDS]:
        raise UpsolveError(f"--extra-body may not set {reserved[0]!r}: upsolve sets that itself.")
    if _SECRET.search(json.dumps(body)):
        raise UpsolveError(
            "--extra-body is stored with the run, so it may not hold a key.", "Give --api-key."
        )
    return body
