"""Finds the reasoning, the code blocks and the program in a reply."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from upsolve.data.languages import language_name
from upsolve.data.readers.literals import parsed

_THINKING_ENDS = re.compile(r"</think(?:ing)?>|\[/THINK\]")
_THINKING_STARTS = re.compile(r"^[ \t]*+(?:<think(?:ing)?>|\[THINK\])", re.MULTILINE)
_OPENING_QUOTE = re.compile(r"(?:^|[\s(\[{=,+*]|\b[bfru])(['`])$")
_FENCE = re.compile(r"(?P<indent>[ \t>]*+)(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<info>[^`]*)")
_FENCE_AFTER_PROSE = re.compile(r"[^`]*[-.:!*>][ \t]*(?P<fence>`{3,})(?P<info>[\w+#]+|(?<=: ```))")
_FENCE_AFTER_CODE = re.compile(r"(?:[^`#/]|/(?!/))*+(?<=[\w\]});])(?P<fence>`{3,})")
_NO_LANGUAGE = ("", "code", "plain", "plaintext", "text", "txt")
_SYNTAX = re.compile(r"[;={(]")
_STARTS_CODE = re.compile(
    r"(\t| {2})\s*return\b|\s*(#\s*(include|pragma|define)"
    r"|(import|using|package|use|typedef|template)\b.*[;\w>*]$|from \S+ import "
    r"|(def|class|fn|int|void|public|static|struct|const|for|while|if)\b.*[:{;(]"
    r"|[\w*\[\]]+(, ?[\w*]*)* ?= ?\S|[\w.]+\(.*\)$)"
)
_RESUMES_PYTHON = re.compile(r"(def|class) \w+.*:|import \w|from \S+ import |@\w")
_CLOSING_TAG = re.compile(r"</(answer|code|python|solution)>|\[/[A-Z]+\]", re.IGNORECASE)
_LINE_CONTINUES = re.compile(r"[(\[{\\]$|=.*,$")
_PROSE = re.compile(
    r"[*`]*[A-Z][\w'’]*[*`,:]*(?: [^\s=]+){2}|[-*>] |\d+\. |\*\*|```|---|[A-Z][\w ]*[.:!]$"  # noqa: RUF001
)


@dataclass(frozen=True, slots=True)
class Block:
    language: str  # empty if the fence names none
    code: str


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a reply into tagged reasoning and the rest. The opening tag may be in the prompt."""
    start = unopened = 0
    parts: list[tuple[str, str]] = []
    for end in _THINKING_ENDS.finditer(text):
        line = text[max(0, end.start() - 2000) : end.start()].rpartition("\n")[2]
        rest = text[end.end() : end.end() + 200].partition("\n")[0]
        if not _is_quoted(line, rest):  # a program may well print the tag
            parts.append(_cut_at_thinking(text[start : end.end()]))
            start = end.end()
            if not parts[-1][1]:
                unopened, parts = start, []
    answers, thoughts = zip(*parts, _cut_at_thinking(text[start:]), strict=True)
    return text[:unopened] + "".join(thoughts), "".join(answers)


def _cut_at_thinking(text: str) -> tuple[str, str]:
    opening = _THINKING_STARTS.search(text)
    if not opening or text.count("```", 0, opening.start()) % 2:
        return text, ""
    return text[: opening.start()], text[opening.start() :]


def _is_quoted(before: str, after: str) -> bool:
    """Whether a tag is in quotes. Both sides must show it, as reasoning may end in a quote."""
    if before.count('"') % 2 and after.count('"') % 2:
        return True
    opening = _OPENING_QUOTE.search(before, max(0, len(before) - 2))
    return bool(opening and opening[1] in after)


def fenced_blocks(text: str) -> Iterator[Block]:
    """Markdown code blocks, as models write them: indented, quoted, unclosed or unopened."""
    lines = text.replace("\r\n", "\n").split("\n")
    opening: re.Match[str] | None = None
    start, first, quotes = 0, True, ""
    for number, line in enumerate(lines):
        fence = _FENCE.fullmatch(line.rstrip())
        if opening is None:
            fence = fence or _FENCE_AFTER_PROSE.fullmatch(line.rstrip())
            if fence and first and not fence["info"] and _is_lone_close(lines, number):
                yield Block("", "\n".join(lines[:number]))
            elif fence:
                opening, start, quotes = fence, number + 1, ""
            first = first and not fence
        elif (
            fence
            and fence["fence"].startswith(opening["fence"])
            and not (quotes and any(quotes in later for later in lines[number : number + 200]))
        ):
            yield _block(opening, lines[start:number])
            opening, start = (fence if fence["info"] else None), number + 1
        elif not quotes and _ends_in_fence(line.rstrip(), opening["fence"]):
            yield _block(opening, [*lines[start:number], line.rstrip().rstrip("`~")])
            opening = None
        else:
            quotes = _quotes_after(line, quotes)
    if opening:
        yield _block(opening, lines[start:])


def extract_program(text: str, language: str, entry: str) -> str | None:
    """The last whole program in the reply. `entry` is a pattern that a whole program holds."""
    answer = split_reasoning(text)[1]
    blocks = [block for block in fenced_blocks(answer) if block.code.strip()]
    entry_pattern = re.compile(entry or _SYNTAX)
    tags = {language, "", "c" if language == "cpp" else ""}
    candidates = [block for block in blocks if block.language in tags]
    if language == "python":
        candidates = [Block(block.language, dedented(block.code)) for block in candidates]
    likely = [block for block in candidates if block.language or _is_code(block.code, language)]
    for choice in (
        [block for block in likely if entry_pattern.search(block.code)],
        [
            block
            for block in candidates
            if entry_pattern.search(block.code) and _SYNTAX.search(block.code)
        ],
        [block for block in candidates if block.language],
        [block for block in candidates if _SYNTAX.search(block.code)],
    ):
        if choice:
            return choice[-1].code.strip("\n") + "\n"
    code = None if blocks else without_prose(answer, language)
    return code if code and (entry_pattern.search(code) or "print(" in code) else None


def dedented(code: str) -> str:
    """Dedent indented code. Other code is left alone, even the blank lines in its strings."""
    return textwrap.dedent(code) if code.lstrip("\n")[:1].isspace() else code


def without_prose(text: str, language: str) -> str | None:
    """Unfenced code, without the sentences around it."""
    lines = text.replace("\r\n", "\n").strip("\n").split("\n")
    first = next(
        (number for number, line in enumerate(lines) if _STARTS_CODE.match(line[:300])), None
    )
    if first is None:
        return None
    while first and lines[first - 1].startswith(("@", "#", "//", "/*", " *")):
        if language != "python" and re.match(r"#+ ", lines[first - 1]):  # a heading
            break
        first -= 1
    lines = lines[first:]
    if ends := [
        number for number, line in enumerate(lines) if _CLOSING_TAG.fullmatch(line.strip())
    ]:
        lines = lines[: ends[0]] if parsed("\n".join(lines)) is None else lines
    lines = list(_python_lines(lines)) if language == "python" else _up_to_prose(lines)
    return "\n".join(lines).rstrip() + "\n"


def _python_lines(lines: list[str]) -> Iterator[str]:
    in_code, quotes = True, ""
    for line in lines:
        if not in_code:
            in_code = bool(_RESUMES_PYTHON.match(line))
        elif not quotes and _PROSE.match(line) and not _LINE_CONTINUES.search(line[-300:]):
            in_code = parsed(line) is not None
        if in_code:
            quotes = _quotes_after(line, quotes)
            yield line


def _up_to_prose(lines: list[str]) -> list[str]:
    """The lines up to the first sentence or heading after the last closing brace."""
    end = len(lines)
    for number in range(len(lines) - 1, 0, -1):
        line = lines[number].partition("//")[0].rstrip()
        if line.lstrip().startswith("}") or line.endswith(("; }", ";}", "};")):
            break
        if (_PROSE.match(line) and not line.endswith(";")) or re.match(r"#+ [A-Z]", line):
            end = number
    return lines[:end]


def _is_code(text: str, language: str) -> bool:
    """Whether a block is code, and not a command, an input or an output."""
    return "(" in text and (parsed(text) is not None if language == "python" else "{" in text)


def _ends_in_fence(line: str, fence: str) -> bool:
    after_statement = line.endswith(tuple(end + fence for end in "});"))
    return after_statement or (line.endswith(fence) and bool(_FENCE_AFTER_CODE.fullmatch(line)))


def _is_lone_close(lines: list[str], number: int) -> bool:
    """Whether this fence closes a block that the prompt opened: it is unpaired, after code."""
    before = [
        line for line in lines[:number] if line.strip() and not re.match(r"\s*(# |//|@)", line)
    ]
    fences = sum(bool(_FENCE.fullmatch(line.rstrip())) for line in lines)
    return bool(before and fences % 2 and _STARTS_CODE.match(before[0][:300]))


def _quotes_after(line: str, quotes: str) -> str:
    """The triple quotes that are open after this line. A fence inside them is just text."""
    for delimiter in re.findall(r"\"\"\"|'''", line):
        quotes = delimiter if not quotes else "" if delimiter == quotes else quotes
    return quotes


def _block(opening: re.Match[str], lines: list[str]) -> Block:
    indent = opening.groupdict().get("indent") or ""
    if all(line.startswith(indent) or line.strip() in ("", indent.strip()) for line in lines):
        lines = [line[len(indent) :] for line in lines]
    tag = re.match(r"[{.]*([\w+#]*)", opening["info"])
    name = language_name(re.sub("^pypy", "py", tag[1])) if tag else ""
    return Block("" if name in _NO_LANGUAGE else name, "\n".join(lines))
