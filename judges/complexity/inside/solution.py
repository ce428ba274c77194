"""Calls a bare function, or a method of `Solution`, on JSON arguments that come one to a line."""

from __future__ import annotations

import json
import sys
from typing import Any


class ListNode:
    def __init__(self, val: Any = 0, next: ListNode | None = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val: Any = 0, left: Any = None, right: Any = None) -> None:
        self.val, self.left, self.right = val, left, right


def _linked(values: list[Any]) -> Any:
    if values and isinstance(values[0], list):
        return list(map(_linked, values))
    head = None
    for value in reversed(values):
        head = ListNode(value, head)
    return head


def _tree(values: list[Any]) -> Any:
    """The tree whose levels are listed, with None for a missing child."""
    nodes = [None if value is None else TreeNode(value) for value in values]
    children = iter(nodes[1:])
    for node in filter(None, nodes):
        node.left, node.right = next(children, None), next(children, None)
    return nodes[0] if nodes else None


def call(program: dict[str, Any], name: str, nodes: list[str]) -> None:
    arguments = [json.loads(line) for line in sys.stdin if line.strip()]
    for position, kind in enumerate(nodes[: len(arguments)]):
        if kind and isinstance(arguments[position], list):
            arguments[position] = (_tree if kind == "tree" else _linked)(arguments[position])
    function = getattr(program["Solution"](), name) if "Solution" in program else program[name]
    result = function(*arguments)
    if isinstance(result, (int, float)) and abs(result) < 1e30:
        print(result)
