"""Finds a checker's convention by trying it on outputs that are known to be right and wrong."""

import contextlib
import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from upsolve.data.problems import Case, Convention, Digest, Validator
from upsolve.data.verdicts import Verdict
from upsolve.judges.contest.validators import CheckerError, CheckerProcess
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.judges.sandbox.streams import Stream
from upsolve.judges.worker_context import WorkerContext

# CMS's is first, since its checkers exit with 0 like a testlib checker that accepts.
_CONVENTIONS: tuple[Convention, ...] = ("cms", "kattis", "testlib")
_ALTERED = bytes.maketrans(b"0123456789abcdefghijklmnopqrstuvwxyz", b"7" * 7 + b"377" + b"q" * 26)


class Probe(Struct, frozen=True):
    convention: Convention | None  # None if the checker works under none; judging reports that
    accepts_answers: bool = True
    can_reject: bool = True
    swapped: bool = False  # it takes the output and the answer in the unusual order


class ProbeJob(Struct, frozen=True, kw_only=True):
    sandbox: str
    toolchain: Toolchain
    language: str
    files: dict[str, Digest]
    cases: tuple[Case, ...]
    args: tuple[str, ...] = ()

    def run(self, context: WorkerContext) -> Probe:
        with context.cores.turn(), contextlib.suppress(CheckerError):
            toolchains = {self.language: self.toolchain}
            process = CheckerProcess(context, self.files, toolchains, "check 0", scored=True)
            return self._probe(context, process)
        return Probe(None)

    def _probe(self, context: WorkerContext, process: CheckerProcess) -> Probe:
        doubtful, accepts_all = None, False
        for convention in _CONVENTIONS:
            validator = Validator(convention, (self.files,), self.args)
            best: dict[str, float] = {}  # what each test's stored answer earns
            answers = ((case, context.cache.read(case.answer)) for case in self.cases)
            right = {_accepts(process, validator, best, *pair) for pair in answers}
            if right == {None}:
                continue
            wrong = set()
            for case, output in self._wrong_outputs(context):
                wrong.add(_accepts(process, validator, best, case, output))
                if False in wrong:
                    break
            if True in right and False in wrong:
                return Probe(convention, swapped=self._is_swapped(context, process, validator))
            if right | wrong == {True}:
                if self._is_swapped(context, process, validator):
                    return Probe(convention, swapped=True)
                accepts_all = True
            else:  # it rejects the stored answers, or it breaks where it should reject
                doubtful = doubtful or Probe(convention, accepts_answers=True in right)
        if doubtful:
            return doubtful
        with contextlib.suppress(CheckerError):
            process.detect_convention(self.cases)
            return Probe("icpc-eval")
        return Probe(None, can_reject=not accepts_all)

    def _is_swapped(
        self, context: WorkerContext, process: CheckerProcess, usual: Validator
    ) -> bool:
        """Whether a truncated output is rejected only with the two files swapped.

        A checker reads all of an output, but may read little or none of the jury's answer.
        """
        swapped = replace(usual, swapped=True)
        for case in self.cases if usual.convention != "kattis" else ():
            words = context.cache.read(case.answer).split(maxsplit=1)
            cut_off = words[0] + b"\n" if len(words) > 1 else b""
            if words and _accepts(process, usual, {}, case, cut_off):
                return _accepts(process, swapped, {}, case, cut_off) is False
        return False

    def _wrong_outputs(self, context: WorkerContext) -> Iterator[tuple[Case, bytes]]:
        for case, other in zip(self.cases, (*self.cases[1:], self.cases[0]), strict=True):
            answer = context.cache.read(case.answer)
            altered = re.sub(rb"[A-Z]", b"Q", answer.translate(_ALTERED))
            outputs = (b"", altered, context.cache.read(other.answer), b"-7 no such answer\n")
            yield from ((case, output) for output in outputs if output.split() != answer.split())


def _accepts(
    process: CheckerProcess, validator: Validator, best: dict[str, float], case: Case, output: bytes
) -> bool | None:
    """None if the checker does not answer by this convention. Fewer points are a rejection."""
    try:
        with Stream.of(output) as stream:
            result = process.check(validator, case, stream.path)
    except CheckerError:
        return None
    worth = result.points or result.share or 1.0
    return result.verdict is not Verdict.WA and worth >= best.setdefault(case.name, worth)
