"""The linked lists and trees that LeetCode defines for an answer. This text is run before it."""


class ListNode:
    def __init__(self, val: object = 0, next: "ListNode | None" = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(
        self, val: object = 0, left: "TreeNode | None" = None, right: "TreeNode | None" = None
    ) -> None:
        self.val, self.left, self.right = val, left, right
