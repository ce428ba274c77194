"""A table of scores as LaTeX. It needs only the booktabs package."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from upsolve.data.text import one_line
from upsolve.engine.scores.pivot import Cell, Pivot

_COMMANDS = {
    **{character: rf"\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": "{`}",  # these could join a ligature, or be read as an argument of the line break
    "-": "{-}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def latex_table(pivot: Pivot) -> str:
    return "".join(f"{line}\n" for line in _lines(pivot))


def escaped(text: str) -> str:
    """A character that pdfLaTeX has no plain way to set is given as its code point."""
    text = unicodedata.normalize("NFC", one_line(text))
    return "".join(
        "-" if character == "-" != following else _character(character)
        for character, following in itertools.pairwise(f"{text} ")
    )


def _character(character: str) -> str:
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"U+{ord(character):04X}"


def _lines(pivot: Pivot) -> Iterator[str]:
    marks, columns = pivot.footnotes(), pivot.columns
    scores = ", ".join(dict.fromkeys(column.score for column in columns))
    caption = " ".join([f"{scores} in percent, with 95% intervals over problems.", *pivot.notes])
    yield r"% Needs \usepackage{booktabs}."
    yield r"\begin{table}[t]"
    yield r"\centering\small"
    yield rf"\caption{{{escaped(caption)}}}\smallskip"
    yield rf"\begin{{tabular}}{{l{'l' * len(columns)}}}"
    yield r"\toprule"
    titles, rules, first = [], [], 2
    for title, group in itertools.groupby(column.contest for column in columns):
        span = len(list(group))
        titles.append(rf"\multicolumn{{{span}}}{{c}}{{{escaped(title)}}}")
        rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}")
        first += span
    yield _row(["", *titles])
    yield "".join(rules)
    has_one_score = len({column.score for column in columns}) == 1
    names = (
        column.setting if column.setting and has_one_score else f"{column.setting} {column.score}"
        for column in columns
    )
    yield _row(["Model", *(rf"\multicolumn{{1}}{{c}}{{{escaped(n.strip())}}}" for n in names)])
    yield r"\midrule"
    for row in pivot.rows:
        yield _row([escaped(row), *(_cell(pivot.cell(row, column), marks) for column in columns)])
    yield r"\bottomrule"
    yield r"\end{tabular}"
    if marks:
        yield r"\par\smallskip\footnotesize\raggedright"
        yield from (rf"\textsuperscript{{{mark}}}{escaped(text)}" for text, mark in marks.items())
    yield r"\end{table}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Cell | None, marks: dict[str, str]) -> str:
    text = f"{100 * cell.metric.value:.1f}" if cell and cell.metric else "--"
    if cell and cell.caveats:
        text += rf"\textsuperscript{{{','.join(marks[caveat] for caveat in cell.caveats)}}}"
    if cell and cell.metric and (interval := cell.metric.interval):
        text += rf" {{\scriptsize ({100 * interval[0]:.1f}--{100 * interval[1]:.1f})}}"
    return text
