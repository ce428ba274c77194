"""Chooses among a reply's blocks as a reader would: the last one that is a whole solution."""

import ast
import builtins
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeAlias

from upsolve.engine.benchmarks.extraction.blocks import MAX_PARSED_CHARS, Block, dedented, parsed

_MAX_BLOCKS = 200
_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_PYTHON_TEXT = re.compile(rf"""(?P<comment>#.*)|("{{3}}|'{{3}})(?s:.*?)(?:\2|\Z)|{_STRING}""")
_C_TEXT = re.compile(
    r"""(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.\w*+)'"""
)
_COMMENT = "\1"  # what is left of a comment
# Whole programs often keep their template's "your code here", so that is no gap.
_GAP_COMMENT = re.compile(
    r"\W*?(?:\.\.\.|…)|(?!.*\byour\b).{0,60}\b(?:goes here|(?:logic|solution) here|omitted)\b"
    r"|\W*+(?:the )?(?:rest|remainder) of (?:the |your )?(?:code|function|program|logic|solution)",
    re.IGNORECASE,
)
_GAP = re.compile(
    r"(?:^|[{;=:]|\b(?:return|in|if|while)|<<|>>)[ \t]*+\.\.\.(?![ \t]*+[\w(+*&|,])|…"
    r"|(?<!catch)(?<!catch )\(\.\.\.\)|, \.\.\.\)(?!\s*+[{;])"
    r"|\b(?:todo|unimplemented)!|= ?\[\.\.\.\]|(?:^|[(=]|return)[ \t]*+<\w[\w ]*+>",
    re.MULTILINE,
)
_EMPTY_BODY = re.compile(  # of a function or a loop, but for its comments and docstring
    r"\b(?!if\b|catch\b)\w++ ?\((?:[^(){}]|\([^(){}]{0,80}+\)){0,200}+\)[^{};()]{0,80}+"
    r"\{\s*+(?:\x01\s*+)++(?:return[ \w]*+;\s*+)?\}"
    r"|^[ \t]*+def (?!__)\w++\((?!\*).{0,300}:[\s\x01\"]*+(?:pass\b|raise NotImplementedError|\Z)"
    r"|^[ \t]*+(?:for|while) .{0,300}:\s*+(?:(?:\x01\s*+)++pass\b|pass[ \t]*+\x01)",
    re.MULTILINE,
)
_HARMLESS = re.compile(
    r"^[ \t]*+(?:(?:except|class)\b[^\n:]*+:\s*+\.\.\.|#[ \t]*+define.*)|\(\w[\w:]*+ << \.\.\. <<",
    re.MULTILINE,
)
_READS = re.compile(r"\bw?cin\b|scanf|getc|gets\b|\bf?read\s*+\(|stdin|System\.in|\bmmap|input!")
_WRITES = re.compile(r"cout|print|put[sc]|write|stdout|System\.out")
_PREAMBLE = re.compile(r"#\s*+include|\bclass\b|\buse\b|\bimport\b")
_DEFINES = re.compile(
    r"\b(?:struct|class|enum|fn|define) (\w+)|\b(\w++)\s*+\([^(){};]*+\)[\w\s,]{0,80}+\{"
)
_KEYWORDS = frozenset({"main", "if", "for", "while", "switch", "catch", "try", "match"})
_FAKES_INPUT = re.compile(
    r"(?m:^>>> )|\bstdin\s*+=\s*+(?:io\.)?StringIO\((?!.{0,20}read)"
    r"|\bsubprocess\.|\bpatch\(|builtins\.input"
    r"|\bcin\.rdbuf\(\w|\bSystem\.setIn\(new ByteArray"
)
_PYTHON_READS = re.compile(r"\binput\b|\bstdin\b|\bopen\(|\bread\(0")
_PRINTED = re.compile(r"\bprint\(\*?(\w++)[,)]")
_RETURNS = re.compile(r"\b(?:return|yield)\b")
_CLASS = re.compile(r"\bclass\b")
_RUNS = re.compile(r"^(?!def |class |import |from )[A-Za-z_][^\n]*?[(:]", re.MULTILINE)
_BUILT_IN = frozenset(vars(builtins))


class Candidate:
    """A block, with what is worked out about it when it is compared with another."""

    def __init__(self, block: Block, language: str) -> None:
        self.block, self.is_python = block, language == "python"
        self._code = block.code[:MAX_PARSED_CHARS]

    @cached_property
    def bare(self) -> str:
        """The code with its strings emptied, and each comment as a placeholder or a gap."""

        def replacement(found: re.Match[str]) -> str:
            if not found["comment"]:
                return '""'
            return "…" if _GAP_COMMENT.match(found["comment"][:200]) else _COMMENT

        return (_PYTHON_TEXT if self.is_python else _C_TEXT).sub(replacement, self._code)

    @cached_property
    def lines(self) -> list[str]:
        """Its lines of code, without comments and spaces."""
        pattern = _PYTHON_TEXT if self.is_python else _C_TEXT
        code = pattern.sub(lambda found: "" if found["comment"] else found[0], self._code)
        return [line for line in re.sub(r"[^\S\n]+", "", code).split("\n") if line]

    @cached_property
    def size(self) -> int:
        return len(re.sub(r'[\s\x01…"]+', "", self.bare))

    @cached_property
    def tree(self) -> ast.Module | None:
        code = dedented(self.block.code)
        return parsed(code) if self.is_python else None

    @cached_property
    def has_gaps(self) -> bool:
        bare = _HARMLESS.sub("", self.bare)
        return bool(_GAP.search(bare) or _EMPTY_BODY.search(bare))

    @cached_property
    def is_finished(self) -> bool:
        if self.is_python:
            return self.tree is not None
        return self.bare.count("{") <= self.bare.count("}")

    @cached_property
    def definitions(self) -> set[str]:
        """The names of its functions and types."""
        if self.is_python:
            return set(re.findall(r"^(?:def|class) (\w+)", self.bare, re.MULTILINE))
        return {first or second for first, second in _DEFINES.findall(self.bare)} - _KEYWORDS

    @cached_property
    def bound(self) -> set[str]:
        """The names that a Python block gives a value, other than by importing them."""
        names = set[str]()
        for node in ast.walk(self.tree) if self.tree else ():
            match node:
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    names.add(name)
                case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                    names.add(name)
        return names

    @cached_property
    def free(self) -> set[str]:
        """The names that it uses and does not provide."""
        if not self.is_python:
            used = re.findall(r"(?<![.:\w])(\w++)(?:\s*+\(|\.|::| \w++[;(])", self.bare)
            assigned = re.findall(r"\b(\w++)\s*+=(?!=)", self.bare)
            return set(used) - self.definitions - set(assigned)
        nodes = list(ast.walk(self.tree)) if self.tree else []
        imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
        used_names = {node.id for node in nodes if isinstance(node, ast.Name)}
        return set() if "*" in imported else used_names - self.bound - imported - _BUILT_IN

    def quotes(self, earlier: "Candidate") -> bool:
        """Whether all its lines are the earlier block's, which has more."""
        return len(self.lines) < len(earlier.lines) and set(self.lines) <= set(earlier.lines)

    def lacks(self, pattern: re.Pattern[str], earlier: "Candidate") -> bool:
        return not pattern.search(self.bare) and bool(pattern.search(earlier.bare))


Test: TypeAlias = Callable[[Candidate, Candidate], bool]


def last_whole(blocks: Sequence[Block], language: str, is_part: Test) -> Block:
    """The last block that is not a lesser piece of what came before it.

    `is_part(later, earlier)` knows the pieces that are particular to programs or to functions.
    """
    chosen, *others = (Candidate(block, language) for block in blocks[-_MAX_BLOCKS:])
    for later in others:
        is_outline = later.has_gaps and later.size < chosen.size
        is_lesser = is_outline or _is_cut_off(later, chosen) or is_part(later, chosen)
        if not is_lesser or (chosen.has_gaps and not later.has_gaps and later.size > chosen.size):
            chosen = later
    return chosen.block


def _is_cut_off(later: Candidate, earlier: Candidate) -> bool:
    if later.block.closed:
        return False
    ours, theirs = "".join(later.lines), "".join(earlier.lines)
    return theirs.startswith(ours) or (not later.is_finished and earlier.is_finished)


def is_part_of_program(later: Candidate, earlier: Candidate) -> bool:
    """Whether the later block is a signature, a quotation, or a trial of the earlier program."""
    is_small = 2 * len(later.lines) < len(earlier.lines)
    is_quoted = later.quotes(earlier)
    if earlier.lacks(_FAKES_INPUT, later) or (is_quoted and not later.is_finished):
        return True
    is_sketch = _COMMENT in later.bare and 3 * later.size < 2 * earlier.size
    if later.is_python:
        borrowed = later.free & (earlier.bound if is_small or is_quoted else earlier.definitions)
        return (
            bool(borrowed)
            or (is_sketch and not later.free.isdisjoint(_PRINTED.findall(later.bare)))
            or later.lacks(_PYTHON_READS, earlier)
            or ("(" not in later.bare and "(" in earlier.bare)  # pseudo-code
            or (later.lacks(_RUNS, earlier) and (is_quoted or not later.block.closed))
            or (is_quoted and (is_small or bool(later.free - earlier.free)))
        )
    return (
        (bool(later.free & earlier.definitions) and "#include" not in later.bare)
        or later.lacks(_READS, earlier)
        or later.lacks(_WRITES, earlier)
        or ("{" not in later.bare and "{" in earlier.bare)  # a signature
        or ((is_quoted or is_sketch) and later.lacks(_PREAMBLE, earlier))
    )


def is_part_of_function(later: Candidate, earlier: Candidate) -> bool:
    """Whether the later block quotes or sums up the earlier function."""
    is_small, is_quoted = 2 * later.size < earlier.size, later.quotes(earlier)
    if not (is_small or is_quoted):
        return False
    constants = re.findall(r"^\w+", earlier.bare, re.MULTILINE)
    borrows_locals = later.free & earlier.bound.difference(earlier.definitions, constants)
    is_excerpt = is_quoted and 2 * len(later.lines) < len(earlier.lines)
    return is_excerpt or bool(borrows_locals) or later.lacks(_RETURNS, earlier)


def is_part_of_class(later: Candidate, earlier: Candidate) -> bool:
    """As `is_part_of_function`, for an answer that is judged without the other blocks."""
    stands_alone = not (later.free & earlier.definitions) and not (
        later.lacks(_CLASS, earlier) and re.search(r"\(\s*self\b", later.bare)
    )
    return not stands_alone or is_part_of_function(later, earlier)
