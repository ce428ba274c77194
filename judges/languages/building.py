"""Turns source into a program that a box can run. Compilers run in the sandbox too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from upsolve.judges.languages import cpp
from upsolve.judges.languages.java import JavaCompiler, with_archive
from upsolve.judges.languages.prelinking import runtime_objects
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.monitor import BUILD_S, run_tool
from upsolve.judges.worker_context import WorkerContext


@dataclass(frozen=True, slots=True)
class Program:
    installed: Installed
    files: Mapping[str, bytes]
    run: str

    def command(self, box: Box, memory_mb: int) -> list[str]:
        stack_mb = min(memory_mb, 256)  # for runtimes that take a size: they reserve it per thread
        return self.installed.command(
            self.run, program=box.program, memory_mb=memory_mb, stack_mb=stack_mb
        )


@dataclass(frozen=True, slots=True)
class CompileFailure:
    message: str


def build(
    context: WorkerContext,
    installed: Installed,
    files: Mapping[str, bytes],
    sources: Sequence[str] = (),
    cpu_s: float = BUILD_S,
) -> Program | CompileFailure:
    toolchain = installed.toolchain
    result: Mapping[str, bytes] | str = files
    with context.cores.turn():
        if toolchain.build:
            result = _compile(context, installed, files, sources or [toolchain.source], cpu_s)
        elif toolchain.speedup == "javac":
            installed = with_archive(context, installed)
            result = JavaCompiler.compile(context, installed, files)
    return (
        CompileFailure(result)
        if isinstance(result, str)
        else Program(installed, result, toolchain.run)
    )


def _compile(
    context: WorkerContext,
    installed: Installed,
    files: Mapping[str, bytes],
    sources: Sequence[str],
    cpu_s: float,
) -> Mapping[str, bytes] | str:
    command = installed.command(installed.toolchain.build, list(map(_not_an_option, sources)))
    commands = [command]
    if installed.toolchain.speedup == "headers":
        box = context.box("build", cpp.with_headers(context.cache, installed))
        quick, objects = cpp.quick_options(installed), []
        if len(files) == 1:
            quick += cpp.header_options(context.cache, box, installed, files[sources[0]])
            objects = runtime_objects(context.cache, box, installed, files[sources[0]])
        # Only the plain command may reject a program, or word the message.
        commands.insert(0, [command[0], *quick, *command[1:], *objects])
    else:
        box = context.box("build", installed)
    for command in commands:
        box.load({})
        box.put(files)
        if (message := run_tool(box, command, cpu_s)) is None:
            return {**files, **box.files()}
    assert message is not None
    return message


def _not_an_option(name: str) -> str:
    return f"./{name}" if name.startswith(("-", "@")) else name
