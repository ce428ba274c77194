"""Layouts for examples that are JSON values, one to a line, as a function's arguments are."""

import ast
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from upsolve.judges.complexity.inputs.layouts import Count, Layout, Match, Part
from upsolve.judges.complexity.inputs.lines import Line, Notation

_MAX_FIELDS, _MAX_LAYOUTS = 5, 24
ALPHABET_SIZE = 26  # a list of this length has a value for each letter, and cannot grow


class _JsonNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(json.loads(node.id)) if node.id in ("true", "false", "null") else node


def as_json_lines(example: str) -> str:
    """Rewrite arguments as a statement gives them, such as `nums = [2,7], target = 9`."""
    if _values(example) is not None:
        return example
    listed = re.sub(r"(?<![\[,(=])\n(?!\s*[\],)])", ",", example.strip().removeprefix("Input:"))
    try:
        call: Any = _JsonNames().visit(ast.parse(f"f({listed})", mode="eval").body)
        nodes = [*call.args, *(keyword.value for keyword in call.keywords)]
        return "".join(json.dumps(ast.literal_eval(node)) + "\n" for node in nodes)
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError):
        return example


def _values(example: str) -> list[Any] | None:
    try:
        return [json.loads(line) for line in example.split("\n") if line.strip()]
    except (ValueError, RecursionError):
        return None


def literal_layouts(examples: Sequence[str], nodes: Sequence[str] | None) -> list[Match]:
    """The layouts, the likeliest first. `nodes` is `Method.nodes`, if a method is called."""
    parsed = [values for values in map(_values, examples) if values]
    parsed = [values for values in parsed if len(values) == len(parsed[0])]
    if not parsed or (nodes is None and not any(isinstance(v, list | str) for v in parsed[0])):
        return []
    comma = ", " if ", " in examples[0] else ","
    arguments = list(zip(*parsed, strict=True))
    choices = [
        list(_parts(seen, nodes is not None, "tree" in (nodes or ())[index : index + 1]))
        for index, seen in enumerate(arguments)
    ]
    matches: list[Match] = []
    ranked = sorted(
        itertools.islice(itertools.product(*map(enumerate, choices)), 20 * _MAX_LAYOUTS),
        key=lambda chosen: sum(rank * (1 + 9 * (part.kind == "fixed")) for rank, part in chosen),
    )
    for chosen in ranked[:_MAX_LAYOUTS]:
        parts = [part for _, part in chosen]
        cases = [
            [_rows(part, value, comma) for part, value in zip(parts, values, strict=True)]
            for values in parsed
        ]
        counted = (_with_counts(*pair, arguments) for pair in zip(parts, arguments, strict=True))
        matches += (
            Match(Layout(each), cases) for each in dict.fromkeys([tuple(counted), tuple(parts)])
        )
    return matches


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, list | dict) for item in value)


def _parts(seen: Sequence[Any], called: bool, tree: bool) -> Iterator[Part]:
    """The ways to read one argument, from its value in each example."""
    if not any(isinstance(value, list | dict) for value in seen):
        yield Part("fields", 1)
        return
    items = [item for value in seen if isinstance(value, list) for item in value]
    parts: list[Part] = []
    if items and all(isinstance(value, list) for value in seen):
        if _is_flat(items):
            parts += _list_parts(seen, items, tree)
        elif all(map(_is_flat, items)) and any(items):
            parts += _table_parts(seen, items, called)
    yield from parts or [Part("fixed")]


def _is_uniform(values: Iterable[Any]) -> bool:
    kinds = {int if type(value) is float else type(value) for value in values}
    return len(kinds) <= 1


def _list_parts(seen: Sequence[Any], items: list[Any], tree: bool) -> Iterator[Part]:
    if tree or None in items:
        yield Part("tree")
        return
    if not _is_uniform(items):
        return
    if all(len(values) == ALPHABET_SIZE for values in seen) and isinstance(items[0], int):
        yield Part("fixed")
    if isinstance(items[0], str) and _is_grid(seen) and min(map(len, items)) > 1:
        letters = "".join(set("".join(items)))
        if len(letters) <= 2 or not letters.isalpha():
            yield Part("text", times="rest", nested=True)
            yield Part("text", times="rest", nested=True, square=True)
    yield Part("list")
    yield Part("fixed")  # in case the program accepts no other length


def _table_parts(seen: Sequence[Any], rows: list[Any], called: bool) -> Iterator[Part]:
    """The ways to read a list of lists. A grid comes first, since a probe can rule it out."""
    widths = set(map(len, rows))
    uniform = _is_uniform(cell for row in rows for cell in row)
    pairs = widths == {2} and not called and any(len(table) != 2 for table in seen)
    if uniform and not pairs:
        yield Part("list", times="rest", nested=True)
    if len(widths) == 1 and (width := widths.pop()) <= _MAX_FIELDS:
        if all(map(_is_uniform, zip(*rows, strict=True))):
            spanning = width > 1 and all(map(_is_spanning_tree, seen))
            yield Part("fields", width, times="rest", nested=True, spanning=spanning)
    elif uniform and all(rows):
        types = {(row[0], len(row)) for row in rows}
        if len(types) == len({row[0] for row in rows}):
            yield Part("typed", times="rest", nested=True)
    if uniform and all(len(row) == len(table) for table in seen for row in table):
        yield Part("list", times="rest", nested=True, square=True)


def _is_grid(seen: Sequence[Any]) -> bool:
    return all(len(set(map(len, rows))) <= 1 for rows in seen)


def _is_spanning_tree(rows: Sequence[Any]) -> bool:
    nodes = {node for row in rows for node in row[:2]}
    return not rows or nodes in (set(range(len(rows) + 1)), set(range(1, len(rows) + 2)))


def _with_counts(part: Part, seen: Sequence[Any], arguments: Sequence[Sequence[Any]]) -> Part:
    """Tie a tree's edges, or a grid's sides, to the arguments that give their number."""
    if not part.nested:
        return part

    def count(lengths: list[int], formula: str) -> Count | None:
        equal = (index for index, values in enumerate(arguments) if list(values) == lengths)
        return next((Count(formula, ((index, 0),)) for index in equal), None)

    if part.spanning and (times := count([len(rows) + 1 for rows in seen], "a-1")):
        return replace(part, times=times, spanning=False)
    if part.kind == "list" and not part.square and all(seen) and _is_grid(seen):
        times = count(list(map(len, seen)), "a")
        if times and (length := count([len(rows[0]) for rows in seen], "a")):
            return replace(part, times=times, length=length)
    return part


def _rows(part: Part, value: Any, comma: str) -> list[Line]:
    if part.kind == "fixed":
        return [Line([json.dumps(value)])]
    return [_line(row, comma) for row in (value if part.nested else [value])]


def _line(value: Any, comma: str) -> Line:
    opening, closing, items = ("[", "]", value) if isinstance(value, list) else ("", "", [value])
    quoted = tuple(isinstance(item, str) for item in items)
    tokens = [item if isinstance(item, str) else json.dumps(item) for item in items]
    return Line.of(tokens, Notation(opening, comma, closing, quoted))
