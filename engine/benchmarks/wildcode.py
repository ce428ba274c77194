"""WildCodeBench, since renamed BigCodeBench: functions that call on many libraries."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.problems import Solution, with_unique_ids
from upsolve.data.readers.rows import Row, read_rows
from upsolve.data.text import read_text
from upsolve.engine.benchmarks.libraries import imports_of, third_party
from upsolve.engine.benchmarks.parts import Defaults
from upsolve.engine.benchmarks.unit_tested import Task, TaskAnswerFiles, TaskBaseModel, UnitTested

HARD_TASKS = 148

PROMPT = """\
Write a self-contained Python solution to the task below. Reply with the whole function, and the
imports that it needs, in one ```python block.

{% if split == "complete" %}
```python
{{ statement }}
```
{% else %}
{{ statement }}
{% endif %}
"""


class _Row(Struct):
    task_id: str
    entry_point: Annotated[str, Meta(pattern=r"^\w+$")]
    canonical_solution: str
    test: str
    # Each of the three prompts has a new name and an old one.
    complete_prompt: str = ""
    prompt: str = ""
    instruct_prompt: str = ""
    instruction: str = ""
    code_prompt: str = ""
    prompt_wo_doc: str = ""


class WildCodeDefaults(Defaults["WildCode"]):
    def data(self) -> str:
        subset = "-hard" if self.benchmark.option("subset") == "hard" else ""
        return f"hf:bigcode/bigcodebench{subset}:v0.1.4"

    def paper(self) -> dict[str, object]:
        return {"samples": 1, "attempts": 1, "temperature": 0.0, "max_tokens": 1280}


class WildCodeAnswerFiles(TaskAnswerFiles):
    def plain_id(self, problem: str) -> str:
        return re.sub(r"^(wild|big)codebench/", "", super().plain_id(problem))


class WildCodeBaseModel(TaskBaseModel):
    def prompt(self, problem: Task, chat_prompt: str) -> str:
        if self.benchmark.option("split") == "instruct":
            raise UpsolveError(
                "--completions needs code to continue, and --split instruct gives prose.",
                "Use --split complete.",
            )
        return super().prompt(problem, chat_prompt)


class WildCode(UnitTested):
    default_prompt = PROMPT
    defaults_type = WildCodeDefaults
    answer_files_type = WildCodeAnswerFiles
    base_model_type = WildCodeBaseModel
    min_time_s = 10.0

    def read(self, data: Path) -> Iterator[Task]:
        rows = read_rows(data, lambda row: row.has("entry_point"))
        tasks = list(with_unique_ids(map(self._task, rows)))
        return iter(self._hard(tasks, data) if self.option("subset") == "hard" else tasks)

    def sources(self, data: Path) -> list[Path]:
        return [data, (data if data.is_dir() else data.parent) / "hard_ids.json"]

    def _task(self, found: Row) -> Task:
        row = found.parse(_Row)
        complete = row.complete_prompt or row.prompt
        instruct = row.instruct_prompt or row.instruction
        if not complete:
            raise UpsolveError(f"{found.where}: there is neither `complete_prompt` nor `prompt`.")
        if self.option("split") == "instruct" and not instruct:
            raise UpsolveError(f"{found.where}: --split instruct needs `instruct_prompt`.")
        reference = f"{complete}\n{row.canonical_solution}"
        imports = imports_of(reference, row.test)
        return Task(
            id=row.task_id,
            title=row.task_id,
            statement=(instruct if self.option("split") == "instruct" else complete).strip("\n"),
            categories=tuple(third_party(imports_of(reference))) or ("standard library",),
            solutions=(Solution("reference", "python", self.cache.put(reference.encode())),),
            entry=row.entry_point,
            opening=(row.code_prompt or row.prompt_wo_doc or complete).rstrip() + "\n",
            tests=row.test,
            imports=imports,
        )

    def _hard(self, tasks: list[Task], data: Path) -> list[Task]:
        """Select the hard tasks. Rows do not say which, so it takes a list or the hard set."""
        _, listed = self.sources(data)
        if listed.exists():
            try:
                hard = {self.answer_files.plain_id(str(id)) for id in json.loads(read_text(listed))}
            except (ValueError, TypeError) as error:
                raise UpsolveError(f"{listed} is not a JSON list of task ids: {error}.") from error
            return [task for task in tasks if self.answer_files.plain_id(task.id) in hard]
        if len(tasks) != HARD_TASKS:
            raise UpsolveError(
                f"--subset hard: {data} does not say which of its tasks are hard.",
                f"Leave out --data to download the hard set, or list its ids in {listed}.",
            )
        return tasks

    def prompt_values(self, problem: Task) -> dict[str, object]:
        return {"split": self.option("split")}
