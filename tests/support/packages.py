"""The least that makes a problem package or a plain folder, and a way to zip one."""

import io
import warnings
import zipfile

KATTIS = {
    "problem.yaml": "",
    "problem_statement/problem.tex": r"\problemname{Sum} Add.",
    "data/secret/1.in": "1 2\n",
    "data/secret/1.ans": "3\n",
    "submissions/accepted/a.py": "print(3)",
}
FOLDER = {"statement.md": "# Sum\nAdd.", "1.in": "1 2\n", "1.out": "3\n"}


def zipped(entries):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in entries:
            with warnings.catch_warnings(action="ignore"):  # of a repeated name
                archive.writestr(name, content)
    return packed.getvalue()
