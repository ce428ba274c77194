"""LaTeX's lists, tables, pictures, references and footnotes as Markdown.

It works on text from which latex.py has taken the code, the comments and the maths.
"""

import re
import string
from collections import Counter
from pathlib import PurePosixPath

ARGUMENT = r"\s*\{((?:\\.|[^{}\\]|\{(?:\\.|[^{}\\]|\{[^{}]*\})*\})*)\}"
OPTION = r"(?:\[[^\]]*\])?"
_PICTURE = "\3"  # stands for the bracket that opens its mark, which would pass for an option
INDENT = "\1"  # a space that survives the trimming of lines
ROW_END = "\2"  # stands for \\

_LISTS = "itemize|enumerate|description|compactitem|compactenum|shortitems|shortnums"
_INNERMOST_LIST = re.compile(
    rf"\\begin\{{({_LISTS})\}}\s*(?:\[([^\]]*)\])?((?:(?!\\begin\{{(?:{_LISTS})\}}).)*?)\\end\{{\1\}}",
    re.DOTALL,
)
_TABLE = re.compile(
    rf"\\begin\{{(?:(?:tabularx|tabular\*)\}}\s*\{{[^{{}}]*\}}|(?:tabular|longtable)\}}){OPTION}"
    rf"{ARGUMENT}((?:(?!\\begin\{{tabular).)*?)\\end\{{(?:tabular[x*]?|longtable)\}}",
    re.DOTALL,
)
_FLOAT = re.compile(r"\\begin\{((?:wrap)?(figure|table)\*?)\}.*?\\end\{\1\}", re.DOTALL)
_LABEL = re.compile(r"\\label\s*\{([^{}]*)\}")
_REFERENCE = re.compile(r"\\(eq|auto|[cC]|page|name|sub)?ref\*?\s*\{([^{}]*)\}")
_ROMAN = [
    tens + ones
    for tens in ("", "x", "xx")
    for ones in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
]
_POLYGON_SECTIONS = {"InputFile": "Input", "OutputFile": "Output", "Note": "Notes"}
_REWRITES = (
    (rf"\\begin\{{problem\}}{ARGUMENT}(?:{ARGUMENT}){{0,5}}", r"\\problemname{\1}"),
    (r"(?s)\\Examples?\s*\\begin\{(example\w*)\}.*?\\end\{\1\}", ""),
    (r"(?s)\\begin\{(tikzpicture|picture|pspicture|asy)\}.*?\\end\{\1\}", f"{_PICTURE}]"),
    (rf"\\illustration{ARGUMENT * 3}", rf"{_PICTURE}: \3]"),
    (rf"\\footnote(?:text)?{OPTION}{ARGUMENT}", r" (Footnote: \1)"),
    (rf"\\footnotemark\b{OPTION}", ""),
    (rf"\\(?:multicolumn|multirow){ARGUMENT * 3}", r"\3"),
    (rf"\\href{ARGUMENT * 2}", r"\2 (\1)"),
    (rf"\\(?:url|underline|textsc|textrm|textsf|text|mbox|centerline){ARGUMENT}", r"\1"),
    (r"\\(?:t|tt)(?=\s*\{)", r"\\texttt"),
    (r"\\bf(?=\{)", r"\\textbf"),
    (r"\\it(?=\{)", r"\\textit"),
    (r"\{\\(?:bf|bfseries)\s+", r"\\textbf{"),
    (r"\{\\(?:it|em|itshape)\s+", r"\\textit{"),
    (r"\{\\tt\s+", r"\\texttt{"),
    (rf"\\paragraph\*?{ARGUMENT}", r"\\textbf{\1}"),
    (r"\\(?:small|footnotesize|scriptsize|normalsize|[lL]arge|hfill|vfill|pagebreak)\b", ""),
    (r"\\(?:newline|linebreak|par)\b", "\n"),
    (rf"{ROW_END}\*?\[\s*[-\d.]+\s*[a-z]{{2}}\s*\]", ROW_END),
)
_BOXES = "minipage|subfigure|multicols|wraptable|adjustbox"
_KNOWN_LATER = "document|Input|Output|Interaction|wrapfigure"
_OTHER_ENVIRONMENTS = (
    rf"\\begin\{{(?:{_BOXES})\}}{OPTION * 3}(?:{ARGUMENT})?",
    rf"\\(?:begin|end)\{{(?!(?:{_KNOWN_LATER})\}})[^{{}}]*\}}{OPTION}",
)


def display_maths(maths: str) -> str:
    """An environment of equations as `$$` maths. Any other maths stays as it is."""
    whole = re.fullmatch(r"\\begin\{(\w+\*?)\}(?:\{\d\})?(.*)\\end\{\1\}", maths, re.DOTALL)
    if not whole:
        return maths
    has_columns = re.search(r"\\(begin|cases|p?matrix)\b", whole[2])  # which need their `&`
    return "$$" + (whole[2] if has_columns else re.sub(r"(?<!\\)&", "", whole[2])) + "$$"


def with_structure(text: str, literals: list[str]) -> str:
    """`literals` is the maths and code that was taken out. Its equations get their numbers."""
    labels: dict[str, tuple[str, str]] = {}  # by label, the kind of thing and its number
    equations = (n for n, maths in enumerate(literals) if maths[:2] == "$$" and "\\label" in maths)
    for number, index in enumerate(equations, 1):
        labels |= dict.fromkeys(_LABEL.findall(literals[index]), ("Equation", str(number)))
        literals[index] = f"{_LABEL.sub('', literals[index])} ({number})"
    text = _with_float_numbers(text, labels)
    text = re.sub(rf"\\includegraphics\*?{OPTION * 2}{ARGUMENT}", _picture, text)
    text = re.sub(
        r"\\(InputFile|OutputFile|Interaction|Scoring|Notes?|Explanations?)\b",
        lambda match: rf"\section{{{_POLYGON_SECTIONS.get(match[1], match[1])}}}",
        text,
    )
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    for heading in re.finditer(rf"\\(?:sub)*section\*?{ARGUMENT}\s*{_LABEL.pattern}", text):
        labels[heading[2]] = "Section", f'"{heading[1]}"'
    while (converted := _TABLE.sub(_table, text)) != text:
        text = converted
    text = re.sub(rf"[ \t]*{ROW_END}[ \t]*\n?", "\n", text)
    while (converted := _INNERMOST_LIST.sub(lambda match: _list(match, labels), text)) != text:
        text = converted
    for pattern in _OTHER_ENVIRONMENTS:
        text = re.sub(pattern, "", text)
    text = text.replace(f"{_PICTURE}: ]", f"{_PICTURE}]").replace(_PICTURE, " [Picture")
    text = re.sub(r"(?<= ) (?=\[Picture)", "", text)

    def reference(match: re.Match[str]) -> str:
        kind, number = labels.get(match[2], ("", match[2].rpartition(":")[2]))
        if match[1] == "eq":
            return f"({number})"
        return f"{kind} {number}".strip() if match[1] in ("auto", "c", "C") else number

    literals[:] = [
        _REFERENCE.sub(reference, maths) if maths[0] != "`" else maths for maths in literals
    ]
    return _REFERENCE.sub(reference, text)


def _picture(match: re.Match[str]) -> str:
    return f"{_PICTURE}: {PurePosixPath(match[1]).name}]"


def _with_float_numbers(text: str, labels: dict[str, tuple[str, str]]) -> str:
    counts: Counter[str] = Counter()

    def numbered(match: re.Match[str]) -> str:
        kind, captions = (
            match[2].title(),
            list(re.finditer(rf"\\caption{OPTION}{ARGUMENT}", match[0])),
        )
        counts[kind] += bool(captions)
        labels.update(dict.fromkeys(_LABEL.findall(match[0]), (kind, str(counts[kind] or 1))))
        if not captions:
            return match[0]
        last = captions[-1]  # any before it are those of subfigures
        caption = f"\n{kind} {counts[kind]}: {last[1]}\n"
        return match[0][: last.start()] + caption + match[0][last.end() :]

    return _FLOAT.sub(numbered, text)


def _table(match: re.Match[str]) -> str:
    body = re.sub(r"\\(?:hline|toprule|midrule|bottomrule)\b|\\cline\{[^{}]*\}", "", match[2])
    rows = [
        [" ".join(cell.split()) for cell in re.split(r"(?<!\\)&", row)]
        for row in body.split(ROW_END)
        if row.strip()
    ]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines[1:1] = ["|" + " --- |" * max(map(len, rows))] if rows else []
    return "\n\n" + "\n".join(lines) + "\n\n"


def _list(match: re.Match[str], labels: dict[str, tuple[str, str]]) -> str:
    kind, options = match[1], match[2] or ""
    before, *items = re.split(r"\\item\b", match[3])
    start = re.search(r"start\s*=\s*(\d+)", options)
    counter = re.search(r"\\setcounter\{enum\w+\}\{(\d+)\}", before)
    number = int(start[1]) if start else int(counter[1]) + 1 if counter else 1
    lines = []
    for item in items:
        if own := re.match(r"\s*\[([^\]]*)\]", item):
            mark, item = f"- {own[1]}", item[own.end() :]
        elif "enum" in kind or "nums" in kind:
            mark, number = _item_mark(options, number), number + 1
        else:
            mark = "-"
        for label in _LABEL.findall(item):
            labels.setdefault(label, ("Item", mark.strip("-. ")))
        text = "\n".join(filter(None, map(str.strip, _LABEL.sub("", item).split("\n"))))
        lines.append(f"{mark} " + text.replace("\n", "\n" + INDENT * len(f"{mark.split()[0]} ")))
    return "\n\n" + "\n".join(lines) + "\n\n"


def _item_mark(options: str, number: int) -> str:
    """An item's number in the style of enumitem's `label=(\\alph*)`, or of enumerate's `(a)`."""
    letter = string.ascii_lowercase[(number - 1) % 26]
    roman = _ROMAN[number] if 0 < number < len(_ROMAN) else str(number)
    styles = {"arabic": str(number), "alph": letter, "roman": roman}
    styles |= {name.title(): text.upper() for name, text in styles.items()}
    if label := re.search(r"label\s*=\s*\{?([^,{}]*?)\\(\w+)\*([^,{}]*)", options):
        return label[1] + styles.get(label[2], str(number)) + label[3]
    if short := re.fullmatch(r"(\W*)([aAiI1])(\W*)", options):
        name = {"a": "alph", "A": "Alph", "i": "roman", "I": "Roman", "1": "arabic"}[short[2]]
        return short[1] + styles[name] + short[3]
    return f"{number}."
