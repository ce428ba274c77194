"""Builds an answer and loads it into its sandbox, with the driver that its problem calls for."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from upsolve.data.problems import ReturnValue
from upsolve.judges.contest.included import build_with_included
from upsolve.judges.contest.inside import call_function, run_in_function, run_with_prelude
from upsolve.judges.languages.building import CompileFailure, Program, build
from upsolve.judges.languages.python import common_imports
from upsolve.judges.languages.toolchains import locate
from upsolve.judges.sandbox.box import Box
from upsolve.judges.worker_context import WorkerContext

if TYPE_CHECKING:
    from upsolve.judges.contest.job import ContestJob

_NEEDS_A_FUNCTION = re.compile("'return' outside function|no binding for nonlocal|nonlocal decl")
# What APPS imports beyond LiveCodeBench. NumPy is slow to load, so only code that uses it gets it.
_APPS_IMPORTS = {
    r"\bnp\.": "numpy as np",
    r"\btime\.": "time",
    r"\bfractions\.": "fractions",
}


def build_answer(
    context: WorkerContext, job: "ContestJob", others: Mapping[str, bytes] = {}
) -> Program | CompileFailure:
    """`others` are files that the answer may import or include."""
    if job.included:
        return build_with_included(context, job.toolchain, job.code.encode(), job.included)
    installed, source = locate(job.toolchain), job.toolchain.source
    program = build(context, installed, {**others, source: job.code.encode()}, cpu_s=job.build_s)
    if (
        job.apps_style
        and source.endswith(".py")
        and isinstance(program, CompileFailure)
        and _NEEDS_A_FUNCTION.search(program.message)
    ):
        script = f"{Path(run_in_function.__file__).read_text()}\nrun_in_function({job.code!r})\n"
        return build(context, installed, {source: script.encode()})
    return program


def load_answer(
    context: WorkerContext, job: "ContestJob", program: Program, role: str = "run"
) -> tuple[Box, list[str]]:
    """The sandbox that now holds the program, and the command that runs it there."""
    files, arguments, preload = program.files, [], common_imports(job.code)
    prelude = call_function.PRELUDE
    if job.apps_style:
        used = (module for use, module in _APPS_IMPORTS.items() if re.search(use, job.code))
        prelude += "".join(f"import {module}\n" for module in used)
    if isinstance(checker := job.checker, ReturnValue):
        driver = Path(call_function.__file__).read_bytes()
        files = {"solution.py": job.code.encode(), job.toolchain.source: driver}
        flags = [name for name in ("lenient", "integer_keys") if getattr(checker, name)]
        arguments, preload = [checker.function, prelude, *flags], call_function.MODULES
    elif job.prelude and (script := job.toolchain.source).endswith(".py"):
        starter = Path(run_with_prelude.__file__)
        files = {**files, starter.name: starter.read_bytes()}
        program = dataclasses.replace(program, run=program.run.replace(script, starter.name))
        arguments, preload = [script, prelude], call_function.MODULES
    box = context.box(role, program.installed, stack_mb=job.memory_mb, preload=preload)
    box.load(files)
    return box, [*program.command(box, job.memory_mb), *arguments]
