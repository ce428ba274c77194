"""Step 1, the original's eval.py."""

import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import click
from msgspec import Struct

from upsolve.cli import flags
from upsolve.cli.compat import common, tool_runs
from upsolve.cli.compat.common import option
from upsolve.cli.compat.tool_runs import ToolFile
from upsolve.cli.output import say
from upsolve.data.cache import fingerprint
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable
from upsolve.data.imported import ImportedRun
from upsolve.data.readers.rows import read_rows
from upsolve.data.suggestions import did_you_mean
from upsolve.engine.estimators import pass_at_k
from upsolve.engine.formats import read_if_started
from upsolve.engine.formats.bigobench import AXES, NAME, TASKS, Line, lines
from upsolve.engine.formats.reading import only_row
from upsolve.engine.formats.writing import ExportSource
from upsolve.engine.runs.resolved import ResolvedRun

TINY_ROWS = 10

_DETAILED = "_more_detailed_instructions"
_SUBTASKS = {
    "complexity_prediction": (*AXES, *(axis + _DETAILED for axis in AXES)),
    "complexity_generation": (*AXES, "no_conditioning"),
    "complexity_ranking": AXES,
}
_REPORTED_KS = {1: (1,), 2: (1, 2), 5: (1, 2, 5), 10: (1, 2, 5, 10), 100: (1, 10, 20, 50, 100)}
_IGNORED = {
    "task.write_eval": "the files are always written, as in BigO(Bench) itself",
    "log_level": "there is no log",
    "progress": "progress is always shown",
}
_SEED = "nothing here is random, and it is not sent to the model"
_COUNT = click.IntRange(min=1)


class Task(NamedTuple):
    text: str
    family: str
    subtask: str
    tiny: bool
    k: int

    @property
    def options(self) -> dict[str, object]:
        axis = self.subtask.removesuffix(_DETAILED)
        return {
            "name": self.text,
            "axis": axis if axis in AXES else None,
            "detailed_instructions": self.subtask.endswith(_DETAILED),
            "no_conditioning": axis not in AXES,
            "limit": TINY_ROWS if self.tiny else None,
            "samples": 1 if self.k == 1 else 2 * self.k,
        }


def parse_tasks(given: str) -> list[Task]:
    known = {
        task.text: task
        for family, subtasks in _SUBTASKS.items()
        for subtask in subtasks
        for tiny in ("", "_tiny")
        for suffix, k in {"": 1, **{f"_at_{k}": k for k in _REPORTED_KS}}.items()
        for task in [Task(f"{family}/{subtask}{tiny}{suffix}", family, subtask, bool(tiny), k)]
    }
    names = [name.strip() for name in given.split(",") if name.strip()]
    if not names:
        raise UpsolveError(
            "--task.tasks_str names no task.", "Give one such as complexity_prediction/time."
        )
    for name in names:
        if name not in known:
            raise UpsolveError(
                f"--task.tasks_str: there is no task {name!r}.", did_you_mean(name, known)
            )
        if names.count(name) > 1:
            raise UpsolveError(f"--task.tasks_str names {name} twice.")
    return [known[name] for name in names]


@click.command("bigobench", cls=common.Tool)
@option("--host", "", "Hosts that serve on port 8000, with commas between. Default: OpenAI.")
@option("--model", "meta-llama/Llama-3.1-70B-Instruct", "The model's name.")
@option("--api_key", None, "Default: $OPENAI_API_KEY, or for a host $UPSOLVE_API_KEY.")
@option("--max_concurrent_requests", 5, "Requests in flight.", type=_COUNT)
@option("--max_tokens", 16384, "The most tokens in a reply.", type=_COUNT)
@option("--light_request_arguments", False, "Send max_completion_tokens, and no sampling values.")
@option("--dump_dir", "./results", "The folder to write in.")
@option("--task.data_file_path", "", "A test set. Default: the published one.")
@option(
    "--task.tasks_str", "", "Such as complexity_generation/time_tiny_at_1, with commas between."
)
@option("--task.batch_size", 32, "Also caps the requests in flight.", type=_COUNT)
@option("--task.use_sampling", False, "Without it, the temperature is 0.")
@option("--task.temperature", 1.0, "With --task.use_sampling.")
@option("--task.top_p", 0.0, "With --task.use_sampling. Sent only if it is above 0.")
@option("--task.num_eval_threads", None, "Judge workers. Default: one for each core.", type=_COUNT)
@option("--seed", 42, f"No effect: {_SEED}.")
@common.ignored_options(_IGNORED, switches=("task.write_eval", "progress"))
@flags.together(
    common.location_flags,
    common.request_flags,
    common.judge_flags,
    flags.declared("new"),
    common.output_flags,
)
def evaluate(**given: Any) -> None:
    """BigO(Bench)'s first step: ask, and test.

    The later steps are bigobench.profile, .prediction, .generation and .ranking. Their flags also
    work under this command's name.

    \b
    upsolve compat bigobench --host gpu1 --task.tasks_str complexity_prediction/time
    """
    tasks, output = parse_tasks(given["task_tasks_str"]), common.output_of(given)
    common.warn_ignored(_ignored_flags(given))
    folder = Path(given["dump_dir"]).expanduser()
    params = writable("--dump_dir", str(folder / "eval_params.json"))
    data = given["data"] or given["task_data_file_path"] or None
    paths = {task.text: _results_path(folder, task, data) for task in tasks}
    shared = _translated(given) | {"data": data}
    jobs = [
        (
            TASKS[task.family],
            common.options(given, **shared, **task.options),
        )
        for task in tasks
    ]
    before = only_row(params).parse(_Params) if params.exists() else _Params(given["model"])
    first_model = before.first_model or before.model
    same_model = first_model == given["model"]

    def adapt(resolved: ResolvedRun) -> tuple[ResolvedRun, ToolFile]:
        config = resolved.request.config
        path = paths[config.name]
        earlier = _earlier(path, fingerprint(config), same_model)
        return resolved, ToolFile(NAME, path, tool_runs.to_continue(resolved, earlier, path))

    with common.run_to_end(lambda: tool_runs.start(jobs, adapt), output) as (status, exported_runs):
        common.write_json(params, _params(given, data) | {"first_model": first_model})
        if status != common.INTERRUPTED:
            metrics = {
                f"task/{task.text}/{name}": score
                for task, exported in zip(tasks, exported_runs, strict=True)
                for name, score in _metrics(exported, task.k)
            }
            common.write_json(folder / "temp_results.json", metrics)
    sys.exit(status)


def _ignored_flags(given: dict[str, Any]) -> dict[str, str]:
    ignored, sampling = _IGNORED | {"seed": _SEED}, ("task.temperature", "task.top_p")
    if given["light_request_arguments"]:
        ignored |= dict.fromkeys(("task.use_sampling", *sampling), "no sampling values are sent")
    elif not given["task_use_sampling"]:
        ignored |= dict.fromkeys(sampling, "without --task.use_sampling, the temperature is 0")
    if given["base_url"]:
        ignored["host"] = "--base_url names the server"
    if given["data"]:
        ignored["task.data_file_path"] = "--data names the test set"
    return ignored


def _translated(given: dict[str, Any]) -> dict[str, object]:
    hosts = [_url(host.strip()) for host in given["host"].split(",") if host.strip()]
    translated: dict[str, object] = {
        "models": [given["model"] if hosts or given["base_url"] else f"openai:{given['model']}"],
        "base_url": hosts or None,
        "concurrency": min(given["max_concurrent_requests"], given["task_batch_size"]),
        "workers": given["task_num_eval_threads"],
        "max_tokens": given["max_tokens"],
    }
    if given["light_request_arguments"]:
        limit = {"max_tokens": None, "max_completion_tokens": given["max_tokens"]}
        return translated | {"extra_body": limit}
    if not given["task_use_sampling"]:
        return translated | {"temperature": 0.0}
    return translated | {
        "temperature": given["task_temperature"],
        "top_p": given["task_top_p"] or None,
    }


def _url(host: str) -> str:
    if "://" in host:
        return host
    return f"http://{host}/v1" if re.search(r":\d+$", host) else f"http://{host}:8000/v1"


def _results_path(folder: Path, task: Task, data: str | None) -> Path:
    name = re.split("[:/]", data.rstrip("/"))[-1] if data else ""
    stem = (
        Path(name.removesuffix(".gz")).stem
        or f"{task.options['axis'] or 'time'}_complexity_test_set"
    )
    return (folder / "eval_results" / f"{task.text}-{stem}.jsonl").absolute()


class _Params(Struct):
    model: str = ""
    first_model: str = ""  # of this folder, and so of any line that upsolve did not write


def _earlier(path: Path, config: str, same_model: bool) -> ImportedRun | None:
    """Read earlier results of this model to continue from, in a file or an unfinished folder."""
    found = next(
        (candidate for candidate in (path, path.with_suffix("")) if candidate.exists()), path
    )
    if (imported_run := read_if_started(found, NAME)) is None:
        return None
    config_hashes = {
        line.upsolve and line.upsolve.settings
        for line in (row.parse(Line) for row in read_rows(found))
    }
    if config_hashes <= {config, None} and (same_model or config in config_hashes):
        return imported_run
    say(f"{found} comes from another model or other settings, so it is not continued.")
    return None


def _params(given: dict[str, Any], data: str | None) -> dict[str, object]:
    top = ("host", "model", "max_concurrent_requests", "max_tokens", "light_request_arguments")
    nested = {name[5:]: value for name, value in given.items() if name.startswith("task_")}
    nested |= {"data_file_path": data or "", "num_eval_threads": nested["num_eval_threads"] or 5}
    return {name: given[name] for name in (*top, "dump_dir", "seed", "progress")} | {
        "log_level": given["log_level"] or "info",
        "task": nested,
    }


def _metrics(exported: ExportSource, max_k: int) -> Iterator[tuple[str, float]]:
    """Yield plain means over rows, of the tests alone. They are not the official scores."""
    rows: dict[str, list[dict[str, Any]]] = {}
    for line in lines(exported):
        rows.setdefault(line["solution_id"].rpartition("_")[0], []).append(line)
    tested = any("compiles_at_1" in samples[0] for samples in rows.values())
    for name in ("pass", "public_pass", "compiles") if tested else ("pass",):
        counts = [
            (len(samples), sum(bool(sample.get(f"{name}_at_1")) for sample in samples))
            for samples in rows.values()
        ]
        for k in _REPORTED_KS[max_k]:
            if estimates := [pass_at_k(n, passed, k) for n, passed in counts if n >= k]:
                yield f"{name}_at_{k}", 100 * fmean(estimates)
        if max_k > 1 and counts:
            yield f"any_{name}", 100 * fmean(passed > 0 for _, passed in counts)
    for k in _REPORTED_KS[max_k] if tested else ():
        submitted = 5 if k == 10 else 10
        if k >= 10 and (enough := [samples for samples in rows.values() if len(samples) >= k]):
            yield (
                f"pass_{submitted}_at_{k}",
                100 * fmean(filtered_pass(samples, submitted, k) for samples in enough),
            )


def filtered_pass(samples: list[dict[str, Any]], submitted: int, k: int) -> float:
    """The chance of a pass, if of k samples a few that pass the public tests are submitted."""
    passed = sum(bool(sample["pass_at_1"]) for sample in samples)
    public = sum(bool(sample.get("public_pass_at_1") or sample["pass_at_1"]) for sample in samples)
    return sum(
        math.comb(public, drawn)
        * math.comb(len(samples) - public, k - drawn)
        * pass_at_k(public, passed, min(drawn, submitted))
        for drawn in range(1, min(k, public) + 1)
    ) / math.comb(len(samples), k)
