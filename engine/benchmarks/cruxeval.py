"""CRUXEval: predict what a short function returns, or find an input that makes it return that."""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Problem, Solution, with_unique_ids
from upsolve.data.readers.answers import Answer, parse_answer
from upsolve.data.readers.literals import NOT_LITERAL, expression, literal
from upsolve.data.readers.rows import read_rows
from upsolve.data.text import clip, storable
from upsolve.data.verdicts import Failure, Outcome, Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.engine.benchmarks.extraction.assertions import extract_assertion, is_call
from upsolve.engine.benchmarks.parts import AnswerFiles, BaseModelPrompts, Defaults, NoTrials
from upsolve.judges.functions.jobs import Call

TIME_LIMIT_S = 3.0

PROMPT = """\
{% if find_input %}
Below are a Python function and an assertion with its arguments left out. Find arguments that make
the assertion hold. Any that work will do.
{% else %}
Below are a Python function and an assertion with its value left out. Work out what the call really
returns, even if the code looks mistaken. Write the value as a literal, with no calls or arithmetic.
{% endif %}
{% if cot %}
First go through the code step by step between [THOUGHT] and [/THOUGHT]. Then give the completed
assertion between [ANSWER] and [/ANSWER].
{% else %}
Reply with the completed assertion between [ANSWER] and [/ANSWER], and nothing else.
{% endif %}

An example:

[PYTHON]
def f(word, n):
    return word[n:] + word[:n]
assert f({{ "??" if find_input else "'stone', 2" }}) == {{ "'onest'" if find_input else "??" }}
[/PYTHON]
{% if cot %}
[THOUGHT]
f moves the first n letters to the end. For 'stone' and 2, that is 'one' followed by 'st'.
[/THOUGHT]
{% endif %}
[ANSWER]
assert f('stone', 2) == 'onest'
[/ANSWER]

The task:

[PYTHON]
{{ statement }}
[/PYTHON]
"""

# With these, arguments could reach past the function: to the judge, or to a rigged object.
_FORBIDDEN_NAMES = frozenset(
    {"breakpoint", "compile", "delattr", "eval", "exec", "exit", "getattr", "globals", "locals"}
    | {"open", "quit", "setattr", "vars"}
)
_FORBIDDEN_PREFIXES = "__", "gi_", "f_", "cr_", "ag_", "tb_"


class CruxEvalProblem(Problem, frozen=True, kw_only=True):
    code: str
    input: str
    output: str


class _Row(Struct):
    id: str
    code: str
    input: str
    output: str


class CruxEvalDefaults(Defaults["CruxEval"]):
    def data(self) -> str:
        return "hf:cruxeval-org/cruxeval:test"

    def paper(self) -> dict[str, object]:
        """Return the paper's options for pass@1. Only its local models were given a top-p."""
        return {
            "samples": 10,
            "attempts": 1,
            "temperature": 0.2,
            "top_p": 0.95 if self.benchmark.config.completions else None,
            "max_tokens": 1000 if self.benchmark.option("cot") else 100,
        }


class CruxEvalAnswerFiles(AnswerFiles["CruxEval"]):
    may_exceed_data = True

    def read(self, path: Path) -> Iterator[Answer]:
        """Read answers, a generations.json, or the scored file that holds one."""
        for row in read_rows(path):
            if row.has("problem"):
                yield parse_answer(row)
                continue
            for problem, texts in row.fields.get("raw_generations", row.fields).items():
                where = f"{path}, {problem}"
                if not isinstance(texts, list) or {*map(type, texts)} - {str}:
                    raise UpsolveError(f"{where}: expected a list of answers, each a string.")
                for text in texts:
                    yield Answer(storable(problem), storable(text), True, None, where, {})

    def plain_id(self, problem: str) -> str:
        return problem.lower().removeprefix("sample_")


class CruxEvalBaseModel(BaseModelPrompts["CruxEval"]):
    stops = ("[/ANSWER]",)

    def prompt(self, problem: CruxEvalProblem, chat_prompt: str) -> str:
        return f"{chat_prompt}\n[{'THOUGHT' if self.benchmark.option('cot') else 'ANSWER'}]\n"


class CruxEval(Benchmark[CruxEvalProblem]):
    problem_type = CruxEvalProblem
    trials_type = NoTrials
    default_prompt = PROMPT
    defaults_type = CruxEvalDefaults
    answer_files_type = CruxEvalAnswerFiles
    base_model_type = CruxEvalBaseModel
    find_input: ClassVar[bool]

    def read(self, data: Path) -> Iterator[CruxEvalProblem]:
        return with_unique_ids(self._problems(data))

    def _problems(self, data: Path) -> Iterator[CruxEvalProblem]:
        for found in read_rows(data, lambda row: row.has("code", "output")):
            row = found.parse(_Row)
            if literal(row.output) is NOT_LITERAL:
                raise UpsolveError(f"{found.where}: `output` is not a Python literal.")
            call = f"f({row.input})"
            asked = f"f(??) == {row.output}" if self.find_input else f"{call} == ??"
            reference = self.cache.put((call if self.find_input else row.output).encode())
            yield CruxEvalProblem(
                id=row.id,
                title=row.id,
                statement=f"{row.code.rstrip()}\nassert {asked}",
                solutions=(Solution("reference", "python", reference),),
                code=row.code,
                input=row.input,
                output=row.output,
            )

    def prompt_values(self, problem: CruxEvalProblem) -> dict[str, object]:
        return {"find_input": self.find_input, "cot": self.option("cot")}

    def extract(self, problem: CruxEvalProblem, reply: str, language: str) -> str | None:
        given = problem.output if self.find_input else f"f({problem.input})"
        return extract_assertion(reply, call=self.find_input, given=given)

    def is_whole_answer(self, problem: CruxEvalProblem, boxed: str, language: str) -> bool:
        side = self.extract(problem, boxed, language) or ""
        return is_call(expression(side)) if self.find_input else literal(side) is not NOT_LITERAL

    def feedback(self, problem: CruxEvalProblem, result: Result, language: str) -> str:
        message = f"Verdict: {result.verdict.meaning}."
        if result.verdict is Verdict.NOCODE:
            message = "Your reply held no assertion."
        elif result.message:
            message += f"\n{clip(result.message, 500)}"
        elif self.find_input and self.config.feedback == "full" and result.failure:
            message += f" The call returned {result.failure.output}."
        return f"{message}\n\nTry again, and give the assertion between [ANSWER] and [/ANSWER]."


class PredictInput(CruxEval):
    find_input = True

    def job(self, problem: CruxEvalProblem, code: str, language: str) -> Call | Result:
        if rejection := _rejection_of_call(problem.output, code):
            return rejection
        return Call(
            sandbox=self.judge_config.sandbox,
            toolchain=self.toolchain("python"),
            code=problem.code,
            call=code.strip(),
            expected=problem.output,
            time_limit_s=self.time_limit_s(TIME_LIMIT_S),
        )


class PredictOutput(CruxEval):
    find_input = False
    runs_code = False

    def job(self, problem: CruxEvalProblem, code: str, language: str) -> Result:
        """Only a literal is a prediction, so there is nothing to run."""
        return _judge_prediction(problem.output, code)


@functools.lru_cache(maxsize=256)  # a problem's samples mostly agree
def _rejection_of_call(expected: str, code: str) -> Result | None:
    if (call := expression(code)) is None:
        return Result(Verdict.CE, "The answer is not a Python expression.", 1)
    if not is_call(call):
        return _result(Verdict.WA, expected, code, "The answer must be one call of f.")
    if any(map(_is_forbidden, ast.walk(call))):
        return _result(Verdict.WA, expected, code, "The arguments must be ordinary values.")
    return None


@functools.lru_cache(maxsize=256)
def _judge_prediction(expected: str, code: str) -> Result:
    if (value := literal(code)) is not NOT_LITERAL:
        return _result(Verdict.AC if value == literal(expected) else Verdict.WA, expected, code)
    if expression(code) is None:
        return Result(Verdict.CE, "The answer is not a Python expression.", 1)
    return _result(Verdict.WA, expected, code, "The value must be a literal.")


def _is_forbidden(node: ast.AST) -> bool:
    match node:
        case ast.Name(id=name):
            return name in _FORBIDDEN_NAMES or name.startswith("__")
        case ast.Attribute(attr=name):
            return name.startswith(_FORBIDDEN_PREFIXES)
        case ast.Constant(value="__eq__" | "__ne__" | "__contains__"):
            return True
        case ast.Call(func=ast.Name(id="type"), args=arguments):
            return len(arguments) != 1 or isinstance(arguments[0], ast.Starred)
    return False


def _result(verdict: Verdict, expected: str, code: str, message: str = "") -> Result:
    failure = Failure("assertion", False, expected=expected, output=clip(code))
    outcomes = (Outcome("assertion", verdict, 0.0, 0.0),)
    return Result(verdict, message, 1, outcomes, None if verdict is Verdict.AC else failure)
