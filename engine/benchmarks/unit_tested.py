"""The base of benchmarks whose answer is one Python function, such as those with unit tests."""

import itertools
import logging
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec
from msgspec.structs import replace

from upsolve.data.cache import fingerprint, read_entry, write_entry
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem, Solution
from upsolve.data.readers.answers import Answer, parse_answer
from upsolve.data.readers.rows import read_rows
from upsolve.data.text import quoted, read_text
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks import libraries
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.extraction import extract_function, is_body
from upsolve.engine.benchmarks.parts import AnswerFiles, BaseModelPrompts, Preparation
from upsolve.engine.benchmarks.trials import FunctionTrials
from upsolve.judges.executor import Executor
from upsolve.judges.functions.jobs import UnitTests
from upsolve.judges.languages.toolchains import locate
from upsolve.judges.selftest import SelfTest

REFERENCE_LIMIT_S = 240.0  # some published tests sleep for over a minute
SLOWER_THAN_REFERENCE = 5  # times, before an answer is stopped

_log = logging.getLogger(__name__)


class Task(Problem, frozen=True, kw_only=True):
    entry: str
    opening: str  # imports and signature: a bare body continues it, and it precedes any answer
    tests: str  # defines TestCases
    imports: tuple[str, ...] = ()  # of the opening, the reference and the tests
    # Set by running the reference on this machine:
    names: tuple[str, ...] = ()
    time_limit_s: float = REFERENCE_LIMIT_S
    idle_limit_s: float = REFERENCE_LIMIT_S
    environment: str = ""


class _Sample(msgspec.Struct):
    task_id: str
    solution: str | None = None
    completion: str | None = None
    reply: str | None = None


class TaskAnswerFiles(AnswerFiles["FunctionBenchmark[Any]"]):
    may_exceed_data = True

    def read(self, path: Path) -> Iterator[Answer]:
        """Read answers, lines of task_id with solution or completion, or a folder of TASK/N.py."""
        programs = sorted(path.glob("*/*.py"), key=_by_numbers) if path.is_dir() else []
        if programs:
            for file in programs:
                if not file.name.startswith("."):
                    yield Answer(file.parent.name, read_text(file), True, None, str(file), {})
            return
        for row in read_rows(path):
            if not row.has("task_id") or row.has("problem"):
                yield parse_answer(row)
                continue
            sample = row.parse(_Sample)
            code = sample.completion if sample.solution is None else sample.solution
            if (text := sample.reply if code is None else code) is None:
                raise UpsolveError(f"{row.where}: there is neither `solution` nor `completion`.")
            yield Answer(
                sample.task_id.strip(), text, code is not None, None, row.where, row.fields
            )

    def plain_id(self, problem: str) -> str:
        return problem.lower().replace("_", "/").removeprefix(self.benchmark.id_prefix)


class TaskBaseModel(BaseModelPrompts["FunctionBenchmark[Any]"]):
    stops = tuple(
        f"\n{start}"
        for start in ("def ", "class ", "if __name__", "print(", "import ", "from ", "assert ")
    )

    def prompt(self, problem: Task, chat_prompt: str) -> str:
        return f"{problem.statement.rstrip()}\n"


class ReferenceRuns(Preparation["UnitTested"]):
    def environment(self) -> dict[str, str]:
        versions = libraries.installed_versions(locate(self.benchmark.toolchain("python")))
        return {"libraries": " ".join(f"{name}=={version}" for name, version in versions.items())}

    def prepare(self, problems: Sequence[Task], executor: Executor | None) -> list[Task]:
        """Run each task's reference to set its limits. A task is skipped if that fails here."""
        if not executor:
            return list(problems)
        test = SelfTest(
            self.benchmark.judge_config.sandbox,
            self.benchmark.toolchain("python"),
            self.environment()["libraries"],
        )
        judge = executor.submit(test).result()
        environment = fingerprint([judge["sandbox"], judge["compiler"], self.environment()])
        jobs = {task.id: self._reference_job(task) for task in problems}
        folder = self.benchmark.cache.root / "references" / environment
        paths = {id: folder / fingerprint(job) for id, job in jobs.items()}
        results = {
            id: msgspec.json.decode(saved, type=Result)
            for id, path in paths.items()
            if (saved := read_entry(path))
        }
        # Tasks that load the same libraries follow each other, and so share a warm interpreter.
        untried = sorted(jobs.keys() - results.keys(), key=lambda id: (jobs[id].preload, id))
        futures = {id: executor.submit(jobs[id]) for id in untried}
        for number, (id, future) in enumerate(futures.items()):
            _log.info("Running the reference solutions: %d of %d", number, len(untried))
            results[id] = future.result()
            if results[id].verdict is Verdict.AC:
                write_entry(paths[id], msgspec.json.encode(results[id]))
        return [self._with_limits(task, results[task.id], environment) for task in problems]

    def measured_fields(self, problem: Task) -> tuple[str, ...]:
        return "environment", "names", "time_limit_s", "idle_limit_s"

    def _reference_job(self, task: Task) -> UnitTests:
        unprepared = replace(task, names=())
        job = self.benchmark.job(
            unprepared, self.benchmark.cache.read(task.solutions[0].code).decode(), "python"
        )
        return replace(job, time_limit_s=REFERENCE_LIMIT_S, idle_limit_s=REFERENCE_LIMIT_S)

    def _with_limits(self, task: Task, reference: Result, environment: str) -> Task:
        if reference.verdict is not Verdict.AC:
            return replace(task, skipped=_why_skipped(reference), environment=environment)
        cpu_s, idle_s = reference.cpu_s, float(reference.measures["idle_s"] or 0)
        return replace(
            task,
            skipped="",
            environment=environment,
            names=tuple(outcome.test for outcome in reference.outcomes),
            time_limit_s=max(self.benchmark.min_time_s, math.ceil(SLOWER_THAN_REFERENCE * cpu_s)),
            idle_limit_s=max(self.benchmark.min_time_s, math.ceil(SLOWER_THAN_REFERENCE * idle_s)),
        )


T = TypeVar("T", bound=Task)


class FunctionBenchmark(Benchmark[T]):
    answer_files_type = TaskAnswerFiles
    base_model_type: ClassVar[type[BaseModelPrompts[Any]]] = TaskBaseModel
    trials_type = FunctionTrials
    id_prefix: ClassVar[str] = ""  # in lower case. An answer may leave it out of a task's id

    def extract(self, problem: T, reply: str, language: str) -> str | None:
        shared = set(re.findall(r"\w+", problem.opening + problem.tests)) - {"TestCases", "main"}
        return extract_function(reply, problem.entry, problem.opening, shared)

    def is_whole_answer(self, problem: T, boxed: str, language: str) -> bool:
        return f"def {problem.entry}(" in boxed

    def calibration(self, problem: T) -> str:
        """Return code to run before an answer, restoring imports and helpers that it left out."""
        if self.option("uncalibrated") or not problem.opening:
            return ""
        return f"{problem.opening}\n    pass\n"

    def whole_function(self, problem: T, code: str) -> str:
        return problem.opening + code if is_body(code) else code

    def feedback(self, problem: T, result: Result, language: str) -> str:
        if result.verdict is Verdict.NOCODE:
            message = "Your reply held no Python code to judge."
        elif result.failure is None:
            message = f"Your code did not compile:\n{quoted(result.message)}"
        else:
            message = self.failure_feedback(result)
        request = "Find the cause, and reply with the whole function in one ```python block."
        return f"{message}\n\n{request}"

    def failure_feedback(self, result: Result) -> str:
        assert result.failure
        detail = result.failure.stderr if self.config.feedback == "full" else result.message
        return (
            f"Verdict: {result.verdict.meaning}, with {result.passed} of {result.total} hidden "
            f"tests passed. The deciding failure:\n{quoted(detail, 1000)}"
        )


class UnitTested(FunctionBenchmark[Task]):
    problem_type = Task
    preparation_type = ReferenceRuns
    min_time_s: ClassVar[float] = 10.0

    def task(self, *, reference: str, tests: str, **fields: Any) -> Task:
        """Make a problem. `reference` is a right answer, and `tests` defines TestCases."""
        return Task(
            **{"title": fields["entry"], "opening": ""} | fields,
            solutions=(Solution("reference", "python", self.cache.put(reference.encode())),),
            tests=tests,
            imports=tuple(
                name for name in libraries.imports_of(reference, tests) if name != "unittest"
            ),
        )

    def job(self, problem: Task, code: str, language: str) -> UnitTests:
        return UnitTests(
            sandbox=self.judge_config.sandbox,
            toolchain=self.toolchain("python"),
            preamble=self.calibration(problem),
            code=self.whole_function(problem, code),
            tests=problem.tests,
            entry=problem.entry,
            names=problem.names,
            preload=libraries.worth_preloading(problem.imports),
            time_limit_s=self.time_limit_s(problem.time_limit_s),
            idle_limit_s=self.time_limit_s(problem.idle_limit_s),
        )


def _why_skipped(reference: Result) -> str:
    detail = reference.failure.stderr if reference.failure else reference.message
    if missing := re.search(r"ModuleNotFoundError: No module named '([\w.]+)'", detail):
        return f"The library {missing[1]} is not installed."
    lines = itertools.dropwhile(lambda line: line.startswith(" "), detail.splitlines())
    last = " ".join(word for line in lines for word in line.split() if word.strip("*"))
    where = f" on {reference.failure.test}" if reference.failure else ""
    return f"Its reference solution gets {reference.verdict} here{where}: {last[:300]}"


def _by_numbers(path: Path) -> list[tuple[int, str]]:
    return [(len(part), part) for part in path.parts[-2:]]
