"""Contest problems: a whole program, judged on hidden tests within limits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Asserts, ContestProblem, ReturnValue, TimeRule, Validator
from upsolve.data.profiles import Profile
from upsolve.data.readers.contest import read_problems, statements_beside
from upsolve.data.readers.contest.common import DEFAULT_MEMORY_MB, DEFAULT_TIME_S, cases, checked
from upsolve.data.scoring import points
from upsolve.data.text import quoted
from upsolve.data.verdicts import Failure, Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.contest_preparation import ContestPreparation, checker_programs
from upsolve.engine.benchmarks.extraction import extract_program
from upsolve.engine.benchmarks.parts import Defaults
from upsolve.engine.benchmarks.trials import ContestTrials
from upsolve.engine.models import REFERENCE
from upsolve.judges.complexity.job import LANGUAGES, ProfileJob
from upsolve.judges.complexity.profiled import ProfiledJob
from upsolve.judges.contest.job import ContestJob
from upsolve.judges.contest.validator_build import language_needed
from upsolve.judges.functions.asserts import AssertsJob

PROMPT = """\
Solve this programming contest problem in {{ language }}.
{% if starter_code %}
Complete the code given at the end, keeping its names.
{% elif interactive %}
It is interactive: your program talks to the judge through standard input and output, and must
flush its output after each message.
{% else %}
Write a complete program that reads standard input and writes standard output.
{% endif %}
End your reply with all of the code in one ```{{ fence }} block.

# {{ title }}

Time limit: {{ time_limit_s }} s for each test. Memory limit: {{ memory_mb }} MB.

{{ statement }}
{% for input, output in examples %}

## Example {{ loop.index }}

Input:
```
{{ input }}
```
Output:
```
{{ output }}
```
{% endfor %}
{% if starter_code %}

```{{ fence }}
{{ starter_code }}
```
{% endif %}
"""


class ContestDefaults(Defaults["Contest"]):
    def paper(self) -> dict[str, object]:
        return {"samples": 1, "attempts": 5, "temperature": 0.2, "repair_temperature": 0.3}


class Contest(Benchmark[ContestProblem]):
    problem_type = ContestProblem
    default_data = "hf:RUC-AIBOX/ICPC-Eval:test"
    default_language = "cpp"
    one_language = False
    default_prompt = PROMPT
    defaults_type = ContestDefaults
    preparation_type = ContestPreparation
    preparation: ContestPreparation
    trials_type = ContestTrials

    def read(self, data: Path) -> Iterator[ContestProblem]:
        return read_problems(data, self.cache)

    def sources(self, data: Path) -> list[Path]:
        return [data, *statements_beside(data)]

    def problem(
        self,
        *,
        tests: Iterable[tuple[str, str]],
        examples: Sequence[tuple[str, str]] = (),
        time_limit_s: float = DEFAULT_TIME_S,
        memory_mb: int = DEFAULT_MEMORY_MB,
        **fields: Any,
    ) -> ContestProblem:
        """Make a problem for a plug-in. `tests` and `examples` are pairs of input and output."""
        shown = cases("sample", examples, self.cache, example=True)
        problem = ContestProblem(
            **{"title": fields["id"]} | fields,
            time_limit=time_limit_s,
            memory_mb=memory_mb,
            tests=shown + cases("secret", tests, self.cache),
            examples=tuple(examples),
        )
        return checked(problem, self.name)

    def language(self, problem: ContestProblem) -> str:
        return "python" if isinstance(problem.checker, ReturnValue) else self.config.language

    def prompt_values(self, problem: ContestProblem) -> dict[str, object]:
        language, limit = self.language(problem), problem.time_limit
        included = problem.included_for(language)
        starter_code = included.starter_code if included else problem.starter_code
        return {
            "language": self.toolchain(language).title,
            "fence": language,
            "time_limit_s": "?" if isinstance(limit, TimeRule) else f"{limit:g}",
            "memory_mb": problem.memory_mb,
            "examples": [(a.strip("\r\n"), b.strip("\r\n")) for a, b in problem.examples],
            "starter_code": starter_code.strip("\n"),
            "interactive": isinstance(problem.checker, Validator) and problem.checker.interactive,
        }

    def extract(self, problem: ContestProblem, reply: str, language: str) -> str | None:
        included = problem.included_for(language)
        called = isinstance(problem.checker, ReturnValue) or bool(included and included.main)
        return extract_program(reply, language, self._entry(problem, language), called=called)

    def is_whole_answer(self, problem: ContestProblem, boxed: str, language: str) -> bool:
        return bool(re.search(self._entry(problem, language), boxed))

    def _entry(self, problem: ContestProblem, language: str) -> str:
        """A pattern for the entry point, which every whole answer has."""
        if isinstance(problem.checker, ReturnValue):
            return rf"\bdef {re.escape(problem.checker.function)}\b"
        if (included := problem.included_for(language)) and included.main:
            names = "|".join(included.functions) or r"\w+"
            if language == "python":
                return rf"\b(?:def|class) (?:{names})\b"
            return rf"\b(?:{names})\s*+\([^;{{}}]*+\{{"  # a definition, and not a declaration
        return self.toolchain(language).entry

    def job(self, problem: ContestProblem, code: str, language: str) -> ContestJob | AssertsJob:
        job = self.tests_job(problem, code, language)
        if isinstance(problem.checker, ReturnValue) and not job.toolchain.source.endswith(".py"):
            raise UpsolveError(
                f"{problem.id} is judged by calling a Python function, so an answer in "
                f"{job.toolchain.title} cannot be judged."
            )
        if not problem.takes(language):
            raise UpsolveError(
                f"{problem.id} has no grader for {job.toolchain.title}, so an answer in it cannot"
                " be judged."
            )
        if self.config.source == "solutions" or self.config.model == REFERENCE:
            job = self.preparation.as_timed(problem, job)
        if isinstance(problem.checker, Asserts):
            return AssertsJob(
                sandbox=job.sandbox,
                toolchain=job.toolchain,
                code=code,
                checker=problem.checker,
                tests=job.tests,
                time_limit_s=job.time_limit_s,
            )
        if self.config.feedback != "complexity":
            return job
        profile = self.profile_job(problem, code, language)
        return ProfiledJob(**asdict(job), profile=profile, after=(Verdict.TLE,)) if profile else job

    def tests_job(self, problem: ContestProblem, code: str, language: str) -> ContestJob:
        assert not isinstance(problem.time_limit, TimeRule)
        return ContestJob(
            sandbox=self.judge_config.sandbox,
            code=code,
            toolchain=self.toolchain(language),
            tests=problem.tests,
            checker=problem.checker,
            time_limit_s=self.time_limit_s(problem.time_limit),
            memory_mb=problem.memory_mb,
            output_mb=problem.output_mb,
            prelude=problem.has_prelude,
            apps_style=problem.apps_style,
            io_files=problem.io_files,
            scoring=problem.scoring,
            included=problem.included_for(language),
            all_tests=self.judge_config.all_tests,
            testlib=self.judge_config.testlib,
            checker_toolchains={
                name: self.toolchain(name)
                for name in map(language_needed, checker_programs(problem))
            },
        )

    def profile_job(self, problem: ContestProblem, code: str, language: str) -> ProfileJob | None:
        """Return the profiling job, or None for another language or with no input to grow."""
        checker = problem.checker
        interactive = isinstance(checker, Validator) and checker.interactive
        if problem.included or (isinstance(checker, Validator) and checker.passes > 1):
            return None
        if interactive or isinstance(checker, Asserts) or language not in LANGUAGES:
            return None
        return ProfileJob(
            sandbox=self.judge_config.sandbox,
            code=code,
            language=language,
            toolchain=self.toolchain(language),
            tests=tuple(case.input for case in problem.tests),
            statement=problem.statement,
            prelude=problem.has_prelude,
        )

    def adjust_result(self, problem: ContestProblem, result: Result) -> Result:
        if problem.max_score and result.verdict is Verdict.CE:
            return replace(result, score=0.0, max_score=problem.max_score)
        return result

    def feedback(self, problem: ContestProblem, result: Result, language: str) -> str:
        verdict, failure = result.verdict, result.failure
        if verdict is Verdict.NOCODE:
            message = f"Your reply held no {self.toolchain(language).title} code to judge."
        elif verdict is not Verdict.CE and result.score is not None:
            message = _points_feedback(result, self.config.feedback == "full")
        elif failure is None:
            message = f"Your code did not compile:\n{quoted(result.message, 1500)}"
        elif failure.example or self.config.feedback == "full":
            where = "an example" if failure.example else "a hidden test"
            message = f"Verdict on {where}: {verdict.meaning}.\n{_evidence(verdict, failure)}"
        else:
            message = f"Verdict on a hidden test: {verdict.meaning}."
        if result.profile and result.profile.time:
            message += f"\n{complexity_feedback(result.profile, 'time')}"
        request = f"Find the cause, and reply with all of the code in one ```{language} block."
        return f"{message}\n\n{request}"


def complexity_feedback(profile: Profile, axis: str) -> str:
    """Tell the model its measured class. The profile's shape and reason may quote a test."""
    found = profile.time if axis == "time" else profile.space
    at_least = "at least " if profile.lower_bound else ""
    message = f"Its {axis} complexity was measured as {at_least}{found}"
    used = set(re.findall(r"\w+", found or ""))
    variables = profile.variables.items()
    if meanings := [f"{name} is {text}" for name, text in variables if name in used]:
        message += f", where {' and '.join(meanings)}"
    if profile.dominant and axis == "time":
        return f"{message}.\nThe work is dominated by {profile.dominant}"
    return f"{message}."


def _points_feedback(result: Result, shows_hidden: bool) -> str:
    """Each subtask's points and verdict, as a contestant sees them."""
    lines = [f"Score: {points(result.score or 0)} of {points(result.max_score or 0)} points."]
    lines += [f"Subtask {subtask.title}: {subtask.summary}." for subtask in result.subtasks]
    if (failure := result.failure) and (failure.example or shows_hidden):
        where = "an example" if failure.example else "a hidden test"
        verdict = result.failure_verdict
        lines += [f"Verdict on {where}: {verdict.meaning}.", _evidence(verdict, failure)]
    return "\n".join(lines)


def _evidence(verdict: Verdict, failure: Failure) -> str:
    parts = [f"Input:\n{quoted(failure.input)}"]
    if verdict is Verdict.WA:
        parts.append(f"Expected output:\n{quoted(failure.expected)}")
        parts.append(f"Your output:\n{quoted(failure.output)}")
    if failure.note:
        parts.append(f"The checker said:\n{quoted(failure.note)}")
    if failure.ending:
        parts.append(f"The program {failure.ending}.")
    if failure.stderr and verdict in (Verdict.RE, Verdict.MLE):
        parts.append(f"Its standard error:\n{quoted(failure.stderr)}")
    return "\n".join(parts)
