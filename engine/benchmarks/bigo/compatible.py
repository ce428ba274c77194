"""Reads, compares and orders classes as BigO(Bench) does: as text, with its known mistakes."""

import itertools
import re

_TOKEN = re.compile(r"(\*|\+|log|\^2|\^3|\^4)")
_OPERATORS = ("*", "+", "log", "^2", "^3", "^4")
_MAX_REORDERED_TERMS = 4
_WRONG_PAIR = {"0*1+2*3", "0+1*2*3"}  # its table of equal classes has n*m+k*l beside n+m*k*l


def find_class(reply: str) -> str | None:
    """The last piece from `o(` to the next `)`, in lower case and without spaces."""
    text = re.sub(r"[{}]", "", _without_thinking(reply)).lower()
    found: list[str] = [piece for piece in re.findall(r"o\([^)\n]*+\)?", text) if piece[-1] == ")"]
    return found[-1].replace(" ", "") if found else None


def find_program(reply: str) -> str | None:
    """The first block that is tagged as Python, or else the first block."""
    blocks = re.findall(r"```([^\n`]*+)\n(.*?)```", _without_thinking(reply), re.DOTALL)
    tagged = [block for block in blocks if block[0].strip() in ("python", "py")]
    return next((code for _, code in tagged or blocks), None)


def _without_thinking(reply: str) -> str:
    """Remove closed <think> blocks. Stopping at the last closing tag keeps the time linear."""
    closed, tag, rest = reply.rpartition("</think>")
    return re.sub(r"<think>.*?</think>", "", closed + tag, flags=re.DOTALL) + rest


def same_class(first: str, second: str) -> bool:
    first_terms, second_terms = _terms(first), _terms(second)
    wanted = _renamed(second_terms)
    if {_renamed(first_terms), wanted} == _WRONG_PAIR:
        return True
    orders = (
        itertools.permutations(first_terms)
        if len(first_terms) <= _MAX_REORDERED_TERMS
        else [tuple(first_terms)]
    )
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
    names = {piece for term in terms for piece in _TOKEN.split("*".join(term))} - {"", *_OPERATORS}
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
    pieces = filter(None, _TOKEN.split("+".join(map("*".join, terms))))
    return "".join(
        piece if piece in _OPERATORS else str(numbers.setdefault(piece, len(numbers)))
        for piece in pieces
    )
