"""WildCodeBench's five commands, with their flags from before and after it became BigCodeBench."""

import os
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.compat.common import option
from upsolve.engine.benchmarks.unit_tested import Task, UnitTested
from upsolve.engine.runs.builder import RunBuilder
from upsolve.engine.runs.options import read_options

BENCHMARK = "wildcode"

dataset = option(
    "--dataset",
    None,
    "WildCodeBench's flag for the data set.",
    type=click.Choice(("wildcodebench", "bigcodebench"), False),
)
variant = flags.together(
    option(
        "--split", None, "Default: complete.", type=click.Choice(("complete", "instruct"), False)
    ),
    option("--subset", None, "Default: full.", type=click.Choice(("full", "hard"), False)),
)


def data_of(given: dict[str, Any]) -> str | None:
    """Return the data's location, or None for the published tasks."""
    named = (os.environ.get(f"{prefix}CODEBENCH_OVERRIDE_PATH") for prefix in ("BIG", "WILD"))
    return given["data"] or next(filter(None, named), None)


def read_tasks(given: dict[str, Any]) -> tuple[UnitTested, dict[str, Task]]:
    """Return the benchmark, and its tasks by plain id."""
    with RunBuilder(
        read_options(data=data_of(given), subset=given.get("subset")), dry=True
    ) as builder:
        request = builder.request(BENCHMARK)
        benchmark = request.benchmark
        tasks: Any = builder.read(benchmark, request.source).problems
    assert isinstance(benchmark, UnitTested)
    return benchmark, {benchmark.answer_files.plain_id(task.id): task for task in tasks}


def stem_of(samples: Path) -> str:
    """The name that the files made from these samples start with."""
    return samples.name.removesuffix(".gz").removesuffix(".jsonl").removesuffix(".json")
