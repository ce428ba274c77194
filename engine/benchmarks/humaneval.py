"""HumanEval: complete a function from its docstring. It uses only the public interface."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from upsolve.plugin import Defaults, Task, UnitTested, read_rows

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

    def notices(self, data: Path) -> Iterator[str]:
        if next(read_rows(data, lambda row: row.has("entry_point"))).has("plus_input"):
            yield (
                "This is HumanEval+ data, but humaneval runs only the original tests. For the plus"
                " inputs, the benchmark is humaneval-plus."
            )


class HumanEval(UnitTested):
    default_prompt = PROMPT
    defaults_type = HumanEvalDefaults
    id_prefix = "humaneval/"
    min_time_s = 3.0

    def read(self, data: Path) -> Iterator[Task]:
        for found in read_rows(data, lambda row: row.has("entry_point")):
            row = found.parse(_Row)
            opening = row.prompt.rstrip() + "\n"
            yield self.task(
                id=row.task_id,
                statement=row.prompt.strip("\n"),
                entry=row.entry_point,
                opening=opening,
                reference=opening + row.canonical_solution,
                tests=row.test + _SUITE.format(entry=row.entry_point),
            )
