"""Which of a run's scores are worth a column, by their names such as pass@10."""

from collections.abc import Iterable, Sequence

_STANDARD = ("pass", "refine", "solved")


def headlines(runs: Iterable[Iterable[str]]) -> list[str]:
    """The columns for the scores of several runs: family by family, and then by k."""
    names = list(dict.fromkeys(name for names in runs for name in _headline(list(names))))
    families = [_family(name) for name in names]
    names.sort(key=lambda name: (families.index(_family(name)), float(_k(name) or 0)))
    return sorted(names, key=lambda name: name != "points")


def brief(names: Sequence[str]) -> list[str]:
    """The first score, and the last of each family."""
    lasts = {_family(name): name for name in names}
    wanted = {*names[:1], *lasts.values()} - ({"refine@1"} if "pass@1" in names else set())
    return [name for name in names if name in wanted]


def _headline(names: Sequence[str]) -> list[str]:
    """One run's columns. Of a family with many values of k, only the usual ones."""
    usual = {*brief([name for name in names if _family(name) in _STANDARD]), "pass@5", "pass@10"}

    def wanted(name: str) -> bool:
        if _family(name) in _STANDARD:
            return name in usual
        if name == "best_attempt":  # with one attempt it says no more than points
            return "refine@2" in names
        return _family(name) == "threshold" or _k(name) in ("", "1")

    return list(filter(wanted, names))


def _family(name: str) -> str:
    return name.partition("@")[0]


def _k(name: str) -> str:
    return name.partition("@")[2]
