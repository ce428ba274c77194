"""HumanEval: complete a function from its docstring."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from upsolve.data.problems import Solution, with_unique_ids
from upsolve.data.readers.rows import read_rows
from upsolve.engine.benchmarks.libraries import imports_of
from upsolve.engine.benchmarks.parts import (
    Defaults,
)
from upsolve.engine.benchmarks.unit_tested import Task, TaskAnswerFiles, UnitTested

PROMPT = """\
Complete this Python function. Reply with the whole function, and the imports that it needs, in one
```python block.

```python
{{ statement }}
```
"""

# Its tests only define `check`.
_SUITE = """

import unittest as _unittest

class TestCases(_unittest.TestCase):
    def test_check(self):
        check({entry})
"""


class _Row(Struct):
    task_id: str
    prompt: str
    entry_point: Annotated[str, Meta(pattern=r"^\w+$")]
    canonical_solution: str
    test: str


class HumanEvalDefaults(Defaults["HumanEval"]):
    def data(self) -> str:
        return "hf:openai/openai_humaneval:test"

    def paper(self) -> dict[str, object]:
        return {"samples": 200, "attempts": 1, "temperature": 0.2, "top_p": 0.95}


class HumanEvalAnswerFiles(TaskAnswerFiles):
    def plain_id(self, problem: str) -> str:
        return super().plain_id(problem).removeprefix("humaneval/")


class HumanEval(UnitTested):
    default_prompt = PROMPT
    defaults_type = HumanEvalDefaults
    answer_files_type = HumanEvalAnswerFiles
    min_time_s = 3.0

    def read(self, data: Path) -> Iterator[Task]:
        rows = read_rows(data, lambda row: row.has("entry_point"))
        return with_unique_ids(self._task(row.parse(_Row)) for row in rows)

    def _task(self, row: _Row) -> Task:
        opening = row.prompt.rstrip() + "\n"
        reference = opening + row.canonical_solution
        return Task(
            id=row.task_id,
            title=row.entry_point,
            statement=row.prompt.strip("\n"),
            solutions=(Solution("reference", "python", self.cache.put(reference.encode())),),
            entry=row.entry_point,
            opening=opening,
            tests=row.test + _SUITE.format(entry=row.entry_point),
            imports=imports_of(reference, row.test),
        )
