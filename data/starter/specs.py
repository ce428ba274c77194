"""A problem's TOML file: its statement, its programs and each contestant's replies.

A named program gets the same verdict in both languages, even where the mistake has to differ, as
Python's integers do not overflow.
"""

import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from upsolve.data.verdicts import Verdict

Language: TypeAlias = Literal["cpp", "python"]

LANGUAGES: tuple[Language, ...] = ("cpp", "python")
PROBLEM_IDS = tuple("ABCDEFGHI")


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
    # An agent's turn may run one program, and then submit one:
    think: str = ""
    run: str | None = None
    input: str | None = None
    generator: str | None = None
    submit: str | None = None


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
    test_groups: tuple[dict[str, str | int | list[int]], ...] = ()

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

    def tool_calls(self, reply: Reply, language: Language) -> Iterator[dict[str, str]]:
        if reply.run:
            given = {"input": reply.input, "generator": reply.generator}
            code = self.source(reply.run, language)
            yield {"name": "run", "code": code} | {key: text for key, text in given.items() if text}
        if reply.submit:
            yield {"name": "submit", "code": self.source(reply.submit, language)}

    def verdict(self, reply: Reply) -> Verdict | None:
        """None for a turn that is no attempt."""
        if name := reply.program or reply.submit:
            return self.programs[name].verdict
        return None if reply.run else Verdict.NOCODE


def read_spec(problem_id: str) -> ProblemSpec:
    text = (files(__package__) / f"{problem_id.lower()}.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), ProblemSpec)
