"""wildcode.generate: ask for samples, and judge none."""

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.compat import common, tool_runs
from upsolve.cli.compat.common import option, was_given
from upsolve.cli.compat.tool_runs import ToolFile
from upsolve.cli.compat.wildcode import BENCHMARK, data_of, dataset, variant
from upsolve.cli.compat.wildcode.vllm import ADAPTER, Vllm
from upsolve.cli.output import Output, say
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable
from upsolve.engine.formats import read_if_started
from upsolve.engine.formats.wildcode import SAMPLES
from upsolve.engine.runner.runner import Runner
from upsolve.engine.runs.resolved import ResolvedRun
from upsolve.store import Store

_PREFIXES = {
    **{name: name for name in ("vllm", "hf", "openai", "mistral", "anthropic", "google")},
    "hf-inference": "huggingface",
}
_IGNORED = {
    "strip_newlines": "prompts never start or end with blank lines",
    "skip_prefill": "a reply is never pre-filled",
    "response_prefix": "a reply is never pre-filled",
    "reasoning_beta": "no beta headers are sent",
    "tokenizer_legacy": "the server loads the tokenizer",
}
_FOR_VLLM = ("tp", "max_model_len", "revision", "lora_path", "tokenizer_name", "trust_remote_code")
_COUNT = click.IntRange(min=1)

generation_flags = flags.together(
    option("--model", None, "The model's name."),
    option(
        "--backend", "vllm", "What serves the model.", type=click.Choice(list(_PREFIXES), False)
    ),
    option("--nl2code", False, "Old: --split instruct."),
    option("--greedy", False, "Temperature 0, and one sample."),
    option("--temperature", 0.0, "Above 0, top-p is 0.95."),
    option("--n_samples", 1, "Samples for each task.", type=_COUNT),
    option("--bs", None, "Requests in flight. Default: 1 (old) or 16.", type=_COUNT),
    option("--resume", False, "Go on from the file's samples. Default: off (old) or on."),
    option("--id_range", (), "Tasks from LOW to HIGH - 1.", multiple=True, metavar="LOW HIGH"),
    option("--save_path", None, "Old: the file to write."),
    option("--root", "bcb_results", "The folder to write in."),
    option("--max_new_tokens", 1280, "The most tokens in a reply.", type=_COUNT),
    option("--direct_completion", False, "For a base model, which continues the prompt."),
    option("--instruction_prefix", None, "Put before the prompt."),
    option("--reasoning_effort", None, "Sent only if given."),
    option("--reasoning_budget", 0, "Tokens for thinking, with --backend anthropic."),
    option("--tp", 1, "GPUs for `vllm serve`.", type=_COUNT),
    option("--max_model_len", 12800, "For `vllm serve`."),
    option("--revision", None, "For `vllm serve`. Default: main."),
    option("--lora_path", None, "For `vllm serve`."),
    option("--tokenizer_name", None, "For `vllm serve`."),
    option("--trust_remote_code", False, "For `vllm serve`."),
    option("--api_key", None, "Default: the backend's own variable."),
    common.ignored_options(
        _IGNORED, switches=("strip_newlines", "skip_prefill", "tokenizer_legacy")
    ),
    common.request_flags,
)


@click.command("wildcode.generate", cls=common.Tool)
@flags.together(
    dataset,
    variant,
    generation_flags,
    common.location_flags,
    flags.declared("new"),
    common.output_flags,
)
def generate(**given: Any) -> None:
    """Ask for samples of WildCodeBench or BigCodeBench.

    \b
    upsolve compat wildcode.generate --model gpt-6-luna --backend openai --greedy
    """
    named_old = (click.get_current_context().info_name or "").startswith("wildcode")
    old = not was_given("split", "subset", "root") and (
        named_old or was_given("dataset", "nl2code")
    )
    sys.exit(ask(given, common.output_of(given), old=old)[0])


def ask(given: dict[str, Any], output: Output, *, old: bool) -> tuple[int, Path]:
    """Generate the samples. Return the exit status and the samples' file."""
    if not given["model"]:
        raise click.UsageError("Missing option '--model'.")
    if was_given("nl2code") and given["split"]:
        common.warn_ignored({"nl2code": "--split is given"})
    given = given | {"split": given["split"] or ("instruct" if given["nl2code"] else "complete")}
    if given["greedy"] or (given["temperature"] == 0 and given["n_samples"] == 1):
        if given["temperature"] or given["n_samples"] > 1:
            say("--greedy sets --temperature to 0 and --n_samples to 1.")
        given |= {"temperature": 0, "n_samples": 1}
    path = writable("The samples", _file_name(given, old), data_of(given), given["db"])
    resumes = given["resume"] if old or was_given("resume") else True
    earlier = read_if_started(path, SAMPLES.name) if resumes else None
    ids = _id_range(given["id_range"])
    vllm = Vllm(given) if given["backend"] == "vllm" and not given["base_url"] else None
    common.warn_ignored(_ignored_flags(given, serves=vllm is not None))
    options = common.options(given, **_translated(given, vllm, old))

    def adapt(resolved: ResolvedRun) -> tuple[ResolvedRun, ToolFile]:
        all_problems = resolved.problems  # one file gathers the samples of several ranges
        if ids is not None:
            numbers = (re.findall(r"\d+$", problem.id) for problem in resolved.problems)
            chosen = zip(resolved.problems, numbers, strict=True)
            if not (
                problems := [
                    problem for problem, number in chosen if number and int(number[0]) in ids
                ]
            ):
                raise UpsolveError(
                    f"--id_range: no task is numbered from {ids.start} to {ids.stop}."
                )
            resolved = tool_runs.narrowed(resolved, problems)
        continued = tool_runs.to_continue(resolved, earlier, path)
        return resolved, ToolFile(SAMPLES.name, path, continued, all_problems)

    with contextlib.ExitStack() as servers:

        def start() -> Runner:
            runner = tool_runs.start([(BENCHMARK, options)], adapt)
            with Store(runner.db) as store:
                if vllm and runner.unfinished(store):
                    servers.enter_context(vllm.running())
            return runner

        with common.run_to_end(start, output) as (status, _):
            return status, path


def _translated(given: dict[str, Any], vllm: Vllm | None, old: bool) -> dict[str, Any]:
    backend = given["backend"]
    prefix = "" if given["direct_completion"] else given["instruction_prefix"]
    extra: dict[str, object] = {}
    if given["reasoning_budget"] and backend == "anthropic":
        extra["thinking"] = {"type": "enabled", "budget_tokens": given["reasoning_budget"]}
    provider = "vllm" if backend == "hf" and given["base_url"] else _PREFIXES[backend]
    # Other weights under one name must not pass for the same run.
    weights = [given[name] for name in ("revision", "lora_path") if vllm and given[name]]
    return {
        "data": data_of(given),
        "models": [f"{provider}:{ADAPTER if vllm and given['lora_path'] else given['model']}"],
        "name": " ".join([given["model"], *weights]) if weights else None,
        "base_url": vllm and vllm.url,
        "split": given["split"],
        "subset": given["subset"],
        "samples": given["n_samples"],
        "temperature": given["temperature"],
        "top_p": 0.95 if given["temperature"] else None,
        "max_tokens": given["max_new_tokens"],
        "concurrency": given["bs"] or (1 if old else None),
        "completions": given["direct_completion"],
        "prompt": common.prompt_after(prefix, BENCHMARK) if prefix else None,
        "reasoning_effort": given["reasoning_effort"],
        "extra_body": extra or None,
        "no_judge": True,
    }


def _ignored_flags(given: dict[str, Any], *, serves: bool) -> dict[str, str]:
    ignored = _IGNORED | ({} if serves else dict.fromkeys(_FOR_VLLM, "no vLLM server is started"))
    if given["backend"] != "anthropic":
        ignored["reasoning_budget"] = "it is for --backend anthropic"
    if given["direct_completion"]:
        ignored["instruction_prefix"] = "a base model gets no instruction"
    if given["save_path"]:
        ignored["root"] = "--save_path names the file"
    return ignored


def _file_name(given: dict[str, Any], old: bool) -> str:
    model = given["model"].replace("/", "--")
    sampling = f"{given['backend']}-{given['temperature']}-{given['n_samples']}"
    if given["save_path"]:
        return str(given["save_path"])
    if old:
        split = "nl2c" if given["split"] == "instruct" else "c2c"
        return f"{model}--{given['dataset'] or 'wildcodebench'}-{split}--{sampling}.jsonl"
    subset = "-hard" if given["subset"] == "hard" else ""
    tasks = f"bigcodebench{subset}-{given['split']}"
    revision = (given["revision"] or "main").replace("/", "--")
    return f"{given['root']}/{model}--{revision}--{tasks}--{sampling}-sanitized_calibrated.jsonl"


def _id_range(words: tuple[str, ...]) -> range | None:
    if not words:
        return None
    ends = re.fullmatch(r"[(\[]?(\d{1,9})[-, ]+(\d{1,9})[)\]]?", " ".join(words))
    if not ends or int(ends[1]) >= int(ends[2]):
        raise click.UsageError("--id_range is LOW HIGH or LOW-HIGH, with LOW below HIGH.")
    return range(int(ends[1]), int(ends[2]))
