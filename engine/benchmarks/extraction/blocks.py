"""Finds the code in a reply: its fenced blocks, or unfenced code between sentences."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from upsolve.data.languages import language_name, language_of
from upsolve.data.readers import literals
from upsolve.engine.benchmarks.extraction.quoting import MarkFinder

MAX_PARSED_CHARS = 100_000  # no other thread runs while Python parses

_FENCE = re.compile(r"(?P<indent>[ \t>]*+)(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<info>[^`]*+)")
_FENCE_AFTER_PROSE = re.compile(r"[^`]++(?P<fence>`{3,}+)(?P<info>[\w+#.]++|(?<=: ```))")
_FENCE_AFTER_CODE = re.compile(r"(?:[^`#/]|/(?!/))*+(?<=[\w\]});])(?P<fence>`{3,})")
_NO_LANGUAGE = ("", "code", "plain", "plaintext", "text", "txt")
_MARKDOWN = ("markdown", "md")
_LANGUAGES = ("c", "cpp", "java", "python", "rust")
_TRIPLE_QUOTES = re.compile(r"\"\"\"|'''")
_LOOK_AHEAD_LINES = 200
_ANSWER_TAGS = MarkFinder(["<answer>", "</answer>"])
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
    closed: bool = True
    lines: range = range(0)  # of the reply, with its fences


def parsed(source: str) -> ast.Module | None:
    return literals.parsed(source) if len(source) <= MAX_PARSED_CHARS else None


def without_answer_tags(text: str) -> str:
    """Put a line break for each <answer> and </answer>, which may be stuck to code or a fence."""
    pieces, position = [], 0
    for _, start, end in _ANSWER_TAGS.unquoted(text):
        if text[start + 1] == "/" or not re.match(r"[\w(]", text[start - 1 : start]):  # not code
            pieces.append(text[position:start])
            position = end
    return "\n".join([*pieces, text[position:]]).replace("\r\n", "\n")


def fenced_blocks(text: str) -> Iterator[Block]:
    """Markdown code blocks, as models write them: indented, quoted, nested, unclosed, unopened."""
    lines = text.replace("\r\n", "\n").split("\n")
    opening: re.Match[str] | None = None
    start, first, quotes = 0, True, ""
    wrapper = ""  # the fence of a Markdown document that holds the blocks
    for number, line in enumerate(map(str.rstrip, lines)):
        if "`" not in line and "~" not in line:
            quotes = _quotes_after(line, quotes) if opening else ""
            continue
        fence = _FENCE.fullmatch(line)
        if opening is None:
            fence = fence or _FENCE_AFTER_PROSE.fullmatch(line)
            if fence and not fence["info"] and fence["fence"] == wrapper:
                wrapper = ""
            elif fence and first and not fence["info"] and _is_lone_close(lines, number):
                yield Block("", "\n".join(lines[:number]), lines=range(number + 1))
            elif fence:
                opening, start, quotes = fence, number + 1, ""
            first = first and not fence
        elif fence and not quotes and _is_nested(opening, fence, number == start):
            wrapper, opening, start = opening["fence"], fence, number + 1
        elif _closes(opening["fence"], fence, lines, number, quotes):
            yield _block(opening, lines[start:number], start)
            opening, start, quotes = (fence if fence and fence["info"] else None), number + 1, ""
        elif not quotes and _ends_in_fence(line, opening["fence"]):
            yield _block(opening, [*lines[start:number], line.rstrip("`~")], start)
            opening = None
        else:
            quotes = _quotes_after(line, quotes)
    if opening:
        yield _block(opening, lines[start:], start, closed=False)


def merged(blocks: list[Block], strays: list[Block]) -> list[Block]:
    """Merge the blocks with `strays`, which hold the run's language under another tag.

    A stray that is tagged as a programming language keeps its place in the reply. Any other, such
    as a diff or a shell session, may only quote a program, so it goes first and replaces nothing.
    """
    quoting = [block for block in strays if block.language not in _LANGUAGES]
    mistagged = [block for block in strays if block.language in _LANGUAGES]
    return quoting + sorted(blocks + mistagged, key=lambda block: block.lines.start)


def outside(text: str, blocks: list[Block]) -> str:
    """The text without these blocks of it."""
    fenced = {number for block in blocks for number in block.lines}
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in fenced)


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
    return _without_repeat("\n".join(lines).rstrip()) + "\n"


def _without_repeat(code: str) -> str:
    """Drop a second copy of the code, which may have been cut off."""
    first_line = code.partition("\n")[0]
    head, _, tail = code.rpartition(f"\n{first_line}\n")
    is_repeat = head.count("\n") > 1 and head.startswith(f"{first_line}\n{tail}")
    return head.rstrip() if is_repeat else code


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


def _is_nested(opening: re.Match[str], fence: re.Match[str], is_first_line: bool) -> bool:
    """Whether the fence opens a block within a document that is itself fenced."""
    if fence["fence"].startswith(opening["fence"]):
        return False
    language = _language(opening["info"])
    return language in _MARKDOWN or bool(fence["info"] and (is_first_line or not language))


def _closes(
    opening: str, fence: re.Match[str] | None, lines: list[str], number: int, quotes: str
) -> bool:
    ahead = (lines[at] for at in range(number, min(len(lines), number + _LOOK_AHEAD_LINES)))
    if quotes and any(quotes in later for later in ahead):
        return False
    if fence and fence["fence"].startswith(opening):
        return True
    if fence["info"] if fence else lines[number].strip() not in ("`", "``"):
        return False
    # It is too short, or of the other kind, and so counts only if no proper one follows.
    proper = (later.strip() for later in ahead if later.lstrip().startswith(opening))
    return bool(next(proper, "none").strip("`~"))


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
    for delimiter in _TRIPLE_QUOTES.findall(line):
        quotes = delimiter if not quotes else "" if delimiter == quotes else quotes
    return quotes


def _block(opening: re.Match[str], lines: list[str], start: int, *, closed: bool = True) -> Block:
    indent = opening.groupdict().get("indent") or ""
    if all(line.startswith(indent) or line.strip() in ("", indent.strip()) for line in lines):
        lines = [line[len(indent) :] for line in lines]
    span = range(start - 1, start + len(lines) + 1)
    return Block(_language(opening["info"]), "\n".join(lines), closed, span)


def _language(info: str) -> str:
    """The language that a fence names, by its name or by that of a file."""
    word = re.split(r"[\s:,=}]", info[:200].lstrip("{."))[0]
    tag = re.split(r"[^\w+#]", word)[0]
    name = language_of(word) or language_name(re.sub("^pypy", "py", tag))
    return "" if name in _NO_LANGUAGE else name
