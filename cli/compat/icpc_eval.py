"""ICPC-Eval's eval_local.py."""

import asyncio
import copy
import dataclasses
import os
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.compat import common, tool_runs
from upsolve.cli.compat.common import option
from upsolve.cli.compat.tool_runs import ToolFile
from upsolve.cli.output import say
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable
from upsolve.data.runs import Reply
from upsolve.data.text import count, one_line
from upsolve.engine.formats import read_if_started
from upsolve.engine.formats.icpc_eval import NAME, TIME
from upsolve.engine.formats.writing import ExportSource
from upsolve.engine.models import is_served
from upsolve.engine.models.base import Model, ModelRequest
from upsolve.engine.models.providers import ANY_SERVER, PROVIDERS, split_model
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.resolved import ResolvedRun

DEFAULT_URL = "https://api.deepseek.com/v1"
LOG = Path("logs", "eval_local.log")

_IGNORED = {"reasoning_history": "reasoning is never sent back, as in ICPC-Eval itself"}
_DATASET = "dataset_name", "dataset_config_name", "dataset_split"
_COUNT = click.IntRange(min=1)


@click.command("icpc-eval", cls=common.Tool)
@option("--api_key", None, "Default: $UPSOLVE_API_KEY, or $DEEPSEEK_API_KEY without --base_url.")
@option("--model", "deepseek-reasoner", f"Without --base_url, it is asked at {DEFAULT_URL}.")
@option("--timeout", 10000.0, "Seconds for a request.")
@option("--num_threads", 1, "Requests in flight.", type=_COUNT)
@option("--dataset_name", "RUC-AIBOX/ICPC-Eval", "A data set on the Hub, or a file or folder.")
@option("--dataset_config_name", None, "Its folder on the Hub.")
@option("--dataset_split", "test", "Its split on the Hub.")
@option("--results_file", None, "Continued if it exists. Default: eval_results_MODEL.json.")
@option("--max_attempts", 5, "Replies in a conversation, the first included.", type=_COUNT)
@option("--max_generate", 1, "Conversations for a problem, until one succeeds.", type=_COUNT)
@option("--auto_choose", False, "All problems that are not yet completed, the last first.")
@option("--problem_ids", (), "Only these problems.", multiple=True, metavar="ID...")
@option("--stream", False, "Stream the replies.")
@option("--sleep", 0.0, "Seconds from a reply to the next request.", type=click.FloatRange(0, 1e6))
@common.ignored_options(_IGNORED, switches=list(_IGNORED))
@common.location_flags
@common.request_flags
@common.judge_flags
@flags.declared("new")
@common.output_flags
def evaluate(model: str, auto_choose: bool, **given: Any) -> None:
    """ICPC-Eval's repair loop, with its results file and its log.

    \b
    upsolve compat icpc-eval --model qwen --base_url http://localhost:8000/v1 --auto_choose
    """
    if not (auto_choose or given["problem_ids"]):
        raise click.UsageError("No problem was chosen. Give --auto_choose or --problem_ids.")
    common.warn_ignored(
        _IGNORED | ({"problem_ids": "--auto_choose takes all"} if auto_choose else {})
    )
    output, data = common.output_of(given), _data(given)
    name = given["results_file"] or f"eval_results_{model.replace('/', '_')}.json"
    path = writable("--results_file", name, given["db"], data)
    writable("The log", str(LOG))
    earlier = read_if_started(path, NAME)
    options = common.options(
        given | _server(model, given),
        data=data,
        models=[model],
        protocol="paper",
        timeout=given["timeout"],
        concurrency=given["num_threads"],
        attempts=given["max_attempts"],
        samples=given["max_generate"],
        until_solved=given["max_generate"] > 1,
        problems=() if auto_choose else given["problem_ids"],
        stream=given["stream"],
    )

    def adapt(resolved: ResolvedRun) -> tuple[ResolvedRun, ToolFile]:
        assert resolved.data and resolved.model
        data, backend = copy.copy(resolved.data), resolved.model
        if auto_choose:
            data.positions = {id: len(data.problems) - 1 - at for id, at in data.positions.items()}
        if given["sleep"]:
            backend = DelayedModel(backend, given["sleep"])
        resolved = dataclasses.replace(resolved, data=data, model=backend)
        continued = tool_runs.to_continue(resolved, earlier, path)
        finished = continued.finished if continued else ()
        if done := sum(problem.id in finished for problem in resolved.problems):
            say(f"Already completed, and kept as they are: {count(done, 'problem')}.")
        header = {"timestamp": time.strftime(TIME)}
        return resolved, ToolFile(NAME, path, continued, resolved.problems, header)

    since = 0

    def start() -> Runner:
        nonlocal since
        runner = tool_runs.start([("contest", options)], adapt)
        since = runner.since
        _log([f"{time.strftime(TIME)} Started run {runner.runs[0]} of {model}, into {path}."])
        return runner

    with common.run_to_end(start, output) as (status, (exported,)):
        _log([*_verdicts(exported, since), f"{time.strftime(TIME)} Ended with status {status}."])
    sys.exit(status)


def _data(given: dict[str, Any]) -> str:
    name, config, split = (given[key] for key in _DATASET)
    if given["data"]:
        common.warn_ignored(dict.fromkeys(_DATASET, "--data names the problems"))
        return str(given["data"])
    if os.path.exists(name):
        common.warn_ignored(dict.fromkeys(_DATASET[1:], f"all of {name} is read"))
        return str(name)
    return f"hf:{name}:{f'{config}/' if config else ''}{split}"


def _server(model: str, given: dict[str, Any]) -> dict[str, str]:
    if given["base_url"] or not is_served(model) or split_model(model)[0] is not ANY_SERVER:
        return {}
    variable = PROVIDERS["deepseek"].key_variable
    if not (key := given["api_key"] or os.environ.get(variable)):
        raise UpsolveError(
            f"There is no key for {DEFAULT_URL}.", f"Give --api_key or set {variable}."
        )
    return {"base_url": DEFAULT_URL, "api_key": key}


class DelayedModel:
    """Implements --sleep. It waits before the next request, so that a reply is stored at once."""

    def __init__(self, model: Model, delay_s: float) -> None:
        self._model, self._delay_s = model, delay_s
        self._ready_at: deque[float] = deque()

    async def reply(self, request: ModelRequest) -> Reply:
        if self._ready_at:
            await asyncio.sleep(self._ready_at.popleft() - time.monotonic())
        reply = await self._model.reply(request)
        self._ready_at.append(time.monotonic() + self._delay_s)
        return reply

    async def close(self) -> None:
        await self._model.close()


def _verdicts(exported: ExportSource, since: int) -> list[str]:
    return [
        f"{exported.date(TIME, event.at)} Problem {event.problem}, generation {event.sample + 1},"
        f" attempt {event.attempt}: {event.verdict.meaning} {event.detail}"
        for event in exported.store.judgements.events([exported.run.id], since, sys.maxsize)
    ]


def _log(lines: list[str]) -> None:
    LOG.parent.mkdir(exist_ok=True)
    with LOG.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{one_line(line)}\n" for line in lines)
