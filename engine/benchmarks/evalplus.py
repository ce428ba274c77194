"""HumanEval+ and MBPP+: the original inputs and many more, against the canonical solution."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Solution
from upsolve.data.readers.downloads import HUMANEVAL_PLUS, MBPP_PLUS
from upsolve.data.readers.leniency import fold
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.text import quoted
from upsolve.data.verdicts import Result
from upsolve.engine.benchmarks import humaneval
from upsolve.engine.benchmarks.parts import (
    BaseModelPrompts,
    BenchmarkScores,
    Defaults,
    Preparation,
    RunRecords,
    Scorer,
)
from upsolve.engine.benchmarks.unit_tested import FunctionBenchmark, Task
from upsolve.engine.estimators import pass_at_k, reported_ks, summarize
from upsolve.judges.evalplus.jobs import INPUT_LIMIT_S, ExpectedValues, InputSet, PlusTests
from upsolve.judges.executor import Executor
from upsolve.judges.languages.toolchains import locate

MBPP_PROMPT = """\
Write the Python function that this docstring asks for, under the name that its assertion uses.
Reply with the whole function, and the imports that it needs, in one ```python block.

```python
{{ statement }}
```
"""

_log = logging.getLogger(__name__)


class PlusTask(Task, frozen=True, kw_only=True):
    sets: tuple[InputSet, ...]  # base, then plus
    atol: float = 0.0


class _Row(Struct):
    task_id: str
    prompt: str
    entry_point: Annotated[str, Meta(pattern=r"^\w+$")]
    canonical_solution: str
    atol: Annotated[float, Meta(ge=0)] = 0.0


class PlusDefaults(Defaults["EvalPlus"]):
    def paper(self) -> dict[str, object]:
        return {"samples": 1, "attempts": 1, "temperature": 0.0}


class ExpectedValueRuns(Preparation["EvalPlus"]):
    def prepare(self, problems: Sequence[PlusTask], executor: Executor | None) -> list[PlusTask]:
        """Run each canonical solution once. A task is skipped if that fails here."""
        if not executor:
            return list(problems)
        cache, python = self.benchmark.cache, locate(self.benchmark.toolchain("python"))
        folder = cache.root / "references" / fingerprint(["evalplus", python.version])
        jobs = {
            (task.id, given.name): self._job(task, given)
            for task in problems
            for given in task.sets
        }
        paths = {key: folder / fingerprint(job) for key, job in jobs.items()}
        sets = {
            key: msgspec.json.decode(saved, type=InputSet)
            for key, path in paths.items()
            if (saved := read_entry(path))
        }
        sets = {
            key: known for key, known in sets.items() if Path(cache.path(known.expected)).exists()
        }
        futures = {key: executor.submit(job) for key, job in jobs.items() if key not in sets}
        errors, total = {}, len(futures)
        for number, key in enumerate(list(futures)):
            _log.info("Computing the expected values: %d of %d", number, total)
            expected = futures.pop(key).result()
            if expected.error:
                errors[key[0]] = f"Its canonical solution fails here, {expected.error}"
                continue
            limits = {"limits_s": expected.limits_s, "limit_s": expected.limit_s}
            sets[key] = replace(jobs[key].inputs, expected=cache.put(expected.values), **limits)
            write_entry(paths[key], msgspec.json.encode(sets[key]))
        return [
            replace(task, skipped=errors[task.id])
            if task.id in errors
            else replace(
                task, skipped="", sets=tuple(sets[task.id, given.name] for given in task.sets)
            )
            for task in problems
        ]

    def measured_fields(self, problem: PlusTask) -> tuple[str, ...]:
        return ("sets",)

    def _job(self, task: PlusTask, inputs: InputSet) -> ExpectedValues:
        return ExpectedValues(
            sandbox=self.benchmark.judge_config.sandbox,
            toolchain=self.benchmark.toolchain("python"),
            id=task.id,
            entry=task.entry,
            reference=self.benchmark.reference(task),
            inputs=InputSet(inputs.name, inputs.inputs, inputs.count),
        )


class BaseInputsScorer(Scorer["EvalPlus"]):
    """Adds base_pass@k, which counts the base inputs alone. pass@k needs the plus ones too."""

    def score(self, records: RunRecords) -> BenchmarkScores:
        passed: dict[str, list[bool]] = {}
        for sample in records.samples:
            is_independent = not (records.until_solved and sample.number)
            if is_independent and summarize(sample).bounds.within(1) is not None:
                base = records.first_measures.get(sample.id, {}).get("base", sample.solved_at == 1)
                passed.setdefault(sample.problem, []).append(bool(base))
        scores = {
            f"base_pass@{k}": {
                problem: pass_at_k(len(marks), sum(marks), k) for problem, marks in passed.items()
            }
            for k in reported_ks(min(map(len, passed.values()), default=0))
        }
        notes = ["pass@k is the plus score, which needs both sets. base_pass@k is the base score."]
        return BenchmarkScores(scores, {}, notes if scores else [])


class EvalPlus(FunctionBenchmark[PlusTask]):
    problem_type = PlusTask
    defaults_type = PlusDefaults
    preparation_type = ExpectedValueRuns
    scorer_type = BaseInputsScorer
    prompt_is_code: ClassVar[bool]  # the prompt has the signature, and not just a docstring

    def read(self, data: Path) -> Iterator[PlusTask]:
        return map(self._task, read_rows(data, lambda row: row.has("plus_input")))

    def reference(self, task: PlusTask) -> str:
        return self.cache.read(task.solutions[0].code).decode()

    def job(self, problem: PlusTask, code: str, language: str) -> PlusTests:
        scaled = self.time_limit_s
        return PlusTests(
            sandbox=self.judge_config.sandbox,
            toolchain=self.toolchain("python"),
            id=problem.id,
            entry=problem.entry,
            reference=self.reference(problem),
            preamble=self.calibration(problem),
            code=self.whole_function(problem, code),
            sets=tuple(
                replace(
                    inputs,
                    limits_s={number: scaled(limit) for number, limit in inputs.limits_s.items()},
                    limit_s=scaled(inputs.limit_s),
                )
                for inputs in problem.sets
            ),
            input_limit_s=scaled(INPUT_LIMIT_S),
            atol=problem.atol,
        )

    def failure_feedback(self, result: Result) -> str:
        failure = result.failure
        assert failure
        lines = [f"Verdict on a hidden test: {result.verdict.meaning}."]
        if not failure.test.startswith("base"):  # even an exception's name can spell an input
            return lines[0]
        if self.config.feedback == "full":
            shown = {"Arguments": failure.input, "Expected": failure.expected}
            shown |= {"Returned": failure.output, "Error": failure.stderr}
            lines += [f"{name}:\n{quoted(text)}" for name, text in shown.items() if text]
        elif result.message:
            lines.append(quoted(result.message, 1000))
        return "\n".join(lines)

    def _task(self, found: Row) -> PlusTask:
        if not found.has("base_input", "plus_input"):
            raise UpsolveError(
                f"{found.where}: the row needs both `base_input` and `plus_input`.",
                "Leave out --data to download EvalPlus's release. Plain HumanEval is `humaneval`.",
            )
        inputs = {fold(key): value for key, value in found.fields.items()}
        row = found.parse(_Row)
        opening = row.prompt.rstrip() + "\n" if self.prompt_is_code else ""
        reference = f"{opening}{row.canonical_solution}"
        return PlusTask(
            id=row.task_id,
            title=row.entry_point,
            statement=row.prompt.strip("\n"),
            solutions=(Solution("reference", "python", self.cache.put(reference.encode())),),
            entry=row.entry_point,
            opening=opening,
            tests="",
            time_limit_s=10.0,  # of an agent's trial run
            sets=tuple(
                self._input_set(name, inputs[fold(f"{name}_input")], found.where)
                for name in ("base", "plus")
            ),
            atol=row.atol,
        )

    def _input_set(self, name: str, inputs: object, where: str) -> InputSet:
        inputs = inputs or []  # one task has {}
        if not (isinstance(inputs, list) and all(isinstance(entry, list) for entry in inputs)):
            raise UpsolveError(f"{where}: `{name}_input` is not a list of argument lists.")
        return InputSet(name, self.cache.put(json.dumps(inputs).encode()), len(inputs))


class HumanEvalPlus(EvalPlus):
    default_prompt = humaneval.PROMPT
    id_prefix = "humaneval/"
    default_data, prompt_is_code = HUMANEVAL_PLUS, True


class MbppPlus(EvalPlus):
    default_prompt = MBPP_PROMPT
    base_model_type = BaseModelPrompts  # its stops would end the answer at its first line
    id_prefix = "mbpp/"
    default_data, prompt_is_code = MBPP_PLUS, False
