"""Benchmarks of one's own. Only a file that the user names, or an installed package, is loaded."""

import functools
import inspect
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from upsolve.data.cache import fingerprint
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.problems import Problem
from upsolve.data.readers.remote import is_remote
from upsolve.data.text import UTF16_BOMS, decoded
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.spec import BenchmarkSpec

_MAX_FILE_BYTES = 16 << 20
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,63}")
# The methods whose errors are put down to the plug-in, each with a test of what it must return.
_METHODS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "extract": (lambda value: value is None or isinstance(value, str), "a string or None"),
    "job": (
        lambda value: isinstance(value, Result) or hasattr(value, "toolchain"),
        "a Result or a job",
    ),
    "adjust_result": (lambda value: isinstance(value, Result), "a Result"),
    "feedback": (lambda value: isinstance(value, str), "a string"),
}


class PluginError(UpsolveError, JudgeError):
    """A plug-in's error. It stops a command that is starting, and is the fault JE in a run."""


def benchmark_in(path: Path) -> type[Benchmark[Any]]:
    """Run a file, and return the one benchmark that it declares."""
    if not path.is_file():
        raise UpsolveError(f"There is no file {path}.")
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise UpsolveError(
            f"{path} is larger than {_MAX_FILE_BYTES >> 20} MiB.", "Keep its data in another file."
        )
    source = path.read_bytes()
    # Python reads a declared encoding and UTF-8's byte-order mark itself, but not UTF-16.
    return _run_file(path, decoded(source, path) if source.startswith(UTF16_BOMS) else source)


@functools.cache  # so that a file is run again only if it has changed
def _run_file(path: Path, source: bytes | str) -> type[Benchmark[Any]]:
    name = f"upsolve_plugin_{fingerprint(str(path))[:12]}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:  # so that it can import the files beside it
        sys.path.append(str(path.parent))
    with _errors_located_in(str(path)):
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    kinds = {
        kind
        for kind in vars(module).values()
        if inspect.isclass(kind) and issubclass(kind, Benchmark) and kind.__module__ == name
        if "name" in vars(kind)
    }
    if len(kinds) != 1:
        raise UpsolveError(
            f"{path} declares {len(kinds) or 'no'} benchmarks.",
            "It needs one subclass of upsolve.plugin.Benchmark that sets `name`.",
        )
    return kinds.pop()


def spec_for(kind: object) -> tuple[str, BenchmarkSpec]:
    """Check a plug-in's class, and return its name and spec."""
    if not (inspect.isclass(kind) and issubclass(kind, Benchmark)):
        raise UpsolveError("Its entry point does not name a subclass of upsolve.plugin.Benchmark.")
    where = _place_of(kind)
    if not _NAME.fullmatch(str(name := getattr(kind, "name", ""))):
        raise UpsolveError(f"{where}: `name` must be lower-case letters, digits, - and _.")
    if missing := sorted(kind.__abstractmethods__):
        raise UpsolveError(f"{where}: {kind.__name__} lacks {' and '.join(missing)}.")
    for method in kind.prompt, kind.prompt_values:
        if not method.__module__.startswith("upsolve."):
            raise UpsolveError(
                f"{_place_of(method)}: a plug-in cannot define {method.__name__}, since a change to"
                " it would go unnoticed, and old replies would be scored under the new prompt.",
                "Put the text into each problem's statement, or into default_prompt.",
            )
    return name, BenchmarkSpec(_guarded(kind), tuple(kind.options), attempts=kind.attempts)


def _guarded(kind: type[Benchmark[Any]]) -> type[Benchmark[Any]]:
    """A subclass whose errors name the plug-in's file and line."""
    file = inspect.getfile(kind)

    def guard(name: str, is_valid: Callable[[Any], bool], wanted: str) -> Callable[..., Any]:
        method = getattr(kind, name)

        @functools.wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Any:
            with _errors_located_in(file):
                value = method(*arguments, **keywords)
            if not is_valid(value):
                got = type(value).__name__
                raise PluginError(f"{_place_of(method)}: {name} must return {wanted}, not {got}.")
            if isinstance(value, Result) and not (
                isinstance(value.verdict, Verdict) and isinstance(value.message, str)
            ):
                raise PluginError(
                    f"{_place_of(method)}: a Result takes a Verdict, such as Verdict.AC, and then"
                    " a message as a string."
                )
            return value

        return call

    def read(self: Benchmark[Any], data: Path) -> Iterator[Problem]:
        with _errors_located_in(file):
            for problem in kind.read(self, data):
                if type(problem) is not kind.problem_type:
                    wanted = f"its problem_type, {kind.problem_type.__name__}"
                    raise PluginError(f"{_place_of(kind.read)}: read must yield {wanted}.")
                # Records check nothing when they are made, but do when they are loaded again.
                yield msgspec.msgpack.decode(
                    msgspec.msgpack.encode(problem), type=kind.problem_type
                )

    methods = {name: guard(name, *rule) for name, rule in _METHODS.items()}
    # A plug-in must not inherit the default data of the built-in benchmark that it extends.
    own = [vars(base) for base in kind.__mro__ if not base.__module__.startswith("upsolve.")]
    data = next((fields["default_data"] for fields in own if "default_data" in fields), "")
    data = data if not data or is_remote(data) else str(Path(file).parent / data)
    fields = {"read": read, "default_data": data, "__module__": kind.__module__}
    return type(kind.__name__, (kind,), methods | fields)


@contextmanager
def _errors_located_in(file: str) -> Iterator[None]:
    try:
        yield
    except (UpsolveError, JudgeError):  # these say what is wrong, such as a line of the data
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == file), None)
        cause = str(error)
        if isinstance(error, SyntaxError) and error.filename == file:
            line, cause = error.lineno, error.msg
        where = f"{file}, line {line}" if line else file
        raise PluginError(f"{where}: {type(error).__name__}: {cause}") from error


def _place_of(definition: Any) -> str:
    try:
        return f"{inspect.getfile(definition)}, line {inspect.getsourcelines(definition)[1]}"
    except OSError:
        return inspect.getfile(definition)
