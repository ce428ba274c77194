"""The filter that a user types to narrow a list down."""

from collections.abc import Iterable

from upsolve.data.verdicts import Verdict


class Filter:
    """Matches an item that has one of the verdicts typed, and every other word in its text."""

    def __init__(self, typed: str = "") -> None:
        self.typed = typed.strip()
        words = typed.casefold().replace(",", " ").split()
        self._verdicts = {
            Verdict(word.upper()) for word in words if word.upper() in Verdict.__members__
        }
        self._words = [word for word in words if word.upper() not in Verdict.__members__]

    def __bool__(self) -> bool:
        return bool(self.typed)

    def fits(self, verdicts: Iterable[str | None], *texts: str) -> bool:
        if self._verdicts and self._verdicts.isdisjoint(verdicts):
            return False
        text = "\n".join(texts).casefold()
        return all(word in text for word in self._words)
