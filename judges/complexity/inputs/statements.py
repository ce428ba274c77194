"""What a problem's statement adds to an example: more examples, and constraints on the values."""

import re
from dataclasses import dataclass, replace

from upsolve.judges.complexity.inputs.alternatives import map_columns
from upsolve.judges.complexity.inputs.columns import Column
from upsolve.judges.complexity.inputs.layouts import Match, Slot
from upsolve.judges.complexity.inputs.shapes import Assumptions, Shape, infer_shape, scalar_slots

_EXAMPLE = re.compile(
    r"^[-#* ]*(?:(?:sample|example) )?input[ #\d]*(?:\(file \S+\))?[-:* ]*(.*?)"
    r"^[-#* ]*(?:(?:sample|example) )?output",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_AT_MOST = r"(?:\\leqq?|\\le|<=|≤|≦|<)"
_BOUND = re.compile(rf"(?<![\w.\]])((?:[A-Za-z]+ ?, ?)*[A-Za-z]+) ?{_AT_MOST} ?([^,$)\n]+)")
_SORTED = re.compile(
    rf"(is|are|given|array) sorted|sorted (integer )?array|_\{{?1\}}? ?{_AT_MOST} ?\w_\{{?2"
    r"|(given|are) in (strictly )?(increasing|ascending|non-?decreasing) order",
    re.IGNORECASE,
)
_DISTINCT = re.compile(r"(are|all) (pairwise |all )?(distinct|unique)|distinct integers")
_SMALL = 10  # a parameter with a bound up to this is not grown


def examples_in(statement: str) -> list[str]:
    """The text between each Input and Output heading. Some of it may still be prose."""
    blocks = (re.sub(r"```\w*", "", block).strip() for block in _EXAMPLE.findall(statement))
    return [block for block in blocks if block and not re.search(r"\$|[a-z]\.\s|:\n", block)]


@dataclass(frozen=True, slots=True)
class Constraints:
    statement: str = ""
    parameters: tuple[str, ...] = ()  # of a method, as they are declared

    def shape(self, match: Match, assumptions: Assumptions) -> Shape:
        bounds = self._bounds(match)
        large = [slot for slot, most in bounds.items() if re.search(r"10 ?\^ ?\{?(9|1\d)", most)]
        shape = infer_shape(match, replace(assumptions, capacities=large))
        small = {
            (index, field): most
            for (index, field), most in bounds.items()
            if most.isdecimal() and int(most) <= _SMALL and (index, field) in shape.free_numbers
            if shape.size_names.get((index, field)) != "n"
        }
        return map_columns(replace(shape, pinned=small), self._column)

    def _column(self, column: Column) -> Column:
        if self.statement and column.order:
            stated = _SORTED.search(self.statement)
            column = replace(column, order="sorted" if stated else "perhaps sorted")
        distinct = len(set(column.seen)) == len(column.seen) > 2 and column.role == "integers"
        return replace(column, distinct=distinct and bool(_DISTINCT.search(self.statement)))

    def _bounds(self, match: Match) -> dict[Slot, str]:
        """The upper bound of each scalar that the statement names."""
        text = self.statement.replace("$", "")
        bounds = {
            name.strip(): most.strip()
            for names, most in _BOUND.findall(text)
            for name in names.split(",")
        }
        slots = scalar_slots(match.layout)
        if self.parameters:
            names = {
                (index, 0): "".join(re.findall(r"\w+", declared.partition(":")[0])[-1:])
                for index, declared in enumerate(self.parameters)
            }
        else:  # name the first line's fields, if the statement lists as many variables
            first = [slot for slot in slots if slot[0] == 0]
            separator = r"(?:,? and |, | )"
            listed = separator.join([r"([A-Za-z])"] * len(first))
            found = re.search(rf"(?m)(?:^|integers,? |contains ){listed}(?![\w,]| \w\b)", text)
            names = dict(zip(first, found.groups(), strict=True)) if found else {}
        return {
            slot: bounds[name] for slot, name in names.items() if name in bounds and slot in slots
        }
