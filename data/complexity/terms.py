"""Complexity classes as sums of terms, none of which the others dominate."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

MAX_VARIABLES = 5
_MAX_TERMS = 40
_LETTERS = "nmkluvw"


class Growth(NamedTuple):
    """How a term grows with one variable. As a tuple it sorts from slow to fast."""

    factorials: float = 0
    doublings: float = 0  # 2^(doublings * n)
    power: float = 0
    logs: float = 0
    loglogs: float = 0

    def times(self, other: "Growth") -> "Growth":
        return Growth(*(round(a + b, 9) for a, b in zip(self, other, strict=True)))

    def raised(self, exponent: float) -> "Growth":
        return Growth(*(round(degree * exponent, 9) for degree in self))


Term: TypeAlias = tuple[tuple[str, Growth], ...]


@dataclass(frozen=True, slots=True)
class Complexity:
    """A complexity class, O(1) if without terms. `==` compares variable names, unlike `same_as`."""

    terms: frozenset[Term] = frozenset()

    @classmethod
    def of(cls, **factors: Growth) -> "Complexity":
        return _simplified([_product(factors.items())])

    @property
    def variables(self) -> list[str]:
        return _names(self.terms)

    @property
    def diagonal(self) -> Growth:
        """The growth when every variable is the same size."""
        return max((_diagonal(term) for term in self.terms), default=Growth())

    @property
    def rank(self) -> tuple[Growth, int, list[Growth]]:
        """A sort key for any classes: the diagonal decides, then fewer variables come first."""
        terms = sorted(map(_diagonal, self.terms), reverse=True)
        return self.diagonal, len(self.variables), terms

    def __add__(self, other: "Complexity") -> "Complexity":
        return _simplified(self.terms | other.terms)

    def __mul__(self, other: "Complexity") -> "Complexity":
        pairs = itertools.product(self.terms or [()], other.terms or [()])
        return _simplified(_product(a + b) for a, b in pairs)

    def raised(self, exponent: float) -> "Complexity":
        # (a+b)^k and a^k + b^k are within a constant factor of each other.
        if exponent < 0 and len(self.terms) > 1:
            raise ValueError("division by a sum")
        return _simplified(
            _product((name, growth.raised(exponent)) for name, growth in term)
            for term in self.terms
        )

    def same_as(self, other: "Complexity") -> bool:
        return any(
            renamed._within(other) and other._within(renamed) for renamed in self._renamings(other)
        )

    def at_most(self, other: "Complexity") -> bool:
        """Whether this is at least as good as `other`, under some naming of the variables."""
        return any(renamed._within(other) for renamed in self._renamings(other))

    def _within(self, other: "Complexity") -> bool:
        return all(_dominated(term, list(other.terms)) for term in self.terms)

    def _renamings(self, other: "Complexity") -> Iterator["Complexity"]:
        own_names, other_names = self.variables, other.variables
        spare = [f"#{number}" for number in range(len(own_names) - len(other_names))]
        for names in itertools.permutations(other_names + spare, len(own_names)):
            new = dict(zip(own_names, names, strict=True))
            terms = (_product((new[name], growth) for name, growth in term) for term in self.terms)
            yield Complexity(frozenset(terms))

    def __str__(self) -> str:
        names = self.variables

        def order(term: Term) -> list[Growth]:
            return [dict(term).get(name, Growth())._replace(logs=0) for name in names]

        texts = [_text(term) for term in sorted(sorted(self.terms), key=order, reverse=True)]
        plus = " + " if any(" " in text for text in texts) else "+"
        return f"O({plus.join(texts) or 1})"


def _letter_order(name: str) -> tuple[int, str]:
    return _LETTERS.index(name) if name in tuple(_LETTERS) else len(_LETTERS), name


def _names(terms: Iterable[Term]) -> list[str]:
    return sorted({name for term in terms for name, _ in term}, key=_letter_order)


def _product(factors: Iterable[tuple[str, Growth]]) -> Term:
    merged: dict[str, Growth] = {}
    for name, growth in factors:
        merged[name] = merged.get(name, Growth()).times(growth)
    return tuple(
        (name, merged[name]) for name in sorted(merged, key=_letter_order) if any(merged[name])
    )


def _diagonal(term: Term) -> Growth:
    return dict(_product(("n", growth) for _, growth in term)).get("n", Growth())


def _simplified(terms: Iterable[Term]) -> Complexity:
    remaining = sorted(set(terms) - {()}, key=lambda term: (-len(term), term))
    if len(remaining) > _MAX_TERMS or len(_names(remaining)) > MAX_VARIABLES:
        raise ValueError("too many terms or variables")
    for term in list(remaining):
        if _dominated(term, [other for other in remaining if other != term]):
            remaining.remove(term)
    return Complexity(frozenset(remaining))


def _dominated(term: Term, others: Sequence[Term]) -> bool:
    """Whether `others` grow at least as fast as `term`.

    Each variable is tried as a power of one large number, which shows that n*m <= n^2 + m^2.
    """
    names = _names([term, *others])
    for powers in itertools.product(range(4 if len(names) < 5 else 3), repeat=len(names)):
        scales = dict(zip(names, powers, strict=True))
        if _magnitude(term, scales) > max(_magnitude(other, scales) for other in [(), *others]):
            return False
    return True


def _magnitude(term: Term, scales: Mapping[str, int]) -> list[float]:
    exponential, rest = [0.0] * 6, [0.0] * 3
    for name, growth in term:
        if scale := scales[name]:
            exponential[6 - 2 * scale] += growth.factorials
            exponential[7 - 2 * scale] += growth.doublings
            rest[0] += growth.power * scale
            rest[1] += growth.logs
            rest[2] += growth.loglogs
    return exponential + rest


def _text(term: Term) -> str:
    def power(exponent: float) -> str:
        return "" if exponent == 1 else f"^{exponent:.4g}"

    factors, words = [], []
    for name, growth in term:
        if growth.power in (0.5, 1.5):
            words.append(f"sqrt {name}")
            growth = growth._replace(power=growth.power - 0.5)
        if growth.power:
            factors.append(name + power(growth.power))
        if growth.doublings:
            factors.append(f"{2**growth.doublings:.4g}^{name}")
        if growth.factorials:
            factors.append(f"{name}!{power(growth.factorials)}")
        if growth.logs:
            words.append(f"log{power(growth.logs)} {name}")
        if growth.loglogs:
            words.append(f"log{power(growth.loglogs)} log {name}")
    return " ".join(["*".join(factors), *words]).strip()
