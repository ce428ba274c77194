"""Languages as settings, and where their compilers are on this machine."""

import functools
import glob
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec

from upsolve.data.errors import UpsolveError

Overrides: TypeAlias = dict[str, dict[str, Any]]  # by language, the keys that differ

_HOME_PATTERNS = ("bin", "lib*", "include", "conf", "release", "pyvenv.cfg", "*-linux-gnu")
_PLACEHOLDERS = {
    "home": ("compiler",),
    "build": ("compiler", "home"),
    "run": ("compiler", "home", "program", "memory_mb", "stack_mb"),
}
_DESCRIBE_PYTHON = (
    "import json, platform, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix,"
    " platform.python_implementation() + ' ' + platform.python_version()]))"
)


class Toolchain(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    title: str
    compiler: str  # or the interpreter
    source: str
    run: str
    build: str = ""
    flags: str = ""
    entry: str = ""  # a pattern that tells a whole program from a fragment
    home: str = ""  # a command that prints where the toolchain lives
    readable: tuple[str, ...] = ()
    out_of_memory: tuple[str, ...] = ()  # what a failed allocation writes to standard error
    runtime_mb: int = 0  # allowed on top of the limit, where `run` itself caps the heap
    self_test: str = ""  # a program that prints "ok"
    speedup: Literal["", "headers", "fork", "javac"] = ""


class Installed(msgspec.Struct, frozen=True):
    """A toolchain as found on this machine."""

    toolchain: Toolchain
    compiler: str
    home: str
    version: str
    readable: tuple[str, ...]
    cached: tuple[str, ...] = ()  # parts of the cache that its boxes may read
    options: tuple[str, ...] = ()  # put first in each of its commands

    @property
    def forks(self) -> bool:
        return self.toolchain.speedup == "fork" and self.version.startswith("CPython")

    def command(self, template: str, sources: Sequence[str] = (), **values: object) -> list[str]:
        lists = {"{flags}": shlex.split(self.toolchain.flags), "{sources}": list(sources)}
        values |= {"compiler": self.compiler, "home": self.home}
        words: list[str] = []
        for word in shlex.split(template):
            words += lists[word] if word in lists else [word.format_map(values)]
        program = words[0] if "/" in words[0] else shutil.which(words[0]) or words[0]
        return [program, *self.options, *words[1:]]


@functools.cache
def _built_in() -> Overrides:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def known_languages(overrides: Overrides) -> list[str]:
    return list(_built_in() | overrides)


def toolchain_for(language: str, overrides: Overrides) -> Toolchain:
    if language not in (known := known_languages(overrides)):
        raise UpsolveError(
            f"There is no language called {language!r}.",
            f"Choose from {', '.join(known)}, or describe it in a --toolchains file.",
        )
    keys = {"title": language} | _built_in().get(language, {}) | overrides.get(language, {})
    return msgspec.convert(keys, Toolchain)


def read_overrides(path: Path) -> Overrides:
    """Read a --toolchains file, and refuse now what would fail while an answer is judged."""
    from upsolve.data.readers.language_tables import read_language_tables  # no worker needs it

    tables = read_language_tables(path, Toolchain)
    for language in tables:
        try:
            toolchain = toolchain_for(language, tables)
        except msgspec.ValidationError as error:
            hint = "A new language needs `compiler`, `source` and `run`."
            raise UpsolveError(f"{path}, [{language}]: {error}.", hint) from error
        for key in ("compiler", "source", "run", "build", "home", "flags", "entry"):
            try:
                _validate(key, getattr(toolchain, key))
            except (TypeError, ValueError, IndexError, AttributeError, re.error) as error:
                raise UpsolveError(f"{path}, [{language}], `{key}`: {error}.") from error
    return tables


def _validate(key: str, value: str) -> None:
    if key in ("compiler", "source", "run") and not value.strip():
        raise ValueError("it is empty")
    if key == "source" and (value.startswith("/") or ".." in value.split("/")):
        raise ValueError("it must be a file name, such as main.c, and not a path")
    if "\N{NO-BREAK SPACE}" in value:
        raise ValueError("it has a no-break space, which does not separate words. Type a plain one")
    if key == "entry":
        re.compile(value)
    if key == "flags":
        shlex.split(value)
    if known := _PLACEHOLDERS.get(key):
        lists = () if key == "home" else ("{flags}", "{sources}")
        try:
            for word in shlex.split(value):
                if word not in lists:
                    word.format_map(dict.fromkeys(known, ""))
        except KeyError as error:
            raise ValueError(
                f"there is no placeholder {{{error.args[0]}}} here. It may use "
                + ", ".join(f"{{{name}}}" for name in known)
                + (", and {flags} or {sources} as a word by itself" if lists else "")
            ) from error


@functools.cache
def locate(toolchain: Toolchain) -> Installed:
    name = toolchain.compiler.replace("{python}", sys.executable)
    if (on_path := shutil.which(os.path.expanduser(name))) is None:
        raise UpsolveError(
            f"{name} was not found, and {toolchain.title} needs it.",
            "Install it, or give another --language; `upsolve doctor` shows what works here.",
        )
    compiler = os.path.abspath(on_path)
    if toolchain.speedup == "fork":
        try:
            compiler, *homes, version = json.loads(
                _output_of(compiler, "-I", "-c", _DESCRIBE_PYTHON)
            )
        except ValueError as error:
            raise UpsolveError(f"{compiler} is not a Python 3 interpreter.") from error
    else:
        homes = [str(Path(compiler).resolve().parent.parent)]
        if toolchain.home:  # the name on PATH is a version manager's shim
            homes = [
                _output_of(
                    *(word.format(compiler=compiler) for word in shlex.split(toolchain.home))
                )
            ]
            compiler = shutil.which(Path(compiler).name, path=f"{homes[0]}/bin") or compiler
        version = _output_of(compiler, "--version").partition("\n")[0]
    readable = [
        *(path for home in homes for part in _HOME_PATTERNS for path in _glob(home, part)),
        *_symlink_chain_paths(compiler),
        *map(os.path.expanduser, toolchain.readable),
    ]
    return Installed(toolchain, compiler, homes[0], version, tuple(readable))


def _glob(home: str, part: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(home), part))


def _symlink_chain_paths(program: str) -> Iterator[str]:
    """For each symlink on the way to a program: its `bin` folder, or else the link alone."""
    while True:
        folder = os.path.dirname(program)
        yield folder if os.path.basename(folder) == "bin" else program
        if not os.path.islink(program):
            return
        program = os.path.normpath(os.path.join(os.path.realpath(folder), os.readlink(program)))


def _output_of(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UpsolveError(f"{command[0]} could not be run: {error}.") from error
    return (done.stdout or done.stderr).decode(errors="replace").strip()
