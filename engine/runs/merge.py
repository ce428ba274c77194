"""Joins the databases of a run's shards. Whatever can be wrong is found in a scratch copy."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

from msgspec.structs import asdict, replace

from upsolve.data.errors import UpsolveError
from upsolve.data.runs import Run
from upsolve.data.shards import shard_union
from upsolve.engine.config.comparability import differences, shown
from upsolve.store import Store, StoreError
from upsolve.store.files import copy_database, has_content, remove_database
from upsolve.store.merge import ReplyConflict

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
    if has_content(out):
        with Store(out) as store:
            store.require_writable()
    beside = next(path for path in out.absolute().parents if path.exists())  # /tmp may be small
    notices: list[str] = []
    with tempfile.TemporaryDirectory(prefix=".upsolve-merge-", dir=beside) as folder:
        whole, part = Path(folder, "whole.db"), Path(folder, "part.db")
        with Store(whole, create=True) as store:
            common: Known = {}
            for source in sources:
                with _naming(source, part):
                    copy_database(source, part)
                    with Store(part, is_copy=True) as shard:
                        runs = _identified(shard)
                        if any(shard.owners.get(run.id) for run in runs.values()):
                            notices.append(f"{source} is still being worked on. Merge again later.")
                    common = _common(common, runs, source, sources[0])
                    _add_runs(store, part, runs, source, "the databases before it")
                remove_database(part)
            runs = _identified(store)
        with _naming(out, whole), Store(out, create=True) as store:
            merged = _add_runs(store, whole, runs, "these databases", out)
    return Merged(merged, list(dict.fromkeys(notices)))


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
    if shared := {identity: before[identity] for identity in before if identity in runs}:
        return shared
    ways = min(
        (_identity_differences(a, b) for a in before.values() for b in runs.values()), key=len
    )
    raise UpsolveError(
        f"{source} does not belong with {first}: their runs differ in {', '.join(ways)}.",
        "Only shards of the same runs can be merged.",
    )


def _identity_differences(a: Run, b: Run) -> list[str]:
    ours, theirs = asdict(a.config), asdict(b.config)
    ways = []
    for name in (name for name in ours if ours[name] != theirs[name]):
        values = f"{theirs[name]!r} and {ours[name]!r}"
        if name == "model" and a.config.source != "model":
            ways.append("answers")
        else:
            ways.append(name.replace("_", " ") + (f" ({values})" if len(values) < 100 else ""))
    return ways if a.data_hash == b.data_hash else [*ways, "data set"]


def _add_runs(store: Store, path: Path, runs: Known, source: object, target: object) -> list[int]:
    """Returns the runs' ids in `store`."""
    ids = {}
    with store.merge.reading(path):
        ours = _identified(store)
        for identity, run in runs.items():
            if (found := ours.get(identity)) is None:
                ids[run.id] = store.merge.add_run(run.id)
                continue
            if store.owners.get(found.id):
                raise UpsolveError(f"Run {found.id} of {target} is being worked on.")
            if conflict := _conflict(found, run):
                name, in_target, in_source = conflict
                raise UpsolveError(
                    f"{run.label} has {name} {in_source} in {source}, but {in_target} in {target}.",
                    "Shards must be split and judged alike, and so must a run that they join.",
                )
            store.runs.update(_joined(found, run))
            ids[run.id] = found.id
        try:
            store.merge.copy(ids)
        except ReplyConflict as error:
            problem, sample, attempt = error.args
            raise UpsolveError(
                f"Attempt {attempt} of sample {sample} of problem {problem} has one reply in "
                f"{source} and another in {target}, so it was asked twice.",
                "Merging would lose one of them. Leave one database out, or give a new --db.",
            ) from error
        store.runs.set_latest(list(ids.values()))
    return list(ids.values())


def _conflict(a: Run, b: Run) -> tuple[str, str, str] | None:
    """The first thing that one score cannot mix, with its two values."""
    unlike = differences(a.judge_config, b.judge_config, across_machines=True)
    # Counts may differ: the scores then say so, and `resume` can even them out.
    evened = replace(b.target, samples=a.target.samples, attempts=a.target.attempts)
    if unlike := unlike + differences(a.target, evened):
        return f"--{unlike[0].name}", shown(unlike[0].first), shown(unlike[0].second)
    if a.target.shards and b.target.shards and _split(a) != _split(b):
        return "a split into", _split(a), _split(b)
    return None


def _split(run: Run) -> str:
    return " and ".join(f"{of} shards" for of in sorted({shard.of for shard in run.target.shards}))


def _joined(a: Run, b: Run) -> Run:
    target = replace(
        a.target,
        samples=max(a.target.samples, b.target.samples),
        attempts=max(a.target.attempts, b.target.attempts),
        shards=shard_union([a.target.shards, b.target.shards]),
    )
    execution = replace(a.execution, price=a.execution.price or b.execution.price)
    data = replace(
        a.data,
        outdated=max(a.data.outdated, b.data.outdated),
        tests_changed=a.data.tests_changed or b.data.tests_changed,
    )
    return replace(a, target=target, data=data, execution=execution)
