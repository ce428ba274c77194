"""The jobs behind an agent's `run` tool. None of them holds a hidden test."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from upsolve.data.agent_tools import BadCall, RunCall
from upsolve.data.problems import ContestProblem, IncludedCode, ReturnValue, Tokens, Validator
from upsolve.data.readers.contest.programs import HEADERS
from upsolve.data.scoring import Scoring, TestGroup
from upsolve.engine.benchmarks.parts import Trials
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.contest.trial import TrialJob
from upsolve.judges.functions import driver, inside

if TYPE_CHECKING:
    from upsolve.engine.benchmarks.base import Benchmark
    from upsolve.engine.benchmarks.unit_tested import FunctionBenchmark, Task  # noqa: F401

MAX_EXAMPLES = 10
_TRY_FUNCTION = Path(inside.__file__).with_name("try_function.py")  # importing it is slow
_EXCERPT_BYTES = 6000
_GENERATOR_S, _GENERATOR_MB = 10.0, 1024
_INTERACTIVE = (
    "This problem is interactive, but `run` puts no judge behind your own input: give the judge's"
    " side of a dialogue, such as the statement's, as `input`."
)
_ONE_PASS = "On your own `input`, `run` runs the program once, as a single pass."
_SAMPLE_GRADER = "`run` builds the code with the sample grader, which reads the examples' format."
_NO_SAMPLE_GRADER = (
    "`run` does not have the judge's grader: add a main of your own to try your functions, and"
    " leave it out when you submit."
)


class ContestTrials(Trials[Any]):
    """Runs an agent's code on the examples or its own input. Needs a `tests_job`."""

    refusal = ""

    def languages(self, problem: ContestProblem) -> list[str]:
        only_python = isinstance(problem.checker, ReturnValue)
        return (
            ["python"] if only_python else list(filter(problem.takes, super().languages(problem)))
        )

    def note(self, problem: ContestProblem) -> str:
        if isinstance(problem.checker, ReturnValue):
            return (
                f"If the code defines {problem.checker.function}, `run` calls that with one JSON"
                " argument from each line of the input, and prints what it returns."
            )
        if problem.sample_graders is not None:
            has_one = self.benchmark.language(problem) in problem.sample_graders
            return _SAMPLE_GRADER if has_one else _NO_SAMPLE_GRADER
        if isinstance(problem.checker, Validator) and problem.checker.passes > 1:
            return " ".join([_ONE_PASS, *[_INTERACTIVE] * _is_interactive(problem)])
        return _INTERACTIVE if _is_interactive(problem) else ""

    def job(self, problem: ContestProblem, call: RunCall, language: str) -> TrialJob:
        problem = _as_contestants_have_it(problem, language)
        examples = tuple(case for case in problem.tests if case.example)[:MAX_EXAMPLES]
        if problem.sample_graders is not None and not (
            examples or call.generator or call.input is not None
        ):
            raise BadCall("There is no example to run here. Give `input` or `generator`.")
        if _is_interactive(problem) and call.input is None and not (call.generator or examples):
            raise BadCall(f"There is no example to play against the judge. {_INTERACTIVE}")
        program = self.benchmark.tests_job(replace(problem, tests=examples), call.code, language)
        if isinstance(checker := problem.checker, ReturnValue):
            is_script = not re.search(rf"\bdef {re.escape(checker.function)}\b", call.code)
            program = replace(program, checker=Tokens(), tests=()) if is_script else program
        return _trial(self.benchmark, program, call)


class FunctionTrials(Trials["FunctionBenchmark[Any]"]):
    refusal = ""

    def note(self, problem: "Task") -> str:
        return (
            "`run` runs the code as a script, so call the function and print what you want to see."
            " With no input, the docstring's examples are then tried."
        )

    def job(self, problem: "Task", call: RunCall, language: str) -> TrialJob:
        on_examples = call.input is None and not call.generator
        benchmark = self.benchmark
        preamble = benchmark.calibration(problem)
        code = benchmark.whole_function(problem, call.code)
        arguments = preamble, code, _docstring(problem) if on_examples else None
        program = ContestJob(
            sandbox=benchmark.judge_config.sandbox,
            code=f"{_TRY_FUNCTION.read_text()}\nmain{arguments!r}\n",
            toolchain=benchmark.toolchain("python"),
            tests=(),
            checker=Tokens(),
            time_limit_s=benchmark.time_limit_s(problem.time_limit_s),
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


def _as_contestants_have_it(problem: ContestProblem, language: str) -> ContestProblem:
    """The problem without its hidden test groups, and with the sample grader for the jury's."""
    if problem.scoring:
        problem = replace(problem, scoring=Scoring(TestGroup("", (), 0.0), ()))
    if problem.sample_graders is None:
        return problem
    if grader := problem.sample_graders.get(language):
        checker = problem.checker
        checker = checker if isinstance(checker, Tokens) else Tokens()  # it may need hidden data
        return replace(
            problem, included={language: grader}, tests=problem.sample_tests, checker=checker
        )
    files = problem.included[language].files
    headers = IncludedCode(
        {name: files[name] for name in files if name.endswith(HEADERS) and name != "testlib.h"}
    )
    return replace(problem, included={language: headers}, tests=(), checker=Tokens())


def _is_interactive(problem: ContestProblem) -> bool:
    return isinstance(problem.checker, Validator) and problem.checker.interactive


def _docstring(task: "Task") -> str:
    """The statement's last docstring, which is that of the function to be written."""
    docstrings = re.findall(r"(\"\"\"|''')(.*?)\1", task.statement, re.DOTALL)
    return str(docstrings[-1][1]) if docstrings else task.statement
