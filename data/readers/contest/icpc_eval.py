"""Rows of ICPC-Eval."""

import re

from msgspec import Struct

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Checker, ContestProblem, Tokens, Validator
from upsolve.data.readers.contest.common import cases
from upsolve.data.readers.contest.statements import sections
from upsolve.data.readers.rows import Row


class _Fields(Struct):
    description: str
    id: str = ""
    title: str = ""
    year: str = ""
    tags: tuple[str, ...] = ()
    type: str = ""
    time_limit_ms: float = 1000
    memory_limit_mb: int = 256
    input: str = ""
    output: str = ""
    note: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    test_cases: tuple[tuple[str, str], ...] = ()
    spj_code: str = ""
    source: str = ""
    problem_label: str = ""
    qoj_url: str = ""


def read(row: Row, cache: Cache) -> ContestProblem:
    fields = row.parse(_Fields)
    kind = fields.type.strip().lower() or "traditional"
    known = kind in ("traditional", "spj")
    return ContestProblem(
        id=fields.id.strip() or fields.title.strip(),
        title=fields.title.strip() or fields.id.strip(),
        statement=sections(
            fields.description, input=fields.input, output=fields.output, note=fields.note
        ),
        categories=tuple(filter(None, map(str.strip, fields.tags))),
        date=fields.year,
        origin={
            "source": fields.source,
            "problem_label": fields.problem_label,
            "url": fields.qoj_url,
            "problem_len": len(fields.description),
        },
        unsupported="" if known else f"{kind} problems are not supported",
        time_limit=fields.time_limit_ms / 1000,
        memory_mb=fields.memory_limit_mb,
        tests=cases("sample", fields.examples, cache, example=True)
        + cases("secret", fields.test_cases, cache),
        checker=_special_judge(fields.spj_code, row, cache) if kind == "spj" else Tokens(),
        examples=fields.examples,
    )


def _special_judge(code: str, row: Row, cache: Cache) -> Checker:
    if not code.strip():
        raise UpsolveError(f"{row.where}: `type` is spj, but `spj_code` is empty.")
    testlib = re.search(r'^[ \t]*#\s*include\s*[<"].*testlib\.h', code, re.MULTILINE)
    program = {"checker.cpp": cache.put(code.encode())}
    return Validator("testlib" if testlib else "icpc-eval", (program,))
