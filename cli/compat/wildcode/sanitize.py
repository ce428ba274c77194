"""wildcode.sanitize and wildcode.syncheck. Neither runs any code."""

import ast
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.compat import common
from upsolve.cli.compat.common import option
from upsolve.cli.compat.wildcode import dataset, read_tasks, stem_of, variant
from upsolve.cli.output import say
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable, write_file
from upsolve.data.readers.answers import Answer
from upsolve.data.text import count, one_line, printable
from upsolve.engine.benchmarks.extraction import is_body
from upsolve.engine.benchmarks.unit_tested import Task
from upsolve.engine.formats.writing import json_lines

_IGNORED = {"parallel": "one process is quick enough"}

_samples = option("--samples", None, "JSON Lines, or a folder of TASK/N.py.", required=True)


@click.command("wildcode.sanitize", cls=common.Tool)
@_samples
@option("--inplace", False, "Write over the samples.")
@option("--debug_task", None, "Only this task.")
@option("--reprompt", False, "Old: add -reprompt to the name. A bare body always gets its prompt.")
@option("--calibrate", False, "The same, with -calibrated.")
@flags.together(common.ignored_options(_IGNORED), common.location_flags)
def sanitize(samples: str, inplace: bool, debug_task: str | None, **given: Any) -> None:
    """Cut each sample down to its program.

    \b
    upsolve compat wildcode.sanitize --samples samples.jsonl
    """
    common.warn_ignored(_IGNORED | common.NO_RUN)
    source = Path(samples).expanduser().resolve()
    benchmark, tasks = read_tasks(given)
    only = debug_task and benchmark.answer_files.plain_id(debug_task)
    answers = list(benchmark.answer_files.read(source))
    cleaned: dict[int, str] = {}
    for number, answer in enumerate(answers):
        id = benchmark.answer_files.plain_id(answer.problem)
        if id in tasks and only in (None, id):
            cleaned[number] = benchmark.find_answer(tasks[id], answer.text, "python") or ""
    if not cleaned:
        raise UpsolveError(f"{samples} has no sample of {debug_task or 'these tasks'}.")
    ending = "-sanitized"
    if given["calibrate"]:
        ending += "-calibrated"
    elif given["reprompt"]:
        ending += "-reprompt"
    if source.is_dir() and not answers[0].fields:
        target = source if inplace else source.with_name(source.name + ending)
        for number, code in cleaned.items():
            write_file(target / Path(answers[number].where).relative_to(source), [code])
    else:
        name = source if inplace else source.with_name(f"{stem_of(source)}{ending}.jsonl")
        target = writable("The sanitized samples", str(name))
        lines = (
            {"task_id": answer.problem, "solution": cleaned[number]}
            if number in cleaned
            else answer.fields
            for number, answer in enumerate(answers)
            if number in cleaned or inplace  # there, to leave a sample out would be to lose it
        )
        write_file(target, json_lines(lines))
    if unknown := sum(
        benchmark.answer_files.plain_id(answer.problem) not in tasks for answer in answers
    ):
        say(f"Skipped {count(unknown, 'sample')} of tasks that are not in the data.")
    changed = sum(code.strip() != answers[number].text.strip() for number, code in cleaned.items())
    print(printable(f"Changed {changed:,} of {count(len(cleaned), 'sample')}. Wrote {target}."))


@click.command("wildcode.syncheck", cls=common.Tool)
@_samples
@option("--nsample_check", None, "How many each task should have.", type=click.IntRange(min=1))
@option("--verbose", False, "Print the syntax errors.")
@flags.together(dataset, variant, common.location_flags)
def syncheck(samples: str, nsample_check: int | None, verbose: bool, **given: Any) -> None:
    """List missing, empty and unparsable samples. The status is 1 if there are any.

    \b
    upsolve compat wildcode.syncheck --samples samples.jsonl
    """
    common.warn_ignored(common.NO_RUN | {"split": "both splits have the same tasks"})
    benchmark, tasks = read_tasks(given)
    counts: Counter[str] = Counter()
    defects, unknown = [], 0
    for answer in benchmark.answer_files.read(Path(samples).expanduser()):
        if (id := benchmark.answer_files.plain_id(answer.problem)) not in tasks:
            unknown += 1
            continue
        counts[id] += 1
        if defect := _defect(answer, tasks[id], verbose):
            defects.append(f"{tasks[id].id} ({answer.where}) {defect}")
    miscounted = [
        f"{task.id} has {count(counts[id], 'sample')}, not {nsample_check}."
        if counts[id]
        else f"{task.id} has no sample."
        for id, task in tasks.items()
        if not counts[id] or nsample_check not in (None, counts[id])
    ]
    for line in (*miscounted, *defects):
        print(one_line(line))
    if unknown:
        say(f"Skipped {count(unknown, 'sample')} of tasks that are not in the data.")
    print(f"{len(tasks) - len(miscounted):,} of {count(len(tasks), 'task')} have their samples.")
    print(f"{counts.total() - len(defects):,} of {count(counts.total(), 'sample')} parse.")
    sys.exit(1 if miscounted or defects else 0)


def _defect(answer: Answer, task: Task, verbose: bool) -> str:
    if not answer.text.strip():
        return "is empty."
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(task.opening + answer.text if is_body(answer.text) else answer.text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"does not parse: {error}." if verbose else "does not parse."
    return ""
