"""Joins the databases of a run's shards. Whatever can be wrong is found in a scratch copy."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from msgspec.structs import asdict, replace

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Plan, Run
from upsolve.data.shards import together
from upsolve.store import Store, StoreError
from upsolve.store.merging import Clashing, discard, snapshot

Identity: TypeAlias = tuple[str, int]  # a key, and how many runs `--new` put before this one
Known: TypeAlias = dict[Identity, Run]


class Merged(NamedTuple):
    runs: list[int]
    notices: list[str]


def merge(sources: Sequence[Path], out: Path) -> Merged:
    """Add all that `sources` hold to `out`, which is changed wholly or not at all."""
    for source in sources:
        if source.exists() and out.exists() and source.samefile(out):
            raise UpsolveError(f"{source} is both an input and --db.", "Give another with --db.")
    if out.exists() and out.stat().st_size:
        Store(out).close()
    beside = next(it for it in out.absolute().parents if it.exists())  # /tmp may be small
    notices: list[str] = []
    with tempfile.TemporaryDirectory(prefix=".upsolve-merge-", dir=beside) as folder:
        whole, part = Path(folder, "whole.db"), Path(folder, "part.db")
        with Store(whole, create=True) as store:
            common: Known = {}
            for source in sources:
                with _naming(source, part):
                    snapshot(source, part)
                    with Store(part) as shard:
                        runs = _identified(shard)
                        if any(shard.owners.get(run.id) for run in runs.values()):
                            notices.append(f"{source} is still being worked on. Merge again later.")
                    common = _common(common, runs, source, sources[0])
                    notices += _absorb(store, part, runs, source, "the databases before it")[1]
                discard(part)
            runs = _identified(store)
        with _naming(out, whole), Store(out, create=True) as store:
            made, _ = _absorb(store, whole, runs, "these databases", out)
    return Merged(made, list(dict.fromkeys(notices)))


@contextmanager
def _naming(real: Path, scratch: Path) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise UpsolveError(f"Merging failed at {real}: {error}.") from error
    except UpsolveError as error:
        if str(scratch) not in error.message:
            raise
        raise UpsolveError(error.message.replace(str(scratch), str(real))) from error


def _identified(store: Store) -> Known:
    seen: Counter[str] = Counter()
    known = {}
    for run in store.runs.all():
        known[run.key, seen[run.key]] = run
        seen[run.key] += 1
    return known


def _common(before: Known, runs: Known, source: Path, first: Path) -> Known:
    """Databases belong together if some run is in all of them."""
    if not runs:
        raise UpsolveError(f"{source} holds no run.")
    if not before:
        return runs
    if shared := {it: run for it, run in before.items() if it in runs}:
        return shared
    ways = min((_differences(a, b) for a in before.values() for b in runs.values()), key=len)
    raise UpsolveError(
        f"{source} does not belong with {first}: their runs differ in {', '.join(ways)}.",
        "Only shards of the same runs can be merged.",
    )


def _differences(a: Run, b: Run) -> list[str]:
    ours, theirs = asdict(a.settings), asdict(b.settings)
    ways = []
    for name in (it for it in ours if ours[it] != theirs[it]):
        shown = f"{theirs[name]!r} and {ours[name]!r}"
        if name == "model" and a.settings.source != "model":
            ways.append("answers")
        else:
            ways.append(name.replace("_", " ") + (f" ({shown})" if len(shown) < 100 else ""))
    return ways + ["data set"] * (a.data_hash != b.data_hash)


def _absorb(
    store: Store, path: Path, runs: Known, source: object, target: object
) -> tuple[list[int], list[str]]:
    """The runs' ids in `store`, and what the user should know."""
    ids, notices = {}, []
    with store.merging.reading(path):
        ours = _identified(store)
        for identity, run in runs.items():
            if (found := ours.get(identity)) is None:
                ids[run.id] = store.merging.add_run(run.id)
                continue
            if store.owners.get(found.id):
                raise UpsolveError(f"Run {found.id} of {target} is being worked on.")
            if way := _conflict(found.plan, run.plan):
                raise UpsolveError(
                    f"{run.label} has {way[0]} {way[2]} in {source}, but {way[1]} in {target}.",
                    "Shards must be split and judged alike, and so must a run that they join.",
                )
            notices += [
                f"The shards of {run.label} differ in --{name}. `upsolve resume --{name} N` evens"
                " them out."
                for name in ("samples", "attempts")
                if run.settings.source == "model"
                and getattr(run.plan, name) != getattr(found.plan, name)
            ]
            store.runs.update(found, _joined(found.plan, run.plan), run.data_hash)
            ids[run.id] = found.id
        try:
            store.merging.copy(ids)
        except Clashing as error:
            problem, sample, attempt = error.args
            raise UpsolveError(
                f"Attempt {attempt} of sample {sample} of problem {problem} has one reply in "
                f"{source} and another in {target}, so it was asked twice.",
                "Merging would lose one of them. Leave one database out, or give a new --db.",
            ) from error
        store.runs.group(list(ids.values()))
    return list(ids.values()), notices


def _conflict(a: Plan, b: Plan) -> tuple[str, object, object] | None:
    ours, theirs = _terms(a), _terms(b)
    return next(
        ((it, ours[it], theirs[it]) for it in ours if it in theirs and ours[it] != theirs[it]), None
    )


def _terms(plan: Plan) -> dict[str, object]:
    """What one score cannot mix. Sandboxes and compilers' paths are each machine's own."""
    judging = plan.judging
    terms = {
        "--until-solved": plan.until_solved,
        "--time-factor": judging.time_factor,
        "--ignore-time-limits": judging.ignore_time_limits,
        "the marking options": judging.variant,
        "the flags": {
            name: it["flags"] for name, it in judging.toolchains.items() if "flags" in it
        },
    }
    if splits := sorted({shard.of for shard in plan.shards}):
        terms["a split into"] = " and ".join(f"{it} shards" for it in splits)
    return terms


def _joined(a: Plan, b: Plan) -> Plan:
    return replace(
        a,
        samples=max(a.samples, b.samples),
        attempts=max(a.attempts, b.attempts),
        price=a.price or b.price,
        shards=together([a.shards, b.shards]),
        filed=b.filed | a.filed,
    )
