"""What differs between two runs besides the model, and so may explain a difference in scores."""

from collections.abc import Iterator

import msgspec

from upsolve.data.runs import Run
from upsolve.data.text import count
from upsolve.store import Store

_WHO = ("model", "name", "source", "imported", "prompt")
_LIMITS = ("time_factor", "ignore_time_limits", "toolchains")
_PLAN = ("samples", "attempts", "until_solved")


def mismatches(store: Store, base: Run, other: Run) -> Iterator[str]:
    ours, theirs = store.runs.grounds(base.id), store.runs.grounds(other.id)
    shared = [(ours[it], theirs[it]) for it in ours if it in theirs]
    if reworded := sum(a[0] != b[0] for a, b in shared):
        yield f"The data differs: {count(reworded, 'problem')} with one id but two statements."
    elif base.data_hash != other.data_hash:
        yield "The data differs: the runs were made from different data sets or versions."
    if retested := sum(a[1] != b[1] for a, b in shared):
        yield f"The data's tests, limits or labels differ on {count(retested, 'problem')}."
    if base.settings.prompt != other.settings.prompt:
        yield "The prompts differ: the runs have different templates."
    settings = [name for name in base.settings.__struct_fields__ if name not in _WHO]
    for what, names, a, b in (
        ("settings", settings, base.settings, other.settings),
        ("limits", _LIMITS, base.plan.judging, other.plan.judging),
        ("limits", _PLAN, base.plan, other.plan),
    ):
        for name in names:
            if (mine := getattr(a, name)) != (its := getattr(b, name)):
                yield (
                    f"The {what} differ: {name.replace('_', '-')} is {_said(mine)} in run {base.id}"
                    f" and {_said(its)} in run {other.id}."
                )


def _said(value: object) -> str:
    if value in (None, "", {}):
        return "not set"
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
