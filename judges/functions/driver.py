"""Runs the driver in a sandbox, and collects its reports."""

import contextlib
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from upsolve.judges.cores import RERUN_FACTOR
from upsolve.judges.languages.toolchains import Toolchain, locate
from upsolve.judges.sandbox.monitor import Limits, RunningProgram, Usage
from upsolve.judges.sandbox.servers import package_files
from upsolve.judges.sandbox.streams import Stream, content
from upsolve.judges.worker_context import WorkerContext

_INSIDE = Path(__file__).with_name("inside")
_PACKAGE = "upsolve_driver"
MEMORY_MB = 4096
_STACK_MB = 64


class Report(msgspec.Struct, frozen=True):
    secret: str
    kind: str  # a verdict, or start, skip, value or end
    test: str = ""
    full: str = ""
    safe: str = ""  # what may be fed back without giving a test away


class DriverRun(NamedTuple):
    usage: Usage
    reports: list[Report]
    output: str

    @property
    def ended(self) -> bool:
        return bool(self.reports) and self.reports[-1].kind == "end"


_REPORT = msgspec.json.Decoder(Report)


def run_driver(
    context: WorkerContext,
    toolchain: Toolchain,
    part: Literal["unit_tests", "call"],
    task: Mapping[str, str],
    preload: Sequence[str],
    cpu_s: float,
    idle_s: float,
    rerun_factor: float = RERUN_FACTOR,
) -> DriverRun:
    installed = locate(toolchain)
    module = f"{_PACKAGE}.{part}"
    files = package_files(_PACKAGE, _INSIDE)
    box = context.box(
        "function", installed, stack_mb=_STACK_MB, preload=(*preload, module), files=files
    )
    code = f"from {module} import main; main()"
    if not installed.forks:
        code = f"import sys; sys.path.append({box.program!r}); {code}"
    # Unit tests may need a main module and the working folder on the path, as `-c` gives them.
    arguments = ["--call", module] if installed.forks and part == "call" else ["-c", code]

    def run(cpu_s: float) -> tuple[Usage, DriverRun]:
        box.reset()
        secret = secrets.token_hex(8)
        limits = Limits(cpu_s, idle_s, MEMORY_MB, tasks=512, stack_mb=_STACK_MB)
        stdin = Stream.of(msgspec.json.encode({**task, "secret": secret}))
        with stdin, Stream() as output, Stream() as report_stream:
            streams = stdin.fd, output.fd, output.fd, report_stream.fd
            usage = RunningProgram(box, [installed.compiler, *arguments], streams, limits).wait()
            reports = []
            with content(report_stream.fd) as lines:
                for line in lines[: 1 << 24].splitlines():
                    with contextlib.suppress(ValueError):
                        if secret.encode() in line:
                            reports.append(_REPORT.decode(line))
            return usage, DriverRun(usage, reports, output.text())

    usage, result = context.cores.run_with_limit(cpu_s, run, rerun_factor)
    return result._replace(usage=usage)
