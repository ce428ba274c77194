"""A problem's TOML file: its statement, its programs and each contestant's replies.

A named program gets the same verdict in both languages, even where the mistake has to differ, as
Python's integers do not overflow.
"""

import tomllib
from importlib.resources import files
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from upsolve.data.verdicts import Verdict

Language: TypeAlias = Literal["cpp", "python"]

LANGUAGES: tuple[Language, ...] = ("cpp", "python")
PROBLEM_IDS = tuple("ABCDEFGH")


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """Another program with one passage replaced, so that the mistake is easy to see."""

    of: str
    old: str
    new: str


class Program(Struct, frozen=True, forbid_unknown_fields=True):
    verdict: Verdict
    cpp: str | Edit
    python: str | Edit


class Reply(Struct, frozen=True, forbid_unknown_fields=True):
    delay_s: float
    say: str | dict[Language, str]
    program: str | None = None


class ProblemSpec(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    tags: tuple[str, ...]
    description: str
    input: str
    output: str
    note: str
    examples: tuple[tuple[str, str], ...]
    programs: dict[str, Program]
    replies: dict[str, tuple[Reply, ...]]  # by contestant, in the order of their attempts

    def source(self, name: str, language: Language) -> str:
        program = self.programs[name]
        code = program.cpp if language == "cpp" else program.python
        if isinstance(code, str):
            return code
        return self.source(code.of, language).replace(code.old, code.new)

    def text(self, reply: Reply, language: Language) -> str:
        prose = reply.say if isinstance(reply.say, str) else reply.say[language]
        if reply.program is None:
            return prose
        return f"{prose}\n\n```{language}\n{self.source(reply.program, language)}```"

    def verdict(self, reply: Reply) -> Verdict:
        return Verdict.NOCODE if reply.program is None else self.programs[reply.program].verdict


def read_spec(problem_id: str) -> ProblemSpec:
    text = (files(__package__) / f"{problem_id.lower()}.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), ProblemSpec)
