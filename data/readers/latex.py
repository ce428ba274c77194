"""The LaTeX of problem statements as Markdown.

Maths and unknown commands stay as they are: models read them well, and nothing is lost.
"""

import re

_ARGUMENT = r"\s*\{((?:\\.|[^{}\\]|\{(?:\\.|[^{}\\]|\{[^{}]*\})*\})*)\}"
_OPTION = r"(?:\[[^\]]*\])?"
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
_ESCAPES = {r"\\": "\n", r"\%": "%", r"\$": r"\$"}
_REWRITES = (
    (r"\A[\s\S]*\\begin\{document\}|\\end\{document\}[\s\S]*", ""),
    (rf"\\illustration{_ARGUMENT * 3}", ""),
    (rf"\\(?:includegraphics|label|[vh]space)\*?{_OPTION}{_ARGUMENT}", ""),
    (rf"\\begin\{{wrapfigure\}}{_OPTION}{_ARGUMENT * 2}", ""),
    (rf"\\(?:begin|end)\{{(?:center|(?:wrap)?figure|table|quote|itemize)\}}{_OPTION}", ""),
    (r"\\(?:noindent|centering|newpage|clearpage|(?:small|med|big)skip)\b", ""),
    (r"\\(?:nextsample|remainingsamples)\b|\\end\{(?:Input|Output|Interaction)\}", ""),
    (rf"\A([\s\S]*?)\\problemname{_ARGUMENT}", r"# \2\n\n\1"),
    (r"\\begin\{(Input|Output|Interaction)\}", r"\n\n## \1\n\n"),
    (rf"\\section\*?{_ARGUMENT}", r"\n\n## \1\n\n"),
    (rf"\\(?:sub)+section\*?{_ARGUMENT}", r"\n\n### \1\n\n"),
    (rf"\\caption{_ARGUMENT}", r"Caption: \1"),
    (r"``|''", '"'),
    (rf"\\(?:emph|textit){_ARGUMENT}", r"*\1*"),
    (rf"\\textbf{_ARGUMENT}", r"**\1**"),
    (rf"\\texttt{_ARGUMENT}", r"`\1`"),
    (rf"\\constant{_ARGUMENT}", r"{{\1}}"),
    (r"\\item\b\s*", "- "),
    (r"\\l?dots\b(?:\{\})?", "..."),
    (r"(?<!\\)~|\\[ ,]", " "),
    (r"\\([&#_{}])", r"\1"),
    (r"(?m)^[ \t]+|[ \t]+$", ""),
    (r"\n{3,}", "\n\n"),
)


def latex_to_markdown(source: str) -> str:
    literals: list[str] = []

    def placeholder(match: re.Match[str]) -> str:
        if match["comment"]:
            return ""
        if match["block"]:
            literals.append(f"```\n{match['code']}\n```")
        elif match["bar"]:
            literals.append(f"`{match['inline']}`")
        elif match["escape"]:
            literals.append(_ESCAPES[match[0]])
        else:
            literals.append(match[0])
        return f"\0{len(literals) - 1}\0"

    text = _LITERAL.sub(placeholder, source.replace("\0", ""))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"\0(\d+)\0", lambda match: literals[int(match[1])], text).strip()
