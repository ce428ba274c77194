"""Finds the answer in a reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from upsolve.data.languages import language_name

_THINKING_ENDS = re.compile(r"</think(?:ing)?>")
_THINKING_STARTS = re.compile(r"\s*<think(?:ing)?>")
_FENCE = re.compile(r"(?P<indent>[ \t]*)(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<info>[^`]*)")
_FENCE_AFTER_PROSE = re.compile(r"[^`]*[.:!][ \t]*(?P<fence>`{3,})(?P<info>[\w+#]+)")
_SYNTAX = re.compile(r"[;={(]")
_STARTS_CODE = re.compile(
    r"#\s*(include|pragma|define)|(import|using|package|use|typedef|template)\b.*[;\w>]$"
    r"|from \S+ import |(def|class|fn|int|void|public|static|struct|const|for|while|if)\b.*[:{;(]"
    r"|[\w, *\[\]]+ ?= ?\S|[\w.]+\(.*\)$"
)


@dataclass(frozen=True, slots=True)
class Block:
    language: str  # empty if the fence names none
    code: str


def split_reasoning(text: str) -> tuple[str, str]:
    """The thinking in tags, and what follows it. The opening tag may have been in the prompt."""
    start = 0
    for end in _THINKING_ENDS.finditer(text):
        line = text[text.rfind("\n", 0, end.start()) + 1 : end.start()]
        quoted = line.count('"') % 2 and text[end.end() :][:200].partition("\n")[0].count('"') % 2
        if not quoted and not line.endswith(("'", "`")):  # a program may well print the tag
            start = end.end()
    if _THINKING_STARTS.match(text, start):
        return text, ""  # cut off while thinking
    return text[:start], text[start:]


def fenced_blocks(text: str) -> Iterator[Block]:
    """Markdown code blocks, as models write them: indented, never closed or never opened."""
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
        elif not quotes and line.rstrip().endswith(tuple(end + opening["fence"] for end in "});")):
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
    whole = re.compile(entry or _SYNTAX)
    fitting = [it for it in blocks if it.language == language or not it.language]
    if language == "cpp":
        fitting = [it for it in blocks if it in fitting or it.language == "c"]
    for choice in (
        [it for it in fitting if whole.search(it.code)],
        [it for it in fitting if it.language],
        [it for it in fitting if _SYNTAX.search(it.code)],
    ):
        if choice:
            return choice[-1].code.strip("\n") + "\n"
    code = None if blocks else without_prose(answer)
    return code if code and (whole.search(code) or "print(" in code) else None


def without_prose(text: str) -> str | None:
    """Unfenced code, less the sentences before and after it."""
    lines = text.strip("\n").splitlines()
    first = next(
        (n for n, line in enumerate(lines) if _STARTS_CODE.match(line[:300].strip())), None
    )
    if first is None:
        return None
    while first and lines[first - 1].startswith(("@", "#", "//", "/*", " *")):
        first -= 1
    while _is_prose(lines[-1]) and len(lines) > first + 1:
        lines.pop()
    return "\n".join(lines[first:]) + "\n"


def _is_prose(line: str) -> bool:
    words = r"(?:[-*] |\d+\. )?[*`]*[A-Z][\w'’]*[*`,:]*(?: [^\s=]+){2}|[-*] |[A-Z][\w ]*[.:!]$"  # noqa: RUF001
    return not line.strip() or (bool(re.match(words, line)) and not line.rstrip().endswith(";"))


def _is_lone_close(lines: list[str], number: int) -> bool:
    """A reply that began inside a block has code before its first fence, and an odd fence out."""
    before = [line for line in lines[:number] if line.strip()]
    fences = sum(bool(_FENCE.fullmatch(line.rstrip())) for line in lines)
    return bool(before and fences % 2 and _STARTS_CODE.match(before[0][:300].strip()))


def _quotes_after(line: str, quotes: str) -> str:
    """The triple quotes that are open after this line. A fence inside them is just text."""
    for found in re.findall(r"\"\"\"|'''", line):
        quotes = found if not quotes else "" if found == quotes else quotes
    return quotes


def _block(opening: re.Match[str], lines: list[str]) -> Block:
    indent = opening.groupdict().get("indent") or ""
    if all(line.startswith(indent) or not line.strip() for line in lines):
        lines = [line.removeprefix(indent) for line in lines]
    tag = re.match(r"[{.]*([\w+#]*)", opening["info"])
    return Block(language_name(tag[1]) if tag and tag[1] else "", "\n".join(lines))
