"""The LaTeX of problem statements as Markdown.

Maths and unknown commands stay as they are: models read them well, and nothing is lost.

`released_markdown` is how the runs of release 0.1.0 are found, so neither it nor `_REWRITES` may
change. Improvements go in latex_structure.py, whose steps come first.
"""

import re
from collections.abc import Callable

from upsolve.data.readers.latex_structure import (
    ARGUMENT,
    INDENT,
    OPTION,
    ROW_END,
    display_maths,
    with_structure,
)

# Code, comments and maths are found in one pass, since each can hide the start of another.
_LITERAL = re.compile(
    r"\\begin\{(?P<block>verbatim|lstlisting)\}(?:\[[^\]]*\])?\n?(?P<code>.*?)\n?\\end\{(?P=block)\}"
    r"|\\verb(?P<bar>[^a-z\s])(?P<inline>.*?)(?P=bar)"
    r"|(?P<escape>\\[\\%$])"
    r"|(?P<comment>^[ \t]*%[^\n]*\n?|%[^\n]*)"
    r"|\$\$.*?\$\$|\$(?:\\.|[^$\\])+\$|\\\[.*?\\\]|\\\(.*?\\\)"
    r"|\\begin\{(?P<maths>(?:align|equation|eqnarray|tabular)\*?)\}.*?\\end\{(?P=maths)\}",
    re.DOTALL | re.MULTILINE,
)
_COMMENTED_OUT = r"\\begin\{comment\}.*?\\end\{comment\}|\\iffalse\b(?:(?!\\else\b).)*?\\fi\b"
_LITERAL_OUTSIDE_TABLES = re.compile(
    _LITERAL.pattern.replace("|tabular", "|gather|multline|displaymath|alignat")
    .replace("verbatim|", "verbatim|Verbatim|alltt|")
    .replace("(?P<comment>", f"(?P<comment>{_COMMENTED_OUT}|"),
    _LITERAL.flags,
)
_ESCAPES = {r"\\": "\n", r"\%": "%", r"\$": r"\$"}
_REWRITES = (
    (r"\A[\s\S]*\\begin\{document\}|\\end\{document\}[\s\S]*", ""),
    (rf"\\illustration{ARGUMENT * 3}", ""),
    (rf"\\(?:includegraphics|label|[vh]space)\*?{OPTION}{ARGUMENT}", ""),
    (rf"\\begin\{{wrapfigure\}}{OPTION}{ARGUMENT * 2}", ""),
    (rf"\\(?:begin|end)\{{(?:center|(?:wrap)?figure|table|quote|itemize)\}}{OPTION}", ""),
    (r"\\(?:noindent|centering|newpage|clearpage|(?:small|med|big)skip)\b", ""),
    (r"\\(?:nextsample|remainingsamples)\b|\\end\{(?:Input|Output|Interaction)\}", ""),
    (rf"\A([\s\S]*?)\\problemname{ARGUMENT}", r"# \2\n\n\1"),
    (r"\\begin\{(Input|Output|Interaction)\}", r"\n\n## \1\n\n"),
    (rf"\\section\*?{ARGUMENT}", r"\n\n## \1\n\n"),
    (rf"\\(?:sub)+section\*?{ARGUMENT}", r"\n\n### \1\n\n"),
    (rf"\\caption{ARGUMENT}", r"Caption: \1"),
    (r"``|''", '"'),
    (rf"\\(?:emph|textit){ARGUMENT}", r"*\1*"),
    (rf"\\textbf{ARGUMENT}", r"**\1**"),
    (rf"\\texttt{ARGUMENT}", r"`\1`"),
    (rf"\\constant{ARGUMENT}", r"{{\1}}"),
    (r"\\item\b\s*", "- "),
    (r"\\l?dots\b(?:\{\})?", "..."),
    (r"(?<!\\)~|\\[ ,]", " "),
    (r"\\([&#_{}])", r"\1"),
    (r"(?m)^[ \t]+|[ \t]+$", ""),
    (r"\n{3,}", "\n\n"),
)


def latex_to_markdown(source: str) -> str:
    source = re.sub(f"[{INDENT}{ROW_END}]", "", source)
    text = _converted(source, _LITERAL_OUTSIDE_TABLES, with_structure)
    return re.sub(r"\n{3,}", "\n\n", text.replace(INDENT, " ").replace(ROW_END, "\n")).strip()


def released_markdown(source: str) -> str:
    return _converted(source, _LITERAL, None)


def _converted(
    source: str, literal: re.Pattern[str], structure: Callable[[str, list[str]], str] | None
) -> str:
    literals: list[str] = []

    def placeholder(match: re.Match[str]) -> str:
        if match["comment"]:
            return ""
        if match["block"]:
            literals.append(f"```\n{match['code']}\n```")
        elif match["bar"]:
            literals.append(f"`{match['inline']}`")
        elif structure and match[0] == r"\\":
            return ROW_END
        elif match["escape"]:
            literals.append(_ESCAPES[match[0]])
        else:
            literals.append(display_maths(match[0]) if structure else match[0])
        return f"\0{len(literals) - 1}\0"

    text = literal.sub(placeholder, source.replace("\0", ""))
    text = structure(text, literals) if structure else text
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"\0(\d+)\0", lambda match: literals[int(match[1])], text).strip()
