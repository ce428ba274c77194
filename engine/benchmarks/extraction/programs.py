"""Extracts a whole program."""

import re
from dataclasses import replace

from upsolve.engine.benchmarks.extraction.blocks import (
    Block,
    dedented,
    fenced_blocks,
    merged,
    outside,
    parsed,
    without_answer_tags,
    without_prose,
)
from upsolve.engine.benchmarks.extraction.choosing import (
    is_part_of_class,
    is_part_of_program,
    last_whole,
)

_SYNTAX = re.compile(r"[;={(]")
# What shows that a program is in a language, whatever its fence says.
_SIGNS = {
    "cpp": re.compile(r"^[ \t]*+#[ \t]*+include", re.MULTILINE),
    "c": re.compile(r"\A(?!(?s:.*)(?:std::|namespace))(?s:.*)#[ \t]*+include[ \t]*+<\w+\.h>"),
    "java": re.compile(r"\bvoid main\s*+\(\s*+(?:final )?String"),
    "rust": re.compile(r"\bfn main\("),
}


def extract_program(text: str, language: str, entry: str, *, called: bool = False) -> str | None:
    """The last whole program in the text. `entry` is a pattern that a whole program holds.

    If `called`, the judge calls a function of it, and gives it no input.
    """
    text = without_answer_tags(text)
    blocks = [block for block in fenced_blocks(text) if block.code.strip()]
    if language == "python":
        blocks = [replace(block, code=dedented(block.code)) for block in blocks]
    entry_pattern = re.compile(entry or _SYNTAX)
    tags = {language, "", "c" if language == "cpp" else ""}
    candidates = [block for block in blocks if block.language in tags]
    entered = [block for block in candidates if entry_pattern.search(block.code)]
    likely = [block for block in entered if block.language or _may_be_in(language, block.code)]
    strays = [
        block
        for block in blocks
        if block.language not in tags
        and entry_pattern.search(block.code)
        and _is_in(language, block.code)
    ]
    # One that also fits its own tag, such as a Python script that embeds C++, replaces nothing.
    doubtful = [block for block in strays if _is_in(block.language, block.code)]
    likely = doubtful + merged(likely, [block for block in strays if block not in doubtful])
    unfenced = without_prose(outside(text, blocks), language) or ""
    if blocks and entry_pattern.search(unfenced) and _is_in(language, unfenced):
        follows = unfenced.strip() in "\n".join(text.split("\n")[blocks[-1].lines.stop :])
        likely.insert(len(likely) if follows else 0, Block("", unfenced))
    for choice in (
        likely,
        [block for block in entered if _SYNTAX.search(block.code)],
        [block for block in candidates if block.language],
        [block for block in candidates if _SYNTAX.search(block.code)],
    ):
        if choice:
            is_part = is_part_of_class if called else is_part_of_program
            return last_whole(choice, language, is_part).code.strip("\n") + "\n"
    is_program = entry_pattern.search(unfenced) or "print(" in unfenced
    return unfenced if is_program and not blocks else None


def _is_code(text: str, language: str) -> bool:
    """Whether a block is code, and not a command, an input or an output."""
    return "(" in text and (parsed(text) is not None if language == "python" else "{" in text)


def _may_be_in(language: str, code: str) -> bool:
    is_foreign = any(_is_in(other, code) for other in _SIGNS) and not _is_in(language, code)
    return _is_code(code, language) and not (is_foreign and language in _SIGNS)


def _is_in(language: str, code: str) -> bool:
    if language == "python":
        return _is_code(code, language)
    return language in _SIGNS and "{" in code and bool(_SIGNS[language].search(code))
