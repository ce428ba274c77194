"""Statements as Markdown, without the limits and examples that a prompt adds itself."""

import io
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias

from upsolve.data.readers.latex import latex_to_markdown, released_markdown
from upsolve.data.readers.tree import Tree
from upsolve.data.text import storable

USUAL_NAMES = ("statement", "problem", "description", "task")
SUFFIXES = (".md", ".tex", ".html", ".htm", ".txt", ".pdf")  # the most readable first

_LIMIT = re.compile(
    r"^[-*_>|# ]*(time|memory) limit(?: per test)?[\s:*_|]*(\d*\.?\d+[ \xa0]?[a-z]*)[*_|. ]*$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_GAP = r"[\s#*:`]*"  # what lies between the parts of an example, in plain text or Markdown


class Statement(NamedTuple):
    title: str = ""
    text: str = ""
    released: str = ""  # the text as release 0.1.0 read it, by which its runs are found
    notes: tuple[str, ...] = ()

    def edited(self, edit: Callable[[str], str]) -> "Statement":
        return self._replace(text=edit(self.text), released=edit(self.released))

    def without_limits(self) -> "Statement":
        return self.edited(lambda text: split_limits(text)[0])

    @property
    def released_if_other(self) -> str | None:
        return None if self.released == self.text else self.released


# Finds the statement that lies beside a package, given the names that the package goes by.
Beside: TypeAlias = Callable[..., Statement | None]


def statement_beside(folder: Tree, is_alone: bool, *names: str) -> Statement | None:
    """A statement in a package's parent folder. Any usual name will do if it holds no other."""
    name = statement_named(folder, names)
    name = name or (statement_named(folder, (*USUAL_NAMES, "en")) if is_alone else None)
    return read_statement(folder, name)._replace(released="") if name else None


def read_statement(tree: Tree, name: str | None) -> Statement:
    if name is None:
        return Statement(notes=("there is no statement",))
    if name.lower().endswith(".pdf"):
        return _from_pdf(tree, name)
    text = released = tree.text(name, "strict")
    if name.lower().endswith(".tex"):
        source = _with_inputs(text, tree, name)
        text, released = latex_to_markdown(source), released_markdown(source)
    elif name.lower().endswith((".html", ".htm")):
        from markdownify import markdownify

        body = re.sub(r"<head\b.*?</head>", "", text, count=1, flags=re.IGNORECASE | re.DOTALL)
        text = released = markdownify(
            body, heading_style="atx", sub_symbol="<sub>", sup_symbol="<sup>",
            escape_asterisks=False, escape_underscores=False,
        )  # fmt: skip
    return Statement(*_split_title(text), _split_title(released)[1])


def statement_file(tree: Tree) -> str | None:
    """A folder's statement: a file with a usual name, else the only one of the best kind."""
    files = [PurePosixPath(name) for name in tree.children() if name in tree]
    kinds = [[file for file in files if file.suffix.lower() == suffix] for suffix in SUFFIXES]
    for stems in (USUAL_NAMES, ("readme",)):
        named = [file for kind in kinds for file in kind if file.stem.lower() in stems]
        if named:
            return named[0].name
    return next((kind[0].name for kind in kinds if len(kind) == 1), None)


def statement_named(tree: Tree, stems: Sequence[str]) -> str | None:
    """The most readable top-level file with one of these stems, perhaps followed by `-en`."""
    names = "|".join(map(re.escape, stems))
    pattern = re.compile(rf"(?:{names})(?:[-_.](?:en|english|statement)\w*)?(\.[a-z]+)", re.I)
    matches = map(pattern.fullmatch, tree.files)
    ranked = [
        (SUFFIXES.index(match[1].lower()), match[0])
        for match in matches
        if match and match[1].lower() in SUFFIXES
    ]
    return min(ranked)[1] if ranked else None


def _split_title(text: str) -> tuple[str, str]:
    text = text.strip()
    heading = re.match(r"# +(.+)\n*", text)
    return (heading[1].strip(), text[heading.end() :]) if heading else ("", text)


def _from_pdf(tree: Tree, name: str) -> Statement:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it mends
    content = io.BytesIO(tree.read(name))
    try:
        text = "\n\n".join(page.extract_text().strip() for page in pypdf.PdfReader(content).pages)
    except Exception:  # pypdf raises built-in errors of many kinds on a damaged file
        text = ""
    if not text.strip():
        return Statement(notes=(f"the only statement is {name}, a PDF with no text to read",))
    note = f"the statement is the text of {name}, so its formulas and tables may be garbled"
    return Statement(text=storable(text.strip()), notes=(note,))


def sections(body: str, **parts: str) -> str:
    """The body, then each part that is not empty under its own heading."""
    headed = [
        f"## {name.title()}\n\n{text.strip()}" for name, text in parts.items() if text.strip()
    ]
    return "\n\n".join([body.strip(), *headed]).strip()


def split_limits(text: str) -> tuple[str, dict[str, str]]:
    """Take out lines such as "Time limit: 2 s", and give their values as `time` and `memory`."""
    limits = {match[1].lower(): match[2] for match in _LIMIT.finditer(text)}
    return _LIMIT.sub("", text).strip(), limits


def unread_limit(text: str, resource: str) -> str:
    """A line that states this limit in a way that `split_limits` does not understand."""
    match = re.search(rf"(?im)^[-*_>|# ]*{resource} limit(?: per test)?[*_ ]*[:|][\s*_]*\d.*", text)
    return match[0][:80] if match else ""


def without_examples(text: str, examples: Sequence[tuple[str, str]]) -> str:
    """Cut the part that only repeats the examples. If it is not found whole, nothing is cut."""
    if not examples or sum(len(test_input) + len(answer) for test_input, answer in examples) > len(
        text
    ):
        return text

    def part(label: str, content: str) -> str:
        words = r"\s+".join(map(re.escape, content.split()))
        return rf"(?:(?:sample|example)s?{_GAP}\d*{_GAP})*{label}(?: ?\d+)??{_GAP}{words}"

    pattern = _GAP.join(part("input", i) + _GAP + part("output", o) for i, o in examples)
    match = re.search(rf"^[#* ]*{pattern}(?:\s*```)?[ \t]*$", text, re.IGNORECASE | re.MULTILINE)
    if not match:
        return text
    return f"{text[: match.start()].rstrip()}\n\n{text[match.end() :].lstrip()}".strip()


def _with_inputs(text: str, tree: Tree, name: str) -> str:
    folder = name[: name.rfind("/") + 1]

    def content(match: re.Match[str]) -> str:
        file = folder + match[2].removesuffix(".tex") + ".tex"
        return match[1] + tree.text(file, "strict") if file in tree else match[0]

    return re.sub(r"^([^%\n]*?)\\input\{([^}]+)\}", content, text, flags=re.MULTILINE)
