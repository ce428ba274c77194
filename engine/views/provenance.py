"""What a run records of how it was made: its version, data, settings, servers and judges."""

from collections.abc import Iterator
from typing import Any

import msgspec

from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.store import Store


def provenance(store: Store, run: Run) -> dict[str, Any]:
    return {
        "version": run.version,
        "created_at": run.created_at,
        "data_hash": run.data_hash,
        "settings": msgspec.structs.asdict(run.config),
        "plan": _plan(store, run),
        "servers": store.replies.servers(run.id),
        "judge_options": list(map(_all_fields, store.judgements.configs(run.id))),
        "judges": [msgspec.json.decode(text) for text in store.judgements.environments(run.id)],
    }


def _plan(store: Store, run: Run) -> dict[str, Any]:
    """The run's target and its defaults for `resume`, as one object."""
    files = store.tool_files.get(run.id)
    return {
        **_all_fields(run.data),
        **_all_fields(run.execution),
        **_all_fields(run.target),
        "judging": _all_fields(run.judge_config),
        "files": files.paths,
        "header": files.header,
        "filed": {id: _all_fields(extent) for id, extent in files.extents.items()},
    }


def _all_fields(record: msgspec.Struct) -> dict[str, Any]:
    return {
        field.encode_name: msgspec.to_builtins(getattr(record, field.name))
        for field in msgspec.structs.fields(record)
    }


def provenance_lines(store: Store, run: Run) -> Iterator[tuple[str, str]]:
    """The run's provenance, as names and values to print."""
    recorded = provenance(store, run)
    values = {"run": run.id, "label": run.label, "tags": ", ".join(run.tags), "study": run.study}
    values |= {"key": run.key, "version": run.version, "stopped": run.stopped}
    values |= recorded["settings"] | recorded["plan"] | {"data_hash": run.data_hash, "prompt": ""}
    values |= {"judging": msgspec.to_builtins(run.judge_config)}
    values |= dict.fromkeys(("filed", "outdated", "tests_changed", "earlier_hashes"))
    values |= dict.fromkeys(() if run.config.agent else ("turns", "tool_time"))
    for name, value in values.items():
        if value is not False and value not in ("", None, {}, (), []):
            yield name.replace("_", " "), str(value)
    for url, replies in recorded["servers"].items():
        yield "server", f"{url} ({count(replies, 'reply', 'replies')})"
    for judge in recorded["judges"]:
        yield "judge", ", ".join(f"{name} {value}" for name, value in judge.items() if value)
