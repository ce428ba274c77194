"""Extracts one Python function with its dependencies, and without any demonstration code."""

import ast
import re
import textwrap
from collections.abc import Collection
from dataclasses import replace

from upsolve.engine.benchmarks.extraction.blocks import (
    MAX_PARSED_CHARS,
    Block,
    dedented,
    fenced_blocks,
    merged,
    outside,
    parsed,
    without_answer_tags,
    without_prose,
)
from upsolve.engine.benchmarks.extraction.choosing import is_part_of_function, last_whole
from upsolve.engine.benchmarks.extraction.trimming import trimmed

_MAX_BLOCKS = 40
_MAX_CUTS = 12
_AFTER_A_GAP = re.compile(r"\n[ \t]*\n(?=[^\s)\]}])(?!(?:else|elif|except|finally|return)\b)")
_DEMONSTRATION = re.compile(r"^(?:print\(|assert )", re.MULTILINE)
_PROVIDES = re.compile(r"^(?:def |class |import |from |\w++ ?=)", re.MULTILINE)


def extract_function(text: str, entry: str, opening: str, shared: Collection[str]) -> str | None:
    """The text's code for the function `entry`.

    `opening` is what a bare body continues. The tests may use definitions named in `shared`.
    """
    defines = re.compile(
        rf"^[ \t]*+(?:(?:async )?def|class) {entry}\b|^{entry} *+=(?!.*\b{entry}\b)", re.MULTILINE
    )
    blocks = _python_blocks(without_answer_tags(text), defines, entry, opening)
    definitions = [block for block in blocks if defines.search(block.code)]
    implemented = [block for block in definitions if not _is_stub(block.code, entry)]
    rest = [] if implemented else [block for block in blocks if not defines.search(block.code)]
    if bodies := [
        replace(block, code=opening + body)
        for block in rest
        if (body := _as_body(block.code, opening))
    ]:
        main = last_whole(bodies, "python", is_part_of_function)
        code = main.code
    elif definitions:
        main = last_whole(implemented or definitions, "python", is_part_of_function)
        code = textwrap.dedent(main.code) if is_body(main.code) else main.code
        code = opening + code if is_body(code) else code
        code = shorter if defines.search(shorter := _without_broken_tail(code)) else code
    else:  # there is code, but not what was asked for
        others = [block for block in blocks if re.search(r"\b(def|import|return) ", block.code)]
        return others[-1].code + "\n" if others else None
    index = [block.lines for block in blocks].index(main.lines)
    codes = [block.code for block in blocks]
    return trimmed(code, codes[:index], codes[index + 1 :], entry, shared, opening)


def _python_blocks(text: str, defines: re.Pattern[str], entry: str, opening: str) -> list[Block]:
    """The blocks to choose from. Code that has no Python fence counts if they lack the function."""

    def implements(code: str) -> bool:
        return bool(defines.search(code)) and not _is_stub(code, entry)

    fenced = [block for block in fenced_blocks(text) if block.code.strip()]
    if not fenced or parsed(text):
        code = _unfenced(_without_endless_trial(text), opening)
        return [Block("", _without_lesser_repeat(code, entry))] if code else []
    blocks = [
        replace(block, code=_without_endless_trial(block.code))
        for block in fenced
        if block.language in ("python", "")
    ][-_MAX_BLOCKS:]
    strays = [
        block
        for block in fenced[-_MAX_BLOCKS:]
        if block.language not in ("python", "")
        and (
            (implements(block.code) and parsed(dedented(block.code)))
            or (not blocks and "return " in block.code and parsed(opening + block.code))
        )
    ]
    around = outside(text, fenced)
    if not any(defines.search(block.code) for block in blocks + strays) and defines.search(text):
        around = text  # a fence in its docstring was taken for a block
    code = _unfenced(around, opening) if defines.search(around) or is_body(around) else None
    body = code and is_body(around) and "return" in code and _as_body(code, opening)
    if code and (implements(code) or (body and parsed(opening + body))):
        strays.insert(0, Block("", code))
    return merged(blocks, strays)


def _without_lesser_repeat(code: str, entry: str) -> str:
    """Drop an outline or a cut-off repeat that follows the function, with no fence between."""
    start = code.rfind(f"\ndef {entry}(") + 1
    head, tail = Block("", code[:start]), Block("", code[start:], closed=False)
    if f"def {entry}(" not in head.code or not parsed(head.code):
        return code
    return head.code if last_whole([head, tail], "python", is_part_of_function) is head else code


def _without_endless_trial(code: str) -> str:
    """Drop calls that go on until the code is too long to parse, as when a model loops."""
    if len(code) > MAX_PARSED_CHARS and (trial := _DEMONSTRATION.search(code)):
        return code if _PROVIDES.search(code, trial.start()) else code[: trial.start()]
    return code


def is_body(code: str) -> bool:
    """Whether the code is indented, and so continues a function."""
    lines = (line for line in code.split("\n") if line.strip() and line.strip()[0] != "#")
    return next(lines, "x")[0] in " \t"


def _unfenced(answer: str, opening: str) -> str | None:
    if (parsed(answer) and re.search(r"[(=]|return ", answer)) or _as_body(answer, opening):
        return answer
    return without_prose(answer, "python")


def _without_broken_tail(code: str) -> str:
    """Drop cut-off or non-Python text after a finished function, unless the function uses it."""
    if parsed(code):
        return code
    for gap in reversed(list(_AFTER_A_GAP.finditer(code))[-_MAX_CUTS:]):
        start, end = code[: gap.start()] + "\n", code[gap.end() :]
        if parsed(start):
            used = set(re.findall(r"\w+", start))
            lost = re.findall(r"^(?:def|class) (\w+)", end, re.MULTILINE)
            return start if used.isdisjoint(lost) else code
    return code


def _as_body(code: str, opening: str) -> str | None:
    """The code as a body for `opening`, restoring the indent of its first line or all lines."""
    code = code.strip("\n") + "\n"
    if not is_body(code) and not re.search(r"^( {4})?(return|yield)\b", code, re.MULTILINE):
        return None
    if parsed(code) and re.match(r"(?s)(.*\n)?def ", code) and "\nreturn" not in code:
        return None  # a function of another name
    forms = (code, textwrap.indent(textwrap.dedent(code), "    "), f"    {code}")
    for body in forms:
        if is_body(body) and parsed(opening + body):
            return body
    if is_body(code) and parsed(shorter := _without_broken_tail(opening + code)):
        return shorter.removeprefix(opening) if len(shorter) > len(opening) else code
    return code if is_body(code) and re.search(r"[(=]|return ", code) else None


def _is_stub(code: str, entry: str) -> bool:
    """Whether the block only quotes the function's signature."""
    code = dedented(code)
    tree = parsed(code) or parsed(f"{code}\n    pass") or parsed(f"{code.rstrip()}: pass")
    bodies = [
        node.body
        for node in (tree.body if tree else ())
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        and node.name == entry
    ]
    return bool(bodies) and all(
        isinstance(node, ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        for node in bodies[-1]
    )
