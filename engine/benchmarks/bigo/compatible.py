"""Reads, compares and orders classes as BigO(Bench) does: as text, with its known mistakes."""

import itertools
import re

_PIECES = re.compile(r"(\*|\+|log|\^2|\^3|\^4)")
_SIGNS = ("*", "+", "log", "^2", "^3", "^4")
_MOST_REORDERED = 4
_WRONG_PAIR = {"0*1+2*3", "0+1*2*3"}  # its table of equal classes has n*m+k*l beside n+m*k*l


def find_class(reply: str) -> str | None:
    """The last piece from `o(` to the next `)`, in lower case and without spaces."""
    if "<think>" in reply and "</think>" in reply:
        reply = re.sub(r"<think>.*?</think>", "", reply, flags=re.DOTALL)
    found: list[str] = re.findall(r"o\([^)\n]*\)", re.sub(r"[{}]", "", reply).lower())
    return found[-1].replace(" ", "") if found else None


def same_class(first: str, second: str) -> bool:
    mine, theirs = _terms(first), _terms(second)
    wanted = _renamed(theirs)
    if {_renamed(mine), wanted} == _WRONG_PAIR:
        return True
    orders = itertools.permutations(mine) if len(mine) <= _MOST_REORDERED else [tuple(mine)]
    return any(
        _renamed([term[::step] for term in order]) == wanted for order in orders for step in (1, -1)
    )


def rank(text: str) -> tuple[float, int]:
    """A sort key: the heaviest term decides, then fewer variables come first."""

    def weight(factor: str) -> float:
        if factor.endswith(("^2", "^3")):
            return int(factor[-1])
        return 0.5 * factor.count("log") + (factor != "1" and not factor.startswith("log"))

    terms = _terms(text)
    names = {it for term in terms for it in _PIECES.split("*".join(term))} - {"", *_SIGNS}
    return max(sum(map(weight, term)) for term in terms), len(names)


def _terms(text: str) -> list[list[str]]:
    text = text.lower().replace(" ", "").removeprefix("o(")
    for old, new in (("**", "^"), ("²", "^2"), ("×", "*")):
        text = text.replace(old, new)
    text = re.sub(r"[(){}\\_]", "", text)
    text = re.sub(r"\b(nm|mn)\b", "n*m", text).replace("*log", "log")
    return [term.split("*") for term in text.split("+")]


def _renamed(terms: list[list[str]]) -> str:
    if terms == [["1"]]:
        return "constant"
    numbers: dict[str, int] = {}
    pieces = filter(None, _PIECES.split("+".join(map("*".join, terms))))
    return "".join(
        it if it in _SIGNS else str(numbers.setdefault(it, len(numbers))) for it in pieces
    )
