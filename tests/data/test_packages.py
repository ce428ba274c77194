import stat
import zipfile
from pathlib import Path

import pytest

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.problems import TimeRule, Tokens
from upsolve.data.readers import tree
from upsolve.data.readers.contest import read_problems
from upsolve.data.verdicts import Verdict

PACKAGES = Path(__file__).parents[1] / "fixtures/packages"
NEW = "problem_format_version: 2025-09\n"
KATTIS = {
    "problem.yaml": "",
    "problem_statement/problem.tex": r"\problemname{Sum} Add.",
    "data/secret/1.in": "1 2\n",
    "data/secret/1.ans": "3\n",
    "submissions/accepted/a.py": "print(3)",
}
PLAIN = {"statement.md": "# Sum\nAdd.", "1.in": "1 2\n", "1.out": "3\n"}
TESTLIB = "int main(int c, char** v) { registerTestlibCmd(c, v); }"


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture(params=["folder", "zip"])
def read_all(request, tmp_path, cache):
    """Reads files given by name and content. A Path as the content makes a symbolic link."""

    def from_folder(files):
        for name, content in files.items():
            path = tmp_path / "sum" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_problems(tmp_path / "sum", cache))

    def from_zip(files):
        with zipfile.ZipFile(tmp_path / "sum.kpp", "w") as archive:
            archive.writestr("__MACOSX/data/secret/._1.in", "")
            for name, content in files.items():
                member, link = zipfile.ZipInfo(name), isinstance(content, Path)
                member.external_attr = (stat.S_IFLNK if link else stat.S_IFREG) << 16
                archive.writestr(member, str(content) if link else content)
        return list(read_problems(tmp_path / "sum.kpp", cache))

    return from_folder if request.param == "folder" else from_zip


@pytest.fixture
def read(read_all):
    return lambda files: read_all(files)[0]


def test_the_fixture_packages(cache):
    guess, share, split = read_problems(PACKAGES, cache)
    assert (guess.checker.interactive, guess.examples, guess.time_limit) == (True, (), 0.5)
    assert "10 guesses" in guess.statement and "<lower" in guess.statement
    assert not any(test.example for test in guess.tests)
    assert b'int("10")' in cache.read(guess.checker.programs[0]["interactor.py"])

    loose = Tokens(ignore_case=True, absolute=1e-4, relative=1e-4)
    exact = Tokens(exact_space=True)
    assert [test.checker for test in share.tests] == [None, loose, loose, exact, exact]

    assert (split.title, split.time_limit, split.output_mb) == ("Split", TimeRule(5), 8)
    assert list(split.checker.programs[0]) == ["cut.cpp", "verdict.h"]
    assert (split.examples, split.tests[0].example) == ((("5\n", "2 3\n"),), True)
    assert [(len(each.solutions), each.notes) for each in (guess, share, split)] == [(5, ())] * 3


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"problem.yaml": "limits: {time_multiplier: 3}"}, TimeRule(3)),
        ({"problem.yaml": NEW + "limits:\n  time_resolution: 0.5"}, TimeRule(2, 0.5)),
        ({"problem.yaml": (NEW + "limits:\r\n  time_limit: 3").encode("utf-16")}, 3),
        ({".timelimit": "1.5\n"}, 1.5),
        ({".timelimit": "1.5", "domjudge-problem.ini": "timelimit = '4'\r\n"}, 4),
        ({"submissions/accepted/a.py": "print 3"}, 10),
    ],
)
def test_time_limits(read, files, limit):
    assert read(KATTIS | files).time_limit == limit


def test_groups_inherit_the_nearest_flags(read):
    files = {
        "problem.yaml": "validator_flags: case_sensitive",
        "data/secret/a/testdata.yaml": "output_validator_flags: float_absolute_tolerance 1e-6",
        "data/secret/a/b/testdata.yaml": "on_reject: break",
        "data/secret/a/b/2.yaml": "output_validator_args: []",
    } | {f"data/secret/a/b/{name}": "" for name in ("1.in", "1.ans", "2.in", "2.ans")}
    problem = read(KATTIS | files)
    assert problem.checker == Tokens()
    assert [test.checker for test in problem.tests] == [None, Tokens(absolute=1e-6), None]


@pytest.mark.parametrize(
    ("header", "convention"),
    [("#define OK_EXIT_CODE 0", "testlib"), ("#  define OK_EXIT_CODE 42", "kattis")],
)
def test_the_bundled_header_decides_the_convention(read, header, convention):
    files = {
        "problem.yaml": "validation: custom\nvalidator_flags: any 1",
        "output_validators/v/check.cpp": TESTLIB,
        "output_validators/v/testlib.h": header,
    }
    checker = read(KATTIS | files).checker
    assert (checker.convention, checker.args) == (convention, ("any", "1"))


def test_a_draft_may_nest_its_validator(read):
    problem = read(KATTIS | {"problem.yaml": NEW, "output_validator/v/v.py": ""})
    assert [list(program) for program in problem.checker.programs] == [["v.py"]]


def test_a_legacy_validator_must_be_asked_for(read):
    assert read(KATTIS | {"output_validators/v.py": ""}).checker == Tokens(ignore_case=True)


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ("validation: custom score", "scoring"),
        (NEW + "type: [interactive, multi-pass]", "multi-pass"),
        (NEW + "type: submit-answer", "submit-answer"),
    ],
)
def test_other_kinds_are_refused_by_name(read, settings, kind):
    assert kind in read({"problem.yaml": settings}).unsupported


def test_submissions(read):
    files = {
        "submissions.yaml": "odd/*.{py,cc}: {permitted: [AC, TLE], required: [TLE]}",
        "odd/slow.py": "",
        "run_time_error/one/Main.java": "",
        "accepted/a.out": b"\x7fELF\0",
        "accepted/many/a.cpp": "",
        "accepted/many/a.h": "",
        "accepted/old.py": "#!/usr/bin/python2",
        "drafts/a.cpp": "",
    }
    problem = read(KATTIS | {f"submissions/{name}": text for name, text in files.items()})
    right, slow, crash = problem.solutions
    assert (right.name, right.accepted) == ("accepted/a.py", True)
    assert (slow.required, slow.permitted) == ((Verdict.TLE,), (Verdict.AC, Verdict.TLE))
    assert (crash.language, set(crash.required)) == ("java", {"RE", "MLE", "OLE"})
    causes = ["binary", "several files", "Python 2", "no expected verdict"]
    assert all(cause in note for cause, note in zip(causes, problem.notes, strict=True))


def test_links_inside_the_package_are_followed(read):
    links = {
        "data/secret/a": Path("b"),
        "data/secret/b/1.in": Path("../1.in"),
        "data/secret/b/1.ans": Path("../1.ans"),
    }
    tests = read(KATTIS | links).tests
    assert [test.name for test in tests] == ["secret/1", "secret/a/1", "secret/b/1"]
    assert len({test.input for test in tests}) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"data/secret/1.in": Path("../../../outside")}, "leads outside"),
        ({"data/sample": Path("../..")}, "leads outside"),
        ({"data/secret/loop": Path("../secret")}, "nowhere"),
        ({"problem_statement/problem.tex": Path("../../outside")}, "leads outside"),
        ({"data/secret/2.in": ""}, r"2\.in has no `\.ans`"),
        ({"problem.yaml": "name: a\n\tb: c"}, r"problem\.yaml, line 2"),
        ({"problem.yaml": "validation: custom"}, "there is none"),
        ({"problem.yaml": "validator_flags: float_tolerence 1"}, "unknown validator flag"),
        ({"problem.yaml": "validator_flags: float_tolerance"}, "needs a number"),
        ({"problem.yaml": "limits: {time_limit: 0}"}, "not a positive number"),
    ],
)
def test_bad_packages_are_explained(read, tmp_path, files, message):
    (tmp_path / "outside").write_text("private")
    with pytest.raises(UpsolveError, match=message):
        read(KATTIS | files)


def test_bad_archives_are_explained(tmp_path, cache, monkeypatch):
    path = tmp_path / "a.zip"

    def refused(message):
        with pytest.raises(UpsolveError, match=message):
            list(read_problems(path, cache))

    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("../1.in", "12345")
    refused("leads outside the archive")
    monkeypatch.setattr(tree, "MAX_UNPACKED_BYTES", 4)
    refused("unpacks to more than")
    path.write_bytes(path.read_bytes()[:40])
    refused("cut off")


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
        'Print "`no_way`" if $a_{1} \\% 2$ is **5% off**.\n\n## Input\n\n```\n  a % b\n```'
    )


def test_html_keeps_its_exponents(read):
    page = "<head><title>x</title></head><h1>Big</h1><p>n &lt; 10<sup>9</sup></p>"
    problem = read({"problem.html": page, "1.in": "", "1.ans": ""})
    assert (problem.title, problem.statement) == ("Big", "n < 10<sup>9</sup>")


def test_a_plain_folder(read, cache):
    page = (
        "# Sum\n**Time limit:** 500 ms\nMemory limit: 64 MB\n\nAdd.\n\n"
        "## Sample Input 1\n```\n1 2\n```\n## Sample Output 1\n```\n3\n```\n"
    )
    files = {"README.md": page, "tests/README.md": "", "tests/sample1.in": "1 2\r\n"}
    files |= {"tests/sample1.ans": "3\n".encode("utf-16")}
    files |= {f"tests/{name}": "" for name in ("10.in", "10.out", "2.in", "2.out")}
    problem = read(files)
    assert (problem.id, problem.title, problem.statement) == ("sum", "Sum", "Add.")
    assert (problem.time_limit, problem.memory_mb, problem.notes) == (0.5, 64, ())
    assert [test.name for test in problem.tests] == ["tests/sample1", "tests/2", "tests/10"]
    assert problem.examples == (("1 2\n", "3\n"),)
    sample = problem.tests[0]
    assert (cache.read(sample.input), cache.read(sample.answer)) == (b"1 2\n", b"3\n")


def test_a_plain_input_needs_an_answer(read):
    with pytest.raises(UpsolveError, match=r"2\.in has no"):
        read(PLAIN | {"2.in": ""})


def test_a_plain_interactor_comes_first_and_keeps_its_samples_secret(read):
    files = {"check.cpp": "", "interactor.cpp": "", "testlib.h": "", "sample.in": "7"}
    problem = read(PLAIN | files)
    programs = [list(program) for program in problem.checker.programs]
    assert programs == [["interactor.cpp", "testlib.h"], ["check.cpp", "testlib.h"]]
    assert not problem.examples and not any(test.example for test in problem.tests)


def test_a_folder_of_problems(read_all, tmp_path):
    with zipfile.ZipFile(tmp_path / "inner", "w") as archive:
        for name, content in KATTIS.items():
            archive.writestr(f"p2/{name}", content)
    files = {"README.md": "A contest", "z.zip": (tmp_path / "inner").read_bytes()}
    files |= {f"p10/{name}": content for name, content in KATTIS.items()}
    files |= {f"p2/{name}": content for name, content in PLAIN.items()}
    assert [problem.id for problem in read_all(files)] == ["p2", "p10", "p2#2"]


def test_the_named_folder_may_link_to_packages(tmp_path, cache):
    (tmp_path / "chosen").mkdir()
    (tmp_path / "chosen/a").symlink_to(PACKAGES / "split")
    assert [problem.id for problem in read_problems(tmp_path / "chosen", cache)] == ["a"]
