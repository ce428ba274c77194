"""Cuts Python code down to one function and what it needs, without any demonstration."""

import ast
import builtins
import symtable
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from upsolve.engine.benchmarks.extraction.blocks import parsed

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_IMPORTS = ast.Import, ast.ImportFrom
_BUILT_IN = frozenset(vars(builtins))
_MAX_FOLLOWED_CALLS = 200_000  # in one block, so that long chains of helpers take linear time


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    node: ast.stmt
    lines: range
    binds: set[str]
    changes: set[str]  # the objects whose methods it calls, or whose parts it sets
    reads: set[str]


def trimmed(
    code: str,
    earlier: list[str],
    later: list[str],
    entry: str,
    shared: Collection[str],
    opening: str,
) -> str:
    """Keep `entry` and what it needs, also from the reply's `earlier` and `later` blocks."""
    predefined = _BUILT_IN.union(*(part.binds for part in _statements(f"{opening}\n    pass")))
    code = code.strip("\n") + "\n"
    statements = _with_effects(code, entry)
    defining = [statement for statement in statements if entry in statement.binds]
    if not defining:  # it does not parse, which is for the judge to say
        return code
    imported = {
        name
        for statement in statements
        if isinstance(statement.node, _IMPORTS)
        for name in statement.binds
    }
    selected = {
        statement
        for statement in statements
        if isinstance(statement.node, _IMPORTS)
        or (isinstance(statement.node, _DEFINITIONS) and statement.node.name in shared)
        or (statement.lines.stop <= defining[0].lines.start and _is_setup(statement, imported))
    }
    end = defining[0].lines.stop
    known = _BUILT_IN.union(
        *(statement.binds for statement in statements if statement.lines.start < end)
    )
    candidates = [
        statement
        for statement in statements
        if statement.lines.start < end or not _reassigns(statement, known)
    ]
    needed = _select_dependencies(candidates, selected, {entry}, imported, entry)
    bound = {name for statement in selected for name in statement.binds}
    pieces = [_source_of(code, statements, selected)]
    others = [(block, _with_effects(block, entry)) for block in (*reversed(earlier), *later)]
    for _ in range(2):  # a helper may need another, from a block that was passed over
        for number, (other, other_statements) in enumerate(others):
            is_demo = any(
                entry in statement.reads - statement.binds for statement in other_statements
            )
            usable = [
                statement
                for statement in other_statements
                if not (is_demo and _reassigns(statement, predefined))
            ]
            taken = set[Statement]()
            needed |= _select_dependencies(
                usable, taken, needed - bound, imported | bound, entry, bound
            )
            bound |= {name for statement in taken for name in statement.binds}
            if taken:
                position = 0 if number < len(earlier) else len(pieces)
                pieces.insert(position, _source_of(other, other_statements, taken))
    lines = "\n\n".join(pieces).split("\n")
    if len(pieces) > 1:
        lines.sort(key=lambda line: not line.startswith("from __future__ "))
    return "\n".join(lines) + "\n"


def _reassigns(statement: Statement, known: frozenset[str]) -> bool:
    """Whether the statement gives a known name a new value, as a demonstration may."""
    return isinstance(statement.node, ast.Assign) and bool(
        (statement.binds - statement.reads) & known
    )


def _is_setup(statement: Statement, imported: set[str]) -> bool:
    """Whether this is setup, such as `sys.setrecursionlimit(9999)` or an import inside `try`."""
    guarded_import = isinstance(statement.node, ast.Try) and any(
        isinstance(node, _IMPORTS) for node in statement.node.body
    )
    configures = isinstance(statement.node, ast.Expr | ast.Assign) and not statement.binds
    return guarded_import or (configures and bool(statement.changes & imported))


def _select_dependencies(
    statements: list[Statement],
    selected: set[Statement],
    needed: set[str],
    imports: set[str],
    entry: str,
    already_bound: Collection[str] = (),
) -> set[str]:
    """Add to `selected` what binds or changes a needed name, transitively. Return the names."""
    providers = defaultdict[str, list[Statement]](list)
    for statement in statements:
        sets_attribute = isinstance(statement.node, ast.Assign) and statement.changes == {entry}
        is_definition = isinstance(statement.node, _DEFINITIONS)
        calls = not is_definition and entry in statement.reads - statement.binds
        if (sets_attribute or not calls) and statement.binds.isdisjoint(already_bound):
            for name in statement.binds | (statement.changes - imports):
                providers[name].append(statement)
    pending = list(needed.union(*(statement.reads for statement in selected)))
    needed = set()
    while pending:
        if (name := pending.pop()) not in needed and name not in already_bound:
            needed.add(name)
            for statement in providers[name]:
                selected.add(statement)
                pending += statement.reads
    return needed


def _source_of(code: str, statements: list[Statement], selected: set[Statement]) -> str:
    dropped = {
        line for statement in statements if statement not in selected for line in statement.lines
    }
    dropped -= {line for statement in selected for line in statement.lines}
    last = max(statement.lines.stop for statement in selected)
    lines = enumerate(code.split("\n")[: last - 1], 1)
    return "\n".join(line for number, line in lines if number not in dropped).strip("\n")


def _with_effects(code: str, entry: str) -> list[Statement]:
    """The statements, with a call such as `fill_table()` changing what its helper changes.

    Calls after the first use of `entry` are a demonstration, and do not count.
    """
    statements = list(_statements(code))
    helpers = {
        statement.node.name: statement
        for statement in statements
        if isinstance(statement.node, _DEFINITIONS)
    }
    variables = {
        name
        for statement in statements
        if not isinstance(statement.node, (*_DEFINITIONS, *_IMPORTS))
        for name in statement.binds
    }
    effects = {name: _effects(helper, variables) for name, helper in helpers.items()}
    followed = 0
    for number, statement in enumerate(statements):
        # All that runs of a definition is its decorators.
        pending = list(
            statement.changes if isinstance(statement.node, _DEFINITIONS) else statement.reads
        )
        reached = set[str]()
        while pending:
            followed += 1
            if (name := pending.pop()) not in reached:
                reached.add(name)
                pending += helpers[name].reads if name in helpers else ()
        if entry in reached or followed > _MAX_FOLLOWED_CALLS:
            break
        changes = statement.changes.union(*(effects[name] for name in reached & effects.keys()))
        statements[number] = replace(statement, changes=changes)
    return statements


def _effects(helper: Statement, variables: set[str]) -> set[str]:
    nodes = ast.walk(helper.node)
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return declared | (variables & helper.reads).intersection(_changed(helper.node))


def _statements(code: str) -> Iterator[Statement]:
    tree = parsed(code) if "\r" not in code else None
    for node in tree.body if tree else ():
        decorators = getattr(node, "decorator_list", [])
        first = min(part.lineno for part in (node, *decorators))
        try:
            table = symtable.symtable(ast.unparse(node), "<unknown>", "exec")
        except (SyntaxError, ValueError, RecursionError):
            continue  # its lines stay, for the judge to reject
        binds = {
            symbol.get_name()
            for symbol in table.get_symbols()
            if symbol.is_assigned() or symbol.is_imported()
        }
        outer = decorators if isinstance(node, _DEFINITIONS) else [node]
        changes = {name for part in outer for name in _changed(part)}
        lines = range(first, (node.end_lineno or first) + 1)
        yield Statement(node, lines, binds, changes, set(_globals_read(table)))


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and (symbol.is_global() or table.get_type() != "function"):
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals_read(child)


def _changed(statement: ast.AST) -> Iterator[str]:
    for node in ast.walk(statement):
        targets: list[ast.expr] = []
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            call = node.value
            printing = isinstance(call.func, ast.Name) and call.func.id == "print"
            targets = [] if printing else [call.func, *call.args]
        elif isinstance(node, ast.Attribute | ast.Subscript):
            targets = [node] if node is statement or not isinstance(node.ctx, ast.Load) else []
        elif node is statement and isinstance(node, ast.Call | ast.Name):  # a decorator
            targets = [getattr(node, "func", node)]
        for target in targets:
            while isinstance(target, ast.Attribute | ast.Subscript | ast.Call):
                target = target.func if isinstance(target, ast.Call) else target.value
            if isinstance(target, ast.Name):
                yield target.id
