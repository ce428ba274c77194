"""Extracts one side of `assert f(...) == ...`."""

import ast
import re

from upsolve.data.readers.literals import NOT_LITERAL, expression, literal, parsed
from upsolve.engine.benchmarks.extraction.blocks import fenced_blocks, split_reasoning

_MAX_LINES = 60
_MAX_CANDIDATES = 12
_LABEL = re.compile(r"^[#*> ]*+(?:final )?answer\**+(?::|$)[*`\s]*+", re.IGNORECASE | re.MULTILINE)
_LEAD_IN = re.compile(
    r"\b(?:answer|output|result|value|returns?)\b(?: is| (?:would|will) be)?[*:`\s]*+|\\boxed\{",
    re.IGNORECASE,
)
_BEFORE_WORDS = re.compile(r"[*`]*+[.,]? (?=[A-Za-z]{2})")


def extract_assertion(reply: str, *, call: bool) -> str | None:
    """The reply's call if `call`, else the value that it says the call equals."""
    text, tagged = _answer_section(split_reasoning(reply)[1])
    if side := _side(text.strip(), call):
        return side
    asserts = [match.start() for match in re.finditer(r"\bassert\b(?=[^\n]{0,200}?\bf\()", text)]
    labels = [match.end() for match in _LABEL.finditer(text)]
    late_labels = [start for start in labels if not asserts or start > asserts[-1]]
    if side := _first_side(_suffixes(text, late_labels), call, strict=True):
        return side
    if side := _first_side(_suffixes(text, asserts), call, strict=False):
        return side
    calls = [match.start() for match in re.finditer(r"(?<!def )\bf\(", text)]
    ending = "\n".join(text.strip().split("\n")[-3:])
    fallbacks = [
        *[block.code for block in fenced_blocks(text) if block.code.strip()][::-1][
            :_MAX_CANDIDATES
        ],
        *_suffixes(text, calls),
        *_suffixes(ending, [match.end() for match in _LEAD_IN.finditer(ending)]),
        *re.findall(r"`([^`\n]+)`", text)[-1:],
        ending.rpartition("\n")[2].lstrip("* "),
    ]
    if side := _first_side(fallbacks, call, strict=True):
        return side
    # Only what was plainly offered as the answer is judged for being malformed.
    offered = text[asserts[-1] :].partition("\n")[0] if asserts else text if tagged else ""
    return offered.strip() or _first_side(fallbacks[:1], call, strict=False)


def _answer_section(text: str) -> tuple[str, bool]:
    """The part that holds the answer, and whether tags mark it."""
    text = re.sub(r"<(/?)answer>", r"[\1ANSWER]", text).rpartition("[/THOUGHT]")[2]
    first, *others = text.split("[ANSWER]")
    # A reply that starts inside the tags may run on into a task that it invents.
    sections = [
        part.partition("[/ANSWER]")[0] for part in ([first] if "[/ANSWER]" in first else others)
    ]
    if not sections:
        return text, False
    return next(
        (section for section in reversed(sections) if section.strip(" \n.`") not in ("", "and")), ""
    ), True


def _suffixes(text: str, starts: list[int]) -> list[str]:
    return [text[start:] for start in reversed(starts[-_MAX_CANDIDATES:])]


def _first_side(candidates: list[str], call: bool, *, strict: bool) -> str | None:
    """The first side that parses. `strict` skips non-answers, such as quoted function lines."""
    for candidate in candidates:
        for source in _prefixes(candidate):
            if side := _side(source, call):
                if not strict or _is_concrete(side, call):
                    return side
                break
    return None


def _is_concrete(side: str, call: bool) -> bool:
    if not call:
        return literal(side) is not NOT_LITERAL
    node = expression(side)
    arguments = getattr(node, "args", [])
    return is_call(node) and not any(isinstance(argument, ast.Name) for argument in arguments)


def _prefixes(text: str) -> list[str]:
    """The text up to each place where a statement may end, the likeliest first."""
    lines = text.strip()[:20_000].split("\n")[:_MAX_LINES]
    whole = ["\n".join(lines[:number]) for number in range(1, len(lines) + 1)]
    line = lines[0].rstrip()
    clauses = [line[: match.start()] for match in _BEFORE_WORDS.finditer(line[:2000])][
        :_MAX_CANDIDATES
    ]
    ends = line.rstrip(".*`$"), line.partition("`")[0], line.rstrip(".$").removesuffix("}")
    return [*whole, *ends, *reversed(clauses)]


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
