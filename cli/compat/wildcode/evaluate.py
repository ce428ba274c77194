"""wildcode.evaluate and wildcode.inspect."""

import contextlib
import re
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from upsolve.cli import flags
from upsolve.cli.commands.export_import import wrote_message
from upsolve.cli.compat import common
from upsolve.cli.compat.common import option, was_given
from upsolve.cli.compat.wildcode import BENCHMARK, data_of, dataset, read_tasks, stem_of, variant
from upsolve.cli.compat.wildcode.generate import ask, generate, generation_flags
from upsolve.cli.output import Output, say
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable, write_file
from upsolve.data.text import count, printable, storable
from upsolve.data.verdicts import Verdict
from upsolve.engine import formats
from upsolve.engine.formats.wildcode import RESULTS, config_from_name, read_results_file
from upsolve.engine.formats.writing import ExportSource
from upsolve.engine.runs.answers import start_check, start_judge
from upsolve.engine.scores.scorecards import tally_of

_LOCAL = "samples are judged on this machine, and never uploaded"
_MEMORY = "the sandbox sets its own limits"
_IGNORED = {
    "gradio_endpoint": _LOCAL,
    "e2b_endpoint": _LOCAL,
    "min_time_limit": "a limit follows from the reference's time. Use --time-factor",
    "max_as_limit": _MEMORY,
    "max_data_limit": _MEMORY,
    "max_stack_limit": _MEMORY,
    "no_gt": "the references show which tasks can run here, and are cached",
    "test_details": "the details are always written",
}
_OLD_K, _NEW_K = "1,5,10,25,100", "1,5,10"


@click.command("wildcode.evaluate", cls=common.Tool)
@option("--samples", None, "JSON Lines, or a folder of TASK/N.py. Else --model generates them.")
@flags.together(dataset, variant)
@option("--parallel", None, "Judge workers. Default, or below 1: one for each core.", type=int)
@option("--reprompt", False, "Old: put each task's imports and signature before its samples.")
@option("--calibrated", True, "The same, under its new name.")
@option("--check_gt_only", False, "Judge only the reference solutions.")
@option("--execution", "local", "Always local.", type=click.Choice(("gradio", "e2b", "local")))
@option("--pass_k", (), f"Default: {_OLD_K} (old) or {_NEW_K}.", multiple=True, metavar="K,K")
@option("--selective_evaluate", (), "Only these tasks.", multiple=True, metavar="ID,ID")
@option("--save_pass_rate", True, "Write X_pass_at_k.json. Default with old flags: off.")
@option("--no_execute", False, "Only generate.")
@common.ignored_options(_IGNORED, switches=("no_gt", "test_details"))
@flags.together(
    generation_flags,
    common.location_flags,
    common.judge_flags,
    flags.declared("new"),
    common.output_flags,
)
def evaluate(**given: Any) -> None:
    """Judge samples of WildCodeBench or BigCodeBench, on this machine.

    \b
    upsolve compat wildcode.evaluate --samples samples.jsonl --split complete
    """
    old = was_given("dataset", "reprompt") and not was_given("split", "subset", "calibrated")
    output, ks = common.output_of(given), _ks(given["pass_k"] or [_OLD_K if old else _NEW_K])
    common.warn_ignored(_IGNORED | ({} if given["execution"] == "local" else {"execution": _LOCAL}))
    if given["samples"] or given["check_gt_only"]:
        shared = {
            "dataset",
            "split",
            "subset",
            "data",
            "db",
            "new",
            "as_json",
            "results",
            "headless",
            "help",
        }
        params = generate.get_params(click.get_current_context())
        ignored = (param.name for param in params if param.name and param.name not in shared)
        common.warn_ignored(dict.fromkeys((*ignored, "no_execute"), "nothing is generated"))
    elif not given["model"]:
        raise click.UsageError("Give --samples, or --model to generate them first.")
    elif given["no_execute"]:
        sys.exit(ask(given, output, old=old)[0])
    else:
        with contextlib.redirect_stdout(sys.stderr):  # the results are those of the judging
            status, given["samples"] = ask(given, Output(True, False, None), old=old)
        if status:
            sys.exit(status)
    source = Path(given["samples"] or "").expanduser().absolute()
    named = config_from_name(source)
    given |= {name: given[name] or named.variant.get(name) for name in ("split", "subset")}
    given |= {"base_url": None, "calibrated": given["reprompt"] if old else given["calibrated"]}
    translated = {
        "data": data_of(given),
        "split": given["split"],
        "subset": given["subset"],
        "workers": given["parallel"] if (given["parallel"] or 0) > 0 else None,
        "problems": _chosen(given),
    }
    if given["check_gt_only"]:
        common.warn_ignored({"samples": "--check_gt_only judges only the references"})
        options = common.options(given, **translated)
        with common.run_to_end(lambda: start_check(BENCHMARK, options), output) as (
            status,
            (exported,),
        ):
            if status != common.INTERRUPTED:
                failed = [
                    sample.problem
                    for sample in exported.samples()
                    if sample.verdict is not Verdict.AC
                ]
                _print_references(exported, failed, output)
        sys.exit(status)
    options = common.options(
        given, answers=source, name=named.model, uncalibrated=not given["calibrated"], **translated
    )
    prefix = "reprompt_" if old and given["reprompt"] else ""
    path = _beside(source, f"{prefix}eval_results.json")
    with common.run_to_end(lambda: start_judge(BENCHMARK, options), output) as (
        status,
        (exported,),
    ):
        if status != common.INTERRUPTED:
            say(
                wrote_message(
                    path, formats.export(exported.store, exported.run, RESULTS.name, path)
                )
            )
            summary = _summary(exported, source, ks, given, output)
            if given["save_pass_rate"] and (not old or was_given("save_pass_rate")):
                common.write_json(_beside(source, "pass_at_k.json"), summary)
    sys.exit(status)


def _ks(words: Any) -> list[int]:
    ks = re.split(r"[\s,]+", " ".join(words).strip("()[] ,"))
    if not all(re.fullmatch(r"[1-9]\d{0,6}", k) for k in ks):
        raise click.UsageError("--pass_k is a list of whole numbers, such as 1,5,10.")
    return [int(k) for k in ks]


def _chosen(given: dict[str, Any]) -> list[str]:
    """Return the ids of --selective_evaluate, which takes bare numbers and either prefix."""
    names = ",".join(given["selective_evaluate"]).replace(",", " ").split()
    if not names:
        return []
    benchmark, tasks = read_tasks(given)
    return [
        task.id if (task := tasks.get(benchmark.answer_files.plain_id(name))) else name
        for name in names
    ]


def _beside(samples: Path, ending: str) -> Path:
    path = samples / ending if samples.is_dir() else f"{samples.parent / stem_of(samples)}_{ending}"
    return writable("The results", str(path))


def _print_references(exported: ExportSource, failed: list[str], output: Output) -> float:
    rate = 1 - len(failed) / len(exported.by_problem())
    common.print_result(f"Reference pass rate: {rate:.3f}", output)
    if failed:
        common.print_result(
            f"Tasks whose reference fails here, left out: {', '.join(failed)}", output
        )
    if rate <= 0.99:
        say("Many references fail here. `upsolve env wildcode` builds the libraries they need.")
    return rate


def _summary(
    exported: ExportSource, source: Path, ks: list[int], given: dict[str, Any], output: Output
) -> dict[str, object]:
    split, subset = given["split"] or "complete", given["subset"] or "full"
    common.print_result(
        given["dataset"] or f"BigCodeBench-{split.title()} ({subset.title()})", output
    )
    tally = tally_of(exported.store, exported.run)
    failed = [id for id in exported.by_problem() if tally.problems[id].env]
    rate = _print_references(exported, failed, output)
    lacking = exported.run.data.size - len(tally.problems)
    if lacking and not given["selective_evaluate"]:
        say(f"The scores leave out {count(lacking, 'task')} with no sample.")
    fewest = min(
        (problem.samples for problem in tally.problems.values() if not problem.env), default=0
    )
    scores = {
        metric.name: metric.value
        for metric in tally.metrics(f"pass@{k}" for k in ks if k <= fewest)
    }
    for name, score in scores.items():
        common.print_result(f"{name}:\t{score:.3f}", output)
    return scores | {
        "model": source.name.partition("--bigcodebench-")[0],
        "split": split,
        "subset": subset,
        "calibrated": given["calibrated"],
        "gt_pass_rate": rate,
        "failed_tasks": failed,
    }


@click.command("wildcode.inspect", cls=common.Tool)
@option("--eval_results", None, "The file that evaluate wrote.", required=True)
@option("--save_path", "inspect", "The folder to write in.")
@option("--in_place", False, "First empty this file's folder there.")
@flags.together(dataset, variant, common.location_flags)
def inspect(eval_results: str, save_path: str, in_place: bool, **given: Any) -> None:
    """Write out each task that has a failing sample, with its tests and tracebacks.

    \b
    upsolve compat wildcode.inspect --eval_results samples_eval_results.json
    """
    ignored = dict.fromkeys(("split", "subset"), "the results name their tasks")
    common.warn_ignored(common.NO_RUN | ignored)
    source = Path(eval_results).expanduser()
    results = read_results_file(source)[1]
    benchmark, tasks = read_tasks(given | {"subset": None})
    folder = _inside(Path(save_path).expanduser(), source.name.removesuffix(".json"))
    files: dict[Path, str] = {}
    failing = [
        id for id, entries in results.items() if any(entry.status != "pass" for entry, _ in entries)
    ]
    known = [id for id in failing if benchmark.answer_files.plain_id(id) in tasks]
    for id in known:
        task, place = tasks[benchmark.answer_files.plain_id(id)], _inside(folder, id)
        files[place / "ground_truth.py"] = benchmark.cache.read(task.solutions[0].code).decode()
        files[place / "test_case.py"] = task.tests
        for number, (entry, _) in enumerate(results[id]):
            traces = (f"{test}\n{detail}\n\n" for test, detail in entry.failures.items())
            files[place / f"completion_{number}.py"] = entry.solution
            files[place / f"complete_{number}_execution_trace.txt"] = storable("".join(traces))
    if in_place and folder.is_dir():
        if folder.is_symlink() or source.resolve().is_relative_to(folder.resolve()):
            raise UpsolveError(f"--in_place would delete more than {folder}'s earlier output.")
        shutil.rmtree(folder)
    for path, text in files.items():
        write_file(path, [text])
    if unknown := len(failing) - len(known):
        say(f"Skipped {count(unknown, 'task')} that the data lacks.")
    print(printable(f"Wrote {count(len(known), 'task')} with a failing sample to {folder}."))


def _inside(folder: Path, name: str) -> Path:
    if "\0" in name or {"", ".", ".."} & set(name.split("/")):
        raise UpsolveError(f"{name!r} cannot be the name of a folder in {folder}.")
    return folder / name
