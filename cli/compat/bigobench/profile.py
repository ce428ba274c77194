"""Step 2, the original's complexity framework."""

import json
import time
import zipfile
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Struct

from upsolve.cli import flags
from upsolve.cli.compat import common
from upsolve.cli.compat.common import option
from upsolve.cli.output import print_json, say
from upsolve.data.cache import Cache, fingerprint
from upsolve.data.config import JudgeConfig
from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.files import atomic_write, writable
from upsolve.data.profiles import Profile
from upsolve.data.readers.rows import read_rows
from upsolve.data.text import count
from upsolve.engine.formats.bigobench import UpsolveFields
from upsolve.engine.judge.judge import EngineJudge
from upsolve.engine.runs.options import read_options
from upsolve.judges.complexity.job import ProfileJob
from upsolve.judges.languages.toolchains import toolchain_for

LABELS = "complexity_labels_light.json"
ARGUMENTS = "arguments_of_complexity_framework.json"
PROFILER = "upsolve"  # tags our labels, whose coefficients are not in the original's units

_ID_FIELDS = "problem_id", "problem_name", "solution_id"


class Program(Struct):
    problem_id: str = ""
    problem_name: str = ""
    solution_id: str = ""
    solution_code: str = ""
    inputs_example: str = ""
    dataclass_code: str = ""
    upsolve: UpsolveFields | None = None


@click.command(
    "bigobench.profile",
    cls=common.Tool,
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@option("--path_to_jsonl_file", None, "Results of the first step, or any programs.", required=True)
@option("--results_folder_name_root", "./results", "The folder to write in.")
@option("--code_start_index", 0, "The first line, from 0.", type=click.IntRange(min=0))
@option("--code_end_index", None, "The line to stop before.", type=click.IntRange(min=0))
@option("--log_outputs", False, "Also write complexity_labels_full.json, with the measurements.")
@flags.together(common.location_flags, flags.declared("workers", "sandbox"), flags.as_json)
def profile(path_to_jsonl_file: str, log_outputs: bool, **given: Any) -> None:
    """BigO(Bench)'s second step: measure each program's classes, and write them to a zip.

    The original's flags for tuning, pinning and SLURM are taken, and have no effect.

    \b
    upsolve compat bigobench.profile --path_to_jsonl_file results.jsonl
    """
    common.warn_ignored(common.NO_RUN | {"data": "each line holds its example"})
    for word in click.get_current_context().args:
        if word.startswith("--"):
            say(
                f"{word.partition('=')[0]} has no effect here: the profiler counts steps, not time."
            )
    start, source = given["code_start_index"], Path(path_to_jsonl_file).expanduser()
    rows = list(read_rows(source))[start : given["code_end_index"]]
    if not rows:
        raise UpsolveError(f"{source} has no line from --code_start_index to --code_end_index.")
    for row in rows:
        if not row.has("inputs_example"):
            raise UpsolveError(f"{row.where}: missing key `inputs_example`.")
    name = f"results_datetime_{time.strftime('%Y%m%d_%H%M%S')}_id_{start}.zip"
    path = writable("--results_folder_name_root", f"{given['results_folder_name_root']}/{name}")
    programs = [row.parse(Program) for row in rows]
    profiles = profiles_of(programs, given, force=log_outputs)
    labels = [
        _label(program, row.fields, found)
        for program, row, found in zip(programs, rows, profiles, strict=True)
    ]
    pairs = list(zip(labels, profiles, strict=True))
    unmeasured = {
        label["solution_id"]: measured.reason
        for label, measured in pairs
        if not (measured.time and measured.space)
    }
    arguments = {
        name: value for name, value in given.items() if name.startswith(("results_", "code_"))
    }
    files: dict[str, object] = {
        LABELS: labels,
        "additional_logs.json": {"not_measured": unmeasured},
        ARGUMENTS: arguments | {"path_to_jsonl_file": str(source.absolute())},
    }
    if log_outputs:
        full = [label | {"profile": msgspec.to_builtins(measured)} for label, measured in pairs]
        files["complexity_labels_full.json"] = full
    with atomic_write(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in files.items():
            archive.writestr(member, json.dumps(content, default=str))
    if given["as_json"]:
        print_json({"out": str(path), "programs": len(labels), "not_measured": len(unmeasured)})
    say(f"Wrote {path}: {count(len(labels), 'program')}, {len(unmeasured):,} not measured.")


def profiles_of(
    programs: Sequence[Program], given: dict[str, Any], *, force: bool = False
) -> list[Profile]:
    """Profile programs. Unless `force` is set, a profile made during judging is reused."""
    cache = Cache.default()
    options = read_options(sandbox=given["sandbox"], workers=given["workers"])
    judge_config = options.judge_config(JudgeConfig(), "python", cache)
    pending: dict[str, Future[Profile]] = {}
    with EngineJudge(options.workers) as judge:
        found: list[Profile | Future[Profile]] = []
        for program in programs:
            judged = (
                program.upsolve
                if program.upsolve and program.upsolve.code == fingerprint(program.solution_code)
                else None
            )
            if judged and judged.profile and not force:
                found.append(judged.profile)
            elif not program.solution_code.strip():
                found.append(Profile(reason="There is no program."))
            else:
                job = ProfileJob(
                    sandbox=judge_config.sandbox,
                    code=program.solution_code,
                    language="python",
                    toolchain=toolchain_for("python", judge_config.toolchains),
                    examples=(program.inputs_example,),
                    dataclass_code=program.dataclass_code,
                    rules="bigobench",
                )
                if (key := fingerprint(job)) not in pending:
                    pending[key] = judge.submit(job)
                found.append(pending[key])
        if pending:
            say(f"Profiling {count(len(pending), 'program')}.")
        try:
            return [entry.result() if isinstance(entry, Future) else entry for entry in found]
        except JudgeError as error:
            raise UpsolveError(f"The profiler does not work here: {error}") from error


def _label(program: Program, fields: dict[str, Any], found: Profile) -> dict[str, Any]:
    return {name: getattr(program, name) for name in _ID_FIELDS} | {
        "time_complexity_inferred": as_label(found.time),
        "space_complexity_inferred": as_label(found.space),
        "time_curve_coefficient": found.time_coefficient,
        "space_curve_coefficient": found.space_coefficient,
        "additional_data_from_input": {
            name: value for name, value in fields.items() if name not in _ID_FIELDS
        },
        "profiler": PROFILER,
    }


def as_label(name: str | None) -> str | None:
    """Spell a class as the original's labels do: O(n log n) is o(nlogn)."""
    return name and name.lower().replace("^", "**").replace(" ", "")
