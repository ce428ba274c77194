"""Adds counters to a Python program, and compiles it for the runs to come."""

from __future__ import annotations

import ast
import json
import marshal
import re
import sys
import warnings
from typing import Any

_FRAME = """
_upsolve_depth[0] += 1.0
if _upsolve_depth[0] > _upsolve_depth[1]:
    _upsolve_depth[1] = _upsolve_depth[0]
try:
    pass
finally:
    _upsolve_depth[0] -= 1.0
"""
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_COMPARISONS = {"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"}
# The commonest calls that cost O(1) are left alone, which makes a run several times as fast.
_FREE = ("int", "float", "len", "range", "abs", "ord", "chr", "enumerate", "zip", "input")
_FREE_METHODS = ("popleft", "appendleft", "readline")
_CALL_WEIGHT = 6  # a call costs about as much as this many other nodes


def _weight(node: ast.AST) -> int:
    """The cost of a node, leaving out the blocks inside it."""
    own = _CALL_WEIGHT if isinstance(node, ast.Call) else isinstance(node, (ast.expr, ast.stmt))
    for name, value in ast.iter_fields(node):
        if not (name in _BODIES and isinstance(value, list)):
            children = value if isinstance(value, list) else [value]
            own += sum(_weight(child) for child in children if isinstance(child, ast.AST))
    return own


def _is_small_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, (int, float))


class Instrumenter(ast.NodeTransformer):
    """Adds a counter at each site, which is (kind, line, function, weight, function's own site).

    Functions, loops and branches count their executions. Calls and operators are priced by hooks.
    """

    def __init__(self, tree: ast.Module, python2: bool) -> None:
        self.sites = [("branch", 1, "", sum(map(_weight, tree.body)), 0)]
        self._function, self._entry = "", 0
        self._python2 = python2
        self._deques, self._tuples = _made_by("deque", tree), _made_by("tuple", tree)

    def _site(self, kind: str, node: Any, weight: int = 0) -> ast.expr:
        self.sites.append((kind, node.lineno, self._function, weight, self._entry))
        return ast.Constant(len(self.sites) - 1)

    def _tick(self, kind: str, node: ast.AST, weight: int) -> ast.expr:
        ticks = ast.Name("_upsolve_ticks", ast.Load())
        return ast.Call(ast.Subscript(ticks, self._site(kind, node, weight), ast.Load()), [], [])

    def _hook(self, name: str, node: ast.AST, *arguments: ast.expr) -> ast.expr:
        hook = ast.Name(f"_upsolve_{name}", ast.Load())
        return ast.copy_location(ast.Call(hook, [self._site("priced", node), *arguments], []), node)

    def _loop(self, node: ast.For | ast.While) -> ast.AST:
        head = _weight(node.test) if isinstance(node, ast.While) else 2
        tick = self._tick("loop", node, head + sum(map(_weight, node.body)))
        self.generic_visit(node)
        node.body.insert(0, ast.Expr(tick))
        return node

    visit_For = visit_While = _loop

    def visit_If(self, node: ast.If) -> ast.AST:
        blocks = [block for block in (node.body, node.orelse) if block]
        ticks = [self._tick("branch", block[0], sum(map(_weight, block))) for block in blocks]
        self.generic_visit(node)
        for block in blocks:
            block.insert(0, ast.Expr(ticks.pop(0)))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = self._function, self._entry
        self._function, self._entry = node.name, len(self.sites)
        tick = self._tick("function", node, sum(map(_weight, node.body)))
        # A paused generator is on the heap, not on the stack.
        is_generator = any(
            isinstance(child, (ast.Yield, ast.YieldFrom)) for child in ast.walk(node)
        )
        docstring = node.body[:1] if ast.get_docstring(node) is not None else []
        body = [ast.Expr(tick), *map(self.visit, node.body[len(docstring) :])]
        if not is_generator:
            frame: Any = ast.parse(_FRAME)
            for part in ast.walk(frame):
                ast.copy_location(part, node)
            frame.body[-1].body, body = body, frame.body
        node.body = docstring + body
        self._function, self._entry = outer
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if self._entry:
            return self.generic_visit(node)
        # APPS ran its programs inside a function, so they end themselves in this way.
        return ast.copy_location(ast.Raise(ast.Name("SystemExit", ast.Load())), node)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        tick = self._tick("function", node, _weight(node.body) + _CALL_WEIGHT)
        node.body = ast.BoolOp(ast.And(), [tick, self.visit(node.body)])
        return node

    def _comprehension(self, node: Any) -> ast.AST:
        weight = _weight(node) - _weight(node.generators[0].iter)
        ticks = [self._tick("loop", node, weight) for _ in node.generators]
        self.generic_visit(node)
        for clause in node.generators:
            clause.ifs.insert(0, ticks.pop(0))
        return node  # type: ignore[no-any-return]

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _comprehension

    def visit_Call(self, node: ast.Call) -> ast.AST:
        # The call itself stays in the program's frame, which super(), eval() and locals() need.
        self.generic_visit(node)
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        picks_argument = (
            name in ("min", "max") and len(node.args) > 1 and isinstance(node.func, ast.Name)
        )
        if not (
            picks_argument or name in (_FREE if isinstance(node.func, ast.Name) else _FREE_METHODS)
        ):
            node.func = self._hook("callee", node, node.func)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, (ast.Add, ast.Sub)) and _is_small_number(node.right):
            return node
        old = self._python2 and isinstance(node.op, ast.Div)
        name = ast.Constant("OldDiv" if old else type(node.op).__name__)
        return self._hook("binary", node, name, node.left, node.right)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target, value = node.targets[0], node.value
        appends = (
            isinstance(value, ast.BinOp)
            and isinstance(value.op, ast.Add)
            and isinstance(value.left, ast.Name)
            and getattr(target, "id", None) == value.left.id
        )
        self.generic_visit(node)
        if appends and isinstance(node.value, ast.Call):
            node.value.args[1] = ast.Constant("Append")
        elif any(isinstance(element, ast.Starred) for element in getattr(target, "elts", ())):
            node.value = self._hook("spread", node, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if self._python2 and isinstance(node.op, ast.Div):
            left: ast.expr = ast.parse(ast.unparse(node.target), mode="eval").body
            divided = ast.copy_location(ast.BinOp(left, node.op, node.value), node)
            return ast.copy_location(ast.Assign([node.target], self.visit(divided)), node)
        self.generic_visit(node)
        if not (isinstance(node.op, (ast.Add, ast.Sub)) and _is_small_number(node.value)):
            # Only a plain name can be looked at twice without any effect.
            left = ast.Constant(None)
            if isinstance(node.target, ast.Name):
                left = ast.Name(node.target.id, ast.Load())
            name = ast.Constant(type(node.op).__name__)
            node.value = self._hook("update", node, name, left, node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        name, sides = type(node.ops[0]).__name__, (node.left, node.comparators[0])
        if name in ("In", "NotIn"):
            membership = self._hook("contains", node, *sides)
            return membership if name == "In" else ast.UnaryOp(ast.Not(), membership)
        if name in _COMPARISONS and not any(isinstance(side, ast.Constant) for side in sides):
            return self._hook("compare", node, ast.Constant(_COMPARISONS[name]), *sides)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        # A hook on every index would double the cost of a run.
        name, index = getattr(node.value, "id", ""), getattr(node.slice, "id", "")
        self.generic_visit(node)
        sliced = isinstance(node.slice, ast.Slice)
        if (name in self._deques and not sliced) or index in self._tuples:
            container = ast.Name(name, ast.Load()) if name else ast.Constant(None)
            node.slice = self._hook("indexed", node, container, node.slice)
        if isinstance(node.ctx, ast.Load):
            return self._hook("sliced", node, node) if sliced else node
        if sliced or isinstance(node.ctx, ast.Del):
            node.value = self._hook("edited", node, node.value)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):  # its format must stay a plain f-string
                part.value = self.visit(part.value)
        return self._hook("sliced", node, node)

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = self._hook("spread", node, node.value)
        return node

    def visit_Dict(self, node: ast.Dict) -> ast.AST:
        self.generic_visit(node)
        for index, key in enumerate(node.keys):
            if key is None:
                node.values[index] = self._hook("spread", node, node.values[index])
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)  # dataclasses read the annotation
        return node

    def visit_MatchValue(self, node: ast.AST) -> ast.AST:
        return node  # a pattern may not hold a call


def _made_by(function: str, tree: ast.AST) -> set[str]:
    """The variables to which a call of that function is assigned."""
    return {
        target.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call)
        if function in (getattr(node.value.func, "id", ""), getattr(node.value.func, "attr", ""))
        for target in node.targets
        if isinstance(target, ast.Name)
    }


def _parse(source: str) -> tuple[ast.Module, bool]:
    """The program's tree, and whether it had to be translated from Python 2."""
    try:
        tree = ast.parse(source, "main.py")
    except SyntaxError:
        if not re.search(r"\bprint\b *[^ (=]|\braw_input\b|\bxrange\b", source):
            raise
    else:
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
        defined = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        old = {name.id for name in names} & {"raw_input", "xrange"}
        if "version_info" in source or not old - defined:
            return tree, False
    warnings.simplefilter("ignore")
    try:
        refactor = __import__("lib2to3.refactor").refactor
    except ImportError:
        sys.exit("It is Python 2, and translating that needs lib2to3, which left with Python 3.13.")
    tool = refactor.RefactoringTool(refactor.get_fixers_from_package("lib2to3.fixes"))
    translated = str(tool.refactor_string(source.expandtabs() + "\n", "main.py"))
    return ast.parse(translated, "main.py"), not re.search("__future__.*division", source)


def _imports(tree: ast.AST) -> list[str]:
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return names


def main() -> None:
    sys.tracebacklimit = 0
    sys.setrecursionlimit(20_000)
    with open(f"{sys.path[0]}/main.py", encoding="utf-8") as source:
        tree, python2 = _parse(source.read())
    instrumenter, imports = Instrumenter(tree, python2), _imports(tree)
    code = compile(
        ast.fix_missing_locations(instrumenter.visit(tree)), "main.py", "exec", dont_inherit=True
    )
    with open("counted", "wb") as counted:
        marshal.dump((code, instrumenter.sites, imports), counted)
    with open("sites.json", "w") as sites:
        json.dump(instrumenter.sites, sites)
