"""The Competitive-Coding-Benchmark's config.json, for `upsolve run`."""

import re
from pathlib import Path
from typing import Any, NoReturn

from msgspec import Struct
from msgspec.structs import replace

from upsolve.cli.compat import common, tool_runs
from upsolve.cli.compat.sync import syncing
from upsolve.cli.compat.tool_runs import ToolFile
from upsolve.cli.driver import run_with_display
from upsolve.cli.output import Output, say
from upsolve.cli.printing.forecasts import dry_run
from upsolve.data.config import Count
from upsolve.data.errors import UpsolveError
from upsolve.data.files import writable
from upsolve.data.imported import ImportedRun
from upsolve.data.languages import language_name
from upsolve.data.readers.rows import Row
from upsolve.data.suggestions import did_you_mean
from upsolve.engine.formats import read_if_started
from upsolve.engine.formats.ccb import NAME
from upsolve.engine.formats.reading import only_row
from upsolve.engine.models import is_served
from upsolve.engine.models.providers import ANY_SERVER, PROVIDERS, canonical, split_model
from upsolve.engine.runs.options import read_options
from upsolve.engine.runs.resolved import ResolvedRun

DATA = "hf:juvi21/cses-fi-competitive-coding-problems:sorted_problems.jsonl"

_TEMPERATURES = {"openai": 0.7, "anthropic": 0.7}


class Config(Struct):
    provider: str
    model: str
    api_key: str = ""
    ignore_time_limits: bool = False
    base_prompt: str = ""
    categories: list[str] | str = []
    shots: Count = 1
    language: str = "cpp"
    continue_from_log: str | bool = False


def run_config(path: Path, given: dict[str, Any]) -> NoReturn:
    """Run a CCB config. `given` holds the flags of `upsolve run`, which win over the file."""
    config = _read(path)
    dry, output = given.pop("dry_run"), Output.take(given)
    given = {name: value for name, value in given.items() if value is not None and value != ()}
    if len(given.get("models", ())) > 1 or given.get("attempts", 1) != 1:
        raise UpsolveError(
            "CCB's log is of one model, and its shots get no feedback.",
            "For several --model or --attempts, use `upsolve run contest`.",
        )
    model = given.pop("models", [config.model])[0]
    if model == config.model or (is_served(model) and split_model(model)[0] is ANY_SERVER):
        local = config.provider == "huggingface" and "base_url" not in given
        model_options = {
            "models": f"{'hf' if local else config.provider}:{model}",
            "api_key": config.api_key,
        }
    else:  # the file's key is for its own provider
        model_options = {"models": model}
    listed = config.categories if isinstance(config.categories, list) else [config.categories]
    header = {
        "ignore_time_limits": given.get("ignore_time_limits", config.ignore_time_limits),
        "model": model,
        "provider": config.provider,
        "categories": [category for category in given.get("categories", listed) if category],
        "shots": given.get("samples", config.shots),
    }
    language = language_name(given.get("language", config.language))
    parts = (
        re.sub(r"[^A-Za-z0-9_-]", "", part) for part in (config.provider, header["model"], language)
    )
    log = writable("The log", f"benchmark/{'_'.join(parts)}_log.json", path)
    translated = {
        "data": DATA,
        **model_options,
        "language": language,
        "prompt": common.prompt_after(config.base_prompt, "contest")
        if config.base_prompt
        else None,
        "temperature": _TEMPERATURES.get(config.provider),
        "categories": header["categories"],
        "samples": config.shots,
        "until_solved": header["shots"] > 1,
        "attempts": 1,
        "all_tests": True,
        "ignore_time_limits": config.ignore_time_limits,
    }
    jobs = [("contest", read_options(**translated | given))]
    if dry:
        dry_run(jobs, output.as_json)
        raise SystemExit(0)
    earlier, source = _earlier(config.continue_from_log, path, log, language)

    def adapt(resolved: ResolvedRun) -> tuple[ResolvedRun, ToolFile]:
        continued = tool_runs.to_continue(resolved, earlier, source)
        return resolved, ToolFile(
            NAME, log, continued, resolved.problems, {"initial_config": header}
        )

    run_with_display(lambda: tool_runs.start(jobs, adapt), output, alongside=syncing)


def _read(path: Path) -> Config:
    row = only_row(path)
    unset = [name for name in Config.__struct_fields__ if not row.has(name)]
    for key in row.fields:
        if not any(Row({key: None}, "").has(name) for name in Config.__struct_fields__):
            if suggestion := did_you_mean(key.lower(), unset, cutoff=0.8):
                raise UpsolveError(f"{path}: there is no setting called {key!r}.", suggestion)
            say(f"{path}: {key!r} is not a CCB setting, and has no effect here.")
    config = row.parse(Config)
    provider = canonical(f"{config.provider.strip().lower()}:")[:-1]
    if provider not in PROVIDERS:
        raise UpsolveError(
            f"{path}: there is no provider called {config.provider!r}.",
            did_you_mean(provider, PROVIDERS) or f"Choose from {', '.join(PROVIDERS)}.",
        )
    return replace(config, provider=provider, model=config.model.strip())


def _earlier(
    wanted: str | bool, config: Path, log: Path, language: str
) -> tuple[ImportedRun | None, Path]:
    """Find the log to continue: the usual one, as CCB does, or a named one that holds more."""
    if str(wanted).strip().lower() in ("", "false", "null", "none"):
        return None, log
    usual = read_if_started(log, NAME)
    places = (Path(str(wanted)).expanduser(), config.parent / str(wanted))
    path = next(
        (place for place in places if place.is_file() and place.resolve() != log.resolve()), None
    )
    if not (path and (named := read_if_started(path, NAME))):
        if not usual:
            say(f"continue_from_log: there is no log yet, so {log} starts empty.")
        return usual, log
    if named.samples and named.config.language != language:
        raise UpsolveError(f"{path} holds programs in {named.config.language}, not {language}.")
    return (usual, log) if usual and _shots(named) <= _shots(usual) else (named, path)


def _shots(imported_run: ImportedRun) -> set[tuple[str, str]]:
    return {(sample.problem, sample.attempts[0].reply.text) for sample in imported_run.samples}
