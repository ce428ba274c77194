"""One Python function with all that it needs, and without the demonstrations around it."""

import ast
import builtins
import re
import symtable
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from upsolve.data.readers.literals import parsed
from upsolve.engine.benchmarks.extraction.blocks import (
    dedented,
    fenced_blocks,
    split_reasoning,
    without_prose,
)

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_IMPORTS = ast.Import, ast.ImportFrom
_MOST_BLOCKS = 40
_MOST_CUTS = 12
_BUILT_IN = frozenset(vars(builtins))
_AFTER_A_GAP = re.compile(r"\n[ \t]*\n(?=[^\s)\]}])(?!(?:else|elif|except|finally|return)\b)")


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    node: ast.stmt
    lines: range
    binds: set[str]
    changes: set[str]  # the objects whose methods it calls, or whose parts it sets
    reads: set[str]


def extract_function(reply: str, entry: str, opening: str, shared: Collection[str]) -> str | None:
    """`opening` is what a bare body continues. The tests may use definitions named in `shared`."""
    answer = split_reasoning(reply)[1].replace("\r\n", "\n")
    fenced = [it for it in fenced_blocks(answer) if it.code.strip()]
    blocks = [it.code for it in fenced if it.language in ("python", "")][-_MOST_BLOCKS:]
    defines = re.compile(rf"^[ \t]*(?:(?:async )?def|class) {entry}\b|^{entry} *=", re.MULTILINE)
    if (
        not fenced
        or parsed(answer)
        or (defines.search(answer) and not any(map(defines.search, blocks)))
    ):
        blocks = [code] if (code := _unfenced(answer, opening)) else []
    whole = [block for block in blocks if defines.search(block)]
    written = [block for block in whole if not _is_stub(dedented(block), entry)]
    rest = [] if written else [block for block in blocks if not defines.search(block)]
    if bodies := [(it, body) for it in rest if (body := _as_body(it, opening))]:
        main, code = bodies[-1][0], opening + bodies[-1][1]
    elif whole:
        main = (written or whole)[-1]
        code = textwrap.dedent(main) if is_body(main) else main
        code = opening + code if is_body(code) else code
        code = shorter if defines.search(shorter := _less_broken_end(code)) else code
    else:  # there is code, but not what was asked for
        others = [block for block in blocks if re.search(r"\b(def|import|return) ", block)]
        return others[-1] + "\n" if others else None
    at = max(number for number, block in enumerate(blocks) if block is main)
    given = {name for it in _statements(f"{opening}\n    pass") for name in it.binds}
    return _trimmed(code, blocks[:at], blocks[at + 1 :], entry, shared, given)


def is_body(code: str) -> bool:
    """Whether it is indented, and so continues something."""
    lines = (line for line in code.split("\n") if line.strip() and line.strip()[0] != "#")
    return next(lines, "x")[0] in " \t"


def _unfenced(answer: str, opening: str) -> str | None:
    if (parsed(answer) and re.search(r"[(=]|return ", answer)) or _as_body(answer, opening):
        return answer
    return without_prose(answer, "python")


def _less_broken_end(code: str) -> str:
    """What follows a finished function may be cut off, or not be Python, without spoiling it."""
    if parsed(code):
        return code
    for gap in reversed(list(_AFTER_A_GAP.finditer(code))[-_MOST_CUTS:]):
        start, end = code[: gap.start()] + "\n", code[gap.end() :]
        if parsed(start):
            used = set(re.findall(r"\w+", start))
            lost = re.findall(r"^(?:def|class) (\w+)", end, re.MULTILINE)
            return start if used.isdisjoint(lost) else code
    return code


def _as_body(code: str, opening: str) -> str | None:
    """Indented to continue the opening. Its first line, or every line, may have lost its indent."""
    code = code.strip("\n") + "\n"
    if not is_body(code) and not re.search(r"^( {4})?(return|yield)\b", code, re.MULTILINE):
        return None
    if parsed(code) and re.match(r"(?s)(.*\n)?def ", code) and "\nreturn" not in code:
        return None  # a function of another name
    forms = (code, textwrap.indent(textwrap.dedent(code), "    "), f"    {code}")
    for body in forms:
        if is_body(body) and parsed(opening + body):
            return body
    if is_body(code) and parsed(shorter := _less_broken_end(opening + code)):
        return shorter.removeprefix(opening) if len(shorter) > len(opening) else code
    return code if is_body(code) and re.search(r"[(=]|return ", code) else None


def _is_stub(block: str, entry: str) -> bool:
    """A signature that is only quoted."""
    tree = parsed(block) or parsed(f"{block}\n    pass")
    bodies = (
        [it.body for it in tree.body if isinstance(it, _DEFINITIONS) and it.name == entry]
        if tree
        else []
    )
    return bool(bodies) and all(
        isinstance(it, ast.Pass)
        or (isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant))
        for it in bodies[-1]
    )


def _trimmed(
    code: str,
    earlier: list[str],
    later: list[str],
    entry: str,
    shared: Collection[str],
    given: set[str],
) -> str:
    code = code.strip("\n") + "\n"
    statements = _with_effects(code, entry)
    defining = [it for it in statements if entry in it.binds]
    if not defining:  # it does not parse, which is for the judge to say
        return code
    imported = {name for it in statements if isinstance(it.node, _IMPORTS) for name in it.binds}
    kept = {
        it
        for it in statements
        if isinstance(it.node, _IMPORTS)
        or (isinstance(it.node, _DEFINITIONS) and it.node.name in shared)
        or (it.lines.stop <= defining[0].lines.start and _only_sets_up(it, imported))
    }
    end = defining[0].lines.stop
    known = _BUILT_IN.union(*(it.binds for it in statements if it.lines.start < end))
    candidates = [it for it in statements if it.lines.start < end or not _resets(it, known)]
    needed = _grow(candidates, kept, {entry}, imported, entry)
    bound = {name for it in kept for name in it.binds}
    pieces = [_text(code, statements, kept)]
    others = [(it, _with_effects(it, entry)) for it in (*reversed(earlier), *later)]
    for _ in range(2):  # a helper may need another, from a block that was passed over
        for number, (other, theirs) in enumerate(others):
            demonstrates = any(entry in it.reads - it.binds for it in theirs)
            usable = [it for it in theirs if not (demonstrates and _resets(it, _BUILT_IN | given))]
            taken = set[Statement]()
            needed |= _grow(usable, taken, needed - bound, imported | bound, entry, bound)
            bound |= {name for it in taken for name in it.binds}
            if taken:
                place = 0 if number < len(earlier) else len(pieces)
                pieces.insert(place, _text(other, theirs, taken))
    lines = "\n\n".join(pieces).split("\n")
    if len(pieces) > 1:
        lines.sort(key=lambda line: not line.startswith("from __future__ "))
    return "\n".join(lines) + "\n"


def _resets(statement: Statement, known: frozenset[str]) -> bool:
    """It gives a new value to a name that has one, as a demonstration may."""
    return isinstance(statement.node, ast.Assign) and bool(
        (statement.binds - statement.reads) & known
    )


def _only_sets_up(statement: Statement, imported: set[str]) -> bool:
    """Such as `sys.setrecursionlimit(9999)`, or an import inside `try`."""
    guarded_import = isinstance(statement.node, ast.Try) and any(
        isinstance(node, _IMPORTS) for node in statement.node.body
    )
    configures = isinstance(statement.node, ast.Expr | ast.Assign) and not statement.binds
    return guarded_import or (configures and bool(statement.changes & imported))


def _grow(
    statements: list[Statement],
    kept: set[Statement],
    needed: set[str],
    fixed: set[str],
    entry: str,
    settled: Collection[str] = (),
) -> set[str]:
    """Keep whatever makes or changes a needed name, until that needs nothing more."""
    makers = defaultdict[str, list[Statement]](list)
    for it in statements:
        sets_attribute = isinstance(it.node, ast.Assign) and it.changes == {entry}
        calls = entry in it.reads - it.binds and not isinstance(it.node, _DEFINITIONS)
        if (sets_attribute or not calls) and it.binds.isdisjoint(settled):
            for name in it.binds | (it.changes - fixed):
                makers[name].append(it)
    waiting = list(needed.union(*(it.reads for it in kept)))
    needed = set()
    while waiting:
        if (name := waiting.pop()) not in needed and name not in settled:
            needed.add(name)
            for it in makers[name]:
                kept.add(it)
                waiting += it.reads
    return needed


def _text(code: str, statements: list[Statement], kept: set[Statement]) -> str:
    dropped = {line for it in statements if it not in kept for line in it.lines}
    dropped -= {line for it in kept for line in it.lines}
    last = max(it.lines.stop for it in kept)
    lines = enumerate(code.split("\n")[: last - 1], 1)
    return "\n".join(line for number, line in lines if number not in dropped).strip("\n")


def _with_effects(code: str, entry: str) -> list[Statement]:
    """A call such as `fill_table()` changes what its helper does, until a demonstration starts."""
    statements = list(_statements(code))
    helpers = {it.node.name: it for it in statements if isinstance(it.node, _DEFINITIONS)}
    variables = {
        name
        for it in statements
        if not isinstance(it.node, (*_DEFINITIONS, *_IMPORTS))
        for name in it.binds
    }
    effects = {name: _effects(it, variables) for name, it in helpers.items()}
    for number, it in enumerate(statements):
        # All that runs of a definition is its decorators.
        waiting = list(it.changes if isinstance(it.node, _DEFINITIONS) else it.reads)
        reached = set[str]()
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += helpers[name].reads if name in helpers else ()
        if entry in reached:
            break
        changes = it.changes.union(*(effects[name] for name in reached & effects.keys()))
        statements[number] = replace(it, changes=changes)
    return statements


def _effects(helper: Statement, variables: set[str]) -> set[str]:
    nodes = ast.walk(helper.node)
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return declared | (variables & helper.reads).intersection(_changed(helper.node))


def _statements(code: str) -> Iterator[Statement]:
    tree = parsed(code) if "\r" not in code else None
    for node in tree.body if tree else ():
        decorators = getattr(node, "decorator_list", [])
        first = min(it.lineno for it in (node, *decorators))
        try:
            table = symtable.symtable(ast.unparse(node), "<unknown>", "exec")
        except (SyntaxError, ValueError, RecursionError):
            continue  # its lines stay, for the judge to reject
        binds = {
            it.get_name() for it in table.get_symbols() if it.is_assigned() or it.is_imported()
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
