"""One side of `assert f(...) == ...`."""

import ast
import re

from upsolve.data.literals import expression, parsed
from upsolve.engine.extraction.blocks import fenced_blocks, split_reasoning

_MOST_LINES = 60


def extract_assertion(reply: str, *, call: bool) -> str | None:
    """The call, or else the value that it is said to equal."""
    text = split_reasoning(reply)[1].rpartition("[/THOUGHT]")[2]
    tagged = "[ANSWER]" in text or "[/ANSWER]" in text
    if tagged:
        sections = [it.partition("[/ANSWER]")[0] for it in text.split("[ANSWER]")]
        text = next((it for it in reversed(sections[1:] or sections) if it.strip()), "")
    blocks = [block.code for block in fenced_blocks(text) if block.code.strip()]
    stated = [found.start() for found in re.finditer(r"\bassert\b|(?<!def )\bf\(", text)]
    asserts = [at for at in stated if text.startswith("assert", at)]
    candidates = [
        text,
        *(text[at:] for at in reversed(asserts[-20:])),
        *reversed(blocks),
        *(
            text[at:]
            for at in reversed(stated[-20:])
            if call or "==" in text[at:].partition("\n")[0]
        ),
        *reversed(re.findall(r"`([^`\n]+)`", text)[-1:]),
        text.strip().rpartition("\n")[2],
    ]
    for number, candidate in enumerate(candidates):
        for source in _beginnings(candidate) if number else [candidate.strip()]:
            if side := _side(source, call):
                return side
    # It does not parse. Only what was plainly offered as the answer is judged for that.
    offered = text[asserts[-1] :].partition("\n")[0] if asserts else text if tagged else ""
    return offered.strip() or None


def _beginnings(text: str) -> list[str]:
    """The text up to each place where a statement may end, shortest first."""
    lines = text.strip().split("\n")[:_MOST_LINES]
    whole = ["\n".join(lines[:number]) for number in range(1, len(lines) + 1)]
    return [*whole, lines[0].partition("`")[0], lines[0].rstrip(".*")]


def _side(source: str, call: bool) -> str | None:
    match parsed(source):
        case ast.Module(body=[ast.Assert(test=node) | ast.Expr(value=node)]):
            pass
        case _:
            return None
    match node:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right]):
            if is_call(right) and not is_call(left):
                left, right = right, left
            node = left if call else right
        case ast.Name():  # a stray word
            return None
    side = ast.get_source_segment(source, node)
    return side if side is None or expression(side) else f"({side})"


def is_call(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "f"
