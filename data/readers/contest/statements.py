"""Statements as Markdown, without the limits and examples that a prompt adds itself."""

import re
from collections.abc import Sequence

from upsolve.data.readers.latex import latex_to_markdown
from upsolve.data.readers.tree import Tree

SUFFIXES = (".md", ".tex", ".html", ".htm", ".txt", ".pdf")  # the most readable first

_LIMIT = re.compile(
    r"^[-*_>|# ]*(time|memory) limit(?: per test)?[\s:*_|]*(\d*\.?\d+[ \xa0]?[a-z]*)[*_|. ]*$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_GAP = r"[\s#*:`]*"  # what lies between the parts of an example, in plain text or Markdown


def read_statement(tree: Tree, name: str | None) -> tuple[str, str, tuple[str, ...]]:
    """A statement file's title, its text, and a note if there is no text."""
    if name is None:
        return "", "", ("there is no statement",)
    if name.lower().endswith(".pdf"):
        return "", "", (f"the only statement is {name}, and a PDF cannot be read",)
    text = tree.text(name, "strict")
    if name.lower().endswith(".tex"):
        text = latex_to_markdown(_with_inputs(text, tree, name))
    elif name.lower().endswith((".html", ".htm")):
        from markdownify import markdownify

        body = re.sub(r"<head\b.*?</head>", "", text, count=1, flags=re.IGNORECASE | re.DOTALL)
        text = markdownify(
            body, heading_style="atx", sub_symbol="<sub>", sup_symbol="<sup>",
            escape_asterisks=False, escape_underscores=False,
        )  # fmt: skip
    text = text.strip()
    heading = re.match(r"# +(.+)\n*", text)
    return (heading[1].strip(), text[heading.end() :], ()) if heading else ("", text, ())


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
