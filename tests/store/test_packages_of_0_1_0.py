"""Runs that release 0.1.0 made on packages and folders are still found, and buy nothing."""

import shutil

from helpers import RIGHT, fenced
from juries import SUBTASKS, TESTLIB_CHECKER, write
from packages import FOLDER, KATTIS

STATEMENT = r"""\problemname{Sum}
\begin{enumerate} \item Read two numbers. \item Add them. \end{enumerate}
\includegraphics{sum.png}"""


def test_a_latex_statement_keeps_the_text_that_it_was_sent(release, upsolve, server, tmp_path):
    tests = {name: text for name, text in FOLDER.items() if name != "statement.md"}
    data = tmp_path / "contest"
    write(data / "folder", tests | {"statement.tex": STATEMENT})
    write(data / "markdown", FOLDER)
    write(
        data / "package", KATTIS | {"problem_statement/problem.tex": STATEMENT, ".timelimit": "2"}
    )
    write(data / "scored", SUBTASKS | {"problem_statement/problem.md": "# Sum\nAdd up."})
    write(data / "checked", FOLDER | {"check.py": TESTLIB_CHECKER})
    server.reply_with(fenced(RIGHT))

    def command(folder=data):
        model = "--model", "m", "--base-url", server.url, "--language", "python"
        return "run", "contest", "--data", folder, *model, "--problems", "folder,markdown,package"

    def numbered():
        return ["1. Read" in request.messages[-1] for request in server.requests[3:]]

    run = release(*command())["run"]
    release("export", run, "--out", exported := tmp_path / "run.jsonl")
    moved = shutil.copytree(data, tmp_path / "moved")
    for arguments in (command(), command(moved), ("resume", run), ("rejudge", run), command()):
        ran = upsolve(*arguments, "--json")
        assert (ran.json["run"], ran.json["verdicts"], len(server.requests)) == (run, {"AC": 3}, 3)
        assert not any(words in ran.err for words in ("judged again", "another statement"))
    assert "statement" not in upsolve("import", exported, "--data", data).err.replace(
        tmp_path.name, ""
    )

    assert upsolve(*command(), "--samples", 2, "--json").json["run"] == run
    assert numbered() == [False] * 3
    (data / "markdown" / "statement.md").write_text("# Sum\nAdd them up.")
    upsolve(*command(), "--samples", 2)
    assert numbered() == [False] * 5  # only the edited problem is asked again

    fresh = upsolve(*command(), "--new", "--json").json["run"]
    assert sorted(numbered()[5:]) == [False, True, True]
    assert (upsolve(*command(), "--json").json["run"], len(server.requests)) == (fresh, 11)
