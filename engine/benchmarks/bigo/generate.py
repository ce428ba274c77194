"""Write a program of a required class: it is tested, and then profiled."""

import bisect
import functools
import re
from typing import TYPE_CHECKING

from msgspec.structs import asdict, replace

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Case, ContestProblem, Solution, Tokens
from upsolve.data.profiles import Profile
from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.bigo import scoring
from upsolve.engine.benchmarks.bigo.rows import RULES, Axis, BigO, Fields, Tests
from upsolve.engine.benchmarks.bigo.scoring import class_of
from upsolve.engine.benchmarks.contest import Contest, measured
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.complexity.profiled import ProfiledJob

if TYPE_CHECKING:
    from upsolve.store import Store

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
    coefficient: float | None = None  # published, of the row's own solution
    human_coefficients: tuple[float, ...] = ()  # ascending

    def percentile(self, coefficient: float) -> float:
        """The share of human solutions that cost at least as much."""
        humans = self.human_coefficients
        return 1 - bisect.bisect_left(humans, coefficient) / len(humans)


class Generate(BigO[BigOGenerateProblem]):
    problem_type = BigOGenerateProblem
    default_prompt = PROMPT
    task = "complexity_generation"

    @functools.cached_property
    def _contest(self) -> Contest:
        """Tests are run and fed back as in a contest."""
        return Contest(self.settings, self.judging, self.cache)

    def problem(self, row: Fields, axis: Axis, where: str) -> BigOGenerateProblem:
        put = self.cache.put
        tests = tuple(
            Case(
                f"{group.removesuffix('_tests')} {number}",
                put(test.input.encode()),
                put(test.output.encode()),
                example=group == "public_tests",
            )
            for group, its in asdict(row.tests or Tests()).items()
            for number, test in enumerate(its, 1)
        )
        required = f"\n\nRequired {axis} complexity: {row.label(axis)}"
        return BigOGenerateProblem(
            id=row.solution_id,
            title=row.problem_name,
            statement=row.description.strip() + required * (not self.knob("no_conditioning")),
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
            "conditioned": not self.knob("no_conditioning"),
            "ranked": isinstance(self, Rank),
        }

    def extract(self, problem: BigOGenerateProblem, reply: str, language: str) -> str | None:
        if not self.knob("compatible"):
            return self._contest.extract(problem, reply, language)
        reply = re.sub(r"<think>.*?</think>", "", reply, flags=re.DOTALL)
        blocks = re.findall(r"```([^\n`]*)\n(.*?)```", reply, re.DOTALL)
        tagged = [it for it in blocks if it[0].strip() in ("python", "py")]
        return next((code for _, code in tagged or blocks), None)

    def job(self, problem: BigOGenerateProblem, code: str, language: str) -> ProfiledJob:
        if language != "python":
            raise UpsolveError(f"BigO(Bench)'s classes are of Python programs, not {language}.")
        tests = self._contest.tests_job(problem, code, language)
        return ProfiledJob(
            **asdict(replace(tests, total_time_s=self.time_limit_s(2.0 + len(problem.tests)))),
            profile=self.profile_job(problem, code, language),
            after=(Verdict.AC, *[Verdict.TLE] * (self.settings.feedback == "complexity")),
            reference=self.cache.read(problem.solutions[0].code).decode(),
        )

    def profile_job(self, problem: BigOGenerateProblem, code: str, language: str) -> ProfileJob:
        return ProfileJob(
            sandbox=self.judging.sandbox,
            code=code,
            language="python",
            toolchain=self.toolchain("python"),
            examples=(problem.inputs_example,),
            tests=tuple(case.input for case in problem.tests),
            dataclass_code=problem.dataclass_code,
            rules="bigobench",
        )

    def settle(self, problem: BigOGenerateProblem, result: Result) -> Result:
        required, axis = class_of(problem.label), problem.axis
        theirs = _class(result.reference, axis)
        measures: dict[str, float | str | None] = {
            "required": problem.label,
            "reference": theirs,
            "reference_agrees": int(bool(theirs and class_of(theirs).same_as(required))),
        }
        settled = replace(result, measures=measures, reference=None)
        if result.verdict is not Verdict.AC or not (profile := result.profile):
            return settled
        measures["measured"] = mine = _class(profile, axis)
        if mine is None:
            said = f"Its {axis} complexity could not be measured. {profile.reason}"
            return replace(settled, verdict=Verdict.BIGO, message=said)
        measures["coefficient"] = _coefficient(profile, axis)
        measures["as_good"] = int(class_of(mine).at_most(required))
        measures["lower_bound"] = int(profile.lower_bound)
        if class_of(mine).same_as(required):
            return settled
        said = f"Its {axis} complexity was measured as {'at least ' * profile.lower_bound}{mine}"
        return replace(settled, verdict=Verdict.BIGO, message=f"{said}, not {required}.")

    def feedback(self, problem: BigOGenerateProblem, result: Result, language: str) -> str:
        if result.verdict is not Verdict.BIGO:
            return self._contest.feedback(problem, result, language)
        assert result.profile
        profile, axis = result.profile, problem.axis
        lines = ["Your program passed every test."]
        if _class(profile, axis):
            lines.append(measured(profile, axis))
        else:
            lines.append(
                f"Its {axis} complexity could not be measured. It must cope with inputs of the "
                "same form that are far larger than the examples."
            )
        if self.knob("no_conditioning"):
            lines.append(f"It must be in a different {axis} complexity class.")
        else:
            lines.append(f"It must be exactly {problem.label}.")
        return "\n".join(lines) + "\n\nReply with all of the code in one ```python block."

    def scores_by_problem(self, store: "Store", run: Run) -> scoring.ByProblem:
        beside: dict[str, scoring.Rule] = {
            "tests_only": lambda mark: mark.verdict in (Verdict.AC, Verdict.BIGO),
            "at_least_as_good": lambda mark: bool(mark.measures.get("as_good")),
        }
        return scoring.scores(self.sheet(store, run), run, beside)

    def measures(self, store: "Store", run: Run) -> dict[str, float]:
        sheet = self.sheet(store, run)
        every = [mark.measures for mark in scoring.every_mark(sheet)]
        own = _agreements(sheet)
        return {
            "not_measured": sum(it.get("measured", "") is None for it in every),
            "lower_bounds": sum(bool(it.get("lower_bound")) for it in every),
            "own_solutions_profiled": len(own),
            "own_solutions_agreeing": sum(own),
        }

    def remarks(self, store: "Store", run: Run) -> list[str]:
        sheet = self.sheet(store, run)
        agreement = "None of the rows' own solutions has been profiled yet."
        if own := _agreements(sheet):
            agreement = (
                f"It agrees with the published class on {sum(own):,} of {len(own):,} of the rows' "
                f"own solutions ({sum(own) / len(own):.0%})."
            )
        said = [
            scoring.averaging(sheet),
            f"Classes come from upsolve's profiler, not the leaderboard's. {agreement}",
        ]
        marks = scoring.every_mark(sheet)
        if unknown := sum(it.measures.get("measured", "") is None for it in marks):
            said.append(
                f"Right output but could not be measured, so counted as failed: "
                f"{count(unknown, 'program')}."
            )
        return said


class Rank(Generate):
    """Also places each accepted program among the human solutions of its class."""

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

    def settle(self, problem: BigOGenerateProblem, result: Result) -> Result:
        settled = super().settle(problem, result)
        if settled.verdict is not Verdict.AC:
            return settled
        assert result.profile and result.reference and problem.coefficient is not None
        if (ratio := _cost_ratio(result.profile, result.reference, problem.axis)) is None:
            return settled
        estimate = problem.coefficient * ratio
        percentile = problem.percentile(estimate)
        more = {"ratio": ratio, "estimated_coefficient": estimate, "percentile": percentile}
        return replace(settled, measures={**settled.measures, **more})

    def scores_by_problem(self, store: "Store", run: Run) -> scoring.ByProblem:
        percentiles = scoring.means(
            (problem, [it for it in map(_percentile, rows) if it is not None])
            for problem, rows in self.sheet(store, run).items()
        )
        return super().scores_by_problem(store, run) | {"percentile_estimate": percentiles}

    def measures(self, store: "Store", run: Run) -> dict[str, float]:
        rows = [row for rows in self.sheet(store, run).values() for row in rows if row.marks]
        unranked = sum(_percentile(row) is None for row in rows)
        return super().measures(store, run) | {"rows_not_ranked": unranked}

    def remarks(self, store: "Store", run: Run) -> list[str]:
        return [
            *super().remarks(store, run),
            "The percentile is an estimate: a row's published coefficient is scaled by how the "
            "answer compares with the row's own solution here. It is of each row's best sample, so "
            "it rises with their number; the leaderboard drew 20.",
        ]


def _class(profile: Profile | None, axis: Axis) -> str | None:
    if profile is None:
        return None
    return profile.time if axis == "time" else profile.space


def _coefficient(profile: Profile, axis: Axis) -> float | None:
    return profile.time_coefficient if axis == "time" else profile.space_coefficient


def _cost_ratio(mine: Profile, theirs: Profile, axis: Axis) -> float | None:
    """Coefficients compare only within a class. Else take the largest input that both ran."""
    a, b = _class(mine, axis), _class(theirs, axis)
    if a and b and class_of(a).same_as(class_of(b)):
        costs = _coefficient(mine, axis), _coefficient(theirs, axis)
    elif shared := (ours := _costs(mine, axis)).keys() & (others := _costs(theirs, axis)).keys():
        costs = ours[max(shared)], others[max(shared)]
    else:
        return None
    least = 1e-9  # a program may hold no memory at all
    return max(costs[0] or 0, least) / max(costs[1] or 0, least)


def _costs(profile: Profile, axis: Axis) -> dict[int, float]:
    """The worst cost at each size."""
    points = (
        point
        for it in profile.curves
        for point in zip(it.sizes, it.steps if axis == "time" else it.peak_bytes, strict=True)
    )
    return dict(sorted(points))


def _agreements(sheet: scoring.ScoreSheet) -> list[bool]:
    """For each row whose own solution was profiled, whether it got its published class."""
    found = (
        [it.measures["reference_agrees"] for it in row.marks.values() if "reference" in it.measures]
        for rows in sheet.values()
        for row in rows
    )
    return [bool(it[0]) for it in found if it]


def _percentile(row: scoring.Marked) -> float | None:
    """None if the row has no verdict yet, or its own solution gave nothing to compare with."""
    successes = [it.measures.get("percentile") for it in row.marks.values() if scoring.accepted(it)]
    ranked = [it for it in successes if isinstance(it, int | float)]
    return max(ranked, default=None if successes or not row.marks else 0.0)
