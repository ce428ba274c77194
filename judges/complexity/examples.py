"""The example inputs of a profile, and the program's runs on the first few."""

from collections.abc import Sequence

from upsolve.judges.complexity.inputs.lines import plain_whitespace
from upsolve.judges.complexity.inputs.literals import as_json_lines
from upsolve.judges.complexity.inputs.statements import examples_in
from upsolve.judges.complexity.meters.measurement import Measurement, Unmeasurable
from upsolve.judges.complexity.meters.meter import Meter

MAX_EXAMPLES = 24
_MAX_EXAMPLES_RUN, _LONG_EXAMPLE, _MAX_TRACED_TOKENS = 3, 20_000, 4000
_STEP_LIMIT_FACTOR = (
    15  # times `heavy_steps`: room to fill a table that does not depend on the input
)


class Examples:
    def __init__(self, meter: Meter, given: Sequence[str], statement: str, arguments: bool) -> None:
        """`arguments` says that each example is a method's arguments."""
        self._meter, self._arguments = meter, arguments
        texts = list(dict.fromkeys(self._normalized(text) for text in given if text.strip()))
        short = [text for text in texts if len(text) <= _LONG_EXAMPLE]
        self.texts = short[:MAX_EXAMPLES] or sorted(texts, key=len)[:1]
        self.runs: dict[str, Measurement] = {}
        for text in self.texts[:_MAX_EXAMPLES_RUN]:
            self.runs[text] = self._run(text)
            if self.runs[text].work > meter.step_budget:
                break
        else:
            self._add_from_statement(statement)
        if self.runs and all(run.crash for run in self.runs.values()):
            raise Unmeasurable(
                f"On its own example the program {self.runs[self.texts[0]].crash}.",
                "Check that the example is a whole input for this program.",
            )

    @property
    def finished(self) -> dict[str, Measurement]:
        return {text: run for text, run in self.runs.items() if run.finished and not run.crash}

    @property
    def fixed_work(self) -> float:
        """An estimate of the steps that do not depend on the input."""
        return min((run.work for run in self.finished.values()), default=0)

    def _normalized(self, example: str) -> str:
        lines = plain_whitespace(example).strip("\n").split("\n")
        text = "".join(line.rstrip() + "\n" for line in lines)
        return as_json_lines(text) if self._arguments else text

    def _run(self, example: str) -> Measurement:
        max_steps = _STEP_LIMIT_FACTOR * self._meter.heavy_steps
        traced = len(example.split()) <= _MAX_TRACED_TOKENS
        run = self._meter.measure(example.encode(), max_steps, traced)
        # A hand-written parser may fail when the input arrives token by token.
        return self._meter.measure(example.encode(), max_steps) if traced and run.crash else run

    def _add_from_statement(self, statement: str) -> None:
        """Add the statement's examples that the program reads whole."""
        quoted = dict.fromkeys(map(self._normalized, examples_in(statement)))
        fresh = [text for text in quoted if text not in self.texts]
        for text in fresh[: max(0, _MAX_EXAMPLES_RUN - len(self.texts))]:
            run = self._run(text)
            if not run.crash and run.bytes_read >= len(text.rstrip().encode()):
                self.texts.append(text)
                self.runs[text] = run
