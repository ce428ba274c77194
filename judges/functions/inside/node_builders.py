"""What LeetCode rows' asserts call but do not define. This text is run after the answer."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .nodes import ListNode, TreeNode


def list_node(values: "list[Any]") -> Any:
    head = None
    for value in values[::-1]:
        head = ListNode(value, head)
    return head


def tree_node(values: "list[Any]") -> Any:
    """A tree from its values level by level, with None for a missing child."""
    nodes = [None if value is None else TreeNode(value) for value in values]
    children = nodes[:0:-1]
    for node in nodes:
        if node and children:
            node.left = children.pop()
            node.right = children.pop() if children else None
    return nodes[0] if nodes else None


def is_same_list(first: Any, second: Any) -> bool:
    while first is not None and second is not None and _same_val(first, second):
        first, second = first.next, second.next
    return first is None and second is None


def is_same_tree(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    return (
        _same_val(first, second)
        and is_same_tree(first.left, second.left)
        and is_same_tree(first.right, second.right)
    )


def _same_val(first: Any, second: Any) -> bool:
    return first.val.__class__ is second.val.__class__ and bool(first.val == second.val)
