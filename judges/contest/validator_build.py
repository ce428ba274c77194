"""Builds a data set's own checking program from its files."""

import re
from collections.abc import Mapping

import msgspec

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.languages import language_of
from upsolve.data.problems import Digest
from upsolve.judges.languages.building import CompileFailure, Program, build
from upsolve.judges.languages.toolchains import Toolchain, locate
from upsolve.judges.sandbox.monitor import run_tool
from upsolve.judges.worker_context import WorkerContext


def language_needed(files: Mapping[str, Digest]) -> str:
    """The language that builds this checker. Python files beside another language are helpers."""
    languages = {language_of(name) or "python" for name in files} - {"python"}
    return "cpp" if "cpp" in languages else min(languages, default="python")


def build_validator(
    context: WorkerContext, files: Mapping[str, Digest], toolchain: Toolchain
) -> Program | CompileFailure:
    """Build a checker once for all workers and all runs."""
    installed = locate(toolchain)
    path = context.cache.root / "checkers" / fingerprint([files, toolchain, installed.version])
    if not (packed := read_entry(path)):
        content = {name: context.cache.read(digest) for name, digest in files.items()}
        program = _build(context, content, toolchain)
        if isinstance(program, CompileFailure):
            return program
        write_entry(path, packed := msgspec.msgpack.encode([program.files, program.run]))
    built, run = msgspec.msgpack.decode(packed, type=tuple[dict[str, bytes], str])
    return Program(installed, built, run)


def _build(
    context: WorkerContext, files: dict[str, bytes], toolchain: Toolchain
) -> Program | CompileFailure:
    installed = locate(toolchain)
    if "build" in files or "run" in files:
        box = context.box("build", installed)
        box.load({})
        box.put(files)
        if (
            "build" in files
            and (message := run_tool(box, ["/bin/sh", "-c", "./build"])) is not None
        ):
            return CompileFailure(message)
        return Program(installed, files | box.files(), '/bin/sh -c \'"$0" "$@"\' {program}/run')
    language = language_of(toolchain.source)
    sources = sorted(name for name in files if language_of(name) == language)
    if not sources:
        return CompileFailure(f"None of its files is a program: {', '.join(files)}.")
    if "{sources}" in toolchain.build:
        including = msgspec.structs.replace(toolchain, flags=f"{toolchain.flags} -I.")
        return build(context, locate(including), files, sources)
    entry = _entry({name: files[name].decode(errors="replace") for name in sources})
    others = {name: content for name, content in files.items() if name != entry}
    return build(context, installed, others | {toolchain.source: files[entry]})


def _entry(sources: Mapping[str, str]) -> str:
    """The file to start: one that no other imports, and that looks most like a program."""
    imports = re.findall(r"^[ \t]*(?:import|from) .*", "\n".join(sources.values()), re.MULTILINE)
    imported = set(re.findall(r"\w+", " ".join(line.partition(" import ")[0] for line in imports)))

    def rank(name: str) -> tuple[bool, ...]:
        starts = "__main__" in sources[name] or "void main" in sources[name]
        return name.rpartition(".")[0] not in imported, "main" in name.lower(), starts

    return max(sources, key=rank)
