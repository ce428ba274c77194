"""Builds an answer together with the jury's own code: an IOI grader, or Kattis's include/."""

import dataclasses
import re
from pathlib import PurePosixPath

from msgspec.structs import replace

from upsolve.data.languages import language_of
from upsolve.data.problems import IncludedCode
from upsolve.judges.contest.validators import CheckerError
from upsolve.judges.languages.building import CompileFailure, Program, build
from upsolve.judges.languages.toolchains import Toolchain, locate
from upsolve.judges.worker_context import WorkerContext

_ERROR = re.compile(r"^(?:\S+:\d+: )?error\b.*", re.MULTILINE)  # as javac and rustc word one
# The errors that even a correct grader gives when it is compiled with an empty answer.
_MISSING_ANSWER_ERROR = re.compile(
    "cannot find|does not exist|does not override|unresolved|failed to resolve|not found"
    "|annotations needed|aborting"
)


def build_with_included(
    context: WorkerContext, toolchain: Toolchain, code: bytes, included: IncludedCode
) -> Program | CompileFailure:
    """Raises CheckerError if it is the jury's code that does not compile."""
    files = {name: context.cache.read(digest) for name, digest in included.files.items()}
    answer = included.answer or toolchain.source
    if answer in files:
        answer = f"solution{PurePosixPath(answer).suffix}"
    if "{sources}" in toolchain.build:
        program = _build_linked(context, toolchain, files, answer, code)
    elif toolchain.source.endswith(".py"):
        return _build_python(context, toolchain, files, included.main, answer, code)
    else:
        program = _build_from_entry(context, toolchain, files, included.main, answer, code)
    if isinstance(program, CompileFailure):
        return program
    # A grader's source may hold the secret with which it signs its output.
    sources = {name for name in files if language_of(name) or name.endswith((".h", ".hpp"))}
    built = files | dict(program.files)
    return dataclasses.replace(
        program, files={name: built[name] for name in built.keys() - sources}
    )


def _build_linked(
    context: WorkerContext, toolchain: Toolchain, files: dict[str, bytes], answer: str, code: bytes
) -> Program | CompileFailure:
    toolchain, language = replace(toolchain, flags=f"{toolchain.flags} -I."), language_of(answer)
    jury_includes = _included_names(b"\n".join(files.values()))
    compiled_inside = jury_includes | _included_names(code)
    own = [name for name in files if language_of(name) == language and name not in compiled_inside]
    sources = own if answer in jury_includes else [*own, answer]
    program = build(context, locate(toolchain), files | {answer: code}, sources)
    if isinstance(program, CompileFailure) and own and answer not in jury_includes:
        checking = replace(toolchain, flags=f"{toolchain.flags} -fsyntax-only")
        _require_grader_built(build(context, locate(checking), files, own))
    return program


def _build_python(
    context: WorkerContext,
    toolchain: Toolchain,
    files: dict[str, bytes],
    main: str,
    answer: str,
    code: bytes,
) -> Program | CompileFailure:
    installed = locate(toolchain)
    alone = build(context, installed, {toolchain.source: code})
    if isinstance(alone, CompileFailure):
        return alone
    if not main:
        return dataclasses.replace(alone, files=files | dict(alone.files))
    return _require_grader_built(
        build(context, installed, files | {answer: code, toolchain.source: files[main]})
    )


def _build_from_entry(
    context: WorkerContext,
    toolchain: Toolchain,
    files: dict[str, bytes],
    main: str,
    answer: str,
    code: bytes,
) -> Program | CompileFailure:
    """For a compiler that is given the entry file alone, and finds the others itself."""
    if not main:
        return build(context, locate(toolchain), files | {toolchain.source: code})
    others = {name: content for name, content in files.items() if name != main}
    sources = others | {answer: code, toolchain.source: files[main]}
    program = build(context, locate(toolchain), sources)
    if isinstance(program, CompileFailure):
        alone = build(context, locate(toolchain), sources | {answer: b""})
        if isinstance(alone, CompileFailure) and _grader_errors(alone) & _grader_errors(program):
            _require_grader_built(alone)
        return program
    entry_class = PurePosixPath(main).stem
    if f"{entry_class}.class" in program.files:
        # Java would otherwise start an answer that has a main method of its own.
        entry = {"main-class": entry_class.encode()}
        return dataclasses.replace(program, files=dict(program.files) | entry)
    return program


def _grader_errors(failure: CompileFailure) -> set[str]:
    errors = _ERROR.findall(failure.message)
    return {error for error in errors if not _MISSING_ANSWER_ERROR.search(error)}


def _included_names(source: bytes) -> set[str]:
    names = re.findall(rb'^[ \t]*#[ \t]*include[ \t]*"([^"]+)"', source, re.MULTILINE)
    return {name.decode(errors="replace") for name in names}


def _require_grader_built(program: Program | CompileFailure) -> Program:
    if isinstance(program, CompileFailure):
        raise CheckerError(f"The grader does not compile.\n{program.message}")
    return program
