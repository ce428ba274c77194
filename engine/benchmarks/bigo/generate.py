"""Write a program of a required class: it is tested, and then profiled."""

import bisect
import functools

from msgspec.structs import asdict, replace

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Case, ContestProblem, Solution, Tokens
from upsolve.data.profiles import Profile
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.bigo import compatible
from upsolve.engine.benchmarks.bigo.rows import RULES, Axis, BigO, Fields, Tests
from upsolve.engine.benchmarks.bigo.scorers import GenerateScorer, RankScorer
from upsolve.engine.benchmarks.bigo.scoring import class_of
from upsolve.engine.benchmarks.contest import Contest, complexity_feedback
from upsolve.engine.benchmarks.trials import ContestTrials
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.complexity.profiled import ProfiledJob
from upsolve.judges.contest.job import ContestJob

TEST_LIMIT_S = 10.0  # the original has only the limit on all tests together
MEMORY_MB = 2048

PROMPT = f"""\
Solve this programming contest problem in Python. Write a complete program that reads standard
input and writes standard output.

{{{{ statement }}}}
{{% if conditioned %}}

The program must be in exactly that class, neither above it nor below.
{{% if ranked %}}
Within the class, make it use as little {{{{ "time" if axis == "time" else "memory" }}}} as you can.
{{% endif %}}

{RULES}\
{{% endif %}}

Reply with the code alone, in one ```python block, and put nothing else in a fenced block.
"""


class BigOGenerateProblem(ContestProblem, frozen=True, kw_only=True, omit_defaults=True):
    axis: Axis
    label: str
    inputs_example: str
    dataclass_code: str
    coefficient: float | None = None  # the published one of the row's own solution
    human_coefficients: tuple[float, ...] = ()  # ascending

    def percentile(self, coefficient: float) -> float:
        """The share of human solutions that cost at least as much."""
        humans = self.human_coefficients
        return 1 - bisect.bisect_left(humans, coefficient) / len(humans)


class Generate(BigO[BigOGenerateProblem]):
    problem_type = BigOGenerateProblem
    default_prompt = PROMPT
    scorer_type = GenerateScorer
    trials_type = ContestTrials
    task = "complexity_generation"

    @functools.cached_property
    def _contest(self) -> Contest:
        """The contest benchmark, which runs the tests and words their feedback."""
        return Contest(self.config, self.judge_config, self.cache)

    def problem(self, row: Fields, axis: Axis, where: str) -> BigOGenerateProblem:
        put = self.cache.put
        tests = tuple(
            Case(
                f"{group.removesuffix('_tests')} {number}",
                put(test.input.encode()),
                put(test.output.encode()),
                example=group == "public_tests",
            )
            for group, group_tests in asdict(row.tests or Tests()).items()
            for number, test in enumerate(group_tests, 1)
        )
        required = f"\n\nRequired {axis} complexity: {row.label(axis)}"
        return BigOGenerateProblem(
            id=row.solution_id,
            title=row.problem_name,
            statement=row.description.strip()
            + ("" if self.option("no_conditioning") else required),
            categories=(row.label(axis),),
            solutions=(Solution("human", "python", put(row.solution_code.encode())),),
            unsupported="" if tests else f"it has no tests ({where})",
            time_limit=TEST_LIMIT_S,
            memory_mb=MEMORY_MB,
            tests=tests,
            checker=Tokens(ignore_case=True, absolute=1e-5),
            axis=axis,
            label=row.label(axis),
            inputs_example=row.inputs_example,
            dataclass_code=row.dataclass_code,
        )

    def prompt_values(self, problem: BigOGenerateProblem) -> dict[str, object]:
        return {
            "axis": problem.axis,
            "conditioned": not self.option("no_conditioning"),
            "ranked": isinstance(self, Rank),
        }

    def find_answer(self, problem: BigOGenerateProblem, reply: str, language: str) -> str | None:
        if self.option("compatible"):
            return compatible.find_program(reply)
        return super().find_answer(problem, reply, language)

    def extract(self, problem: BigOGenerateProblem, reply: str, language: str) -> str | None:
        return self._contest.extract(problem, reply, language)

    def is_whole_answer(self, problem: BigOGenerateProblem, boxed: str, language: str) -> bool:
        return self._contest.is_whole_answer(problem, boxed, language)

    def job(self, problem: BigOGenerateProblem, code: str, language: str) -> ProfiledJob:
        if language != "python":
            raise UpsolveError(f"BigO(Bench)'s classes are of Python programs, not {language}.")
        tests = self.tests_job(problem, code, language)
        profiles_time_outs = self.config.feedback == "complexity"
        return ProfiledJob(
            **asdict(replace(tests, total_time_s=self.time_limit_s(2.0 + len(problem.tests)))),
            profile=self.profile_job(problem, code, language),
            after=(Verdict.AC, Verdict.TLE) if profiles_time_outs else (Verdict.AC,),
            reference=self.cache.read(problem.solutions[0].code).decode(),
        )

    def tests_job(self, problem: BigOGenerateProblem, code: str, language: str) -> ContestJob:
        return self._contest.tests_job(problem, code, language)

    def profile_job(self, problem: BigOGenerateProblem, code: str, language: str) -> ProfileJob:
        return ProfileJob(
            sandbox=self.judge_config.sandbox,
            code=code,
            language="python",
            toolchain=self.toolchain("python"),
            examples=(problem.inputs_example,),
            tests=tuple(case.input for case in problem.tests),
            dataclass_code=problem.dataclass_code,
            rules="bigobench",
        )

    def adjust_result(self, problem: BigOGenerateProblem, result: Result) -> Result:
        required, axis = class_of(problem.label), problem.axis
        reference = _class(result.reference, axis)
        measures: dict[str, float | str | None] = {
            "required": problem.label,
            "reference": reference,
            "reference_agrees": int(bool(reference and class_of(reference).same_as(required))),
        }
        adjusted = replace(result, measures=measures, reference=None)
        if result.verdict is not Verdict.AC or not (profile := result.profile):
            return adjusted
        measures["measured"] = answer = _class(profile, axis)
        if answer is None:
            message = f"Its {axis} complexity could not be measured. {profile.reason}"
            return replace(adjusted, verdict=Verdict.BIGO, message=message)
        measures["coefficient"] = _coefficient(profile, axis)
        measures["as_good"] = int(class_of(answer).at_most(required))
        measures["lower_bound"] = int(profile.lower_bound)
        if class_of(answer).same_as(required):
            return adjusted
        at_least = "at least " if profile.lower_bound else ""
        message = f"Its {axis} complexity was measured as {at_least}{answer}"
        return replace(adjusted, verdict=Verdict.BIGO, message=f"{message}, not {required}.")

    def feedback(self, problem: BigOGenerateProblem, result: Result, language: str) -> str:
        if result.verdict is not Verdict.BIGO:
            return self._contest.feedback(problem, result, language)
        assert result.profile
        profile, axis = result.profile, problem.axis
        lines = ["Your program passed every test."]
        if _class(profile, axis):
            lines.append(complexity_feedback(profile, axis))
        else:
            lines.append(
                f"Its {axis} complexity could not be measured. It must cope with inputs of the "
                "same form that are far larger than the examples."
            )
        if self.option("no_conditioning"):
            lines.append(f"It must be in a different {axis} complexity class.")
        else:
            lines.append(f"It must be exactly {problem.label}.")
        return "\n".join(lines) + "\n\nReply with all of the code in one ```python block."


class Rank(Generate):
    """The generation task, which also ranks each accepted program among human solutions."""

    scorer_type = RankScorer
    task = "complexity_ranking"

    def problem(self, row: Fields, axis: Axis, where: str) -> BigOGenerateProblem:
        own, humans = row.coefficient(axis), row.human_coefficients(axis)
        problem = replace(
            super().problem(row, axis, where), coefficient=own, human_coefficients=humans
        )
        if own is None or not humans:
            lacks = f"`{axis}_curve_coefficient` or `problem_{axis}_curve_coefficient_list`"
            return replace(problem, unsupported=f"it lacks {lacks} ({where})")
        return problem

    def adjust_result(self, problem: BigOGenerateProblem, result: Result) -> Result:
        adjusted = super().adjust_result(problem, result)
        if adjusted.verdict is not Verdict.AC:
            return adjusted
        assert result.profile and result.reference and problem.coefficient is not None
        if (ratio := _cost_ratio(result.profile, result.reference, problem.axis)) is None:
            return adjusted
        estimate = problem.coefficient * ratio
        percentile = problem.percentile(estimate)
        more = {"ratio": ratio, "estimated_coefficient": estimate, "percentile": percentile}
        return replace(adjusted, measures={**adjusted.measures, **more})


def _class(profile: Profile | None, axis: Axis) -> str | None:
    if profile is None:
        return None
    return profile.time if axis == "time" else profile.space


def _coefficient(profile: Profile, axis: Axis) -> float | None:
    return profile.time_coefficient if axis == "time" else profile.space_coefficient


def _cost_ratio(answer: Profile, reference: Profile, axis: Axis) -> float | None:
    """Divide the answer's cost by the reference's.

    Coefficients compare only within a class. Otherwise, use the largest input that both ran.
    """
    a, b = _class(answer, axis), _class(reference, axis)
    if a and b and class_of(a).same_as(class_of(b)):
        costs = _coefficient(answer, axis), _coefficient(reference, axis)
    else:
        answer_costs, reference_costs = _costs(answer, axis), _costs(reference, axis)
        if not (shared := answer_costs.keys() & reference_costs.keys()):
            return None
        costs = answer_costs[max(shared)], reference_costs[max(shared)]
    least = 1e-9  # a program may hold no memory at all
    return max(costs[0] or 0, least) / max(costs[1] or 0, least)


def _costs(profile: Profile, axis: Axis) -> dict[int, float]:
    """The worst cost at each size."""
    points = (
        point
        for curve in profile.curves
        for point in zip(
            curve.sizes, curve.steps if axis == "time" else curve.peak_bytes, strict=True
        )
    )
    return dict(sorted(points))
