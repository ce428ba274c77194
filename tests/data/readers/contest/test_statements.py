"""Statements become Markdown and lose nothing."""

from packages import KATTIS

from upsolve.data.readers.latex import latex_to_markdown


def test_english_text_is_preferred(read):
    files = {"statement/problem.en.pdf": "", "statement/problem.de.md": "Addiere."}
    assert read(KATTIS | files).statement == "Add."


def test_a_pdf_leaves_the_statement_empty(read):
    problem = read({"problem.pdf": "%PDF"} | {n: c for n, c in KATTIS.items() if "tex" not in n})
    assert (problem.statement, len(problem.tests)) == ("", 1)
    assert "PDF" in problem.notes[0]


def test_latex_becomes_markdown(read):
    source = r"""\problemname{A \& B}
        % a comment with a $
        \illustration{0.3}{a.jpg}{By \href{x}{someone}}
        Print ``\texttt{no\_way}'' if $a_{1} \% 2$ is \textbf{5\% off}.
        \input{rest}"""
    rest = "\\section*{Input}\n\\begin{verbatim}\n  a % b\n\\end{verbatim}"
    files = {"problem_statement/problem.tex": source, "problem_statement/rest.tex": rest}
    problem = read(KATTIS | files)
    assert problem.title == "A & B"
    assert problem.statement == (
        "[Picture: By someone (x)]\n"
        'Print "`no_way`" if $a_{1} \\% 2$ is **5% off**.\n\n## Input\n\n```\n  a % b\n```'
    )


def test_html_keeps_its_exponents(read):
    page = "<head><title>x</title></head><h1>Big</h1><p>n &lt; 10<sup>9</sup></p>"
    problem = read({"problem.html": page, "1.in": "", "1.ans": ""})
    assert (problem.title, problem.statement) == ("Big", "n < 10<sup>9</sup>")


def test_columns_in_maths_stay_apart_and_what_is_commented_out_goes():
    cases = r"a=\begin{cases}1&x\\2&y\end{cases}"
    hidden = r"\begin{comment}Use a trie.\end{comment}\iffalse Or sort. \fi"
    assert (
        latex_to_markdown(rf"\begin{{equation}}{cases}\end{{equation}}{hidden}") == f"$${cases}$$"
    )
