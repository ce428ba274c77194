"""Extracts one side of `assert f(...) == ...`."""

import ast
import builtins
import re

from upsolve.data.readers.literals import NOT_LITERAL, expression, literal
from upsolve.engine.benchmarks.extraction.blocks import fenced_blocks, parsed

_MAX_CHARS = 20_000
_MAX_LINES = 60
_MAX_ASSERTS = 40
_MAX_CANDIDATES = 12
_LABEL = re.compile(r"^[#*> ]*+(?:final )?answer\**+(?::|$)[*`\s]*+", re.IGNORECASE | re.MULTILINE)
_LEAD_IN = re.compile(
    r"\b(?:answer|output|result|value|returns?)\b(?: is| (?:would|will) be)?[*:`\s]*+|\\boxed\{",
    re.IGNORECASE,
)
_BEFORE_WORDS = re.compile(r"[*`]*+[.,]? (?=[A-Za-z]{2})")
_ASSERT = re.compile(r"\bassert\b(?=[^\n]{0,200}?\bf\()")
_LEFT_OUT = re.compile(r"\?\?|\.\.\.|…|(?:==|\()\s*+<\w[\w ]*+>")
_STRING = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?""")


def extract_assertion(text: str, *, call: bool, given: str = "") -> str | None:
    """The text's call if `call`, else the value that it says the call equals.

    `given` is the side that the problem states. It tells the answer from a trial on other values.
    """
    text, tagged = _answer_section(text, call, given)
    if side := _side(text.strip(), call):
        return side
    asserts = [match.start() for match in _ASSERT.finditer(text)][-_MAX_ASSERTS:]
    statements = [text[start : start + _MAX_CHARS] for start in asserts]
    if statements:  # those after the answer are outlines, trials or cut off
        asserts = asserts[: _last_answer(statements, call, given) + 1]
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
    return offered.strip()[:_MAX_CHARS] or _first_side(fallbacks[:1], call, strict=False)


def _answer_section(text: str, call: bool, given: str) -> tuple[str, bool]:
    """The part that holds the answer, and whether tags mark it."""
    text = re.sub(r"<(/?)answer>", r"[\1ANSWER]", text).rpartition("[/THOUGHT]")[2]
    first, *others = text.split("[ANSWER]")
    # A reply that starts inside the tags may run on into a task that it invents.
    parts = [part.partition("[/ANSWER]") for part in ([first] if "[/ANSWER]" in first else others)]
    if not parts:
        return text, False
    parts = [part for part in parts if part[0].strip(" \n.`") not in ("", "and")][-_MAX_ASSERTS:]
    sections = [section for section, _, _ in parts]
    if len(parts) > 1 and not parts[-1][1]:  # unclosed, so perhaps a repeat that was cut off
        last = sections[-1].strip()
        if sections[-2].strip().startswith(last) or not _statement(last):
            sections.pop()
    return sections[_last_answer(sections, call, given)] if sections else "", True


def _last_answer(texts: list[str], call: bool, given: str) -> int:
    """The index of the last text that completes the problem's own assertion, else of the last."""
    if len(texts) == 1:
        return 0
    trial = None
    for number, text in reversed(list(enumerate(texts))):
        if _LEFT_OUT.search(_STRING.sub("", text.strip()[:_MAX_CHARS].partition("\n")[0])):
            continue
        source = _statement(text)
        side, other = (_side(source, call), _side(source, not call)) if source else (None, None)
        if side and (
            _has_variables(side) or (not call and is_call(expression(side)) and "==" not in source)
        ):
            continue
        if not (given and other and other != side) or _is_same(other, given):
            return number if trial is None or (side and other != side) else trial
        trial = number if trial is None else trial
    return len(texts) - 1 if trial is None else trial


def _statement(text: str) -> str:
    """The assertion or expression that a text holds, or else nothing."""
    found = _ASSERT.search(text, 0, _MAX_CHARS)
    sources = _prefixes(text[found.start() if found else 0 :])
    return next((source for source in sources if _side(source, call=True)), "")


def _has_variables(side: str) -> bool:
    """Whether it names something that it does not define, as in `f(xs) == expected`."""
    nodes = list(ast.walk(node)) if (node := expression(side)) else []
    if any(isinstance(node, ast.Lambda | ast.comprehension) for node in nodes):
        return False
    return bool({node.id for node in nodes if isinstance(node, ast.Name)} - {"f", *vars(builtins)})


def _is_same(first: str, second: str) -> bool:
    if (value := literal(first)) is not NOT_LITERAL:
        return value == literal(second)
    ours, theirs = expression(first), expression(second)
    try:
        return bool(ours and theirs and ast.dump(ours) == ast.dump(theirs))
    except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
        return False


def _suffixes(text: str, starts: list[int]) -> list[str]:
    return [text[start : start + 2 * _MAX_CHARS] for start in reversed(starts[-_MAX_CANDIDATES:])]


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
    lines = text.strip()[:_MAX_CHARS].split("\n")[:_MAX_LINES]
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
