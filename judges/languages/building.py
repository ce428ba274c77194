"""Turns source into a program that a box can run. Compilers run in the sandbox too."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from upsolve.judges.languages import headers
from upsolve.judges.languages.java import JavaCompiler, with_archive
from upsolve.judges.languages.toolchains import Installed
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.running import run_tool
from upsolve.judges.workshop import Workshop


@dataclass(frozen=True, slots=True)
class Program:
    installed: Installed
    files: Mapping[str, bytes]
    run: str

    def command(self, box: Box, memory_mb: int) -> list[str]:
        stack_mb = min(memory_mb, 256)  # for runtimes that take a size: they reserve it per thread
        values = {"program": box.program, "memory_mb": memory_mb, "stack_mb": stack_mb}
        return self.installed.command(self.run, **values)  # type: ignore[arg-type]


@dataclass(frozen=True, slots=True)
class Rejected:
    message: str


def build(
    workshop: Workshop,
    installed: Installed,
    files: Mapping[str, bytes],
    sources: Sequence[str] = (),
) -> Program | Rejected:
    toolchain = installed.toolchain
    made: Mapping[str, bytes] | str = files
    with workshop.cores():
        if toolchain.build:
            made = _compile(workshop, installed, files, sources or [toolchain.source])
        elif toolchain.speedup == "javac":
            installed = with_archive(workshop, installed)
            made = JavaCompiler.compile(workshop, installed, files)
    return Rejected(made) if isinstance(made, str) else Program(installed, made, toolchain.run)


def _compile(
    workshop: Workshop, installed: Installed, files: Mapping[str, bytes], sources: Sequence[str]
) -> Mapping[str, bytes] | str:
    toolchain = installed.toolchain
    command = installed.command(toolchain.build, [_not_an_option(name) for name in sources])
    commands = [command]
    if toolchain.speedup == "headers":
        box = workshop.box(
            "build", replace(installed, cached=(str(headers.folder(workshop.cache)),))
        )
        shortcuts = _shortcuts(installed)
        if len(files) == 1:
            shortcuts += headers.options(workshop.cache, box, installed, files[sources[0]])
        # Only the plain command may reject a program, or word the message.
        commands.insert(0, [command[0], *shortcuts, *command[1:]])
    else:
        box = workshop.box("build", installed)
    for command in commands:
        box.load({})
        box.put(files)
        if (message := run_tool(box, command)) is None:
            return {**files, **box.files()}
    assert message is not None
    return message


def _shortcuts(installed: Installed) -> list[str]:
    """Options that change how long a compile takes, and not what the program does."""
    options = ["-s", "-Wl,--build-id=none"]
    if "clang" not in installed.version:  # collecting garbage would copy the precompiled header
        options += ["--param=ggc-min-heapsize=400000", "-fno-use-linker-plugin"]
    if os.uname().machine == "x86_64" and shutil.which("ld.gold", path="/usr/bin"):
        options.append("-fuse-ld=gold")
    return options


def _not_an_option(name: str) -> str:
    return f"./{name}" if name.startswith(("-", "@")) else name
