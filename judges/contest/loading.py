"""Builds an answer and loads it into its sandbox, with the driver that its problem calls for."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from upsolve.data.problems import ReturnValue
from upsolve.judges.contest.included import build_with_included
from upsolve.judges.languages.building import CompileFailure, Program, build
from upsolve.judges.languages.python import common_imports
from upsolve.judges.languages.toolchains import locate
from upsolve.judges.sandbox.box import Box
from upsolve.judges.sandbox.servers import package_files
from upsolve.judges.worker_context import WorkerContext

if TYPE_CHECKING:
    from upsolve.judges.contest.job import ContestJob

_INSIDE = Path(__file__).with_name("inside")
_PACKAGE = "upsolve_answer"
_DRIVER = f"{_PACKAGE}.with_prelude"
# Starts the driver where the server cannot call it directly.
_STARTER = "upsolve_start.py"
_STARTER_CODE = f"import sys\nfrom {_DRIVER} import main\nmain(*sys.argv[1:])\n".encode()
_NEEDS_A_FUNCTION = re.compile("'return' outside function|no binding for nonlocal|nonlocal decl")
_APPS_RECURSION_LIMIT = "600000"  # as in verl's grader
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
        script = f"{(_INSIDE / 'run_in_function.py').read_text()}\nrun_in_function({job.code!r})\n"
        return build(context, installed, {source: script.encode()})
    return program


def load_answer(
    context: WorkerContext, job: "ContestJob", program: Program, role: str = "run"
) -> tuple[Box, list[str]]:
    """The sandbox that now holds the program, and the command that runs it there."""
    checker, script = job.checker, job.toolchain.source
    if not (isinstance(checker, ReturnValue) or (job.prelude and script.endswith(".py"))):
        preload = common_imports(job.code)
        box = context.box(role, program.installed, stack_mb=job.memory_mb, preload=preload)
        box.load(program.files)
        return box, program.command(box, job.memory_mb)
    files, source, function = dict(program.files), script, []
    if isinstance(checker, ReturnValue):
        files[source := "solution.py"] = job.code.encode()
        flags = [name for name in ("lenient", "integer_keys") if getattr(checker, name)]
        function = [checker.function, *flags]
    driver = {**package_files(_PACKAGE, _INSIDE), _STARTER: _STARTER_CODE}
    box = context.box(
        role, program.installed, stack_mb=job.memory_mb, preload=[_DRIVER], files=driver
    )
    starter = dataclasses.replace(program, run=program.run.replace(script, _STARTER))
    command = starter.command(box, job.memory_mb)
    if program.installed.forks and command == [command[0], f"{box.program}/{_STARTER}"]:
        command[1:] = "--call", _DRIVER
    else:
        files |= driver
    box.load(files)
    used = [
        name for use, name in _APPS_IMPORTS.items() if job.apps_style and re.search(use, job.code)
    ]
    imports = "".join(f"import {name}\n" for name in used)
    paths = f"{box.program}/{script}.compiled", f"{box.program}/{source}"
    depth = _APPS_RECURSION_LIMIT if job.apps_style else ""
    return box, [*command, *paths, imports, depth, *function]
