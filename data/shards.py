"""Shards: parts of a run's problems, for separate jobs to work on."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from upsolve.data.errors import UpsolveError

_MAX_SHARDS = 100_000


class Shard(Struct, frozen=True, order=True, array_like=True):
    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def holds(self, problem: str) -> bool:
        """Whether the problem is in this shard. Only its id counts, not its place in the data."""
        hashed = int.from_bytes(hashlib.sha256(problem.encode()).digest()[:8])
        return hashed % self.of + 1 == self.number


def read_shard(text: str) -> Shard:
    if text.strip().lower() == "slurm":
        return _from_slurm()
    match = re.fullmatch(r"\s*([0-9]{1,9})/([0-9]{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= _MAX_SHARDS:
        raise UpsolveError(
            f"--shard cannot be {text!r}.", "Give I/N with I from 1 to N, such as 2/4, or slurm."
        )
    return Shard(int(match[1]), int(match[2]))


def shard_union(parts: Sequence[Sequence[Shard]]) -> tuple[Shard, ...]:
    """The union of the shards of a run's parts. Empty, meaning all, if any part is unsharded."""
    return tuple(sorted({shard for part in parts for shard in part})) if all(parts) else ()


def missing_shards(held: Iterable[Shard]) -> list[Shard]:
    """The fewest shards that would complete these. An unsharded run has none and lacks none."""
    present = set(held)
    splits = (
        {Shard(n, of) for n in range(1, of + 1)} for of in sorted({shard.of for shard in present})
    )
    return min((sorted(split - present) for split in splits), key=len, default=[])


def format_shards(shards: Sequence[Shard], most: int = 200) -> str:
    more = f" and {len(shards) - most:,} more" if len(shards) > most else ""
    noun = "shards" if len(shards) > 1 else "shard"
    return f"{noun} {', '.join(map(str, shards[:most]))}{more}"


def _from_slurm() -> Shard:
    task = {}
    for part in ("ID", "MIN", "MAX", "COUNT", "STEP"):
        name = f"SLURM_ARRAY_TASK_{part}"
        if text := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[0-9]{1,9}", text):
                raise UpsolveError(f"--shard slurm: {name} cannot be {text!r}.")
            task[part] = int(text)
    if "ID" not in task or not task.keys() & {"MAX", "COUNT"}:
        raise UpsolveError(
            "--shard slurm needs SLURM_ARRAY_TASK_ID and SLURM_ARRAY_TASK_COUNT.",
            "Submit the job with sbatch --array=1-N, or give --shard I/N.",
        )
    step = task.get("STEP") or 1
    of = task.get("COUNT")
    first = task.get("MIN", task["MAX"] - (of - 1) * step if of and "MAX" in task else 0)
    size = (task["MAX"] - first) // step + 1 if "MAX" in task else of
    index, off_step = divmod(task["ID"] - first, step)
    # A task sent again by itself, as --array=3, would otherwise take on every problem.
    alone = size == 1 and first > 1
    if not size or of not in (None, size) or off_step or alone or not 0 <= index < size:
        raise UpsolveError(
            f"--shard slurm: task {task['ID']} is not part of a whole array, such as 1-8 or 0-7.",
            "To repeat some of the tasks, give --shard $SLURM_ARRAY_TASK_ID/N.",
        )
    return Shard(index + 1, size)
