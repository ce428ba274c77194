"""`upsolve cache`: show the cache's size, prune it or clear it."""

import math
import re
from collections.abc import Sequence

import click

from upsolve.cli import flags
from upsolve.cli.command import Group
from upsolve.cli.output import print_json
from upsolve.data.errors import UpsolveError
from upsolve.data.text import count, printable

_BYTES = {"": 1, "b": 1} | {
    letter + ending: (1024 if ending == "ib" else 1000) ** power
    for power, letter in enumerate("kmgt", 1)
    for ending in ("", "b", "ib")
}
_DAY = 86400
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "hour": 3600, "w": 7 * _DAY, "week": 7 * _DAY}
_SECONDS |= dict.fromkeys(("", "d", "day"), _DAY)

_removal_flags = flags.together(
    flags.value("--kind", "KIND", "Only this kind of entry.", multiple=True),
    flags.switch("--dry-run", "Say what would go, and remove nothing."),
    flags.as_json,
)


@click.group(cls=Group, invoke_without_command=True)
@flags.as_json
@click.pass_context
def cache(context: click.Context, as_json: bool) -> None:
    """Show the cache's size by kind, prune it or clear it.

    \b
    upsolve cache --json
    """
    if context.invoked_subcommand:
        return
    from upsolve.data.cache import Cache
    from upsolve.data.cache.pruning import KINDS, entries

    default_cache = Cache.default()
    cached = entries(default_cache)
    sizes = {name: [entry.size for entry in cached if entry.kind == name] for name in KINDS}
    total = sum(entry.size for entry in cached)
    if as_json:
        kinds = {
            name: {"entries": len(kind_sizes), "bytes": sum(kind_sizes)}
            for name, kind_sizes in sizes.items()
        }
        print_json({"path": str(default_cache.root), "bytes": total, "kinds": kinds})
        return
    print(printable(f"{default_cache.root} holds {_size(total)}."))
    for name, kind_sizes in sorted(sizes.items(), key=lambda item: -sum(item[1])):
        if kind_sizes:
            size = _size(sum(kind_sizes))
            print(f"  {name:<12}{size:>10}{len(kind_sizes):>10,}  {KINDS[name].holds}")


@cache.command()
@flags.value(
    "--max-size", "SIZE", "Remove the least recently used entries down to this size, such as 20GB."
)
@flags.value("--older-than", "AGE", "Remove what has not been used for this long, such as 30d.")
@_removal_flags
def prune(
    max_size: str | None, older_than: str | None, kind: Sequence[str], dry_run: bool, as_json: bool
) -> None:
    """Make the cache smaller. What a run needs again is read, built or downloaded again.

    \b
    upsolve cache prune --max-size 20GB
    """
    if max_size is None and older_than is None:
        raise UpsolveError(
            "Say how much to keep.",
            "Give --max-size 20GB or --older-than 30d. `upsolve cache clear` removes everything.",
        )
    max_bytes = _amount("--max-size", max_size, _BYTES, "500MB or 20GB")
    max_age_s = _amount("--older-than", older_than, _SECONDS, "12h, 30d or 2w")
    _shrink(max_bytes, max_age_s, kind, dry_run, as_json)


@cache.command()
@_removal_flags
def clear(kind: Sequence[str], dry_run: bool, as_json: bool) -> None:
    """Remove everything, downloads included. Replies and verdicts are not in the cache.

    \b
    upsolve cache clear --kind headers
    """
    _shrink(-1, math.inf, kind, dry_run, as_json)


def _shrink(
    max_bytes: float, max_age_s: float, kinds: Sequence[str], dry_run: bool, as_json: bool
) -> None:
    from upsolve.data.cache import Cache
    from upsolve.data.cache.pruning import KINDS, entries, remove, surplus

    if unknown := sorted(set(kinds) - KINDS.keys()):
        raise UpsolveError(f"--kind cannot be {unknown[0]!r}.", f"Choose from {', '.join(KINDS)}.")
    cached = entries(Cache.default())
    chosen = [entry for entry in cached if entry.kind in (kinds or KINDS)]
    to_remove = list(surplus(chosen, max_bytes, max_age_s))
    if not dry_run:
        remove(to_remove)
    freed = sum(entry.size for entry in to_remove)
    left = sum(entry.size for entry in cached) - freed
    if as_json:
        print_json({"removed": len(to_remove), "freed_bytes": freed, "bytes": left})
    else:
        verb, number = "Would remove" if dry_run else "Removed", len(to_remove)
        print(
            f"{verb} {count(number, 'entry', 'entries')} ({_size(freed)}), leaving {_size(left)}."
        )


def _amount(flag: str, text: str | None, units: dict[str, int], examples: str) -> float:
    if text is None:
        return math.inf
    found = re.fullmatch(r"(\d*\.?\d+) *([a-z]*)", text.strip().lower())
    unit = found and (found[2][:-1] if re.fullmatch("...+s", found[2]) else found[2])
    if not found or unit not in units:
        raise UpsolveError(f"{flag} cannot be {text!r}.", f"Give an amount such as {examples}.")
    return float(found[1]) * units[unit]


def _size(size: int) -> str:
    power = min(4, (len(str(size)) - 1) // 3)
    return f"{size / 1000**power:.1f} {' kMGT'[power]}B" if power else f"{size} B"
