"""The jobs behind an agent's `run` tool. None of them holds a hidden test."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from upsolve.data.agent_tools import BadCall, RunCall
from upsolve.data.problems import ContestProblem, ReturnValue, Tokens, Validator
from upsolve.engine.benchmarks.parts import Trials
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.contest.trial import TrialJob
from upsolve.judges.functions import driver
from upsolve.judges.functions.inside import try_function

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark
    from upsolve.engine.benchmarks.unit_tested import Task, UnitTested  # noqa: F401

MAX_EXAMPLES = 10
_EXCERPT_BYTES = 6000
_GENERATOR_S, _GENERATOR_MB = 10.0, 1024
_INTERACTIVE = (
    "This problem is interactive, but `run` puts no judge behind your own input: give the judge's"
    " side of a dialogue, such as the statement's, as `input`."
)


class ContestTrials(Trials[Any]):
    """For a benchmark with a `tests_job`."""

    refusal = ""

    def languages(self, problem: ContestProblem) -> list[str]:
        only_python = isinstance(problem.checker, ReturnValue)
        return ["python"] if only_python else super().languages(problem)

    def note(self, problem: ContestProblem) -> str:
        if isinstance(problem.checker, ReturnValue):
            return (
                f"If the code defines {problem.checker.function}, `run` calls that with one JSON"
                " argument from each line of the input, and prints what it returns."
            )
        return _INTERACTIVE if _is_interactive(problem) else ""

    def job(self, problem: ContestProblem, call: RunCall, language: str) -> TrialJob:
        examples = tuple(case for case in problem.tests if case.example)[:MAX_EXAMPLES]
        if _is_interactive(problem) and call.input is None and not (call.generator or examples):
            raise BadCall(f"There is no example to play against the judge. {_INTERACTIVE}")
        program = self.benchmark.tests_job(replace(problem, tests=examples), call.code, language)
        if isinstance(checker := problem.checker, ReturnValue):
            is_script = not re.search(rf"\bdef {re.escape(checker.function)}\b", call.code)
            program = replace(program, checker=Tokens(), tests=()) if is_script else program
        return _trial(self.benchmark, program, call)


class FunctionTrials(Trials["UnitTested"]):
    refusal = ""

    def note(self, problem: "Task") -> str:
        return (
            "`run` runs the code as a script, so call the function and print what you want to see."
            " With no input, the docstring's >>> examples are then tried."
        )

    def job(self, problem: "Task", call: RunCall, language: str) -> TrialJob:
        on_examples = call.input is None and not call.generator
        tests = self.benchmark.job(problem, call.code, language)
        arguments = tests.preamble, tests.code, _docstring(problem) if on_examples else None
        program = ContestJob(
            sandbox=tests.sandbox,
            code=f"{Path(try_function.__file__).read_text()}\nmain{arguments!r}\n",
            toolchain=tests.toolchain,
            tests=(),
            checker=Tokens(),
            time_limit_s=tests.time_limit_s,
            memory_mb=driver.MEMORY_MB,
        )
        return _trial(self.benchmark, program, call)


def _trial(benchmark: "Benchmark[Any]", program: ContestJob, call: RunCall) -> TrialJob:
    program, generator = replace(program, excerpt_bytes=_EXCERPT_BYTES), None
    if call.generator:
        generator = ContestJob(
            sandbox=program.sandbox,
            code=call.generator,
            toolchain=benchmark.toolchain("python"),
            tests=(),
            checker=Tokens(),
            time_limit_s=benchmark.time_limit_s(_GENERATOR_S),
            memory_mb=_GENERATOR_MB,
        )
    return TrialJob(program=program, input=call.input, generator=generator)


def _is_interactive(problem: ContestProblem) -> bool:
    return isinstance(problem.checker, Validator) and problem.checker.interactive


def _docstring(task: "Task") -> str:
    """The last one in the statement, which is that of the function to be written."""
    docstrings = re.findall(r"(\"\"\"|''')(.*?)\1", task.statement, re.DOTALL)
    return str(docstrings[-1][1]) if docstrings else task.statement
