"""Programs with no main function, such as LeetCode's `class Solution`: what to call, and how."""

import ast
import re
from typing import NamedTuple

from upsolve.judges.complexity.inside import INSIDE

_COMMENTS_AND_STRINGS = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'""")
_SIGNATURE = re.compile(r"(\w+)\s*\(([^(){};]*)\)[\w\s,.<>-]*$")
_CPP_NODES = {
    "ListNode": "struct ListNode { int val; ListNode *next;"
    " ListNode(int x = 0, ListNode *next = nullptr) : val(x), next(next) {} };",
    "TreeNode": "struct TreeNode { int val; TreeNode *left, *right; TreeNode(int x = 0,"
    " TreeNode *l = nullptr, TreeNode *r = nullptr) : val(x), left(l), right(r) {} };",
}
_JAVA_NODES = {
    "ListNode": "class ListNode { int val; ListNode next; ListNode() {}"
    " ListNode(int x) { val = x; } ListNode(int x, ListNode n) { val = x; next = n; } }",
    "TreeNode": "class TreeNode { int val; TreeNode left, right; TreeNode() {}"
    " TreeNode(int x) { val = x; }"
    " TreeNode(int x, TreeNode l, TreeNode r) { val = x; left = l; right = r; } }",
}
_JAVA_IMPORTS = "java.util java.util.function java.util.stream java.math"


class Method(NamedTuple):
    name: str
    parameters: tuple[str, ...]  # each as it is declared

    @property
    def nodes(self) -> list[str]:
        """For each parameter: "tree" for a binary tree, "list" for a linked list, or ""."""
        return [
            "tree"
            if re.search("TreeNode|^root[12]?$", declared)
            else "list" * bool(re.search("ListNode|^head$", declared))
            for declared in self.parameters
        ]


def method_to_call(code: str, language: str) -> Method | None:
    """The first method that no other one calls, or None if the program starts by itself."""
    bodies = _python_methods(code) if language == "python" else _braced_methods(code)
    uncalled = (
        method
        for method in bodies
        if not any(
            re.search(rf"(?<![\w.]){method.name}\b|(self|this)\.{method.name}\b", body)
            for other, body in bodies.items()
            if other.name != method.name
        )
    )
    return next(uncalled, next(iter(bodies), None))


def _reads_input(module: ast.Module) -> bool:
    """Whether the module reads input. Its own variables called `open` do not count."""
    names = [node for node in ast.walk(module) if isinstance(node, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    parameters = {node.arg for node in ast.walk(module) if isinstance(node, ast.arg)}
    built_in = {name.id for name in names} - (own - {"input"}) - parameters
    return bool(
        built_in & {"input", "raw_input", "open"}
        or re.search(r"\b(stdin|fileinput)\b|\bread\(0", ast.unparse(module))
    )


def _python_methods(code: str) -> dict[Method, str]:
    try:
        module = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    classes = [node for node in module.body if getattr(node, "name", "") == "Solution"]
    if _reads_input(module):
        return {}
    return {
        Method(
            node.name, tuple(ast.unparse(arg) for arg in node.args.args if arg.arg != "self")
        ): "\n".join(map(ast.unparse, node.body))
        for node in getattr(classes[-1] if classes else module, "body", [])
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
    }


def _braced_methods(code: str) -> dict[Method, str]:
    code = _COMMENTS_AND_STRINGS.sub("", code)
    opening = re.search(r"\b(class|struct) Solution\b[^{;]*\{", code)
    if not opening or re.search(r"\bmain\s*\(", code):
        return {}
    methods, depth, start, head = {}, 0, opening.end(), ""
    for brace in re.compile("[{}]").finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            break
        if (brace[0], depth) == ("{", 1):
            head, start = code[start : brace.start()], brace.end()
        elif depth == 0:
            if (found := _SIGNATURE.search(head[-500:])) and found[1] != "Solution":
                parameters = tuple(re.split(r",(?![^<]*>)", found[2]))
                methods[Method(found[1], parameters)] = code[start : brace.start()]
            start = brace.end()
    return methods


def _missing(definitions: dict[str, str], code: str) -> str:
    """The definitions of the node classes that the code does not define itself."""
    code = _COMMENTS_AND_STRINGS.sub("", code)
    return " ".join(
        definition
        for name, definition in definitions.items()
        if not re.search(rf"(struct|class) {name}\s*\{{", code)
    )


def cpp_program(code: str, method: Method) -> str:
    return (
        f"#include <bits/stdc++.h>\nusing namespace std;\n{_missing(_CPP_NODES, code)}\n#line 1\n"
        f"{code}\n;\n{(INSIDE / 'call_solution.h').read_text()}\n"
        f"int main() {{ upsolve::call(&Solution::{method.name}); }}\n"
    )


def java_program(code: str) -> str:
    """The class with what LeetCode adds to it. The runner makes the call, by reflection."""
    imports = "".join(f"import {package}.*; " for package in _JAVA_IMPORTS.split())
    code = re.sub(r"(?m)^package [\w.]+;", "", code)
    main = "class UpsolveMain { public static void main(String[] arguments) {} }"
    return f"{imports}{code}\n{_missing(_JAVA_NODES, code)}\n{main}\n"
