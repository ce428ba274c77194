"""What a viewer types to narrow a list down."""

from collections.abc import Iterable

from upsolve.data.verdicts import Verdict


class Filter:
    """Of the words that name verdicts, one must fit. Every other word must be in the text."""

    def __init__(self, typed: str = "") -> None:
        self.typed = typed.strip()
        words = typed.casefold().replace(",", " ").split()
        self._verdicts = {Verdict(it.upper()) for it in words if it.upper() in Verdict.__members__}
        self._words = [it for it in words if it.upper() not in Verdict.__members__]

    def __bool__(self) -> bool:
        return bool(self.typed)

    def fits(self, verdicts: Iterable[str | None], *texts: str) -> bool:
        if self._verdicts and self._verdicts.isdisjoint(verdicts):
            return False
        text = "\n".join(texts).casefold()
        return all(word in text for word in self._words)
