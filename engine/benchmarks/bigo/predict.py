"""The prediction task: name the class of a human's program. No code is run."""

from upsolve.data.complexity import find_class, parse_class
from upsolve.data.problems import Problem, Solution
from upsolve.data.text import clip
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.engine.benchmarks.bigo import compatible
from upsolve.engine.benchmarks.bigo.rows import RULES, Axis, BigO, BigODefaults, Fields
from upsolve.engine.benchmarks.bigo.scorers import BASELINE, PredictScorer
from upsolve.engine.benchmarks.bigo.scoring import class_of
from upsolve.engine.benchmarks.parts import NoTrials

PROMPT = f"""\
Give the {{{{ axis }}}} complexity of the Python program below, which solves the problem before it.

{RULES}\
{{% if detailed_instructions %}}
- Disregard the statement's limits on sizes and values: let every input grow without bound.
{{% endif %}}

{{{{ statement }}}}

Reply with the big-O class alone, in the form O(...).
"""


class BigOPredictProblem(Problem, frozen=True, kw_only=True):
    axis: Axis
    label: str
    code: str


class PredictDefaults(BigODefaults):
    def paper(self) -> dict[str, object]:
        return super().paper() | {"detailed_instructions": True}

    def baseline(self) -> str:
        return "baseline" if self.benchmark.option("baseline") else ""


class Predict(BigO[BigOPredictProblem]):
    problem_type = BigOPredictProblem
    trials_type = NoTrials
    default_prompt = PROMPT
    defaults_type = PredictDefaults
    scorer_type = PredictScorer
    task = "complexity_prediction"

    def problem(self, row: Fields, axis: Axis, where: str) -> BigOPredictProblem:
        answer = BASELINE if self.option("baseline") else row.label(axis)
        return BigOPredictProblem(
            id=row.solution_id,
            title=row.problem_name,
            statement=(
                f"{row.description.strip()}\n\n"
                f"The program whose {axis} complexity is wanted:\n\n"
                f"```python\n{row.solution_code.rstrip()}\n```"
            ),
            categories=(row.label(axis),),
            solutions=(Solution("label", "python", self.cache.put(answer.encode())),),
            axis=axis,
            label=row.label(axis),
            code=row.solution_code,
            origin={"inputs_example": row.inputs_example, "dataclass_code": row.dataclass_code},
        )

    def prompt_values(self, problem: BigOPredictProblem) -> dict[str, object]:
        detailed = self.option("detailed_instructions")
        return {"axis": problem.axis, "code": problem.code, "detailed_instructions": detailed}

    def find_answer(self, problem: BigOPredictProblem, reply: str, language: str) -> str | None:
        if self.option("compatible"):
            return compatible.find_class(reply)
        return super().find_answer(problem, reply, language)

    def extract(self, problem: BigOPredictProblem, reply: str, language: str) -> str | None:
        return find_class(reply)

    def is_whole_answer(self, problem: BigOPredictProblem, boxed: str, language: str) -> bool:
        return True

    def job(self, problem: BigOPredictProblem, code: str, language: str) -> Result:
        message = ""
        if self.option("compatible"):
            right = compatible.same_class(code.strip(), problem.label)
        elif (answer := parse_class(find_class(code) or "")) is None:
            right, message = False, f"{clip(code.strip(), 100)} cannot be read as a class."
        else:
            right = answer.same_as(class_of(problem.label))
        verdict = Verdict.AC if right else Verdict.WA
        failure = Failure("the class", False, expected=problem.label, output=clip(code))
        return Result(
            verdict,
            message,
            total=1,
            outcomes=(Outcome(failure.test, verdict, 0.0, 0.0),),
            failure=None if right else failure,
            measures={"unreadable": 1} if message else {},
        )

    def feedback(self, problem: BigOPredictProblem, result: Result, language: str) -> str:
        message = result.message or f"That is not the program's {problem.axis} complexity."
        if result.verdict is Verdict.NOCODE:
            message = "Your reply held no complexity class."
        return f"{message}\n\nTry again, and reply with the big-O class alone, in the form O(...)."
