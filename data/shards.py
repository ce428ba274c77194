"""Shards: parts of a run's problems, for separate jobs to work on."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from upsolve.data.errors import UpsolveError

_MOST = 100_000


class Shard(Struct, frozen=True, order=True, array_like=True):
    number: int  # from 1
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def holds(self, problem: str) -> bool:
        """By the id alone, so that no order, choice or growth of the data moves a problem."""
        drawn = int.from_bytes(hashlib.sha256(problem.encode()).digest()[:8])
        return drawn % self.of + 1 == self.number


def read_shard(given: str) -> Shard:
    if given.strip().lower() == "slurm":
        return _from_slurm()
    found = re.fullmatch(r"\s*([0-9]{1,9})/([0-9]{1,9})\s*", given)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST:
        raise UpsolveError(
            f"--shard cannot be {given!r}.", "Give I/N with I from 1 to N, such as 2/4, or slurm."
        )
    return Shard(int(found[1]), int(found[2]))


def together(parts: Sequence[Sequence[Shard]]) -> tuple[Shard, ...]:
    """What several parts of a run hold between them. One that was not split holds it all."""
    return tuple(sorted({it for part in parts for it in part})) if all(parts) else ()


def lacking(held: Iterable[Shard]) -> list[Shard]:
    """What these need to be whole. A run that was never split holds none, and lacks none."""
    have = set(held)
    splits = ({Shard(n, of) for n in range(1, of + 1)} for of in sorted({it.of for it in have}))
    return min((sorted(split - have) for split in splits), key=len, default=[])


def listed(shards: Sequence[Shard], most: int = 200) -> str:
    more = f" and {len(shards) - most:,} more" if len(shards) > most else ""
    return f"shard{'s' * (len(shards) > 1)} {', '.join(map(str, shards[:most]))}{more}"


def _from_slurm() -> Shard:
    known = {}
    for part in ("ID", "MIN", "MAX", "COUNT", "STEP"):
        name = f"SLURM_ARRAY_TASK_{part}"
        if text := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[0-9]{1,9}", text):
                raise UpsolveError(f"--shard slurm: {name} cannot be {text!r}.")
            known[part] = int(text)
    if "ID" not in known or not known.keys() & {"MAX", "COUNT"}:
        raise UpsolveError(
            "--shard slurm needs SLURM_ARRAY_TASK_ID and SLURM_ARRAY_TASK_COUNT.",
            "Submit the job with sbatch --array=1-N, or give --shard I/N.",
        )
    step = known.get("STEP") or 1
    of = known.get("COUNT")
    first = known.get("MIN", known["MAX"] - (of - 1) * step if of and "MAX" in known else 0)
    spanned = (known["MAX"] - first) // step + 1 if "MAX" in known else of
    index, off_step = divmod(known["ID"] - first, step)
    # A task sent again by itself, as --array=3, would otherwise take on every problem.
    alone = spanned == 1 and first > 1
    if not spanned or of not in (None, spanned) or off_step or alone or not 0 <= index < spanned:
        raise UpsolveError(
            f"--shard slurm: task {known['ID']} is not part of a whole array, such as 1-8 or 0-7.",
            "To repeat some of the tasks, give --shard $SLURM_ARRAY_TASK_ID/N.",
        )
    return Shard(index + 1, spanned)
