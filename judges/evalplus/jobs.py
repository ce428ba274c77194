"""The jobs that compute a task's expected values, and that judge an answer against them."""

import contextlib
import math
import os
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from upsolve.data.errors import JudgeError
from upsolve.data.problems import Digest
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.judges.evalplus.inside.compare import ANY_ZERO, digest_record
from upsolve.judges.evalplus.inside.records import read_records, write_record
from upsolve.judges.functions.driver import MEMORY_MB
from upsolve.judges.languages.toolchains import Toolchain, locate
from upsolve.judges.sandbox.monitor import Limits, RunningProgram, Usage
from upsolve.judges.sandbox.servers import package_files
from upsolve.judges.sandbox.streams import Stream, content
from upsolve.judges.worker_context import WorkerContext

INPUT_LIMIT_S, SET_LIMIT_S = 1.0, 60.0  # at least, as in EvalPlus 0.3.1
SLOWER_THAN_REFERENCE = 4

_INSIDE = Path(__file__).with_name("inside")
_PACKAGE = "upsolve_evalplus"
_PRELOAD = "typing", "math", "collections", "itertools", "re", "heapq"
_LARGE_BYTES = 1 << 18  # a larger expected value is kept as its hash
_STACK_MB, _VALUES_MB, _REFERENCE_LIMIT_S = 64, 2048, 600.0


class InputSet(Struct, frozen=True, omit_defaults=True):
    name: str  # base or plus
    inputs: Digest  # a JSON list of argument lists
    count: int
    # Set by running the reference on this machine:
    expected: Digest = ""
    limits_s: dict[str, float] = {}  # by input, for those that get more than INPUT_LIMIT_S
    limit_s: float = SET_LIMIT_S


class _Ending(Struct):
    """The report of the process that ran the function. Forging it cannot pass a test."""

    slow_s: dict[str, float] = {}
    verdict: Literal["", "CE", "RE", "MLE"] = ""
    full: str = ""
    safe: str = ""


class _Mismatch(Struct):
    number: int
    input: str | None = None  # None if every value is right
    expected: str = ""
    output: str | None = None  # None if the answer got no further


class Expected(Struct, frozen=True):
    values: bytes = b""
    limits_s: dict[str, float] = {}
    limit_s: float = SET_LIMIT_S
    error: str = ""


class _Job(Struct, frozen=True, kw_only=True):
    sandbox: str
    toolchain: Toolchain
    id: str  # some tasks have rules of their own
    entry: str
    reference: str

    def _run_module(
        self,
        context: WorkerContext,
        part: Literal["calls", "compare"],
        task: Mapping[str, Any],
        inputs: InputSet,
        values: Stream,
        cpu_s: float,
    ) -> tuple[Usage, str]:
        """Run one module of `inside` in a sandbox of its own. Return its usage and its output."""
        installed, module = locate(self.toolchain), f"{_PACKAGE}.{part}"
        files = package_files(_PACKAGE, _INSIDE)
        box = context.box(
            module, installed, stack_mb=_STACK_MB, preload=(*_PRELOAD, module), files=files
        )
        code = f"import sys; sys.path.append({box.program!r}); from {module} import main; main()"
        box.reset()
        with Stream() as stdin, Stream() as output:
            write_record(
                stdin.fd, msgspec.json.encode({"id": self.id, "entry": self.entry, **task})
            )
            write_record(stdin.fd, context.cache.read(inputs.inputs))
            if part == "compare":
                os.write(stdin.fd, context.cache.read(inputs.expected))
            fds = stdin.fd, output.fd, output.fd, values.fd
            limits = Limits(cpu_s, cpu_s, MEMORY_MB, _VALUES_MB, tasks=512, stack_mb=_STACK_MB)
            usage = RunningProgram(box, [installed.compiler, "-c", code], fds, limits).wait()
            return usage, output.text(1 << 20)

    def _call(
        self,
        context: WorkerContext,
        task: Mapping[str, Any],
        inputs: InputSet,
        values: Stream,
        cpu_s: float,
    ) -> tuple[Usage, _Ending]:
        with context.cores.turn():
            usage, printed = self._run_module(context, "calls", task, inputs, values, cpu_s)
        with contextlib.suppress(msgspec.DecodeError):
            return usage, msgspec.json.decode(printed, type=_Ending)
        return usage, _Ending()


class ExpectedValues(_Job, frozen=True, kw_only=True):
    inputs: InputSet

    def run(self, context: WorkerContext) -> Expected:
        task = {"preamble": "", "code": self.reference, "is_reference": True}
        limits = {"limits_s": {}, "least_s": _REFERENCE_LIMIT_S}
        with Stream() as values, Stream() as kept:
            usage, ending = self._call(
                context, task | limits, self.inputs, values, _REFERENCE_LIMIT_S
            )
            count = 0
            for record in read_records(values.fd):
                is_large, count = len(record) > _LARGE_BYTES, count + 1
                write_record(kept.fd, digest_record(record) if is_large else bytes(record))
            if count < self.inputs.count:
                why = ending.full.strip().rpartition("\n")[2] or f"it {usage.ending}"
                return Expected(error=f"on {self.inputs.name} input {count + 1}: {why}")
            allowed = {number: _allowed(spent_s) for number, spent_s in ending.slow_s.items()}
            with content(kept.fd) as records:
                return Expected(
                    bytes(records),
                    {number: limit for number, limit in allowed.items() if limit > INPUT_LIMIT_S},
                    max(SET_LIMIT_S, _allowed(usage.cpu_s)),
                )


class PlusTests(_Job, frozen=True, kw_only=True):
    """Both sets always run, since EvalPlus's results give a status for each."""

    preamble: str
    code: str
    sets: tuple[InputSet, ...]  # with their final time limits
    input_limit_s: float
    atol: float

    def run(self, context: WorkerContext) -> Result:
        outcomes, measures = [], dict[str, float | str | None]()
        decided: tuple[Verdict, str, Failure | None] = Verdict.AC, "", None
        for inputs in self.sets:
            usage, verdict, message, failure = self._judge(context, inputs)
            if verdict is Verdict.CE:
                return Result(verdict, message, len(self.sets))
            outcomes.append(usage.outcome(inputs.name, verdict))
            measures[inputs.name] = int(verdict is Verdict.AC)
            if failure and not decided[2]:
                decided = verdict, message, failure
        verdict, message, failure = decided
        return Result(verdict, message, len(self.sets), tuple(outcomes), failure, measures)

    def _judge(
        self, context: WorkerContext, inputs: InputSet
    ) -> tuple[Usage, Verdict, str, Failure | None]:
        task = {"preamble": self.preamble, "code": self.code, "is_reference": False}
        limits = {"limits_s": inputs.limits_s, "least_s": self.input_limit_s}
        with Stream() as values:
            usage, ending = self._call(context, task | limits, inputs, values, inputs.limit_s)
            found = self._first_mismatch(context, inputs, values)
        if found.input is None and not ending.verdict:
            return usage, Verdict.AC, "", None
        name, given = f"{inputs.name} {found.number + 1}", found.input or ""
        if found.expected:
            failure = Failure(name, False, given, found.expected, found.output or "")
            return usage, Verdict.WA, "", failure
        if ending.verdict:
            failure = Failure(name, False, given, stderr=ending.full)
            return usage, Verdict(ending.verdict), ending.safe, failure
        if usage.status == -signal.SIGPROF:
            ended = "used too much CPU time on one input"
            return usage, Verdict.TLE, "", Failure(name, False, given, ending=ended)
        return (
            usage,
            usage.verdict or Verdict.RE,
            "",
            Failure(name, False, given, ending=usage.ending),
        )

    def _first_mismatch(
        self, context: WorkerContext, inputs: InputSet, values: Stream
    ) -> _Mismatch:
        if self.id != ANY_ZERO and _holds_exactly(values, context.cache.read(inputs.expected)):
            return _Mismatch(max(inputs.count - 1, 0))  # nothing to decode, so no sandbox is needed
        task = {"atol": self.atol, "reference": self.reference}
        usage, printed = self._run_module(
            context, "compare", task, inputs, values, _REFERENCE_LIMIT_S
        )
        if not usage.ok:
            raise JudgeError(f"comparing the values failed: it {usage.ending}. {printed[-500:]}")
        return msgspec.json.decode(printed, type=_Mismatch)


def _holds_exactly(stream: Stream, expected: bytes) -> bool:
    return stream.size == len(expected) and os.pread(stream.fd, len(expected), 0) == expected


def _allowed(reference_s: float) -> float:
    return float(math.ceil(SLOWER_THAN_REFERENCE * reference_s))
